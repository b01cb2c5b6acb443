// f16 and bf16 matmul on Hopper's tensor cores, with the epilogue fused.
#include "cuda/hopper/dense_schedule.cuh"
#include "cuda/hopper/half_products.cuh"

#define HOPPER_TILE_KERNEL(name, ...)                                                                        \
    extern "C" __global__ __launch_bounds__(HOPPER_TILE_THREADS, 1) void name(                               \
        const __grid_constant__ hopper_tile_params params, const __grid_constant__ hopper_maps maps) {       \
        using namespace hopper;                                                                              \
        using Products = HalfProducts<__VA_ARGS__>;                                                          \
        take_tiles<LookaheadSchedule<Products::IS_ROOMY>, Products, true>(params, maps);                     \
    }

HOPPER_TILE_KERNEL(weft_hopper_16_narrow, HOPPER_NARROW_WIDTH, false, false, HOPPER_TILE_GRAIN,
                   HOPPER_TILE_GRAIN, Shifts::NEVER)
HOPPER_TILE_KERNEL(weft_hopper_16_wide, HOPPER_WIDEST, false, false, HOPPER_TILE_GRAIN,
                   HOPPER_NARROW_WIDTH + HOPPER_TILE_GRAIN, Shifts::NEVER)
HOPPER_TILE_KERNEL(weft_hopper_16_shifted, HOPPER_WIDEST, false, false, HOPPER_COARSE_GRAIN,
                   2 * HOPPER_COARSE_GRAIN, Shifts::ALWAYS)
HOPPER_TILE_KERNEL(weft_hopper_16_invariant, HOPPER_DOUBLED_WIDTH, false, true, HOPPER_CHUNK)
HOPPER_TILE_KERNEL(weft_hopper_16_turns, HOPPER_DOUBLED_WIDTH, true, false, HOPPER_COARSE_GRAIN,
                   HOPPER_LEAST_TURNS_WIDTH)
