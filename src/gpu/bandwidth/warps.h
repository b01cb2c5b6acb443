// Thin complex products with too much arithmetic for chunks, whose barriers leave the tensor cores idle.
// Each warp makes 16 x 32 outputs by itself, and loads its fragments from memory at any strides. The cache
// holds what neighbouring warps share.
#ifndef WEFT_GPU_BANDWIDTH_WARPS_H
#define WEFT_GPU_BANDWIDTH_WARPS_H

#include "gpu/bandwidth/sums.h"
#include "gpu/bandwidth/wide_sums.h"

#if HAS_WIDE_SUMS && IS_COMPLEX

enum { STEP_TERMS = WARP_TERMS(ELEMENT) };

// Where a thread's next terms are: one in each of its tile's blocks of 8 lines. Lines past the end repeat the
// last one.
template <int BLOCKS> struct term_cursor {
    uint64_t addresses[BLOCKS];
    int64_t step;
    int blocks;
    int conjugates, prefetches;
};

template <int BLOCKS>
INLINE term_cursor<BLOCKS> cursor_of(const problem *p, const warp_side *side, int64_t batch, int64_t tile,
                                     int64_t term, bool prefetches) {
    const operand *o = &p->operands[side->operand];
    uint64_t start = o->address + batch * o->batch_stride * ELEMENT_BYTES + term * side->term_step;
    int64_t first = tile * side->tile_lines;
    term_cursor<BLOCKS> cursor = {{},
                                  STEP_TERMS * side->term_step,
                                  (int)(smaller(side->lines - first, side->tile_lines) + WARP_ROWS - 1) /
                                      WARP_ROWS,
                                  o->conjugate != 0,
                                  prefetches && (o->batch_stride || !batch)};
    UNROLLED for (int i = 0; i < BLOCKS; i++) {
        int64_t line = first + i * WARP_ROWS + threadIdx.x % WARP_THREADS / WARP_COLS;
        cursor.addresses[i] = start + smaller(line, side->lines - 1) * side->line_step;
    }
    return cursor;
}

// `left` counts the terms from the thread's own to the end. Several steps at a time make longer pieces of
// each line, which memory serves faster.
template <int BLOCKS>
INLINE void prefetch_steps(const term_cursor<BLOCKS> *cursor, int first, int end, int left) {
    if (!cursor->prefetches) return;
    ROLLED for (int step = first; step < end && step * STEP_TERMS < left; step++) {
        UNROLLED for (int i = 0; i < BLOCKS; i++) {
            if (i < cursor->blocks) prefetch(cursor->addresses[i] + step * cursor->step);
        }
    }
}

template <int BLOCKS> INLINE void load_step(term_cursor<BLOCKS> *cursor, int left, number terms[BLOCKS]) {
    UNROLLED for (int i = 0; i < BLOCKS; i++) {
        terms[i] = make_number(0, 0);
        if ((left > 0) & (i < cursor->blocks)) terms[i] = value_of(GLOBAL(element, cursor->addresses[i]));
    }
    UNROLLED for (int i = 0; i < BLOCKS; i++) cursor->addresses[i] += cursor->step;
}

typedef struct warp_step {
    number rows[2], cols[WARP_TILE_BLOCKS];
} warp_step;

INLINE void add_step(const term_cursor<2> *rows, const term_cursor<WARP_TILE_BLOCKS> *cols,
                     const warp_step *step, wide_sums sums[WARP_TILE_BLOCKS]) {
    number upper = conjugated_if(rows->conjugates, step->rows[0]),
           lower = conjugated_if(rows->conjugates, step->rows[1]);
    UNROLLED for (int j = 0; j < WARP_TILE_BLOCKS; j++) {
        if (j < cols->blocks)
            add_products(&sums[j], upper, lower, conjugated_if(cols->conjugates, step->cols[j]));
    }
}

// Into D, or into a slice of the partial sums.
INLINE void store_tile(const problem *p, const warp_job *job, int64_t slice, place corner,
                       const wide_sums sums[WARP_TILE_BLOCKS]) {
    int lane = threadIdx.x % WARP_THREADS, row = lane / WARP_COLS, col = lane % WARP_COLS * 2;
    int rows = (int)smaller(job->rows.lines - corner.row, job->rows.tile_lines),
        cols = (int)smaller(job->cols.lines - corner.col, job->cols.tile_lines);
    uint64_t start = job->slicing.partials ? job->slicing.partials + slice * job->slice_bytes
                                           : p->operands[SLOT_D].address;
    uint64_t block =
        kept(start + corner.batch * job->batch_step + (corner.row + row) * job->rows.output_step +
             (corner.col + col) * job->cols.output_step);
    UNROLLED for (int j = 0; j < WARP_TILE_BLOCKS; j++) {
        UNROLLED for (int down = 0; down < 2; down++) UNROLLED for (int across = 0; across < 2; across++) {
            uint64_t at = block + down * WARP_ROWS * job->rows.output_step + across * job->cols.output_step;
            if ((row + down * WARP_ROWS < rows) & (col + j * WARP_ROWS + across < cols))
                GLOBAL(element, at) = element_of(sum_of(&sums[j], down, across));
        }
        block = kept(block + WARP_ROWS * job->cols.output_step);
    }
}

// Warps are numbered across the tiles, then down them, and then by batch and by slice.
INLINE void multiply_by_warps(const problem *p, const warp_job *job) {
    int64_t slice = ((int64_t)blockIdx.x * blockDim.x + first_of_warp()) / WARP_THREADS;
    int64_t across = take_digit(&slice, job->cols.tiles), down = take_digit(&slice, job->rows.tiles),
            batch = take_digit(&slice, p->batches);
    int own_term = threadIdx.x % WARP_COLS;
    int64_t first = slice * job->slice_terms;
    int terms = (int)larger(smaller(p->k - first, job->slice_terms), 0), left = terms - own_term;
    auto rows = cursor_of<2>(p, &job->rows, batch, down, first + own_term, across == 0);
    auto cols = cursor_of<WARP_TILE_BLOCKS>(p, &job->cols, batch, across, first + own_term, down == 0);
    int ahead = job->slicing.early_rounds;
    prefetch_steps(&rows, 0, ahead + 1, left), prefetch_steps(&cols, 0, ahead + 1, left);
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    if (!terms) return;

    wide_sums sums[WARP_TILE_BLOCKS] = {};
    warp_step even, odd;
    load_step(&rows, left, even.rows), load_step(&cols, left, even.cols);
    ROLLED for (int step = 0; terms > 0; terms -= 2 * STEP_TERMS, step += 2) {
        if (!(step & (ahead - 1))) {
            prefetch_steps(&rows, ahead, 2 * ahead, left - STEP_TERMS);
            prefetch_steps(&cols, ahead, 2 * ahead, left - STEP_TERMS);
        }
        left -= STEP_TERMS;
        load_step(&rows, left, odd.rows), load_step(&cols, left, odd.cols);
        add_step(&rows, &cols, &even, sums);
        left -= STEP_TERMS;
        load_step(&rows, left, even.rows), load_step(&cols, left, even.cols);
        if (terms > STEP_TERMS) add_step(&rows, &cols, &odd, sums);
    }
    store_tile(p, job, slice, {batch, 0, down * job->rows.tile_lines, across * job->cols.tile_lines, 1, 1},
               sums);
}

#else
INLINE void multiply_by_warps(const problem *, const warp_job *) {}
#endif

#endif
