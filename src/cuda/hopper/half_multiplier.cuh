// A warpgroup's products of 16-bit stages, with both sides read from shared memory.
#ifndef WEFT_CUDA_HOPPER_HALF_MULTIPLIER_CUH
#define WEFT_CUDA_HOPPER_HALF_MULTIPLIER_CUH

#include "cuda/hopper/multiplier.cuh"

namespace hopper {

// clang-format off
#define WGMMA_32_SUMS(i) WGMMA_16_SUMS(i), WGMMA_16_SUMS((i) + 16)
#define WGMMA_TYPED(types, n, sum_names, side_names, turn_names, ...) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." types " {" sum_names "}, " side_names \
                 ", 1, 1, 1, " turn_names ";" \
                 : __VA_ARGS__ : "l"(left), "l"(right), "n"(FORM >> 1 & 1), "n"(FORM & 1));
#define WGMMA_HALF(n, ...) \
    if constexpr (N == n && FORM >= 4) WGMMA_TYPED("bf16.bf16", n, __VA_ARGS__) \
    if constexpr (N == n && FORM < 4) WGMMA_TYPED("f16.f16", n, __VA_ARGS__)

// Starts sums += left right. FORM has 4 for bf16, and 2 and 1 for sides that aren't k-major.
template <int N, int FORM>
__device__ inline void multiply_half(float (&sums)[N / 2], uint64_t left, uint64_t right) {
    WGMMA_HALF(8, "%0, %1, %2, %3", "%4, %5", "%6, %7",
               WGMMA_4_SUMS(0))
    WGMMA_HALF(16, "%0, %1, %2, %3, %4, %5, %6, %7", "%8, %9", "%10, %11",
               WGMMA_4_SUMS(0), WGMMA_4_SUMS(4))
    WGMMA_HALF(32, WGMMA_NAMES_32, "%16, %17", "%18, %19",
               WGMMA_16_SUMS(0))
    WGMMA_HALF(64, WGMMA_NAMES_64, "%32, %33", "%34, %35",
               WGMMA_32_SUMS(0))
    WGMMA_HALF(128, WGMMA_NAMES_128, "%64, %65", "%66, %67",
               WGMMA_32_SUMS(0), WGMMA_32_SUMS(32))
    WGMMA_HALF(192, WGMMA_NAMES_192, "%96, %97", "%98, %99",
               WGMMA_32_SUMS(0), WGMMA_32_SUMS(32), WGMMA_32_SUMS(64))
    WGMMA_HALF(256, WGMMA_NAMES_256, "%128, %129", "%130, %131",
               WGMMA_32_SUMS(0), WGMMA_32_SUMS(32), WGMMA_32_SUMS(64), WGMMA_32_SUMS(96))
}
// clang-format on

// Multiplies BLOCKS blocks of 64 rows by N columns.
template <int BLOCKS, int N> struct Multiplier : StageReader {
    __device__ Multiplier(Stages ring, int block) : StageReader{ring, block} {}

    template <int FORM, class Started>
    __device__ void multiply_in_form(float (&sums)[BLOCKS][N / 2], int steps, Started started) {
        add_steps(
            sums, steps,
            [](auto &block, uint64_t left, uint64_t right) { multiply_half<N, FORM>(block, left, right); },
            started);
    }

    // Adds the products of one step or more. `started` is called once the last products are under way.
    // The loop is short, so one kernel has a copy for each type and layout, and they share all else.
    template <class Started>
    __device__ void multiply(float (&sums)[BLOCKS][N / 2], int steps, Started started) {
        const hopper_stages &layout = stages.layout;
#pragma unroll
        for (auto &block : sums)
            pin(block);
        switch (4 * layout.is_bf16 + 2 * !layout.sides[HOPPER_LEFT].k_major +
                !layout.sides[HOPPER_RIGHT].k_major) {
        case 0: return multiply_in_form<0>(sums, steps, started);
        case 1: return multiply_in_form<1>(sums, steps, started);
        case 2: return multiply_in_form<2>(sums, steps, started);
        case 3: return multiply_in_form<3>(sums, steps, started);
        case 4: return multiply_in_form<4>(sums, steps, started);
        case 5: return multiply_in_form<5>(sums, steps, started);
        case 6: return multiply_in_form<6>(sums, steps, started);
        default: return multiply_in_form<7>(sums, steps, started);
        }
    }
};

} // namespace hopper

#endif
