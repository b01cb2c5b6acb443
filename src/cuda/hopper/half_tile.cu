// f16 and bf16 matmul on Hopper's tensor cores, with the epilogue fused.
#include "cuda/hopper/dense_schedule.cuh"
#include "cuda/hopper/half_products.cuh"

#define HOPPER_TILE_KERNEL(name, columns, in_turns)                                                          \
    extern "C" __global__ __launch_bounds__(HOPPER_TILE_THREADS, 1) void name(                               \
        const __grid_constant__ hopper_tile_params params, const __grid_constant__ hopper_maps maps) {       \
        hopper::take_tiles<hopper::DenseSchedule, hopper::HalfProducts<columns, in_turns>>(params, maps);    \
    }

HOPPER_TILE_KERNEL(weft_hopper_16_256, 256, false)
HOPPER_TILE_KERNEL(weft_hopper_16_192, 192, false)
HOPPER_TILE_KERNEL(weft_hopper_16_128, 128, false)
HOPPER_TILE_KERNEL(weft_hopper_16_64, 64, false)
HOPPER_TILE_KERNEL(weft_hopper_16_turns_192, 192, true)
HOPPER_TILE_KERNEL(weft_hopper_16_turns_128, 128, true)
