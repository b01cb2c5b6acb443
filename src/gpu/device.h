// The services of a GPU, written once over the calls that CUDA's driver and HIP have in common.
#ifndef WEFT_GPU_DEVICE_H
#define WEFT_GPU_DEVICE_H

#include "core/backend.h"
#include "gpu/calls.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct gpu_device gpu_device;

typedef struct pointer_facts {
    bool known;     // The runtime has heard of the address.
    bool reachable; // This device's kernels can use it.
    uint64_t end;   // Of the allocation or reservation. 0 if the runtime does not say.
} pointer_facts;

// The kernels of gpu/bandwidth/kernels.cu, which there are for each float type.
typedef enum bandwidth_kernel {
    KERNEL_CHUNK_PRODUCT,
    KERNEL_CHUNK_FUSED,
    KERNEL_CHUNK_SUM,
    KERNEL_CHUNK_COMBINE,
    KERNEL_LINES_ALONG,
    KERNEL_LINES_ACROSS,
    KERNEL_LINES_OUTER,
    KERNEL_WARP_PRODUCT,
    KERNEL_VECTOR_MAP,
    KERNEL_VECTOR_REDUCE,
    KERNEL_VECTOR_COMBINE,
    KERNEL_GROUP_PRODUCT,
    KERNEL_GROUP_TENSOR_32,
    KERNEL_GROUP_TENSOR_64,
    KERNEL_GROUP_TENSOR_128,
    BANDWIDTH_KERNELS
} bandwidth_kernel;

enum { FLOAT_TYPES = WEFT_C64 - WEFT_F16 + 1 };

// Compiled for this or later, the portable kernels wait for earlier ones by themselves, and so may start
// early.
enum { OVERLAPPING_ARCHITECTURE = 90 };

typedef struct gpu_kernel {
    void *function;
    int architecture; // NVIDIA's that it was compiled for, which may be older than the card's. Otherwise 0.
} gpu_kernel;

typedef struct gpu_grid {
    unsigned blocks, slices, threads, shared_bytes; // The grid's x and y, and the block's.
} gpu_grid;

// Where the two runtimes differ.
typedef struct gpu_runtime {
    const gpu_calls *calls;
    // Sets the message for a failed call, and gives the status for its code.
    weft_status (*failure)(int code, const char *what);
    // `previous` is whatever `restore_current` needs.
    weft_status (*make_current)(gpu_device *, int *previous);
    void (*restore_current)(gpu_device *, int previous);
    weft_status (*new_pool)(gpu_device *, void **pool);
    pointer_facts (*ask_pointer)(gpu_device *, uint64_t address);
    // Optional. Whether a program mapped the memory at this address itself.
    bool (*is_virtual)(uint64_t address);
    // A kernel of gpu/general.cu, from one of its builds.
    weft_status (*load_general)(gpu_device *, int build, const char *name, gpu_kernel *);
    // A bandwidth kernel, which is allowed `shared_bytes` if that is not 0.
    weft_status (*load_bandwidth)(gpu_device *, weft_type, const char *name, int shared_bytes, gpu_kernel *);
    // Lets the kernel start before the one ahead of it ends. Gives the runtime's code. NULL on ROCm.
    int (*launch_early)(void *function, gpu_grid, void *stream, void **arguments);
    // Frees what the vendor's libraries keep for the device, which is current and idle.
    void (*close_libraries)(gpu_device *);
    // Lets go of the device, and frees the struct.
    void (*close)(gpu_device *);
} gpu_runtime;

struct gpu_device {
    device base;
    const gpu_runtime *runtime;
    void *pool;
    void *service_stream; // For zeroing new memory, whatever the caller's streams are doing.
    _Atomic(void *) general[GENERAL_BUILDS][GENERAL_KERNELS];
    _Atomic(void *) bandwidth[FLOAT_TYPES][BANDWIDTH_KERNELS];
    atomic_int portable_architecture; // That of all those kernels.
};

// Fails in a child forked after the first call of this. Call it once the runtime has started.
weft_status gpu_refuse_after_fork(void);

// Completes a device whose back end, model, ordinal and runtime are set. It closes the device if it fails.
weft_status gpu_device_start(gpu_device *gpu);

// The status of a vendor library's call, or WEFT_DEVICE_LOST if it failed for that reason, which they hide.
weft_status gpu_vendor_status(const queue *q, weft_status status);

weft_status gpu_launch(const queue *q, gpu_kernel kernel, gpu_grid grid, void **arguments);

static inline gpu_device *gpu_of(const queue *q) {
    return (gpu_device *)q->device;
}

#endif
