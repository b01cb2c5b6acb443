// What the 8-bit tile kernel adds to half_finish.cuh: the inputs' scales before it, and amax, D's scale and
// 8-bit stores after it.
#ifndef WEFT_CUDA_HOPPER_EIGHT_FINISH_CUH
#define WEFT_CUDA_HOPPER_EIGHT_FINISH_CUH

#include "cuda/hopper/block_scales.cuh"
#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

constexpr int KEPT_SCALES_BARRIER = 14; // And the next: one for each multiplier.

// One multiplier's, for its tile.
struct KeptScales {
    float b[HOPPER_WIDEST], a[PRODUCT_ROWS], d[PRODUCT_ROWS];
};

static_assert(2 * sizeof(KeptScales) == HOPPER_KEPT_SCALE_BYTES);

// The lane's first row of a warpgroup's sums. Its other row is eight further.
__device__ inline int row_in_block() {
    return threadIdx.x % WARPGROUP / WARP * WARP_ROWS + lane_index() / 4;
}

struct ByteFinisher {
    using Values = float[CHUNK_VALUES];

    const hopper_eight &eight;
    const hopper_half_output &output;
    KeptScales &scales;
    uint32_t peaks[2]; // Of the lane's rows in this tile.

    // They arrive during the products, and take no registers.
    template <int N> __device__ void fetch_scales(ScaledTile tile, int block) const {
        if (!eight.kept_scales_offset) return;
        const int thread = threadIdx.x % WARPGROUP, batch = tile.corner.batch, head = tile.corner.head;
        NamedBarrier<WARPGROUP>{KEPT_SCALES_BARRIER + block}.sync();
#pragma unroll
        for (int place = 0; place < N; place += WARPGROUP)
            copy_scale(shared_address(scales.b + place + thread),
                       scale_at(eight.b, batch, head, tile.column_at(output, place + thread)));
        const int in_block = thread % PRODUCT_ROWS, row = tile.row_at(block * PRODUCT_ROWS + in_block);
        if (thread < PRODUCT_ROWS)
            copy_scale(shared_address(scales.a + in_block), scale_at(eight.a, batch, head, row));
        else
            copy_scale(shared_address(scales.d + in_block), scale_at(eight.d, batch, head, row));
    }

    __device__ void start(int block) {
        peaks[0] = peaks[1] = 0;
        if (!eight.kept_scales_offset) return;
        asm volatile("cp.async.wait_all;" ::: "memory");
        NamedBarrier<WARPGROUP>{KEPT_SCALES_BARRIER + block}.sync();
    }

    __device__ void apply_scales(Values &z, const float2 *columns) const {
        const float alpha = output.alpha, rows[] = {scales.a[row_in_block()], scales.a[row_in_block() + 8]};
        const auto apply = [&](auto scale) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++) {
                const float2 pair = columns[i / 4 * 4 + lane_index() % 4];
                z[i] = scale(z[i], alpha, rows[i / 2 % 2], i % 2 ? pair.y : pair.x);
            }
        };
        const float2 tested = columns[lane_index()];
        if (__all_sync(~0u, is_tame(alpha) & is_tame(rows[0]) & is_tame(rows[1]) & is_tame(tested.x) &
                                is_tame(tested.y)))
            apply([](auto... factors) { return tamely_scaled(factors...); });
        else
            apply([](auto... factors) { return scaled(factors...); });
    }

    // Makes alpha times the real product from the sums of the tile's given chunk.
    __device__ void scale(Values &z, int chunk) const {
        if (eight.stores_integers) return;
        if (eight.integer_sums)
#pragma unroll
            for (float &sum : z)
                sum = from_integer(sum);
        if (eight.scales_sums) return apply_scales(z, (const float2 *)(scales.b + chunk * HOPPER_CHUNK));
        if (output.alpha != 1)
#pragma unroll
            for (float &sum : z)
                sum = __fmul_rn(sum, output.alpha);
    }

    __device__ void find_peaks(const Values &y, const ScaledTile &chunk) {
        const int places = min(chunk.end_column - chunk.column, chunk_width(output)) - lane_index() % 4 * 2;
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i++)
            if (i / 4 * 8 + i % 2 < places) peaks[i / 2 % 2] = max(peaks[i / 2 % 2], magnitude_bits(y[i]));
        if (chunk.end_column - chunk.column > chunk_width(output)) return;
#pragma unroll
        for (int down = 0; down < 2; down++) {
            const int row = chunk.row_at(lane_index() / 4 + 8 * down);
            uint32_t peak = row < 0 ? 0 : peaks[down];
            if (!eight.amax.row_stride) peak = __reduce_max_sync(~0u, peak);
            if (eight.amax.row_stride || lane_index() == 0)
                raise_amax(eight.amax, chunk.corner.batch, chunk.corner.head, row, peak);
        }
    }

    // Four lanes exchange their words, so that each has the i-th of all four, where i is its own number.
    __device__ static void transpose_in_quad(uint32_t (&words)[4]) {
#pragma unroll
        for (int bit = 1; bit <= 2; bit++)
#pragma unroll
            for (int i = 0; i < 4; i++) {
                if (i & bit) continue;
                const bool is_upper = lane_index() & bit;
                const uint32_t other = __shfl_xor_sync(~0u, is_upper ? words[i] : words[i + bit], bit);
                words[i] = is_upper ? other : words[i];
                words[i + bit] = is_upper ? words[i + bit] : other;
            }
    }

    // A lane stores 16 adjacent columns of each of its rows.
    __device__ void store_bytes(const Values &y, const ScaledTile &chunk, int column, int columns) const {
        const operand &d = output.d;
        uint32_t words[2][4];
        const auto convert = [&](int type) {
#pragma unroll
            for (int i = 0; i < 8; i++) {
                const float *pair = y + i / 2 * 8 + i % 2 * 2;
                words[i % 2][i / 2] =
                    __byte_perm(to_bytes(type, pair[0], pair[1]), to_bytes(type, pair[4], pair[5]), 0x5410);
            }
        };
        d.type == WEFT_E4M3   ? convert(WEFT_E4M3)
        : d.type == WEFT_E5M2 ? convert(WEFT_E5M2)
                              : convert(WEFT_I8);
        const int place = lane_index() % 4 * HOPPER_PIECE_BYTES;
#pragma unroll
        for (int down = 0; down < 2; down++) {
            uint32_t(&row_words)[4] = words[down];
            transpose_in_quad(row_words);
            uint4 piece = {__byte_perm(row_words[0], row_words[1], 0x5410),
                           __byte_perm(row_words[2], row_words[3], 0x5410),
                           __byte_perm(row_words[0], row_words[1], 0x7632),
                           __byte_perm(row_words[2], row_words[3], 0x7632)};
            const int row = chunk.row_at(lane_index() / 4 + 8 * down);
            const int count =
                row < 0 ? 0 : min(min(chunk.end_column - column, columns) - place, HOPPER_PIECE_BYTES);
            uint8_t *to = (uint8_t *)d.address + matrix_start(d, chunk.corner.batch, chunk.corner.head) +
                          row * d.row_stride + (column + place) * d.col_stride;
            if (count == HOPPER_PIECE_BYTES && d.col_stride == 1 && (uintptr_t)to % HOPPER_PIECE_BYTES == 0) {
                __stwb((uint4 *)to, piece);
                continue;
            }
#pragma unroll 1
            for (int i = 0; i < count; i++, to += d.col_stride, piece = shifted_piece(piece, {}, 1))
                __stwb(to, (uint8_t)piece.x);
        }
        __syncwarp();
    }

    // Takes a warp's rows of one chunk of y. False if they are still to be stored.
    __device__ bool quantise(Values &y, const ScaledTile &chunk) {
        if (!eight.quantises) return false;
        if (eight.amax.type) find_peaks(y, chunk);
        if (eight.d.address) {
            const Divisor rows[] = {Divisor(scales.d[row_in_block()]), Divisor(scales.d[row_in_block() + 8])};
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                y[i] = rows[i / 2 % 2].divide(y[i]);
        }
        if (eight.stores_bytes) store_bytes(y, chunk, chunk.column, chunk_width(output));
        return eight.stores_bytes;
    }
};

} // namespace hopper

#endif
