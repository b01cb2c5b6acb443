// fp8 and int8 matmul on Hopper's tensor cores, with the scales and the epilogue fused. Blocks are
// persistent, one to an SM, and a tile is 128 x N.
#include "cuda/hopper/dense_schedule.cuh"
#include "cuda/hopper/eight_products.cuh"

#define HOPPER_EIGHT_KERNEL(name, columns)                                                                   \
    extern "C" __global__ __launch_bounds__(HOPPER_TILE_THREADS, 1) void name(                               \
        const __grid_constant__ hopper::WithEight<hopper_tile_params> params,                                \
        const __grid_constant__ hopper_maps maps) {                                                          \
        hopper::take_tiles<hopper::DenseSchedule, hopper::EightProducts<columns>>(params, maps);             \
    }

HOPPER_EIGHT_KERNEL(weft_hopper_8_256, 256)
HOPPER_EIGHT_KERNEL(weft_hopper_8_192, 192)
HOPPER_EIGHT_KERNEL(weft_hopper_8_128, 128)
HOPPER_EIGHT_KERNEL(weft_hopper_8_64, 64)
