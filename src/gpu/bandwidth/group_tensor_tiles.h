// A tile of a group on NVIDIA's f64 tensor cores. Steps along k pass through a ring in shared memory, element
// by element, so any strides will do.
//
// Warps stand two high and four wide, and take runs of 8 rows and columns in turns, so all have less to do
// where a tile has few rows. Every size of tile adds the terms in the same order.
#ifndef WEFT_GPU_BANDWIDTH_GROUP_TENSOR_TILES_H
#define WEFT_GPU_BANDWIDTH_GROUP_TENSOR_TILES_H

#include "gpu/bandwidth/group_input.h"
#include "gpu/bandwidth/wide_sums.h"

#if HAS_WIDE_SUMS

constexpr int RING_TERMS = GROUP_STEP_BYTES / ELEMENT_BYTES, PRODUCT_TERMS = WARP_TERMS(ELEMENT),
              STEP_PRODUCTS = RING_TERMS / PRODUCT_TERMS, COPIED_LINES = MAX_BLOCK_THREADS / RING_TERMS;

// A's rows or B's columns. In shared memory they lie as they do in the operand, along k or across it.
struct ring_side {
    // The thread copies one term of every COPIED_LINES-th line.
    uint64_t from;
    int64_t line_bytes, step_bytes, terms_left;
    int lines_left, to;
    int line_pitch, term_pitch, fragment; // The last is where its term of its first line is.
    bool conjugates;
};

// The padding puts the lanes of a fragment in different banks.
template <int LINES>
INLINE ring_side ring_side_at(const problem *p, slot which, place corner, int lines, int address,
                              int first_line) {
    group_input in = group_input_at<RING_TERMS>(p, which, corner);
    int line_pitch = in.runs_along_k ? (RING_TERMS + PRODUCT_TERMS) * ELEMENT_BYTES : ELEMENT_BYTES,
        term_pitch = in.runs_along_k ? ELEMENT_BYTES : LINES * ELEMENT_BYTES + SECTOR_BYTES;
    int lane = threadIdx.x % WARP_THREADS;
    return {in.address,
            COPIED_LINES * in.line_stride * ELEMENT_BYTES,
            RING_TERMS * in.term_stride * ELEMENT_BYTES,
            p->k - in.term,
            lines - in.line,
            address + in.line * line_pitch + in.term * term_pitch,
            line_pitch,
            term_pitch,
            address + (first_line + lane / WARP_COLS) * line_pitch + lane % WARP_COLS * term_pitch,
            in.conjugates};
}

// Starts one of the PARTS of a step's copies. Here and below, the compiler would otherwise keep a register
// for each line's offset.
template <int LINES, int PARTS> INLINE void copy_ring_part(ring_side *side, int stage, int part) {
    constexpr int COPIES = LINES / COPIED_LINES;
    int lines = kept(side->terms_left > 0 ? side->lines_left : 0),
        first = (COPIES * part + PARTS - 1) / PARTS;
    int to = side->to + stage + first * COPIED_LINES * side->line_pitch;
    UNROLLED for (int i = 0; i < COPIES; i++) {
        if (i * PARTS / COPIES != part) continue;
        start_element_copy<element>(to, side->from, i * COPIED_LINES < lines);
        to = kept(to + COPIED_LINES * side->line_pitch);
        side->from =
            kept(side->from + (i + 1 < COPIES ? side->line_bytes : side->step_bytes - i * side->line_bytes));
    }
    if (part == PARTS - 1) side->terms_left -= RING_TERMS;
}

template <int APART, int COUNT>
INLINE void load_fragments(const ring_side *side, int stage, int product, element (&terms)[COUNT]) {
    int at = kept(side->fragment + stage + product * PRODUCT_TERMS * side->term_pitch);
    UNROLLED for (int i = 0; i < COUNT; i++, at = kept(at + APART * side->line_pitch)) terms[i] =
        SHARED(element, at);
}

// A tile of SIZE columns, whose rows end within the first DOWN * GROUP_ROUND.
template <int SIZE, int DOWN> struct tensor_tile {
    static constexpr int ROWS = GROUP_TENSOR_ROWS(ELEMENT, SIZE), ACROSS = SIZE / GROUP_ROUND,
                         STAGES = GROUP_STAGES(SIZE), A_BYTES = GROUP_RING_SIDE_BYTES(ELEMENT_BYTES, ROWS),
                         STAGE_BYTES = A_BYTES + GROUP_RING_SIDE_BYTES(ELEMENT_BYTES, SIZE);
    static_assert(ROWS * (SIZE + WARP_ROWS) * ELEMENT_BYTES <= STAGES * STAGE_BYTES,
                  "the sums replace the ring");

    ring_side a, b;
    wide_sums sums[DOWN][ACROSS];
    // The terms of two products. nvcc 13.0 never finishes if a loop copies one set to the other instead.
    element down[2][2 * DOWN], across[2][ACROSS];
};

template <int PARTS, int SIZE, int DOWN>
INLINE void copy_step_part(tensor_tile<SIZE, DOWN> *tile, int stage, int part) {
    copy_ring_part<DOWN * GROUP_ROUND, PARTS>(&tile->a, stage, part);
    copy_ring_part<SIZE, PARTS>(&tile->b, stage, part);
    if (part == PARTS - 1) end_copies();
}

template <class Tile> INLINE void load_product(Tile *tile, int stage, int product) {
    load_fragments<GROUP_ROUND / 2>(&tile->a, stage, product, tile->down[product % 2]);
    load_fragments<GROUP_ROUND>(&tile->b, stage, product, tile->across[product % 2]);
}

template <int SIZE, int DOWN> INLINE void add_product(tensor_tile<SIZE, DOWN> *tile, int product) {
    const element *down = tile->down[product % 2], *across = tile->across[product % 2];
    UNROLLED for (int i = 0; i < DOWN; i++) UNROLLED for (int j = 0; j < SIZE / GROUP_ROUND; j++)
        add_products(&tile->sums[i][j], conjugated_if(tile->a.conjugates, value_of(down[2 * i])),
                     conjugated_if(tile->a.conjugates, value_of(down[2 * i + 1])),
                     conjugated_if(tile->b.conjugates, value_of(across[j])));
}

// The barrier comes before a step's last product, which keeps the tensor cores busy meanwhile.
template <class Tile> INLINE void add_tensor_steps(Tile *tile, int64_t terms) {
    constexpr int STAGES = Tile::STAGES, LAST_STAGE = (STAGES - 1) * Tile::STAGE_BYTES;
    ROLLED for (int stage = 0; stage < LAST_STAGE; stage += Tile::STAGE_BYTES)
        copy_step_part<1>(tile, stage, 0);
    int read = 0, written = LAST_STAGE;
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    load_product(tile, read, 0);
    ROLLED for (; terms > 0; terms -= RING_TERMS) {
        UNROLLED for (int product = 0; product < STEP_PRODUCTS; product++) {
            bool is_last = product == STEP_PRODUCTS - 1;
            if (is_last) {
                wait_for_copies<STAGES - 2>();
                __syncthreads();
                written = read;
                read = read == LAST_STAGE ? 0 : read + Tile::STAGE_BYTES;
            }
            load_product(tile, read, is_last ? 0 : product + 1);
            if (!is_last) copy_step_part<STEP_PRODUCTS - 1>(tile, written, product);
            add_product(tile, product);
        }
    }
    wait_for_copies<0>();
}

template <int SIZE> INLINE int sum_place(int start, int row, int col) {
    return start + (row * (SIZE + WARP_ROWS) + col) * (int)sizeof(number);
}

// Leaves the sums in shared memory.
template <int SIZE, int DOWN>
INLINE void sum_tensor_tile(const problem *p, place corner, int rows, int cols, int start) {
    if constexpr (DOWN > 1)
        if (rows <= (DOWN - 1) * GROUP_ROUND)
            return sum_tensor_tile<SIZE, DOWN - 1>(p, corner, rows, cols, start);
    using tile_type = tensor_tile<SIZE, DOWN>;
    int warp = first_of_warp() / WARP_THREADS, lane = threadIdx.x % WARP_THREADS;
    int row = warp / 4 * WARP_ROWS, col = warp % 4 * WARP_ROWS;
    tile_type tile = {ring_side_at<tile_type::ROWS>(p, SLOT_A, corner, rows, start, row),
                      ring_side_at<SIZE>(p, SLOT_B, corner, cols, start + tile_type::A_BYTES, col),
                      {},
                      {},
                      {}};
    __syncthreads();
    add_tensor_steps(&tile, p->k);
    __syncthreads();
    int own = sum_place<SIZE>(start, row + lane / WARP_COLS, col + lane % WARP_COLS * 2);
    UNROLLED for (int i = 0; i < 2 * DOWN; i++) UNROLLED for (int j = 0; j < 2 * tile_type::ACROSS; j++)
        SHARED(number, sum_place<SIZE>(own, i * GROUP_ROUND / 2, j / 2 * GROUP_ROUND + j % 2)) =
            sum_of(&tile.sums[i / 2][j / 2], i % 2, j % 2);
    __syncthreads();
}

template <int SIZE>
INLINE void multiply_tensor_tile(const problem *p, const group_job *job, place corner, int rows, int cols) {
    int start = shared_start();
    sum_tensor_tile<SIZE, GROUP_TENSOR_ROWS(ELEMENT, SIZE) / GROUP_ROUND>(p, corner, rows, cols, start);
    if (job->only_scales) {
        constexpr int APART = MAX_BLOCK_THREADS / SIZE;
        int row = threadIdx.x / SIZE, col = threadIdx.x % SIZE;
        const operand *d = &p->operands[SLOT_D];
        element *to = element_at(d, {corner.batch, 0, corner.row + row, corner.col + col, 1, 1});
        _Pragma("unroll 8") for (; row < (col < cols ? rows : 0);
                                 row += APART, to += APART * d->row_stride) *to =
            element_of(times(SHARED(number, sum_place<SIZE>(start, row, col)), from_host(p->alpha)));
        return;
    }
    constexpr int STRIPS = SIZE / STRIP;
    int col = threadIdx.x % STRIPS * STRIP;
    ROLLED for (int row = threadIdx.x / STRIPS; row < rows && col < cols; row += MAX_BLOCK_THREADS / STRIPS) {
        number strip[STRIP];
        FOR_LANES(i, STRIP) strip[i] = SHARED(number, sum_place<SIZE>(start, row, col + i));
        finish_strip(p, {corner.batch, 0, corner.row + row, corner.col + col, least(cols - col, STRIP), 1},
                     strip);
    }
}

#else
template <int SIZE> INLINE void multiply_tensor_tile(const problem *, const group_job *, place, int, int) {}
#endif

#endif
