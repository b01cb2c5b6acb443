// Moves an operand's box between global and shared memory, with all the threads of a block.
#ifndef WEFT_GPU_BANDWIDTH_BOXES_H
#define WEFT_GPU_BANDWIDTH_BOXES_H

#include "gpu/bandwidth/thread.h"

// Where each operand's first element is in shared memory.
typedef struct origins {
    int a, b, c, d;
} origins;

typedef struct chunk {
    uint32_t batch, m, n, k; // Which of the cuts along each axis it is.
    chunk_size size;
    int stage;
    struct origins origins;
} chunk;

// Where a box's first element is, and the box's extents.
typedef struct box {
    uint64_t global;
    int shared;
    int extents[BOX_AXES];
} box;

template <slot WHICH> INLINE box box_of(const problem *p, const chunk_job *job, const chunk *c, int start) {
    const box_layout *layout = &job->boxes[WHICH];
    bool is_b = WHICH == SLOT_B, cols_are_terms = WHICH == SLOT_A && job->tile != TILE_MAP;
    uint64_t global = p->operands[WHICH].address + c->batch * (uint64_t)layout->jumps[BOX_BATCH] +
                      (is_b ? c->k : c->m) * (uint64_t)layout->jumps[BOX_ROW] +
                      (cols_are_terms ? c->k : c->n) * (uint64_t)layout->jumps[BOX_COL];
    return {global,
            start + layout->offset + c->stage * layout->stage_step +
                (int)(global % (WHICH == SLOT_D ? UNIT_BYTES : SECTOR_BYTES)),
            {c->size.batches, is_b ? c->size.k : c->size.m, cols_are_terms ? c->size.k : c->size.n}};
}

template <bool STORES> INLINE void move_unit(uint64_t global, int shared) {
    if (STORES)
        GLOBAL(unit, global) = SHARED(unit, shared);
    else
        start_copy(shared, global);
}

template <bool STORES> INLINE void move_element(uint64_t global, int shared) {
    if (STORES)
        GLOBAL(element, global) = SHARED(element, shared);
    else
        SHARED(element, shared) = GLOBAL(element, global);
}

// A load may take in a line's neighbours, as long as they lie within the operand.
template <bool STORES>
INLINE bool may_round_out(const box_layout *layout, uint64_t operand, uint64_t unit_start) {
    return !STORES && unit_start >= operand && unit_start + UNIT_BYTES <= operand + layout->span;
}

INLINE int padding_before(const box_layout *layout, int index) {
    int line = divided(index, layout->line_units);
    return line * layout->line_padding + divided(line, layout->sheet_lines) * layout->sheet_padding;
}

template <bool STORES> INLINE void move_contiguous(const box_layout *layout, uint64_t operand, box b) {
    int lead = (int)(b.global % UNIT_BYTES), end = lead + ELEMENT_BYTES;
    UNROLLED for (int axis = 0; axis < BOX_AXES; axis++) {
        end += (b.extents[axis] - 1) * (int)layout->strides[axis];
    }
    b.global -= lead, b.shared -= lead;
    int first = 0, last = end / (unsigned)UNIT_BYTES;
    if ((lead | end) & (UNIT_BYTES - 1)) {
        first = lead && !may_round_out<STORES>(layout, operand, b.global);
        last +=
            (end & (UNIT_BYTES - 1)) && may_round_out<STORES>(layout, operand, b.global + last * UNIT_BYTES);
        // A thread for each element of the units at the two ends.
        int at = threadIdx.x * ELEMENT_BYTES;
        bool is_head = at < UNIT_BYTES;
        if (!is_head) at += ((last > first ? last : first) - 1) * UNIT_BYTES;
        if (threadIdx.x < 2 * UNIT_ELEMENTS && (first || !is_head) && at >= lead && at < end)
            move_element<STORES>(b.global + at, b.shared + at + padding_before(layout, at / UNIT_BYTES));
    }
    _Pragma("unroll 2") for (int index = first + threadIdx.x; index < last; index += blockDim.x) {
        move_unit<STORES>(b.global + (uint64_t)(uint32_t)index * UNIT_BYTES,
                          b.shared + index * UNIT_BYTES + padding_before(layout, index));
    }
}

template <bool STORES> INLINE void move_lines(const box_layout *layout, uint64_t operand, box b) {
    int bytes = ELEMENT_BYTES, lines = 1, sheets = 1;
    UNROLLED for (int axis = 0; axis < BOX_AXES; axis++) {
        int level = layout->levels[axis], extent = b.extents[axis];
        bytes += level == LEVEL_RUN ? (extent - 1) * layout->steps[axis] : 0;
        lines = level == LEVEL_LINE ? extent : lines;
        sheets = level == LEVEL_SHEET ? extent : sheets;
    }
    ROLLED for (int index = threadIdx.x; index < layout->units; index += blockDim.x) {
        int line = divided(index, layout->line_units), sheet = divided(line, layout->sheet_lines);
        int shared = b.shared + line * layout->line_step + sheet * layout->sheet_padding;
        int at = (index - line * (int)layout->line_units.value) * UNIT_BYTES - (shared & (UNIT_BYTES - 1));
        if (at >= bytes || line - sheet * (int)layout->sheet_lines.value >= lines || sheet >= sheets)
            continue;
        uint64_t global = b.global + line * layout->line_stride + sheet * layout->sheet_skip + at;
        if ((at >= 0 && at + UNIT_BYTES <= bytes) || may_round_out<STORES>(layout, operand, global)) {
            move_unit<STORES>(global, shared + at);
            continue;
        }
        UNROLLED for (int i = 0; i < UNIT_BYTES; i += ELEMENT_BYTES) {
            if ((unsigned)(at + i) < (unsigned)bytes) move_element<STORES>(global + i, shared + at + i);
        }
    }
}

template <slot WHICH> INLINE void move_box(const problem *p, const chunk_job *job, box b) {
    const box_layout *layout = &job->boxes[WHICH];
    if (layout->is_contiguous)
        move_contiguous<WHICH == SLOT_D>(layout, p->operands[WHICH].address, b);
    else
        move_lines<WHICH == SLOT_D>(layout, p->operands[WHICH].address, b);
}

// A sector for each thread, as far as the operand goes.
template <slot WHICH> INLINE void prefetch_box(const problem *p, const chunk_job *job, const chunk *c) {
    const box_layout *layout = &job->boxes[WHICH];
    uint64_t first = box_of<WHICH>(p, job, c, 0).global, end = p->operands[WHICH].address + layout->span;
    ROLLED for (int index = 2 * threadIdx.x; index < layout->units; index += 2 * blockDim.x) {
        int line = divided(index, layout->line_units), sheet = divided(line, layout->sheet_lines);
        uint64_t at = first + line * layout->line_stride + sheet * layout->sheet_skip +
                      (index - line * (int)layout->line_units.value) * UNIT_BYTES;
        if (at < end) prefetch(at);
    }
}

INLINE void prefetch_chunk(const problem *p, const chunk_job *job, const chunk *c) {
    if (!rounds_ahead(&job->slicing)) return;
    prefetch_box<SLOT_A>(p, job, c);
    prefetch_box<SLOT_B>(p, job, c);
    prefetch_box<SLOT_C>(p, job, c);
}

// A box that all chunks share is loaded with the first, and keeps its origin.
template <slot WHICH>
INLINE void load_box(const problem *p, const chunk_job *job, const chunk *c, int start, bool is_first,
                     int *origin) {
    if (!job->boxes[WHICH].units || !(is_first || job->boxes[WHICH].stage_step)) return;
    box b = box_of<WHICH>(p, job, c, start);
    *origin = b.shared;
    move_box<WHICH>(p, job, b);
}

#endif
