// Where a thread starts in a tile's rows of A or columns of B, on either kind of cores.
#ifndef WEFT_GPU_BANDWIDTH_GROUP_INPUT_H
#define WEFT_GPU_BANDWIDTH_GROUP_INPUT_H

#include "gpu/bandwidth/thread.h"

struct group_input {
    uint64_t address; // Of the thread's first element.
    int64_t line_stride, term_stride;
    int line, term;
    bool runs_along_k, conjugates;
};

// The block's threads take TERMS terms of as many lines as that leaves. Neighbours read neighbouring
// elements.
template <int TERMS> INLINE group_input group_input_at(const problem *p, slot which, place corner) {
    constexpr int LINES = MAX_BLOCK_THREADS / TERMS;
    const operand *o = &p->operands[which];
    int64_t line_stride = which == SLOT_A ? o->row_stride : o->col_stride,
            term_stride = which == SLOT_A ? o->col_stride : o->row_stride;
    bool runs_along_k = larger(term_stride, -term_stride) < larger(line_stride, -line_stride);
    int line = runs_along_k ? threadIdx.x / TERMS : threadIdx.x % LINES,
        term = runs_along_k ? threadIdx.x % TERMS : threadIdx.x / LINES;
    (which == SLOT_A ? corner.col : corner.row) = 0;
    int64_t index = element_index(o, corner) + line * line_stride + term * term_stride;
    return {o->address + index * ELEMENT_BYTES,
            line_stride,
            term_stride,
            line,
            term,
            runs_along_k,
            o->conjugate != 0};
}

#endif
