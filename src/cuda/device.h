// A CUDA device, and what its solvers use to load and launch kernels.
#ifndef WEFT_CUDA_DEVICE_H
#define WEFT_CUDA_DEVICE_H

#include "cuda/driver.h"
#include "gpu/device.h"

extern const backend cuda_backend;

typedef struct cuda_device {
    gpu_device gpu;
    CUdevice handle;
    CUcontext context;
    struct cublas_handles *cublas; // Made on first use, under `lock`.
    pthread_mutex_t lock;
    _Atomic(struct loaded_kernel *) kernels;
} cuda_device;

static inline cuda_device *cuda_of(const queue *q) {
    return (cuda_device *)q->device;
}

// A kernel file that the build embedded: weft_add_kernels(NAME ...) defines `const unsigned char NAME[]`.
// It is loaded on first use, and again only after a failure.
typedef struct cuda_module {
    const unsigned char *image;
    CUlibrary library;
} cuda_module;

// The kernel, loaded into the device's context and allowed `shared_bytes` of dynamic shared memory.
weft_status cuda_load_kernel(cuda_device *on, cuda_module *module, const char *name, int shared_bytes,
                             CUfunction *function);

typedef struct cuda_card {
    const char *name;
    int major, minor, sm_count, clock_khz, memory_clock_khz, memory_bus_bits;
    uint64_t memory_bytes, cache_bytes;
} cuda_card;

// Pure, so that tests can describe a card.
device_model cuda_model(const cuda_card *card, int sm_limit);

#endif
