// Grouped fp8 and int8 matmul on Hopper's tensor cores, in one launch, with the scales and the epilogue
// fused.
#include "cuda/hopper/eight_computed.cuh"
#include "cuda/hopper/groups_schedule.cuh"

using Dense = hopper::WithEight<hopper_tile_params>;

HOPPER_GROUPS_KERNEL(weft_hopper_groups_8_256, Dense, hopper::EightProducts<256>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_8_192, Dense, hopper::EightProducts<192>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_8_128, Dense, hopper::EightProducts<128>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_8_64, Dense, hopper::EightProducts<64>)
HOPPER_GROUPS_KERNEL(weft_hopper_groups_8_computing_256, Dense, hopper::ComputingProducts<256>)
