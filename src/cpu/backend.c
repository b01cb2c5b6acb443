#include "cpu/backend.h"

#include "core/general.h"
#include "cpu/openblas.h"
#include "cpu/tiny.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

enum { MOST_SPARE_BYTES = 256 << 20 };

typedef struct cpu_device {
    device base;
    int32_t fault;
    // The last scratch, since a fresh block's page faults cost as much as filling it. It starts with its
    // size.
    _Atomic(uint64_t *) spare;
} cpu_device;

static weft_status enter(device *on, visit *v) {
    (void)on, (void)v;
    return WEFT_OK;
}

static void leave(device *on, const visit *v) {
    (void)on, (void)v;
}

static void close_device(device *on) {
    free(((cpu_device *)on)->spare);
    free(on);
}

static weft_status take_memory(uint64_t bytes, uint64_t *address) {
    void *memory = NULL;
    if (posix_memalign(&memory, MAX_ALIGNMENT, bytes) != 0)
        return FAIL(WEFT_OUT_OF_MEMORY, "the host has no room for %" PRIu64 " more bytes", bytes);
    *address = (uintptr_t)memory;
    return WEFT_OK;
}

static weft_status allocate(device *on, uint64_t bytes, uint64_t *address) {
    // Linux would promise more, and then end the process while it is zeroed.
    if (bytes > on->model.memory_bytes)
        return FAIL(WEFT_OUT_OF_MEMORY, "%" PRIu64 " bytes are more than the host has", bytes);
    TRY(take_memory(bytes, address));
    memset((void *)(uintptr_t)*address, 0, bytes);
    return WEFT_OK;
}

static void release(device *on, uint64_t address) {
    (void)on;
    free((void *)(uintptr_t)address);
}

// Puts a block, or NULL, in the spare's place, and gives what is left over. the_host keeps none.
static uint64_t *exchange_spare(device *on, uint64_t *block) {
    return on == &the_host ? block : atomic_exchange(&((cpu_device *)on)->spare, block);
}

static weft_status take_scratch(queue *q, uint64_t bytes) {
    uint64_t *spare = exchange_spare(q->device, NULL), block = (uintptr_t)spare;
    if (!spare || *spare < bytes) {
        free(spare);
        TRY(take_memory(MAX_ALIGNMENT + bytes, &block));
        *(uint64_t *)(uintptr_t)block = bytes;
    }
    q->scratch = block + MAX_ALIGNMENT, q->scratch_bytes = bytes;
    return WEFT_OK;
}

static weft_status return_scratch(queue *q) {
    uint64_t *block = (uint64_t *)(uintptr_t)(q->scratch - MAX_ALIGNMENT);
    free(*block > MOST_SPARE_BYTES ? block : exchange_spare(q->device, block));
    q->scratch = q->scratch_bytes = 0;
    return WEFT_OK;
}

static weft_status new_stream(device *on, void **stream) {
    (void)on;
    *stream = NULL;
    return WEFT_OK;
}

static void free_stream(device *on, void *stream) {
    (void)on, (void)stream;
}

static weft_status sync_stream(const queue *q) {
    (void)q;
    return WEFT_OK;
}

static weft_status sync_device(device *on) {
    (void)on;
    return WEFT_OK;
}

static bool is_capturing(const queue *q) {
    (void)q;
    return false;
}

static weft_status run_pass(const queue *q, const problem *p, const pass *s) {
    (void)q;
    if (s->kind == PASS_DENSE) return FAIL(WEFT_UNSUPPORTED, "only GPUs have the dense pass");
    static item_loop *const plain[] = {run_items_f32, run_items_f64, run_items_c32, run_items_c64,
                                       run_items_i32};
    item_loop *const *loops = plain;
#ifdef __x86_64__
    static item_loop *const avx2[] = {run_items_f32_avx2, run_items_f64_avx2, run_items_c32_avx2,
                                      run_items_c64_avx2, run_items_i32_avx2};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) loops = avx2;
#endif
    loops[build_of_pass(p, s)](p, s);
    return WEFT_OK;
}

static const device_services SERVICES = {
    .enter = enter,
    .leave = leave,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .take_scratch = take_scratch,
    .return_scratch = return_scratch,
    .new_stream = new_stream,
    .free_stream = free_stream,
    .sync_stream = sync_stream,
    .sync_device = sync_device,
    .is_capturing = is_capturing,
    .run_pass = run_pass,
    .strip_width = CPU_STRIP,
};

device the_host = {.backend = &cpu_backend, .services = &SERVICES};

// The rates are those of a typical core with 256-bit vectors. They only have to rank the solvers.
static device_model describe_host(void) {
    cpu_set_t allowed;
    struct sysinfo system = {0};
    (void)sysinfo(&system);
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : get_nprocs();
    double f32 = 100e3 * cores;
    return (device_model){.name = "CPU",
                          .processors = cores,
                          .all_processors = cores,
                          .memory_bytes = (uint64_t)(system.totalram + system.totalswap) * system.mem_unit,
                          .launch_us = 0.1,
                          .bytes_per_us = 30e3,
                          .flops_per_us = {f32, f32, f32, f32, f32 / 2}};
}

static weft_status count_devices(int *count) {
    *count = 1;
    return WEFT_OK;
}

static weft_status open_device(int ordinal, int sm_limit, device **opened) {
    (void)ordinal, (void)sm_limit;
    cpu_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu) return OUT_OF_HOST_MEMORY();
    cpu->base = the_host;
    cpu->base.model = describe_host();
    cpu->base.fault = &cpu->fault;
    cpu->base.fault_address = (uintptr_t)&cpu->fault;
    *opened = &cpu->base;
    return WEFT_OK;
}

static const solver *const SOLVERS[] = {&openblas_solver, &openblas_integer_solver, &tiny_solver,
                                        &general_solver, NULL};

const backend cpu_backend = {.name = "cpu",
                             .count_devices = count_devices,
                             .open = open_device,
                             .report_libraries = openblas_report,
                             .vendor_version = openblas_version,
                             .solvers = SOLVERS,
                             .baseline = &openblas_baseline};
