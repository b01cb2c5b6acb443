// f32 values on their way to the tensor cores, as sums of 16-bit parts. f32_exact.cuh and f32_fast.cuh have
// the two ways to split them.
//
// A complex product is a real one with twice the terms and twice the rows. A column of B is (re, im, ...) as
// it stands, and a row of A gives two: (re, -im, ...) for D's real parts and (im, re, ...) for the others.
#ifndef WEFT_CUDA_HOPPER_F32_PARTS_CUH
#define WEFT_CUDA_HOPPER_F32_PARTS_CUH

#include "cuda/hopper/finish.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace hopper {

// A lane has the sums of two rows, which one complex row of A gives.
constexpr int LANE_ROWS = 2 / VALUES;

// Eight values on their way to being split. Values i and i + 4 make pair i, and a complex number is a pair.
struct Octet {
    float factors[VALUES], scaled[8];

    __device__ void scale_by(float scale, bool conjugate) {
        factors[VALUES - 1] = conjugate ? -scale : scale;
        factors[0] = scale;
    }
    // For eight terms that one thread holds in the order of a core matrix's row.
    __device__ void set_in_order(int i, float value) {
        scaled[i / 2 + i % 2 * 4] = __fmul_rn(value, factors[i % VALUES]);
    }
    // For eight adjacent terms.
    __device__ void set(int i, float value) {
        set_in_order(IS_COMPLEX ? i : i % 4 * 2 + i / 4, value);
    }
};

// One step of N columns of B, as core matrices. The order of k is free if A has the same, and this one suits
// the planes: core matrix c holds k = c, c + 4, ... Likewise core matrices [4b + j] hold columns 32b + j,
// 32b + j + 4, ..., which leaves each thread with the sums of adjacent columns.
template <int N, int PARTS> struct alignas(128) PartsOfB { uint4 cores[PARTS][N / 8][4][8]; };

__device__ inline uint4 as_row(const uint32_t (&pairs)[4]) {
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

// One step of a warp's rows of A: the two halves of the step, as wgmma takes them.
template <int PARTS> struct PartsOfA {
    uint32_t pairs[PARTS][2][4];

    // Lane 4g + t gives, for each of its rows, the parts of the eight values from 8t on.
    __device__ void set(const uint32_t (&rows)[LANE_ROWS][PARTS][4]) {
#pragma unroll
        for (int i = 0; i < PARTS * 4; i++) {
            const uint32_t first = rows[0][i / 4][i % 4], last = rows[LANE_ROWS - 1][i / 4][i % 4];
            uint32_t *both = &pairs[i / 4][i % 4 / 2][i % 2 * 2];
            both[0] = IS_COMPLEX ? first ^ 0x80000000 : first;
            both[1] = IS_COMPLEX ? __byte_perm(first, 0, 0x1032) : last;
        }
#pragma unroll
        for (auto &part : pairs)
            pin(part[0]), pin(part[1]);
    }
};

template <int N, int PARTS> __device__ inline Description describe(const PartsOfB<N, PARTS> &b) {
    return describe_b(&b, CORE_MATRIX_BYTES, 4 * CORE_MATRIX_BYTES);
}

// Starts the product of one part of A and one of B. Three parts are bf16, and two are f16.
template <int N, int PARTS>
__device__ inline void multiply_parts(float (&sums)[N / 2], const PartsOfA<PARTS> &a, int of_a, Description b,
                                      int of_b, bool adds = true) {
    const Description part = b.offset(of_b * sizeof PartsOfB<N, PARTS>::cores[0]);
    multiply_from_registers<N, PARTS == 2>(sums, a.pairs[of_a][0], part, adds);
    multiply_from_registers<N, PARTS == 2>(sums, a.pairs[of_a][1], part.offset(2 * CORE_MATRIX_BYTES), true);
}

// Where a thread's sums belong: sums[sum_index(h, strip, j)] is in its row h, at strip_column(strip) + j.
__device__ constexpr int sum_index(int h, int strip, int j) {
    return 4 * (strip / 2 * 4 + j) + 2 * h + strip % 2;
}

__device__ inline int strip_column(int strip) {
    return strip / 2 * 32 + lane_index() % 4 * 8 + strip % 2 * 4;
}

} // namespace hopper

#endif
