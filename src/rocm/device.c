// The ROCm back end: what gpu/device.h needs of HIP, and the list of solvers.
#include "rocm/device.h"

#include "core/general.h"
#include "gpu/bandwidth/solvers.h"
#include "rocm/kernels.h"

#include <stdlib.h>

static weft_status make_current(gpu_device *gpu, int *previous) {
    TRY(hip_check(hip.current_device(previous), "asking for the current device"));
    return *previous == gpu->base.ordinal
               ? WEFT_OK
               : hip_check(hip.set_device(gpu->base.ordinal), "setting the device");
}

static void restore_current(gpu_device *gpu, int previous) {
    if (previous != gpu->base.ordinal) hip_succeeded(hip.set_device(previous));
}

static weft_status new_pool(gpu_device *gpu, void **pool) {
    hip_pool_properties properties = {.allocation_type = hipMemAllocationTypePinned,
                                      .location_type = hipMemLocationTypeDevice,
                                      .device = gpu->base.ordinal};
    return hip_check(hip.new_pool(pool, &properties), "making a memory pool");
}

static bool is_known(uint64_t address, hip_pointer *found) {
    return hip_succeeded(hip.pointer_attributes(found, address)) &&
           found->memory_type != hipMemoryTypeUnregistered;
}

static pointer_facts ask_pointer(gpu_device *gpu, uint64_t address) {
    hip_pointer found;
    bool reads_any = ((rocm_device *)gpu)->card.reads_pageable_memory;
    if (!is_known(address, &found)) return (pointer_facts){.known = reads_any, .reachable = reads_any};
    int reachable =
        found.memory_type != hipMemoryTypeDevice || found.is_managed || found.device == gpu->base.ordinal;
    if (!reachable) hip_succeeded(hip.can_reach_peer(&reachable, gpu->base.ordinal, found.device));

    // HIP gives one mapping's range, and a buffer from a virtual-memory allocator may go on into the next.
    uint64_t start = 0;
    size_t bytes = 0;
    bool ends_there =
        hip_succeeded(hip.address_range(&start, &bytes, address)) && !is_known(start + bytes, &found);
    return (pointer_facts){.known = true, .reachable = reachable, .end = ends_there ? start + bytes : 0};
}

static weft_status load_general(gpu_device *gpu, int build, const char *name, gpu_kernel *kernel) {
    portable_kernel wanted = {.name = name, .build = build};
    kernel->architecture = 0;
    return rocm_load_kernel(gpu->base.ordinal, ((rocm_device *)gpu)->card.isa, wanted, &kernel->function);
}

// A block may have all of its compute unit's shared memory without asking.
static weft_status load_bandwidth(gpu_device *gpu, weft_type type, const char *name, int shared_bytes,
                                  gpu_kernel *kernel) {
    (void)shared_bytes;
    portable_kernel wanted = {.name = name, .element = type};
    kernel->architecture = 0;
    return rocm_load_kernel(gpu->base.ordinal, ((rocm_device *)gpu)->card.isa, wanted, &kernel->function);
}

// Both libraries end the process if they can't free a handle's memory.
static void close_libraries(gpu_device *gpu) {
    if (!gpu->service_stream) return;
    bool is_lost = !hip_succeeded(hip.shared.sync_stream(gpu->service_stream));
    hipblaslt_close((rocm_device *)gpu, is_lost);
    rocblas_close((rocm_device *)gpu, is_lost);
}

static void close_device(gpu_device *gpu) {
    free(gpu);
}

static const gpu_runtime RUNTIME = {
    .calls = &hip.shared,
    .failure = hip_check,
    .make_current = make_current,
    .restore_current = restore_current,
    .new_pool = new_pool,
    .ask_pointer = ask_pointer,
    .load_general = load_general,
    .load_bandwidth = load_bandwidth,
    .close_libraries = close_libraries,
    .close = close_device,
};

static weft_status count_devices(int *count) {
    TRY(hip_start());
    TRY(gpu_refuse_after_fork());
    // Whatever the failure, there is no device to use.
    if (hip_check(hip.device_count(count), "looking for AMD GPUs") != WEFT_OK) return WEFT_NO_DEVICE;
    return hiprtc_start();
}

static weft_status open_device(int ordinal, int sm_limit, device **opened) {
    hip_properties card;
    TRY(hip_check(hip.properties(&card, ordinal), "describing the device"));
    rocm_device *made = malloc(sizeof *made);
    if (!made) return OUT_OF_HOST_MEMORY();
    *made = (rocm_device){
        .gpu = {.base = {.backend = &rocm_backend, .model = rocm_model(&card, sm_limit), .ordinal = ordinal},
                .runtime = &RUNTIME},
        .card = card,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .blas = {&rocblas_vendor, NULL, PTHREAD_MUTEX_INITIALIZER},
    };
    TRY(gpu_device_start(&made->gpu));
    *opened = &made->gpu.base;
    return WEFT_OK;
}

static void report_libraries(text *report) {
    hip_report(report);
    hiprtc_report(report);
    hipblaslt_report(report);
    rocblas_report(report);
}

static weft_status open_baseline(const queue *q, const problem *p, void **state, int *ways) {
    return gpu_baseline_open(&hipblaslt_vendor, &rocblas_vendor, q, p, state, ways);
}

static const baseline BASELINE = {open_baseline, gpu_baseline_run, gpu_baseline_close};
static const solver *const SOLVERS[] = {&hipblaslt_solver, &rocblas_solver, BANDWIDTH_SOLVERS,
                                        &general_solver, NULL};

const backend rocm_backend = {
    .name = "rocm",
    .count_devices = count_devices,
    .open = open_device,
    .report_libraries = report_libraries,
    .vendor_version = rocblas_name_version,
    .solvers = SOLVERS,
    .baseline = &BASELINE,
};
