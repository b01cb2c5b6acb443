// The guard. An infinity or a NaN in an element's row or column, or a term too large for the scaled parts,
// leaves the element's sum not finite. Exactly those sums are computed again with plain multiply-adds.
#ifndef WEFT_CUDA_HOPPER_F32_GUARD_CUH
#define WEFT_CUDA_HOPPER_F32_GUARD_CUH

#include "cuda/hopper/f32_tiles.cuh"

namespace hopper {

// May also be true of finite sums near overflow, which only costs time.
template <int COUNT> __device__ inline bool any_suspect(const float (&sums)[COUNT]) {
    float totals[4] = {sums[0], sums[1], sums[2], sums[3]};
#pragma unroll
    for (int i = 4; i < COUNT; i++)
        totals[i % 4] += sums[i];
    return !isfinite((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

constexpr int PLAIN_TERMS = 8;

// A few terms of a warpgroup's rows of A and columns of B.
template <int N> struct alignas(16) PlainTerms {
    float a[PLAIN_TERMS][HALF_A_ROWS + CHUNK], b[PLAIN_TERMS][N + CHUNK];
};

// A thread's part in bringing ROWS rows of an operand there: one term of every sixteenth row.
template <int ROWS> struct PlainReader {
    static constexpr int APART = WARPGROUP / PLAIN_TERMS;
    const hopper_f32_operand &operand;
    const float *next;
    int row, term, rows_left;
    float values[ROWS / APART];

    __device__ PlainReader(const hopper_f32_operand &operand, hopper_tile tile, int first_row, int first_k)
        : operand(operand) {
        const uint32_t thread = threadIdx.x % WARPGROUP;
        row = operand.k_major ? thread / PLAIN_TERMS : thread % APART;
        term = operand.k_major ? thread % PLAIN_TERMS : thread / APART;
        rows_left = operand.extent - first_row - row;
        next = matrix_of(operand, tile) + (first_row + row) * row_stride_of(operand) +
               (first_k + term) / VALUES * element_stride_of(operand) + term % VALUES;
    }
    __device__ void load(int terms_left) {
        const float *from = next;
#pragma unroll
        for (int i = 0; i < ROWS / APART; i++, from += APART * row_stride_of(operand))
            values[i] = term < terms_left && i * APART < rows_left ? __ldca(from) : 0;
        next += PLAIN_TERMS / VALUES * element_stride_of(operand);
    }
    __device__ void store(float (&to)[PLAIN_TERMS][ROWS + CHUNK]) const {
#pragma unroll
        for (int i = 0; i < ROWS / APART; i++)
            to[term][row + i * APART] = term % VALUES && operand.conjugate ? -values[i] : values[i];
    }
};

template <int N>
__device__ inline void add_plain_terms(float (&sums)[N / 2], const PlainTerms<N> &terms, LaneRows rows) {
#pragma unroll 1
    for (int k = 0; k < PLAIN_TERMS; k++) {
        const float first = terms.a[k][rows[0] / VALUES];
        const float a[2] = {k % VALUES ? -first : first, terms.a[k ^ IS_COMPLEX][rows[1] / VALUES]};
#pragma unroll
        for (int strip = 0; strip < N / 16; strip++) {
            const float4 b = *(const float4 *)&terms.b[k][strip_column(strip)];
#pragma unroll
            for (int i = 0; i < 8; i++) {
                float &sum = sums[sum_index(i / 4, strip, i % 4)];
                sum = fmaf(a[i / 4], (&b.x)[i % 4], sum);
            }
        }
    }
}

// Run by a whole warpgroup, for its half of the tile.
template <int N>
__device__ inline void recompute_suspects(float (&sums)[N / 2], const hopper_f32_params &params,
                                          hopper_item item, int half, LaneRows rows, PlainTerms<N> &terms,
                                          NamedBarrier<WARPGROUP> warpgroup) {
    constexpr int BLOCK_TERMS = 64;
    uint64_t suspects = 0;
#pragma unroll
    for (int i = 0; i < N / 2; i++)
        if (!isfinite(sums[i])) {
            suspects |= 1ull << i;
            sums[i] = 0;
        }
    const hopper_tile tile = tile_at(params, item.tile);
    const int first_k = item.first_step * STEP;
    PlainReader<HALF_A_ROWS> a(params.a, tile, tile.row * A_ROWS + half * HALF_A_ROWS, first_k);
    PlainReader<N> b(params.b, tile, tile.column * N, first_k);
    int left = min((int)item.steps * STEP, params.k - first_k);
    a.load(left), b.load(left);
    while (left > 0) {
        float block_sums[N / 2] = {};
#pragma unroll 1
        for (const int end = max(left - BLOCK_TERMS, 0); left > end;) {
            warpgroup.sync();
            a.store(terms.a), b.store(terms.b);
            left -= PLAIN_TERMS;
            a.load(left), b.load(left);
            warpgroup.sync();
            add_plain_terms<N>(block_sums, terms, rows);
        }
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            if (suspects >> i & 1) sums[i] += block_sums[i];
    }
}

} // namespace hopper

#endif
