// The way from a warp's sums to D, for 16 rows and one chunk of columns at a time. The values stay in the
// registers and the layout that wgmma left them in. Only to be stored do they pass through shared memory.
#ifndef WEFT_CUDA_HOPPER_HALF_FINISH_CUH
#define WEFT_CUDA_HOPPER_HALF_FINISH_CUH

#include "cuda/hopper/half_element.cuh"
#include "cuda/hopper/stages.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace hopper {

constexpr int WARP_ROWS = 16, CHUNK_VALUES = HOPPER_CHUNK * WARP_ROWS / WARP, HALF_VALUES = CHUNK_VALUES / 2;
constexpr int PIECE_VALUES = HOPPER_PIECE_BYTES / sizeof(uint16_t), SECTOR_PIECES = 2;
constexpr int SECTOR_VALUES = SECTOR_PIECES * PIECE_VALUES;

// A row has the last sector of the chunk before, then the chunk, and a piece that keeps rows in different
// banks.
struct StagedChunk {
    uint4 rows[WARP_ROWS][SECTOR_PIECES + HOPPER_CHUNK / PIECE_VALUES + 1];
};

// Around a plain access, the compiler puts the whole address's arithmetic under the condition, once for each.
__device__ inline uint32_t load_pair_if(bool is_inside, const uint16_t *from) {
    uint32_t pair = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.b32 %0, [%2];}"
                 : "+r"(pair)
                 : "r"((uint32_t)is_inside), "l"(from)
                 : "memory");
    return pair;
}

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

struct ChunkFinisher {
    using Values = float[CHUNK_VALUES];

    const hopper_half_output &output;
    StagedChunk &staged;
    const int64_t d_start; // Of the matrix.
    const int batch, head, row, end_row, chunk;

    // Where the lane's i-th value is, relative to its first.
    __device__ static constexpr int row_of(int i) {
        return i / 2 % 2 * 8;
    }
    __device__ static constexpr int place_of(int i) {
        return i / 4 * 8 + i % 2;
    }
    __device__ int lane_row() const {
        return row + lane_index() / 4;
    }
    __device__ static int lane_place() {
        return lane_index() % 4 * 2;
    }
    __device__ int lane_column(int half) const {
        return chunk * output.chunk_stride + output.half_offsets[half] + lane_place();
    }

    __device__ void add_c_in_pairs(Values &z) const {
        const operand &c = output.c;
        const uint16_t *first =
            (const uint16_t *)c.address + matrix_start(c, batch, head) + lane_row() * c.row_stride;
        uint32_t pairs[HALF_VALUES];
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int down = 0; down < 2; down++) {
                const uint16_t *from = first + 8 * down * c.row_stride + lane_column(half);
                const int places =
                    lane_row() + 8 * down < end_row ? output.half_limits[half] - lane_column(half) : 0;
#pragma unroll
                for (int i = 2 * down; i < HALF_VALUES; i += 4)
                    pairs[(half * HALF_VALUES + i) / 2] =
                        load_pair_if(place_of(i) < places, from + place_of(i));
            }
        const auto add = [&](int type) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                z[i] = fmaf(from_half(type, pairs[i / 2] >> i % 2 * 16), output.beta, z[i]);
        };
        c.type == WEFT_BF16 ? add(WEFT_BF16) : add(WEFT_F16);
    }

    // A rolled loop can't index registers, so half of a lane's values take a turn in the chunk's shared
    // memory.
    __device__ float &spare(int i) const {
        return ((float *)&staged.rows[lane_index() / 2][SECTOR_PIECES])[lane_index() % 2 + 2 * i];
    }

    // For any type and strides.
    __device__ void add_singly(const operand &o, float factor, Values &z) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const int64_t first =
                matrix_start(o, batch, head) + lane_row() * o.row_stride + lane_column(half) * o.col_stride;
#pragma unroll 1
            for (int start = 0; start < HALF_VALUES; start += 4) {
                uint32_t codes[4];
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    const int place = place_of(start) + place_of(i);
                    codes[i] = load_code(o, first + row_of(i) * o.row_stride + place * o.col_stride,
                                         lane_row() + row_of(i) < end_row &&
                                             place < output.half_limits[half] - lane_column(half));
                }
#pragma unroll
                for (int i = 0; i < 4; i++)
                    spare(start + i) = from_code(o.type, codes[i]);
            }
#pragma unroll
            for (int i = 0; i < HALF_VALUES; i++)
                z[half * HALF_VALUES + i] = fmaf(spare(i), factor, z[half * HALF_VALUES + i]);
        }
        __syncwarp();
    }

    // `biases` has the chunk's, if the bias is the same in every row.
    __device__ void add_addends(const float *biases, Values &z) const {
        if (output.c_in_pairs) add_c_in_pairs(z);
        const int addends = output.bias.row_stride ? 2 : 1;
#pragma unroll 1
        for (int i = output.c_in_pairs || !output.c.type; i < addends; i++) {
            add_singly(i ? output.bias : output.c, i ? 1 : output.beta, z);
        }
        if (!output.bias.type || output.bias.row_stride) return;
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i += 2) {
            const float2 pair = *(const float2 *)(biases + lane_place() + place_of(i));
            z[i] = __fadd_rn(z[i], pair.x);
            z[i + 1] = __fadd_rn(z[i + 1], pair.y);
        }
    }

    // Alternating columns become halves, with the gates first. A lane's pairs then are four columns apart.
    __device__ void separate_gates(Values &z) const {
        const bool is_odd = output.gate == WEFT_GATE_ODD;
        Values halves;
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i++) {
            const int from = i / 4 * 8 + i % 2 * 4 + (i & 2);
            halves[i] = is_odd ? z[from + 1] : z[from];
            halves[HALF_VALUES + i] = is_odd ? z[from] : z[from + 1];
        }
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i++)
            z[i] = halves[i];
    }

    __device__ static void make_pairs_adjacent(Values &y) {
        const int lane = lane_index(), source = lane % 2 * 2 + lane / 2 % 2;
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i += 2) {
            const float first = __shfl_sync(~0u, lane & 1 ? y[i + 1] : y[i], source, 4);
            const float second = __shfl_sync(~0u, lane & 1 ? y[i] : y[i + 1], source ^ 1, 4);
            y[i] = lane & 2 ? second : first;
            y[i + 1] = lane & 2 ? first : second;
        }
    }

    // With a gate, y is the first half of the values.
    __device__ void activate(Values &z) const {
        if (gates_alternate(output)) separate_gates(z);
        activate_half<HALF_VALUES>(output, z);
        if (!output.gate) return activate_half<HALF_VALUES>(output, z + HALF_VALUES);
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i++)
            z[i] *= z[HALF_VALUES + i];
        if (gates_alternate(output)) make_pairs_adjacent(z);
    }

    // For f32, and for columns that are not adjacent.
    __device__ void store_from_registers(const Values &y) const {
        const operand &d = output.d;
        const int width = output.gate ? HOPPER_HALF_CHUNK : HOPPER_CHUNK,
                  column = chunk * width + lane_place();
        const int places = min(output.columns - column, width - lane_place());
        const int64_t first = d_start + lane_row() * d.row_stride + column * d.col_stride;
        const auto is_inside = [&](int i) {
            return lane_row() + row_of(i) < end_row && place_of(i) < places;
        };
        if (output.d_in_pairs) {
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

    template <int TYPE, int WIDTH> __device__ void stage(const Values &y) const {
#pragma unroll
        for (int piece = 0; piece < WIDTH / PIECE_VALUES; piece += 2) {
            const float *v = y + 4 * piece;
            store_matrices(
                &staged.rows[lane_index() % WARP_ROWS][SECTOR_PIECES + piece + lane_index() / WARP_ROWS],
                {to_pair<TYPE>(v[0], v[1]), to_pair<TYPE>(v[2], v[3]), to_pair<TYPE>(v[4], v[5]),
                 to_pair<TYPE>(v[6], v[7])});
        }
    }

    template <int WIDTH> __device__ void store_aligned(uint16_t *corner) const {
        constexpr int PIECES = WIDTH / PIECE_VALUES;
        const int first = lane_index() / PIECES, piece = lane_index() % PIECES;
        const int rows = chunk * WIDTH + piece * PIECE_VALUES < output.columns ? end_row - row - first : 0;
        uint16_t *to = corner + first * output.d.row_stride + piece * PIECE_VALUES;
#pragma unroll
        for (int i = 0; i < WARP_ROWS; i += WARP / PIECES)
            store_piece_if(i < rows, to + i * output.d.row_stride,
                           staged.rows[first + i][SECTOR_PIECES + piece]);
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
                &staged.rows[in_row][SECTOR_PIECES + min(first >> 3, HOPPER_CHUNK / PIECE_VALUES - 1)];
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
        const uint16_t *from = (const uint16_t *)&staged.rows[in_row][SECTOR_PIECES] + first;
#pragma unroll
        for (int i = 0; i < PIECE_VALUES; i += 2)
            store_code_if(first + i >= least && first + i < most, line + first + i, from[i]);
    }

    // Rows at any alignment go out in whole sectors, but for the tile's edges. What falls short of a sector
    // waits for the next chunk.
    template <int WIDTH>
    __device__ void store_shifted(uint16_t *corner, int first_chunk, int end_chunk) const {
        constexpr int PIECES = WIDTH / PIECE_VALUES;
        const int begin = (first_chunk - chunk) * WIDTH,
                  end = min(end_chunk * WIDTH, output.columns) - chunk * WIDTH;
        store_pieces<0, PIECES>(corner, begin, end);
        if (begin == 0) store_edge(corner, true, begin, min(end, WIDTH));
        if (end <= WIDTH) {
            if (end > WIDTH - PIECE_VALUES) store_pieces<PIECES, 1>(corner, begin, end);
            store_edge(corner, false, begin, end);
        } else {
            __syncwarp();
            staged.rows[lane_index() / 2][lane_index() % 2] =
                staged.rows[lane_index() / 2][PIECES + lane_index() % 2];
        }
    }

    template <int WIDTH>
    __device__ void store_in_lines(const Values &y, int first_chunk, int end_chunk) const {
        const operand &d = output.d;
        uint16_t *corner = (uint16_t *)d.address + d_start + row * d.row_stride + chunk * WIDTH;
        d.type == WEFT_BF16 ? stage<WEFT_BF16, WIDTH>(y) : stage<WEFT_F16, WIDTH>(y);
        __syncwarp();
        output.d_in_pieces ? store_aligned<WIDTH>(corner)
                           : store_shifted<WIDTH>(corner, first_chunk, end_chunk);
        __syncwarp();
    }

    // Takes alpha times the sums. The warp calls it for each chunk of its tile in turn.
    // `quantise(y)` follows the activation, and returns whether it has stored y itself.
    template <class Quantise>
    __device__ void finish(Values &z, const float *biases, int first_chunk, int end_chunk,
                           Quantise quantise) const {
        if (output.c.type | output.bias.type) add_addends(biases, z);
        if (output.activation) activate(z);
        if (quantise(z)) return;
        if (!output.d_in_lines)
            store_from_registers(z);
        else if (output.gate)
            store_in_lines<HOPPER_HALF_CHUNK>(z, first_chunk, end_chunk);
        else
            store_in_lines<HOPPER_CHUNK>(z, first_chunk, end_chunk);
    }
};

} // namespace hopper

#endif
