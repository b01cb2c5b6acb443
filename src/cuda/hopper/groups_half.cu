// Grouped f16 and bf16 matmul on Hopper's tensor cores, with the epilogue fused.
#include "cuda/hopper/groups_schedule.cuh"
#include "cuda/hopper/half_products.cuh"

HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_256, hopper_tile_params, hopper::HalfProducts<256, false>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_192, hopper_tile_params, hopper::HalfProducts<192, false>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_128, hopper_tile_params, hopper::HalfProducts<128, false>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_64, hopper_tile_params, hopper::HalfProducts<64, false>)
