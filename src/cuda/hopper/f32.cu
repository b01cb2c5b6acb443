#include "cuda/hopper/f32_kernels.cuh"

HOPPER_F32_KERNELS(MATMUL_KERNEL)
PRESPLIT_KERNEL(weft_hopper_f32_split_b, split_exactly)
SLICES_KERNEL(weft_hopper_f32_sum_slices)
