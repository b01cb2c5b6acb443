#include "gpu/device.h"

#include "core/types.h"

#include <inttypes.h>
#include <stdio.h>

// The same in cuda.h and hip_runtime_api.h.
enum {
    CAPTURE_MODE_GLOBAL = 0,
    CAPTURE_MODE_RELAXED = 2,
    STREAM_BLOCKING = 0,
    STREAM_NON_BLOCKING = 1,
    EVENT_WITHOUT_TIMING = 2,
    PINNED_PORTABLE_AND_MAPPED = 3,
    POOL_RELEASE_THRESHOLD = 4,
};

// HIP takes fewer than 2^32 threads in a launch.
enum { MAX_BLOCKS = 1 << 23 };

// The pool keeps this much between calls, so that the default scratch is not mapped again after each sync.
static const uint64_t POOL_KEEPS = (uint64_t)512 << 20;

#define CALLS(on) (((gpu_device *)(on))->runtime->calls)

static weft_status check(const device *on, int code, const char *what) {
    return code ? ((const gpu_device *)on)->runtime->failure(code, what) : WEFT_OK;
}

// No runtime survives a fork, and its locks may be held by threads that the child does not have.
static bool is_forked_child;

static void note_fork(void) {
    is_forked_child = true;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

weft_status gpu_refuse_after_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (!is_forked_child) return WEFT_OK;
    return FAIL(WEFT_UNSUPPORTED, "a process that was forked from one that had started a GPU can't use it");
}

static weft_status enter(device *on, visit *v) {
    TRY(gpu_refuse_after_fork());
    gpu_device *gpu = (gpu_device *)on;
    TRY(gpu->runtime->make_current(gpu, &v->previous_device));
    v->previous_capture_mode = CAPTURE_MODE_RELAXED;
    weft_status status =
        check(on, CALLS(on)->exchange_capture_mode(&v->previous_capture_mode), "setting the capture mode");
    if (status != WEFT_OK) gpu->runtime->restore_current(gpu, v->previous_device);
    return status;
}

static void leave(device *on, const visit *v) {
    gpu_device *gpu = (gpu_device *)on;
    int mode = v->previous_capture_mode;
    (void)CALLS(on)->exchange_capture_mode(&mode);
    gpu->runtime->restore_current(gpu, v->previous_device);
}

static void close_device(device *on) {
    gpu_device *gpu = (gpu_device *)on;
    visit v;
    bool entered = enter(on, &v) == WEFT_OK;
    gpu->runtime->close_libraries(gpu);
    if (gpu->pool) (void)CALLS(on)->free_pool(gpu->pool);
    if (gpu->service_stream) (void)CALLS(on)->free_stream(gpu->service_stream);
    if (on->fault) (void)CALLS(on)->release_pinned(on->fault);
    if (entered) leave(on, &v);
    gpu->runtime->close(gpu);
}

static weft_status check_allocation(const device *on, int code, uint64_t bytes, const char *purpose) {
    if (!code) return WEFT_OK;
    char what[96];
    (void)snprintf(what, sizeof what, "taking %" PRIu64 " bytes of %s", bytes, purpose);
    return check(on, code, what);
}

static void release(device *on, uint64_t address) {
    (void)CALLS(on)->release(address);
}

static weft_status allocate(device *on, uint64_t bytes, uint64_t *address) {
    void *stream = ((gpu_device *)on)->service_stream;
    uint64_t memory = 0;
    TRY(check_allocation(on, CALLS(on)->allocate(&memory, bytes), bytes, "device memory"));
    int code = CALLS(on)->set_bytes(memory, 0, bytes, stream);
    if (!code) code = CALLS(on)->sync_stream(stream);
    if (code)
        release(on, memory);
    else
        *address = memory;
    return check(on, code, "zeroing new memory");
}

static weft_status take_scratch(queue *q, uint64_t bytes) {
    uint64_t memory = 0;
    int code = CALLS(q->device)->allocate_from_pool(&memory, bytes, gpu_of(q)->pool, q->stream);
    TRY(check_allocation(q->device, code, bytes, "scratch"));
    q->scratch = memory, q->scratch_bytes = bytes;
    return WEFT_OK;
}

static weft_status return_scratch(queue *q) {
    int code = CALLS(q->device)->release_to_pool(q->scratch, q->stream);
    q->scratch = q->scratch_bytes = 0;
    return check(q->device, code, "returning scratch");
}

static bool is_capturing(const queue *q) {
    int status = 0;
    // The legacy stream answers with an error while a stream that it would wait for is capturing.
    enum { CAPTURE_IMPLICIT = 906 };
    int code = CALLS(q->device)->is_capturing(q->stream, &status);
    return code == CAPTURE_IMPLICIT || (!code && status);
}

weft_status gpu_vendor_status(const queue *q, weft_status status) {
    int capturing = 0;
    if (status != WEFT_DEVICE_ERROR) return status;
    int code = CALLS(q->device)->is_capturing(gpu_of(q)->service_stream, &capturing);
    return code ? check(q->device, code, "a call of the vendor's library") : status;
}

// An allocator that grows in place reserves more addresses behind those that it has.
static bool goes_on_to(gpu_device *gpu, uint64_t from, uint64_t last) {
    const gpu_runtime *runtime = gpu->runtime;
    while (runtime->is_virtual && runtime->is_virtual(from - 1) && runtime->is_virtual(from)) {
        pointer_facts next = runtime->ask_pointer(gpu, from);
        if (!next.reachable || !next.end || next.end > last) return next.reachable;
        from = next.end;
    }
    return false;
}

static const char *why_unreachable(const queue *q, uint64_t address, uint64_t bytes) {
    pointer_facts facts = gpu_of(q)->runtime->ask_pointer(gpu_of(q), address);
    if (!facts.known) {
        // What a capture allocates has no memory behind it until the graph runs. A lost device knows no
        // memory, and the launch says so.
        bool is_excused = is_capturing(q) || gpu_vendor_status(q, WEFT_DEVICE_ERROR) == WEFT_DEVICE_LOST;
        return is_excused ? NULL
                          : "is borrowed as device memory, but the driver does not know it: it is "
                            "ordinary host memory, or was freed";
    }
    if (!facts.reachable) return "is in memory that this device can't reach";
    bool fits =
        !facts.end || bytes <= facts.end - address || goes_on_to(gpu_of(q), facts.end, address + bytes - 1);
    return fits ? NULL : "runs past the end of the driver's allocation";
}

static weft_status sync_stream(const queue *q) {
    return check(q->device, CALLS(q->device)->sync_stream(q->stream), "waiting for the stream");
}

static weft_status sync_device(device *on) {
    return check(on, CALLS(on)->sync_device(), "waiting for the device");
}

static weft_status upload(const queue *q, uint64_t to, const void *from, uint64_t bytes) {
    TRY(check(q->device, CALLS(q->device)->upload(to, from, bytes, q->stream), "an upload"));
    return sync_stream(q);
}

static weft_status download(const queue *q, void *to, uint64_t from, uint64_t bytes) {
    TRY(check(q->device, CALLS(q->device)->download(to, from, bytes, q->stream), "a download"));
    return sync_stream(q);
}

// A blocking stream is ordered with the default stream, on which a program's other work is unless it says so.
static weft_status new_stream(device *on, void **stream) {
    return check(on, CALLS(on)->new_stream(stream, STREAM_BLOCKING), "making a stream");
}

static void free_stream(device *on, void *stream) {
    (void)CALLS(on)->free_stream(stream);
}

static weft_status wait_for(const queue *q, void *other_stream) {
    const gpu_calls *calls = CALLS(q->device);
    void *event = NULL;
    TRY(check(q->device, calls->new_event(&event, EVENT_WITHOUT_TIMING), "making an event"));
    int code = calls->record_event(event, other_stream);
    if (!code) code = calls->wait_for_event(q->stream, event, 0);
    (void)calls->free_event(event);
    return check(q->device, code, "ordering two streams");
}

weft_status gpu_launch(const queue *q, gpu_kernel kernel, gpu_grid grid, void **arguments) {
    int code = kernel.architecture >= OVERLAPPING_ARCHITECTURE
                   ? gpu_of(q)->runtime->launch_early(kernel.function, grid, q->stream, arguments)
                   : CALLS(q->device)->launch(kernel.function, grid.blocks, grid.slices, 1, grid.threads, 1,
                                              1, grid.shared_bytes, q->stream, arguments, NULL);
    return check(q->device, code, "launching a kernel");
}

static weft_status load_pass(gpu_device *gpu, int build, general_kernel kernel, gpu_kernel *loaded) {
    static const char *const kernels[GENERAL_KERNELS] = {
        "matmul_store", "matmul_summary", "map_store", "map_summary", "reduce", "move", "map_dense"};
    loaded->function = gpu->general[build][kernel];
    loaded->architecture = gpu->portable_architecture;
    if (loaded->function) return WEFT_OK;
    char name[32];
    weft_type type = build == DENSE_BUILD ? WEFT_F32 : arithmetic_type((arithmetic)build);
    (void)snprintf(name, sizeof name, "%s_%s", kernels[kernel], TYPES[type].name);
    TRY(gpu->runtime->load_general(gpu, build, name, loaded));
    gpu->portable_architecture = loaded->architecture;
    gpu->general[build][kernel] = loaded->function;
    return WEFT_OK;
}

static weft_status run_pass(const queue *q, const problem *p, const pass *s) {
    gpu_kernel kernel;
    TRY(load_pass(gpu_of(q), build_of_pass(p, s), kernel_of(p, s), &kernel));
    for (pass part = *s; part.first < part.items; part.first += (int64_t)MAX_BLOCKS * PASS_THREADS) {
        unsigned blocks = (unsigned)smaller(divide_up(part.items - part.first, PASS_THREADS), MAX_BLOCKS);
        void *arguments[] = {(void *)p, &part};
        TRY(gpu_launch(q, kernel, (gpu_grid){blocks, 1, PASS_THREADS, 0}, arguments));
    }
    return WEFT_OK;
}

static weft_status begin_capture(const queue *q) {
    return check(q->device, CALLS(q->device)->begin_capture(q->stream, CAPTURE_MODE_GLOBAL),
                 "starting a capture");
}

static weft_status end_capture(const queue *q, void **executable) {
    const gpu_calls *calls = CALLS(q->device);
    void *graph = NULL;
    TRY(check(q->device, calls->end_capture(q->stream, &graph), "ending a capture"));
    int code = calls->instantiate_graph(executable, graph, 0);
    (void)calls->free_graph(graph);
    return check(q->device, code, "instantiating a graph");
}

static weft_status replay(const queue *q, void *executable, double *elapsed_us) {
    const gpu_calls *calls = CALLS(q->device);
    void *start = NULL, *end = NULL;
    float ms = 0;
    int code = calls->new_event(&start, 0);
    if (!code) code = calls->new_event(&end, 0);
    if (!code) code = calls->record_event(start, q->stream);
    if (!code) code = calls->launch_graph(executable, q->stream);
    if (!code) code = calls->record_event(end, q->stream);
    if (!code) code = calls->sync_stream(q->stream);
    if (!code) code = calls->elapsed_ms(&ms, start, end);
    if (start) (void)calls->free_event(start);
    if (end) (void)calls->free_event(end);
    *elapsed_us = ms * 1e3;
    return check(q->device, code, "replaying a graph");
}

static void free_graph(device *on, void *executable) {
    (void)CALLS(on)->free_executable(executable);
}

static const device_services SERVICES = {
    .enter = enter,
    .leave = leave,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .take_scratch = take_scratch,
    .return_scratch = return_scratch,
    .why_unreachable = why_unreachable,
    .upload = upload,
    .download = download,
    .new_stream = new_stream,
    .free_stream = free_stream,
    .sync_stream = sync_stream,
    .sync_device = sync_device,
    .wait_for = wait_for,
    .is_capturing = is_capturing,
    .run_pass = run_pass,
    .strip_width = GPU_STRIP,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .replay = replay,
    .free_graph = free_graph,
};

static weft_status set_up(gpu_device *gpu) {
    device *on = &gpu->base;
    const gpu_calls *calls = CALLS(on);
    uint64_t kept = POOL_KEEPS;
    void *fault = NULL;
    TRY(gpu->runtime->new_pool(gpu, &gpu->pool));
    TRY(check(on, calls->set_pool_attribute(gpu->pool, POOL_RELEASE_THRESHOLD, &kept),
              "setting up the scratch pool"));
    TRY(check(on, calls->new_stream(&gpu->service_stream, STREAM_NON_BLOCKING), "making a stream"));
    TRY(check(on, calls->allocate_pinned(&fault, sizeof *on->fault, PINNED_PORTABLE_AND_MAPPED),
              "taking pinned memory"));
    on->fault = fault;
    *on->fault = 0;
    return check(on, calls->pinned_address(&on->fault_address, fault, 0), "mapping pinned memory");
}

weft_status gpu_device_start(gpu_device *gpu) {
    gpu->base.services = &SERVICES;
    visit v;
    weft_status status = enter(&gpu->base, &v);
    if (status == WEFT_OK) {
        status = set_up(gpu);
        leave(&gpu->base, &v);
    }
    if (status != WEFT_OK) close_device(&gpu->base);
    return status;
}
