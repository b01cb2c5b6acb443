// A warpgroup's products of 16-bit stages, with both sides read from shared memory.
#ifndef WEFT_CUDA_HOPPER_HALF_MULTIPLIER_CUH
#define WEFT_CUDA_HOPPER_HALF_MULTIPLIER_CUH

#include "cuda/hopper/multiplier.cuh"

#include <type_traits>

namespace hopper {

// clang-format off
#define WGMMA_NAMES_8 "%0, %1, %2, %3"
#define WGMMA_NAMES_16 WGMMA_NAMES_8 ", %4, %5, %6, %7"
#define WGMMA_NAMES_48 WGMMA_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define WGMMA_NAMES_80 WGMMA_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define WGMMA_NAMES_112 WGMMA_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define WGMMA_NAMES_144 WGMMA_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define WGMMA_NAMES_160 WGMMA_NAMES_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define WGMMA_NAMES_176 WGMMA_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define WGMMA_NAMES_208 WGMMA_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define WGMMA_NAMES_224 WGMMA_NAMES_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define WGMMA_NAMES_240 WGMMA_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define WGMMA_8_SUMS(i) WGMMA_4_SUMS(i), WGMMA_4_SUMS((i) + 4)
#define WGMMA_32_SUMS(i) WGMMA_16_SUMS(i), WGMMA_16_SUMS((i) + 16)
#define WGMMA_64_SUMS(i) WGMMA_32_SUMS(i), WGMMA_32_SUMS((i) + 32)
#define WGMMA_TYPED(types, n, side_names, turn_names, ...) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." types " {" WGMMA_NAMES_##n "}, " side_names \
                 ", 1, 1, 1, " turn_names ";" \
                 : __VA_ARGS__ : "l"(left), "l"(right), "n"(FORM >> 1 & 1), "n"(FORM & 1));
#define WGMMA_HALF(n, ...) \
    if constexpr (N == n && FORM >= 4) WGMMA_TYPED("bf16.bf16", n, __VA_ARGS__) \
    if constexpr (N == n && FORM < 4) WGMMA_TYPED("f16.f16", n, __VA_ARGS__)

// Starts sums += left right, for the first N columns. FORM has 4 for bf16, and 2 and 1 for sides that aren't
// k-major.
template <int N, int FORM, int COUNT>
__device__ inline void multiply_half(float (&sums)[COUNT], uint64_t left, uint64_t right) {
    WGMMA_HALF(8, "%4, %5", "%6, %7", WGMMA_4_SUMS(0))
    WGMMA_HALF(16, "%8, %9", "%10, %11", WGMMA_8_SUMS(0))
    WGMMA_HALF(32, "%16, %17", "%18, %19", WGMMA_16_SUMS(0))
    WGMMA_HALF(48, "%24, %25", "%26, %27", WGMMA_16_SUMS(0), WGMMA_8_SUMS(16))
    WGMMA_HALF(64, "%32, %33", "%34, %35", WGMMA_32_SUMS(0))
    WGMMA_HALF(80, "%40, %41", "%42, %43", WGMMA_32_SUMS(0), WGMMA_8_SUMS(32))
    WGMMA_HALF(96, "%48, %49", "%50, %51", WGMMA_32_SUMS(0), WGMMA_16_SUMS(32))
    WGMMA_HALF(112, "%56, %57", "%58, %59", WGMMA_32_SUMS(0), WGMMA_16_SUMS(32), WGMMA_8_SUMS(48))
    WGMMA_HALF(128, "%64, %65", "%66, %67", WGMMA_64_SUMS(0))
    WGMMA_HALF(144, "%72, %73", "%74, %75", WGMMA_64_SUMS(0), WGMMA_8_SUMS(64))
    WGMMA_HALF(160, "%80, %81", "%82, %83", WGMMA_64_SUMS(0), WGMMA_16_SUMS(64))
    WGMMA_HALF(176, "%88, %89", "%90, %91", WGMMA_64_SUMS(0), WGMMA_16_SUMS(64), WGMMA_8_SUMS(80))
    WGMMA_HALF(192, "%96, %97", "%98, %99", WGMMA_64_SUMS(0), WGMMA_32_SUMS(64))
    WGMMA_HALF(208, "%104, %105", "%106, %107", WGMMA_64_SUMS(0), WGMMA_32_SUMS(64), WGMMA_8_SUMS(96))
    WGMMA_HALF(224, "%112, %113", "%114, %115", WGMMA_64_SUMS(0), WGMMA_32_SUMS(64), WGMMA_16_SUMS(96))
    WGMMA_HALF(240, "%120, %121", "%122, %123", WGMMA_64_SUMS(0), WGMMA_32_SUMS(64), WGMMA_16_SUMS(96), WGMMA_8_SUMS(112))
    WGMMA_HALF(256, "%128, %129", "%130, %131", WGMMA_64_SUMS(0), WGMMA_64_SUMS(64))
}
// clang-format on

// clang-format off
#define CASE_OF(i) case i: if constexpr ((i) < COUNT) return run(std::integral_constant<int, i>()); else break;
#define CASES_4(i) CASE_OF(i) CASE_OF((i) + 1) CASE_OF((i) + 2) CASE_OF((i) + 3)
#define CASES_16(i) CASES_4(i) CASES_4((i) + 4) CASES_4((i) + 8) CASES_4((i) + 12)

// Calls `run` with `index` as a constant. Only a switch becomes one jump.
template <int COUNT, class Run> __device__ __forceinline__ void with_constant(int index, Run run) {
    static_assert(COUNT <= 64, "with twice as many, a kernel takes ten times as long to compile");
    switch (index) { CASES_16(0) CASES_16(16) CASES_16(32) CASES_16(48) }
    __builtin_unreachable();
}
// clang-format on

// Whether a kernel takes a left side that is shifted.
enum class Shifts { NEVER, AS_TOLD, ALWAYS };

// Multiplies BLOCKS blocks of 64 rows by LEAST to N columns, in steps of GRAIN.
template <int BLOCKS, int N, int GRAIN = N, int LEAST = GRAIN,
          Shifts SHIFTS = BLOCKS == 1 ? Shifts::AS_TOLD : Shifts::NEVER>
struct Multiplier : StageReader {
    static constexpr int FORMS = 8,
                         INSTRUCTIONS = ((N - LEAST) / GRAIN + 1) * FORMS; // By width, and then by form.
    using Sums = float[BLOCKS][N / 2];

    __device__ Multiplier(Stages ring, int block) : StageReader{ring, block} {}

    // Adds the products of one step or more. `started` is called once the last products are under way.
    template <class Started>
    __device__ __forceinline__ void multiply(Sums &sums, int steps, Started started, int width = N) {
        const hopper_stages &layout = stages.layout;
#pragma unroll
        for (auto &block : sums)
            pin(block);
        const int form =
            4 * layout.is_bf16 + 2 * !layout.sides[HOPPER_LEFT].k_major + !layout.sides[HOPPER_RIGHT].k_major;
        const int instruction =
            (LEAST < N ? (uint32_t)max(width - LEAST + GRAIN - 1, 0) / GRAIN * FORMS : 0) + form;
        // The loop is short, so each instruction has a copy, and they share all else.
        const bool shifts = SHIFTS == Shifts::ALWAYS || (SHIFTS == Shifts::AS_TOLD && layout.shifted_lines);
        const HalfLine half = own_half_line();
        with_constant<INSTRUCTIONS>(instruction, [&](auto known) INLINED {
            constexpr int KNOWN = decltype(known)::value;
            const auto product = [](auto &block, uint64_t left, uint64_t right) {
                multiply_half<LEAST + KNOWN / FORMS * GRAIN, KNOWN % FORMS>(block, left, right);
            };
            if constexpr (SHIFTS != Shifts::NEVER)
                if (shifts) return start_shifted_steps(sums, steps, half, product);
            if constexpr (SHIFTS != Shifts::ALWAYS) start_steps(sums, steps, product);
        });
        end_steps(sums, started);
    }
};

} // namespace hopper

#endif
