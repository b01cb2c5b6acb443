// fp8 and int8 matmul on Hopper's tensor cores, with the scales and the epilogue fused. Blocks are
// persistent, one to an SM, and a tile is 128 x N.
#include "cuda/hopper/dense_schedule.cuh"
#include "cuda/hopper/eight_computed.cuh"

#define HOPPER_EIGHT_KERNEL(name, Products, is_staged)                                                       \
    extern "C" __global__ __launch_bounds__(HOPPER_TILE_THREADS, 1) void name(                               \
        const __grid_constant__ hopper::WithEight<hopper_tile_params> params,                                \
        const __grid_constant__ hopper_maps maps) {                                                          \
        hopper::take_tiles<hopper::DenseSchedule, hopper::Products, is_staged>(params, maps);                \
    }

HOPPER_EIGHT_KERNEL(weft_hopper_8_256, EightProducts<256>, true)
HOPPER_EIGHT_KERNEL(weft_hopper_8_224, EightProducts<224>, true)
HOPPER_EIGHT_KERNEL(weft_hopper_8_192, EightProducts<192>, false)
HOPPER_EIGHT_KERNEL(weft_hopper_8_160, EightProducts<160>, false)
HOPPER_EIGHT_KERNEL(weft_hopper_8_128, EightProducts<128>, false)
HOPPER_EIGHT_KERNEL(weft_hopper_8_64, EightProducts<64>, false)
HOPPER_EIGHT_KERNEL(weft_hopper_8_computing_256, ComputingProducts<256>, false)
HOPPER_EIGHT_KERNEL(weft_hopper_8_computing_128, ComputingProducts<128>, false)
