// The ways in which a warp stores a patch itself (hopper_store).
#ifndef WEFT_CUDA_HOPPER_HALF_STORE_CUH
#define WEFT_CUDA_HOPPER_HALF_STORE_CUH

#include "cuda/hopper/patch.cuh"

namespace hopper {

// Around a plain access, the compiler puts the whole address's arithmetic under the condition, once for each.
__device__ inline void store_piece_if(bool is_inside, uint16_t *to, uint4 piece) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5};}" ::"r"(
                     (uint32_t)is_inside),
                 "l"(to), "r"(piece.x), "r"(piece.y), "r"(piece.z), "r"(piece.w));
}

__device__ inline void store_code_if(bool is_inside, uint16_t *to, uint16_t code) {
    asm volatile(
        "{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.b16 [%1], %2;}" ::"r"((uint32_t)is_inside),
        "l"(to), "h"(code));
}

struct PatchStore : Patch {
    using Pairs = uint32_t[HALF_VALUES];

    const int64_t d_start = matrix_start(output.d, batch, head);

    // For f32, and for columns that are not adjacent.
    __device__ void store_from_registers(const Values &y) const {
        const operand &d = output.d;
        const int places = min(end_column - column, chunk_width(output)) - lane_place();
        const int64_t first = d_start + lane_row() * d.row_stride + (column + lane_place()) * d.col_stride;
        const auto is_inside = [&](int i) {
            return lane_row() + row_of(i) < end_row && place_of(i) < places;
        };
        if (output.staging.store == HOPPER_STORE_PAIRS) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i += 2)
                if (is_inside(i))
                    __stwb((float2 *)((float *)d.address + first + row_of(i) * d.row_stride + place_of(i)),
                           make_float2(y[i], y[i + 1]));
            return;
        }
#pragma unroll
        for (int start = 0; start < CHUNK_VALUES; start += HALF_VALUES) {
#pragma unroll
            for (int i = 0; i < HALF_VALUES; i++)
                spare(i) = y[start + i];
#pragma unroll 1
            for (int i = start; i < start + HALF_VALUES; i++)
                if (is_inside(i))
                    store_value(d, first + row_of(i) * d.row_stride + place_of(i) * d.col_stride,
                                spare(i - start));
        }
    }

    // `piece_at(row, piece)` gives a place in shared memory.
    template <class PieceAt> __device__ void stage(const Pairs &pairs, PieceAt piece_at) const {
#pragma unroll
        for (int piece = 0; piece < LINE_PIECES; piece += 2) {
            const uint32_t *from = pairs + 2 * piece;
            store_matrices(piece_at(lane_index() % WARP_ROWS, piece + lane_index() / WARP_ROWS),
                           {from[0], from[1], from[2], from[3]});
        }
    }

    __device__ uint16_t *address_of_column(int in_d) const {
        return (uint16_t *)output.d.address + d_start + row * output.d.row_stride + in_d;
    }

    __device__ void store_box_by_hand(PatchBox &box) const {
        const int first = lane_index() / LINE_PIECES, piece = lane_index() % LINE_PIECES;
        const int rows =
            piece * PIECE_VALUES < min(end_column - column, chunk_width(output)) ? end_row - row - first : 0;
        uint16_t *to = address_of_column(column) + first * output.d.row_stride + piece * PIECE_VALUES;
#pragma unroll
        for (int i = 0; i < WARP_ROWS; i += WARP / LINE_PIECES)
            store_piece_if(i < rows, to + i * output.d.row_stride, box.at(first + i, piece));
    }

    __device__ void store_aligned(const Pairs &pairs) const {
        PatchBox &box = *(PatchBox *)staging;
        stage(pairs, [&](int in_row, int piece) { return &box.at(in_row, piece); });
        __syncwarp();
        store_box_by_hand(box);
        __syncwarp();
    }

    // Stores, of the columns from `begin` to `end` of the chunk, the aligned pieces in some sectors of each
    // row. Four lanes take a row, and its first sector is the one with the chunk's first column.
    template <int FIRST_PIECE, int PIECES>
    __device__ void store_pieces(uint16_t *corner, int begin, int end) const {
#pragma unroll
        for (int in_row = lane_index() / 4, down = 0; down < 2; down++, in_row += 8) {
            uint16_t *line = corner + in_row * output.d.row_stride;
            const int first = (FIRST_PIECE + lane_index() % 4) * PIECE_VALUES -
                              (uint32_t)(uintptr_t)line / 2 % SECTOR_VALUES;
            const int last = row + in_row < end_row ? end - PIECE_VALUES : -WARP;
            // Lanes that store nothing stay within the row.
            const uint4 *from =
                &staged().rows[in_row][SECTOR_PIECES + min(first >> 3, HOPPER_CHUNK / PIECE_VALUES - 1)];
#pragma unroll
            for (int i = 0; i < PIECES; i += 4) {
                const int column = first + i * PIECE_VALUES;
                store_piece_if(column >= begin && column <= last, line + column,
                               shifted_piece(from[i], from[i + 1], first * 2));
            }
        }
    }

    // Stores each row's columns before its first aligned piece, or after its last. Two lanes take a row.
    __device__ void store_edge(uint16_t *corner, bool is_first, int begin, int end) const {
        const int in_row = lane_index() / 2;
        uint16_t *line = corner + in_row * output.d.row_stride;
        const int edge = is_first ? 0 : end;
        const int first =
            edge - (int)((uint32_t)(uintptr_t)(line + edge) / 2 % PIECE_VALUES) + lane_index() % 2;
        const int least = max(begin, first), most = row + in_row < end_row ? end : -WARP;
        const uint16_t *from = (const uint16_t *)&staged().rows[in_row][SECTOR_PIECES] + first;
#pragma unroll
        for (int i = 0; i < PIECE_VALUES; i += 2)
            store_code_if(first + i >= least && first + i < most, line + first + i, from[i]);
    }

    // Rows at any alignment go out in whole sectors, but for the tile's edges. What falls short of a sector
    // waits for the next chunk.
    __device__ void store_shifted(const Pairs &pairs) const {
        constexpr int HALF_PIECES = LINE_PIECES / 2;
        const int width = chunk_width(output), begin = first_column - column, end = end_column - column;
        uint16_t *corner = address_of_column(column);
        stage(pairs, [&](int in_row, int piece) { return &staged().rows[in_row][SECTOR_PIECES + piece]; });
        __syncwarp();
        output.gate ? store_pieces<0, HALF_PIECES>(corner, begin, end)
                    : store_pieces<0, LINE_PIECES>(corner, begin, end);
        if (begin == 0) store_edge(corner, true, begin, min(end, width));
        if (end <= width) {
            if (end > width - PIECE_VALUES)
                output.gate ? store_pieces<HALF_PIECES, 1>(corner, begin, end)
                            : store_pieces<LINE_PIECES, 1>(corner, begin, end);
            store_edge(corner, false, begin, end);
        } else {
            __syncwarp();
            uint4 *carried = &staged().rows[lane_index() / 2][lane_index() % 2];
            *carried = carried[width / PIECE_VALUES];
        }
        __syncwarp();
    }

    // Without a branch, which takes longer than the instructions that it would pass over.
    __device__ static void round(const Values &y, bool to_bf16, Pairs &pairs) {
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i++)
            asm("{.reg .pred p; setp.ne.u32 p, %3, 0; cvt.rn.bf16x2.f32 %0, %1, %2; @!p cvt.rn.f16x2.f32 %0, "
                "%1, %2;}"
                : "=&r"(pairs[i])
                : "f"(y[2 * i + 1]), "f"(y[2 * i]), "r"((uint32_t)to_bf16));
    }

    // A warp stores the patches of some rows from left to right. With a gate, y is the first half.
    __device__ void store(const Values &y) const {
        const hopper_store way = output.staging.store;
        if (way <= HOPPER_STORE_PAIRS) return store_from_registers(y);
        Pairs pairs;
        round(y, output.d.type == WEFT_BF16, pairs);
        way == HOPPER_STORE_ALIGNED ? store_aligned(pairs) : store_shifted(pairs);
    }
};

} // namespace hopper

#endif
