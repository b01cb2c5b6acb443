// The tile worker's products for f16 and bf16, in tiles of up to 128 x N.
#ifndef WEFT_CUDA_HOPPER_HALF_PRODUCTS_CUH
#define WEFT_CUDA_HOPPER_HALF_PRODUCTS_CUH

#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

// SLICES, which need a second set of sums, are for invariant problems.
template <int N, bool TURNS, bool SLICES = (!TURNS && N < 256), int GRAIN = N, int LEAST = GRAIN,
          Shifts SHIFTS = TURNS ? Shifts::NEVER : Shifts::AS_TOLD>
struct HalfProducts : Multiplier<TURNS ? 2 : 1, N, GRAIN, LEAST, SHIFTS> {
    static constexpr bool IN_TURNS = TURNS, MAY_SHIFT = SHIFTS != Shifts::NEVER, IS_ROOMY = !TURNS && !SLICES;
    static constexpr int BLOCKS = TURNS ? 2 : 1, COLUMNS = N;
    static constexpr int MULTIPLIER_REGISTERS = TURNS ? 232 : SLICES ? 224 : 208;
    static constexpr int FEEDER_REGISTERS = 504 - 2 * MULTIPLIER_REGISTERS; // What the block has left.
    using Base = Multiplier<BLOCKS, N, GRAIN, LEAST, SHIFTS>;
    using Sums = float[BLOCKS][N / 2];

    const int32_t &slice_steps;
    const float &alpha;

    template <class Params>
    __device__ HalfProducts(const Params &params, Stages stages, int first_block)
        : Base{stages, first_block}, slice_steps(params.slice_steps), alpha(params.output.alpha) {}

    template <class Params> __device__ static void feed(Feeder &feeder, const Params &, const Item &item) {
        feeder.feed<MAY_SHIFT>(item.corner, item.first_step, item.first_step + item.steps);
    }

    // Slices are added in order, as the decode kernel adds those of its cluster.
    __device__ __forceinline__ void multiply_in_slices(Sums &sums, int steps, int width) {
#pragma unroll
        for (float &sum : sums[0])
            sum = -0.0f;
#pragma unroll 1
        for (int left = steps; left > 0; left -= slice_steps) {
            Sums slice = {};
            Base::multiply(
                slice, min(left, slice_steps), [] {}, width);
#pragma unroll
            for (int i = 0; i < N / 2; i++)
                sums[0][i] += slice[0][i];
        }
    }

    // A lane has a sum for every other column. In turns, no registers are left for this.
    __device__ static void pair_gates(Sums &sums) {
#pragma unroll
        for (auto &block : sums)
#pragma unroll
            for (int i = 0; i < N / (2 * HOPPER_CHUNK) * HOPPER_CHUNK; i++) {
                const int other = place_of_long_gate(2 * i) / 2;
                if (other <= i) continue;
                const float own = block[i];
                block[i] = block[other], block[other] = own;
            }
    }

    template <class Started>
    __device__ __forceinline__ void multiply(Sums &sums, const Item &item, Started started) {
        constexpr int PAIR = 2 * HOPPER_CHUNK;
        const bool has_long_gates = !TURNS && N >= PAIR && Base::stages.layout.has_long_gates;
        const int width = has_long_gates ? (item.width + PAIR - 1) & -PAIR : item.width;
        Base::enter_matrix(item.corner);
        if constexpr (SLICES)
            multiply_in_slices(sums, item.steps, width);
        else
            Base::multiply(sums, item.steps, started, width);
        if (has_long_gates) pair_gates(sums);
    }

    // The assembly keeps each chunk's multiplications in that chunk's branch.
    __device__ float value(const Sums &sums, int block, int i) const {
        float z;
        asm volatile("mul.rn.f32 %0, %1, %2;" : "=f"(z) : "f"(sums[block][i]), "f"(alpha));
        return z;
    }
    __device__ static void scale(float (&)[CHUNK_VALUES], const Item &, int, int) {}
    __device__ static bool quantise(float (&)[CHUNK_VALUES], const Item &, int, int) {
        return false;
    }
};

} // namespace hopper

#endif
