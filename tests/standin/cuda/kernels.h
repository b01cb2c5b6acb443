// The driver's calls that load and launch kernels.
#ifndef STANDIN_CUDA_KERNELS_H
#define STANDIN_CUDA_KERNELS_H

#include "common/launch.h"

#include <cuda.h>

enum { SM_COUNT = 132, MAX_SHARED_BYTES = 227 << 10 };

int load_library(void **library, const void *image, const CUjit_option *jit_options, void **jit_values,
                 unsigned jit_count, const CUlibraryOption *options, void **values, unsigned count);
int unload_library(void *library);
int library_kernel(void **entry, void *library, const char *name);
int kernel_function(void **function, void *entry);
int set_kernel_attribute(CUfunction_attribute attribute, int value, void *entry, CUdevice device);
int function_attribute(int *value, CUfunction_attribute attribute, void *function);
// A context's functions die with it.
void unload_kernels(int device);

int launch_plain(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                 unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                 void **extra);
int launch_configured(const CUlaunchConfig *config, void *function, void **arguments, void **extra);
int encode_tensor_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *base,
                      const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                      const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);

#endif
