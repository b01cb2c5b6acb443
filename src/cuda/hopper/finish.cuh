// The way from a tile of f32 sums, staged in shared memory, to D. A warp takes whole rows, so that its
// stores coalesce at any alignment and its loops stay rolled. A row has at most 128 values, in steps of 32.
#ifndef WEFT_CUDA_HOPPER_FINISH_CUH
#define WEFT_CUDA_HOPPER_FINISH_CUH

#include "core/element/epilogue.h"
#include "cuda/hopper/output.h"
#include "cuda/hopper/prefetch.cuh"
#include "cuda/hopper/schedule.h"

namespace hopper {

// An element is made of VALUES floats.
#if IS_COMPLEX
using Element = float2;
#else
using Element = float;
#endif
constexpr int VALUES = sizeof(Element) / sizeof(float);

__device__ inline float value_of(const Element &element, int index) {
    return ((const float *)&element)[index];
}

// Rows are skewed so that those one apart, and those four apart, start in different banks.
__host__ __device__ constexpr int staged_offset(int row, int columns) {
    return row * (columns + STRIP) + (row & ~3);
}

// The rows of a staged tile that one warp takes: first, first + step, ... below end.
struct StagedRows {
    float *tile;
    int columns;
    int first, step, end; // The step is a multiple of four.

    __device__ int pitch() const {
        return staged_offset(step, columns);
    }
    __device__ float *at(int row) const {
        return tile + staged_offset(row, columns);
    }
};

// The part of D that a tile of the kernel's, rows x columns, stands for. Two of the kernel's rows make a
// complex one. As a row of D that is too long to stage, so it is folded: its halves are two staged rows.
struct Block {
    int batch, head, row, column;
    int rows, columns; // As staged.
    int fold;

    __device__ Block(const hopper_output &output, hopper_tile tile, int tile_rows, int tile_columns)
        : batch(tile.batch), head(tile.head), rows(output.transposed ? tile_columns : tile_rows),
          columns(output.transposed ? tile_rows : tile_columns), fold(IS_COMPLEX && !output.transposed) {
        row = (output.transposed ? tile.column : tile.row) * height();
        column = (output.transposed ? tile.row : tile.column) * width();
    }
    __device__ int height() const {
        return rows >> fold;
    }
    __device__ int width() const {
        return columns / VALUES << fold;
    }
    __device__ bool is_outside_triangle(const problem &p) const {
        if (!p.triangle) return false;
        const int64_t edge = row + p.diagonal - column;
        return p.triangle == WEFT_LOWER ? edge + height() <= 0 : edge >= width();
    }
    __device__ int rows_inside(const problem &p) const {
        return is_outside_triangle(p) ? 0 : min(height(), (int)p.m - row) << fold;
    }
    // A warp's rows are an even number apart, so it has the same half of each.
    __device__ void move_to_half_of(StagedRows staged) {
        column += (staged.first & fold) * (columns / VALUES);
    }
    __device__ int columns_inside(const problem &p) const {
        return min(columns / VALUES, (int)p.n - column);
    }
    __device__ Element *corner_of(const operand &o) const {
        return (Element *)o.address + element_index(&o, {batch, head, row, column});
    }
};

// Moves a pointer out of the compiler's sight, which would otherwise keep one for each access of a loop.
template <class T> __device__ inline void move_on(T *&pointer, int64_t elements) {
    pointer += elements;
    asm("" : "+l"(pointer));
}

// A lane's part in the stores of a simple output, or of bare sums. All that can be worked out without the
// sums is, so that it takes place while they are still being made.
struct SimpleStore {
    float *to; // At `column` of the warp's next row.
    const float *c;
    int64_t row_stride;
    float alpha = 1, bias[STRIP] = {};
    // In strips, the lane has columns `column` and on. Singly, it has `column` + 32 j, but for the first.
    int in_strips, column, first_column, inside = 0; // `inside` has a bit for each that is stored.

    __device__ SimpleStore() {}

    __device__ SimpleStore(float *tile, StagedRows rows)
        : to(tile + rows.first * rows.columns + lane_index() * STRIP), row_stride(rows.columns),
          in_strips(true), column(lane_index() * STRIP), first_column(column), inside(column < rows.columns) {
    }

#if IS_REAL
    __device__ SimpleStore(const problem &p, const Block &block, StagedRows rows) {
        const operand &d = p.operands[SLOT_D], &biases = p.operands[SLOT_BIAS];
        const int columns = block.columns_inside(p);
        row_stride = d.row_stride;
        to = block.corner_of(d) + rows.first * row_stride;
        c = block.corner_of(p.operands[SLOT_C]) + rows.first * p.operands[SLOT_C].row_stride;
        alpha = (float)p.alpha.real;
        // A warp's rows are a multiple of four apart, so they are aligned alike.
        const uint32_t into_sector = (uint32_t)(uintptr_t)to / sizeof(float) % 8;
        in_strips = !p.activation && !has(&p, SLOT_C) && (into_sector | columns) % STRIP == 0;
        // Single stores are rotated to fill whole 32-byte sectors.
        column = in_strips ? lane_index() * STRIP : lane_index() - into_sector;
        first_column = column < 0 ? column + rows.columns : column;
        if (has(&p, SLOT_C)) prefetch_c(p, rows, columns);
        to += column, c += column;
        const float *bias_row = block.corner_of(biases);
#pragma unroll
        for (int j = 0; j < STRIP; j++) {
            const int at = j == 0 ? first_column : column + (in_strips ? j : j * WARP);
            if (at >= columns || (!in_strips && j * WARP >= rows.columns)) continue;
            inside |= 1 << j;
            if (has(&p, SLOT_BIAS)) bias[j] = __ldca(bias_row + at * biases.col_stride);
        }
    }
#endif

    // A lane takes a row, so that the loads that follow, two rows at a time, wait only for L2.
    __device__ void prefetch_c(const problem &p, StagedRows rows, int columns) const {
        const int row = lane_index() * rows.step;
#pragma unroll
        for (int line = 0; line <= STRIP; line++)
            if (rows.first + row < rows.end)
                prefetch_byte(
                    (uint64_t)(c + row * p.operands[SLOT_C].row_stride + min(line * WARP, columns - 1)));
    }

    __device__ bool stores(int j) const {
        return inside >> j & 1;
    }

    // Keeps the compiler from putting off the work above.
    __device__ void settle() {
        asm volatile("" : "+l"(to), "+r"(inside), "+r"(first_column), "+f"(alpha)::"memory");
    }

    // These two take BATCH rows at a time, whose loads are under way together, and leave the rest.
    template <int BATCH> __device__ void store_strips(StagedRows &rows) {
        const float *from = rows.at(rows.first) + column;
#pragma unroll 1
        for (; rows.first + (BATCH - 1) * rows.step < rows.end; rows.first += BATCH * rows.step) {
            float4 z[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++, from += rows.pitch())
                z[i] = *(const float4 *)from;
            __syncwarp();
#pragma unroll
            for (int i = 0; i < BATCH; i++, move_on(to, rows.step * row_stride))
                if (inside)
                    __stwb((float4 *)to,
                           make_float4(fmaf(z[i].x, alpha, bias[0]), fmaf(z[i].y, alpha, bias[1]),
                                       fmaf(z[i].z, alpha, bias[2]), fmaf(z[i].w, alpha, bias[3])));
        }
    }

#if IS_REAL
    template <int BATCH, bool ADDS_C, bool ACTIVATES>
    __device__ void store_singly(const problem &p, StagedRows &rows) {
        const float beta = (float)p.beta.real;
        const bool adds_c = ADDS_C && has(&p, SLOT_C);
        const int wrap = first_column - column;
        const float *from = rows.at(rows.first) + column;
#pragma unroll 1
        for (; rows.first + (BATCH - 1) * rows.step < rows.end; rows.first += BATCH * rows.step) {
            float z[BATCH][STRIP], addends[BATCH][STRIP];
#pragma unroll
            for (int i = 0; i < BATCH; i++, from += rows.pitch()) {
#pragma unroll
                for (int j = 0; j < STRIP; j++) {
                    z[i][j] = from[j ? j * WARP : wrap]; // Past the row's end, it still reads shared memory.
                    addends[i][j] = adds_c && stores(j) ? __ldcg(c + (j ? j * WARP : wrap)) : 0;
                }
                if (ADDS_C) move_on(c, rows.step * p.operands[SLOT_C].row_stride);
            }
            __syncwarp();
#pragma unroll
            for (int i = 0; i < BATCH; i++, move_on(to, rows.step * row_stride)) {
#pragma unroll
                for (int j = 0; j < STRIP; j++) {
                    z[i][j] = fmaf(z[i][j], alpha, bias[j]);
                    if (ADDS_C) z[i][j] = fmaf(addends[i][j], beta, z[i][j]);
                }
                if (ACTIVATES) activate(p.activation, STRIP, z[i]);
#pragma unroll
                for (int j = 0; j < STRIP; j++)
                    if (stores(j)) __stwb(to + (j ? j * WARP : wrap), z[i][j]);
            }
        }
    }
#endif

    __device__ void store(const problem &p, StagedRows rows) {
        if (in_strips) return store_strips<4>(rows), store_strips<1>(rows);
#if IS_REAL
        if (!p.activation)
            has(&p, SLOT_C) ? store_singly<2, true, false>(p, rows) : store_singly<4, false, false>(p, rows);
        store_singly<1, true, true>(p, rows);
#endif
    }
};

#if IS_COMPLEX
// A simple complex output. A lane has two elements of each row, and the loads of BATCH rows go together.
__device__ inline void store_complex(const problem &p, Block block, StagedRows rows) {
    constexpr int BATCH = 4;
    const operand &c = p.operands[SLOT_C], &d = p.operands[SLOT_D];
    const number alpha = from_host(p.alpha), beta = from_host(p.beta);
    block.move_to_half_of(rows);
    const int lane = lane_index(), columns = block.columns_inside(p) - lane, apart = rows.step >> block.fold;
    const float2 *next_c = block.corner_of(c) + (rows.first >> block.fold) * c.row_stride + lane;
    float2 *next_d = block.corner_of(d) + (rows.first >> block.fold) * d.row_stride + lane;
#pragma unroll 1
    for (; rows.first < rows.end; rows.first += BATCH * rows.step) {
        const auto is_inside = [&](int i, int j) {
            return rows.first + i * rows.step < rows.end && j * WARP < columns;
        };
        float2 addends[BATCH][2] = {};
#pragma unroll
        for (int i = 0; i < BATCH && has(&p, SLOT_C); i++, move_on(next_c, apart * c.row_stride))
#pragma unroll
            for (int j = 0; j < 2; j++)
                if (is_inside(i, j)) addends[i][j] = __ldcg(next_c + j * WARP);
        const float *from = rows.at(rows.first) + lane * VALUES;
#pragma unroll
        for (int i = 0; i < BATCH; i++, from += rows.pitch(), move_on(next_d, apart * d.row_stride))
#pragma unroll
            for (int j = 0; j < 2; j++) {
                if (!is_inside(i, j)) continue;
                const float2 sum = ((const float2 *)from)[j * WARP];
                const number z =
                    plus(times({sum.x, sum.y}, alpha), times({addends[i][j].x, addends[i][j].y}, beta));
                __stwb(next_d + j * WARP, make_float2(z.re, z.im));
            }
    }
}
#endif

// The shared epilogue, for the outputs that are not simple.
__device__ inline void finish_generally(const problem &p, Block block, StagedRows rows) {
    block.move_to_half_of(rows);
    const int column = lane_index() * STRIP, count = min(block.columns_inside(p) - column, STRIP);
#pragma unroll 1
    for (int row = rows.first; row < rows.end && count > 0; row += rows.step) {
        float4 strips[VALUES];
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            strips[i] = ((const float4 *)(rows.at(row) + column * VALUES))[i];
        number sums[STRIP];
        memcpy(sums, strips, sizeof sums);
        finish_strip(
            &p, {block.batch, block.head, block.row + (row >> block.fold), block.column + column, count, 1},
            sums);
    }
}

// A warp's way out of the staged tile: to D, or to a tile of bare sums. It is made while the
// sums still are.
struct TileStore {
    SimpleStore simple;
    bool is_dense;

    __device__ TileStore(const hopper_output &output, const Block &block, StagedRows rows,
                         bool is_dense = false, float *dense = nullptr)
        : is_dense(is_dense) {
        if (is_dense) simple = {dense, rows};
#if IS_REAL
        else if (output.simple)
            simple = {output.problem, block, rows};
#endif
        simple.settle();
    }

    __device__ void run(const hopper_output &output, const Block &block, StagedRows rows) {
        if (__builtin_expect(is_dense || (IS_REAL && output.simple), true))
            return simple.store(output.problem, rows);
#if IS_COMPLEX
        if (output.simple) return store_complex(output.problem, block, rows);
#endif
        finish_generally(output.problem, block, rows);
    }
};

__device__ inline void add_to(float4 &total, float4 strip) {
    total = {total.x + strip.x, total.y + strip.y, total.z + strip.z, total.w + strip.w};
}

// Stages, for each of the warp's rows, the sum in order of strip_of(row, slice, column) over the slices.
// The loads are slow, so those of ROWS rows and SLICES slices are under way together.
template <int ROWS, int SLICES, class StripOf>
__device__ inline void sum_slices(StagedRows rows, int slices, StripOf strip_of) {
    const int column = lane_index() * STRIP;
#pragma unroll 1
    for (int row = rows.first; row < rows.end; row += ROWS * rows.step) {
        const auto is_inside = [&](int i) { return column < rows.columns && row + i * rows.step < rows.end; };
        float4 totals[ROWS] = {};
#pragma unroll 1
        for (int slice = 0; slice < slices; slice += SLICES) {
            float4 strips[SLICES][ROWS] = {};
#pragma unroll
            for (int i = 0; i < SLICES * ROWS; i++)
                if (slice + i / ROWS < slices && is_inside(i % ROWS))
                    strips[i / ROWS][i % ROWS] =
                        strip_of(row + i % ROWS * rows.step, slice + i / ROWS, column);
#pragma unroll
            for (int i = 0; i < SLICES * ROWS; i++)
                add_to(totals[i % ROWS], strips[i / ROWS][i % ROWS]);
        }
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (is_inside(i)) *(float4 *)(rows.at(row + i * rows.step) + column) = totals[i];
    }
    __syncwarp();
}

} // namespace hopper

#endif
