// A tile of a group on the ordinary cores.
#ifndef WEFT_GPU_BANDWIDTH_GROUP_TILES_H
#define WEFT_GPU_BANDWIDTH_GROUP_TILES_H

#include "gpu/bandwidth/group_input.h"

constexpr int GROUP_TERMS = GROUP_STEP_BYTES / sizeof(number), GROUP_STRIPS = GROUP_TILE / STRIP;

static_assert(GROUP_STRIPS * GROUP_STRIPS == MAX_BLOCK_THREADS, "a thread sums a square of strips");

typedef struct __attribute__((aligned(UNIT_BYTES))) group_strip {
    number values[STRIP];
} group_strip;

// A step of A's rows or of B's columns, by term. Each thread brings every eighth term of two lines.
struct group_side {
    enum {
        LINES_APART = GROUP_TILE / 2,
        TERMS_APART = MAX_BLOCK_THREADS / LINES_APART,
        SHARE = 2 * GROUP_TERMS / TERMS_APART
    };

    const element *from;
    int64_t line_stride, term_stride, terms_left;
    int line, term, lines, address;
    bool conjugate;
};

INLINE int group_place(const group_side *side, int term, int line) {
    return side->address + (term * GROUP_PITCH + line) * (int)sizeof(number);
}

INLINE group_side group_side_at(const problem *p, slot which, place corner, int lines, int address) {
    group_input in = group_input_at<group_side::TERMS_APART>(p, which, corner);
    return {&GLOBAL(element, in.address),
            in.line_stride,
            in.term_stride,
            p->k - in.term,
            in.line,
            in.term,
            lines,
            address,
            in.conjugates};
}

INLINE void load_group_step(group_side *side, element *held) {
    int terms = (int)smaller(side->terms_left, GROUP_TERMS);
    UNROLLED for (int i = 0; i < side->SHARE; i++) {
        int line = i % 2 * side->LINES_APART, term = i / 2 * side->TERMS_APART;
        bool is_inside = side->line + line < side->lines && term < terms;
        held[i] = is_inside ? side->from[line * side->line_stride + term * side->term_stride]
                            : element_of(make_number(0, 0));
    }
    side->from += GROUP_TERMS * side->term_stride;
    side->terms_left -= GROUP_TERMS;
}

INLINE void share_group_step(const group_side *side, const element *held) {
    UNROLLED for (int i = 0; i < side->SHARE; i++)
        SHARED(number, group_place(side, side->term + i / 2 * side->TERMS_APART,
                                   side->line + i % 2 * side->LINES_APART)) =
            conjugated_if(side->conjugate, value_of(held[i]));
}

// A step is summed by itself first, which keeps the rounding errors of long sums small.
INLINE void add_group_step(const group_side *a, const group_side *b, int row, int col,
                           group_strip sums[STRIP]) {
    number step[STRIP][STRIP] = {};
    _Pragma("unroll 4") for (int term = 0; term < GROUP_TERMS; term++) {
        group_strip down = SHARED(group_strip, group_place(a, term, row));
        group_strip across = SHARED(group_strip, group_place(b, term, col));
        UNROLLED for (int i = 0; i < STRIP; i++) FOR_LANES(j, STRIP) step[i][j] =
            multiply_add(down.values[i], across.values[j], step[i][j]);
    }
    UNROLLED for (int i = 0; i < STRIP; i++) FOR_LANES(j, STRIP) sums[i].values[j] =
        plus(sums[i].values[j], step[i][j]);
}

INLINE void multiply_group_tile(const problem *p, place corner, int rows, int cols) {
    group_side a = group_side_at(p, SLOT_A, corner, rows, shared_start());
    group_side b = group_side_at(p, SLOT_B, corner, cols, a.address + GROUP_SIDE_BYTES);
    int row = threadIdx.x / GROUP_STRIPS * STRIP, col = threadIdx.x % GROUP_STRIPS * STRIP;
    group_strip sums[STRIP] = {};
    element of_a[group_side::SHARE], of_b[group_side::SHARE];
    load_group_step(&a, of_a), load_group_step(&b, of_b);
    ROLLED for (int64_t left = p->k; left > 0; left -= GROUP_TERMS) {
        __syncthreads();
        share_group_step(&a, of_a), share_group_step(&b, of_b);
        __syncthreads();
        load_group_step(&a, of_a), load_group_step(&b, of_b);
        if (row < rows) add_group_step(&a, &b, row, col, sums);
    }
    place at = {corner.batch, 0, corner.row + row, corner.col + col, least(cols - col, STRIP), 1};
    ROLLED for (int end = at.count > 0 ? least(rows, row + STRIP) : 0; row < end; row++, at.row++) {
        group_strip strip = sums[0];
        UNROLLED for (int i = 1; i < STRIP; i++) sums[i - 1] = sums[i];
        finish_strip(p, at, strip.values);
    }
}

#endif
