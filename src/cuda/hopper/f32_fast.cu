#include "cuda/hopper/f32_kernels.cuh"

HOPPER_F32_FAST_KERNELS(MATMUL_KERNEL)
PRESPLIT_KERNEL(weft_hopper_f32_fast_split_b, scale_and_split)
