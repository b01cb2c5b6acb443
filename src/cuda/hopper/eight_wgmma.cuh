// Warpgroup matrix instructions for 8-bit values: 64 x N x 32, with both sides along k. The sums are the bits
// of f32 or i32, laid out as in wgmma.cuh. Of a left side in registers, a[h + 2c] has k from 16c + 4t on.
#ifndef WEFT_CUDA_HOPPER_EIGHT_WGMMA_CUH
#define WEFT_CUDA_HOPPER_EIGHT_WGMMA_CUH

#include "cuda/hopper/eight_params.h"
#include "cuda/hopper/half_multiplier.cuh"

namespace hopper {

constexpr int BYTE_PRODUCT_TERMS = HOPPER_LINE_BYTES / STEP_PRODUCTS;

// clang-format off
template <int TYPES> struct ByteTypes;
#define WGMMA_BYTE_TYPES(types, spelled, factors) \
    template <> struct ByteTypes<types> { static constexpr char NAME[] = spelled, FACTORS[] = factors; };
WGMMA_BYTE_TYPES(HOPPER_E4M3_E4M3, "f32.e4m3.e4m3", ", 1, 1")
WGMMA_BYTE_TYPES(HOPPER_E4M3_E5M2, "f32.e4m3.e5m2", ", 1, 1")
WGMMA_BYTE_TYPES(HOPPER_E5M2_E4M3, "f32.e5m2.e4m3", ", 1, 1")
WGMMA_BYTE_TYPES(HOPPER_E5M2_E5M2, "f32.e5m2.e5m2", ", 1, 1")
WGMMA_BYTE_TYPES(HOPPER_I8_I8, "s32.s8.s8", " ")

#define WGMMA_4_WORDS(i) "+r"(sums[i]), "+r"(sums[(i) + 1]), "+r"(sums[(i) + 2]), "+r"(sums[(i) + 3])
#define WGMMA_16_WORDS(i) WGMMA_4_WORDS(i), WGMMA_4_WORDS((i) + 4), WGMMA_4_WORDS((i) + 8), WGMMA_4_WORDS((i) + 12)
#define WGMMA_32_WORDS(i) WGMMA_16_WORDS(i), WGMMA_16_WORDS((i) + 16)
#define WGMMA_BYTES(n, type_name, sum_names, input_names, ...) \
    if constexpr (N == n) \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k32." type_name " {" sum_names "}, " input_names ";" \
                     : __VA_ARGS__ : "C"(ByteTypes<TYPES>::NAME), WGMMA_LEFT, "l"(right), "n"((int)ADD), \
                       "C"(ByteTypes<TYPES>::FACTORS));

// Starts sums = left right, or with ADD sums += left right.
#define WGMMA_LEFT "l"(left)
template <int N, int TYPES, bool ADD>
__device__ inline void multiply_bytes(uint32_t (&sums)[N / 2], uint64_t left, uint64_t right) {
    WGMMA_BYTES(8, "%4", WGMMA_NAMES_8, "%5, %6, %7%8", WGMMA_4_WORDS(0))
    WGMMA_BYTES(16, "%8", WGMMA_NAMES_16, "%9, %10, %11%12", WGMMA_4_WORDS(0), WGMMA_4_WORDS(4))
    WGMMA_BYTES(32, "%16", WGMMA_NAMES_32, "%17, %18, %19%20", WGMMA_16_WORDS(0))
    WGMMA_BYTES(64, "%32", WGMMA_NAMES_64, "%33, %34, %35%36", WGMMA_32_WORDS(0))
    WGMMA_BYTES(96, "%48", WGMMA_NAMES_96, "%49, %50, %51%52", WGMMA_32_WORDS(0), WGMMA_16_WORDS(32))
    WGMMA_BYTES(128, "%64", WGMMA_NAMES_128, "%65, %66, %67%68", WGMMA_32_WORDS(0), WGMMA_32_WORDS(32))
    WGMMA_BYTES(160, "%80", WGMMA_NAMES_160, "%81, %82, %83%84",
                WGMMA_32_WORDS(0), WGMMA_32_WORDS(32), WGMMA_16_WORDS(64))
    WGMMA_BYTES(192, "%96", WGMMA_NAMES_192, "%97, %98, %99%100",
                WGMMA_32_WORDS(0), WGMMA_32_WORDS(32), WGMMA_32_WORDS(64))
    WGMMA_BYTES(224, "%112", WGMMA_NAMES_224, "%113, %114, %115%116",
                WGMMA_32_WORDS(0), WGMMA_32_WORDS(32), WGMMA_32_WORDS(64), WGMMA_16_WORDS(96))
    WGMMA_BYTES(256, "%128", WGMMA_NAMES_256, "%129, %130, %131%132",
                WGMMA_32_WORDS(0), WGMMA_32_WORDS(32), WGMMA_32_WORDS(64), WGMMA_32_WORDS(96))
}
#undef WGMMA_LEFT

#define WGMMA_LEFT "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3])
template <int N, int TYPES, bool ADD>
__device__ inline void multiply_bytes(uint32_t (&sums)[N / 2], const uint32_t (&left)[4], uint64_t right) {
    WGMMA_BYTES(8, "%4", WGMMA_NAMES_8, "{%5, %6, %7, %8}, %9, %10%11", WGMMA_4_WORDS(0))
    WGMMA_BYTES(16, "%8", WGMMA_NAMES_16, "{%9, %10, %11, %12}, %13, %14%15",
                WGMMA_4_WORDS(0), WGMMA_4_WORDS(4))
    WGMMA_BYTES(32, "%16", WGMMA_NAMES_32, "{%17, %18, %19, %20}, %21, %22%23", WGMMA_16_WORDS(0))
    WGMMA_BYTES(64, "%32", WGMMA_NAMES_64, "{%33, %34, %35, %36}, %37, %38%39", WGMMA_32_WORDS(0))
}
#undef WGMMA_LEFT
// clang-format on

// A step of a left side in registers.
using LeftWords = uint32_t[STEP_PRODUCTS][4];

__device__ inline uint64_t side_of_product(uint64_t description, int i) {
    return description >> 32 << 32 | (uint32_t)description + i * BYTE_PRODUCT_TERMS / HOPPER_PIECE_BYTES;
}

__device__ inline auto &side_of_product(const LeftWords &words, int i) {
    return words[i];
}

// Starts one step's products from nothing: for fp8, the tensor cores keep too few bits to sum any more.
template <int TYPES, int COUNT, class Left>
__device__ inline void start_step(uint32_t (&sums)[COUNT], const Left &left, uint64_t right) {
    begin_products();
    multiply_bytes<2 * COUNT, TYPES, false>(sums, side_of_product(left, 0), right);
#pragma unroll
    for (int i = 1; i < STEP_PRODUCTS; i++)
        multiply_bytes<2 * COUNT, TYPES, true>(sums, side_of_product(left, i), side_of_product(right, i));
    commit_products();
}

// LATER steps may still be under way.
template <int LATER = 0, int COUNT> __device__ inline void wait_for_step(uint32_t (&sums)[COUNT]) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LATER) : "memory");
    pin(sums);
}

template <int TYPES> __device__ inline float step_value(uint32_t sum) {
    return TYPES == HOPPER_I8_I8 ? __int2float_rn((int32_t)sum) : __uint_as_float(sum);
}

template <int VALUE> struct Constant { static constexpr int value = VALUE; };

// A loop over the steps is short, so a kernel has a copy for each pair of types, and they share all else.
template <class Loop> __device__ __forceinline__ void with_types(int types, Loop loop) {
    switch (types) {
    case HOPPER_E4M3_E4M3: return loop(Constant<HOPPER_E4M3_E4M3>{});
    case HOPPER_E4M3_E5M2: return loop(Constant<HOPPER_E4M3_E5M2>{});
    case HOPPER_E5M2_E4M3: return loop(Constant<HOPPER_E5M2_E4M3>{});
    case HOPPER_E5M2_E5M2: return loop(Constant<HOPPER_E5M2_E5M2>{});
    default: return loop(Constant<HOPPER_I8_I8>{});
    }
}

} // namespace hopper

#endif
