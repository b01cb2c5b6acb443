#include "common/launch.h"

#include "common/block.h"
#include "common/memory.h"
#include "common/streams.h"
#include "core/pass.h"
#include "core/problem.h"
#include "gpu/bandwidth/launch.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_THREADS = 1024, MAX_GRID_YZ = 65535, DEFAULT_SHARED_BYTES = 48 << 10 };

typedef struct general_launch {
    void (*run)(problem, pass);
    launch_axes grid, block;
    problem problem;
    pass pass;
} general_launch;

typedef struct bandwidth_launch {
    void *run;
    job_kind kind;
    launch_axes grid, block;
    unsigned shared_bytes;
    problem problem;
    bandwidth_job job;
} bandwidth_launch;

launch_axes gridDim, blockDim, blockIdx, threadIdx;

kernel *new_kernel(const char *name) {
    kernel *made = new_lasting_object("kernel", sizeof *made);
    made->on_host = dlsym(RTLD_DEFAULT, name);
    made->job = strstr(name, "chunk_combine") ? JOB_SLICING
                : strstr(name, "chunk_")      ? JOB_CHUNKS
                : strstr(name, "group_")      ? JOB_GROUPS
                : strstr(name, "lines_")      ? JOB_LINES
                : strstr(name, "warp_")       ? JOB_WARPS
                : strstr(name, "vector_")     ? JOB_VECTOR
                                              : JOB_PASS;
    made->shared_limit = DEFAULT_SHARED_BYTES;
    return made;
}

static void translate_in_place(uint64_t *address, const char *what) {
    if (*address) *address = (uintptr_t)translate(*address, 0, what);
}

static void translate_operands(problem *p) {
    for (int s = 0; s < SLOT_COUNT; s++)
        translate_in_place(&p->operands[s].address, "a kernel's operand");
}

static void run_general(const void *data) {
    general_launch l = *(const general_launch *)data;
    translate_operands(&l.problem);
    translate_in_place(&l.pass.partials_in, "a kernel's partial results");
    translate_in_place(&l.pass.partials_out, "a kernel's partial results");
    translate_in_place(&l.pass.fault_address, "a kernel's fault flag");
    gridDim = l.grid;
    blockDim = l.block;
    // Backwards, to catch code that relies on the order in which a loop would take its items.
    for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
        for (threadIdx.x = blockDim.x; threadIdx.x-- > 0;)
            l.run(l.problem, l.pass);
}

static void run_bandwidth_thread(const void *data) {
    const bandwidth_launch *l = data;
    if (l->kind == JOB_SLICING) ((void (*)(problem, slicing))l->run)(l->problem, l->job.slicing);
    if (l->kind == JOB_CHUNKS) ((void (*)(problem, chunk_job))l->run)(l->problem, l->job.chunks);
    if (l->kind == JOB_GROUPS) ((void (*)(problem, group_job))l->run)(l->problem, l->job.groups);
    if (l->kind == JOB_LINES) ((void (*)(problem, line_job))l->run)(l->problem, l->job.lines);
    if (l->kind == JOB_WARPS) ((void (*)(problem, warp_job))l->run)(l->problem, l->job.warps);
    if (l->kind == JOB_VECTOR) ((void (*)(problem, vector_job))l->run)(l->problem, l->job.vector);
}

static void run_bandwidth(const void *data) {
    bandwidth_launch l = *(const bandwidth_launch *)data;
    translate_operands(&l.problem);
    if (l.kind == JOB_GROUPS) translate_in_place(&l.job.groups.fault_address, "a kernel's fault flag");
    translate_in_place(&l.job.slicing.partials, "a kernel's partial results");
    gridDim = l.grid;
    blockDim = l.block;
    // The last slice may wait for the others.
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
        for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
            run_block(run_bandwidth_thread, &l, l.shared_bytes);
}

int launch_kernel(const kernel *launched, launch_axes grid, launch_axes block, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra) {
    FALLIBLE_CALL;
    local_object(launched, "kernel");
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    REQUIRE(threads >= 1 && threads <= MAX_THREADS, "a block of %u x %u x %u", block.x, block.y, block.z);
    REQUIRE(grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= MAX_GRID_YZ &&
                grid.z <= MAX_GRID_YZ,
            "a grid of %u x %u x %u", grid.x, grid.y, grid.z);
    REQUIRE(shared_bytes <= launched->shared_limit, "%u bytes of shared memory, where the kernel may have %u",
            shared_bytes, launched->shared_limit);
    REQUIRE(arguments && !extra, "arguments must come as an array of pointers");
    if (!launched->on_host) {
        stream_is_capturing(stream); // Checks the stream.
        counts.skipped_launches++;
        return SUCCESS;
    }
    REQUIRE(threads == block.x && grid.z == 1, "an axis that weft's portable kernels don't use");
    counts.general_launches++;
    if (launched->job != JOB_PASS) {
        static const size_t JOB_BYTES[] = {
            [JOB_SLICING] = sizeof(slicing),  [JOB_CHUNKS] = sizeof(chunk_job),
            [JOB_GROUPS] = sizeof(group_job), [JOB_LINES] = sizeof(line_job),
            [JOB_WARPS] = sizeof(warp_job),   [JOB_VECTOR] = sizeof(vector_job)};
        bandwidth_launch l = {
            launched->on_host, launched->job, grid, block, shared_bytes, .problem = *(problem *)arguments[0]};
        memcpy(&l.job, arguments[1], JOB_BYTES[launched->job]);
        enqueue(stream, run_bandwidth, &l, sizeof l);
        return SUCCESS;
    }
    REQUIRE(grid.y == 1, "general kernels use only the x axis");
    general_launch l = {launched->on_host, grid, block, *(problem *)arguments[0], *(pass *)arguments[1]};
    enqueue(stream, run_general, &l, sizeof l);
    return SUCCESS;
}
