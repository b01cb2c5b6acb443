#define ARITHMETIC 2
#include "cuda/hopper/f32_kernels.cuh"

static_assert(ARITHMETIC == ARITHMETIC_C32);

HOPPER_C32_KERNELS(MATMUL_KERNEL)
PRESPLIT_KERNEL(weft_hopper_c32_split_b, split_exactly)
PRESPLIT_KERNEL(weft_hopper_c32_fast_split_b, scale_and_split)
SLICES_KERNEL(weft_hopper_c32_sum_slices)
