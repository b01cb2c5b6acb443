#include "cuda/hopper/f32_kernels.cuh"

HOPPER_F32_FOLDING_KERNELS(MATMUL_KERNEL)
