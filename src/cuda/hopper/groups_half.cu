// Grouped f16 and bf16 matmul on Hopper's tensor cores, with the epilogue fused.
#include "cuda/hopper/groups_schedule.cuh"
#include "cuda/hopper/half_products.cuh"

using Wide = hopper::HalfProducts<HOPPER_WIDEST, false, false, HOPPER_TILE_GRAIN,
                                  HOPPER_NARROW_WIDTH + HOPPER_TILE_GRAIN, hopper::Shifts::NEVER>;

HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_256, hopper_tile_params, Wide, true)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_turns, hopper_tile_params,
                     hopper::HalfProducts<HOPPER_DOUBLED_WIDTH, true>, true)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_128, hopper_tile_params, hopper::HalfProducts<128, false, false>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_16_64, hopper_tile_params, hopper::HalfProducts<64, false, false>)
