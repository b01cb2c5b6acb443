// Products that are bound by memory. A block takes chunk after chunk, and loads the next while it works on
// one.
//
//   multiply_chunks  A chunk has all of k. Its outputs are put together in shared memory, and leave in units.
//   sum_chunks       k is cut too. The workers share its terms, and add up their sums after the last chunk.
#ifndef WEFT_GPU_BANDWIDTH_CHUNKS_H
#define WEFT_GPU_BANDWIDTH_CHUNKS_H

#include "gpu/bandwidth/sums.h"
#include "gpu/bandwidth/tiles.h"

// Takes the last digit, in base `radix`, off a number.
INLINE uint32_t take_cut(uint32_t *value, uint32_t radix) {
    uint32_t rest = radix == 1 ? *value : *value < radix ? 0 : *value / radix, digit = *value - rest * radix;
    *value = rest;
    return digit;
}

INLINE int32_t size_of_cut(uint32_t cut, uint32_t cuts, int32_t size, int32_t last_size) {
    return cut == cuts - 1 ? last_size : size;
}

INLINE void move_to_output(const chunk_job *job, uint32_t output_box, chunk *c) {
    c->n = take_cut(&output_box, job->cuts.n);
    c->m = take_cut(&output_box, job->cuts.m);
    c->batch = output_box;
    c->size.batches = size_of_cut(c->batch, job->cuts.batches, job->size.batches, job->last_size.batches);
    c->size.m = size_of_cut(c->m, job->cuts.m, job->size.m, job->last_size.m);
    c->size.n = size_of_cut(c->n, job->cuts.n, job->size.n, job->last_size.n);
}

INLINE place place_in(const chunk_job *job, const chunk *c, int batch, int row, int col, int count) {
    return {(int64_t)c->batch * job->size.batches + batch,
            0,
            (int64_t)c->m * job->size.m + row,
            (int64_t)c->n * job->size.n + col,
            count,
            1};
}

// A thread without a tile repeats another's, which costs less than leaving its warp.
template <int ROWS, int COLS, tile_kind KIND, bool IS_PLAIN>
INLINE void multiply_tiles(const problem *p, const chunk_job *job, const chunk *c, number alpha) {
    int threads = c->size.batches * (int)(job->tiles_m.value * job->tiles_n.value) *
                  (KIND == BY_WARP ? WARP_THREADS : 1);
    ROLLED for (int first = first_of_warp(); first < threads; first += blockDim.x) {
        int thread = first + (threadIdx.x & (WARP_THREADS - 1));
        corner at = corner_of<ROWS, COLS, KIND>(job, least(thread, threads - 1));
        origins in = {c->origins.a + at.layer * job->boxes[SLOT_A].steps[BOX_BATCH],
                      c->origins.b + at.layer * job->boxes[SLOT_B].steps[BOX_BATCH],
                      c->origins.c + at.layer * job->boxes[SLOT_C].steps[BOX_BATCH],
                      c->origins.d + at.layer * job->boxes[SLOT_D].steps[BOX_BATCH]};
        number sums[ROWS * COLS] = {};
        add_terms<ROWS, COLS, KIND>(p, job, in, at, 0, 1, job->size.k, sums);
        chunk_size size = c->size;
        size.m = thread < threads ? size.m : 0;
        if (IS_PLAIN)
            store_plain<ROWS, COLS, KIND>(p, job, size, in, at, alpha, sums);
        else
            store_sums<ROWS, COLS, KIND>(job, size, in.d, at, sums);
    }
}

// Any other epilogue takes the sums from shared memory, a strip at a time.
INLINE void finish_chunk(const problem *p, const chunk_job *job, const chunk *c) {
    const box_layout *layout = &job->boxes[SLOT_D];
    uint32_t strips = (c->size.n + STRIP - 1) / STRIP, rows = c->size.m;
    ROLLED for (uint32_t item = threadIdx.x; item < c->size.batches * rows * strips; item += blockDim.x) {
        int col = (int)(item % strips) * STRIP, row = (int)(item / strips % rows),
            batch = (int)(item / strips / rows);
        place at = place_in(job, c, batch, row, col, least(STRIP, c->size.n - col));
        int from = c->origins.d + batch * layout->steps[BOX_BATCH] + row * layout->steps[BOX_ROW];
        number sums[STRIP];
        FOR_LANES(i, at.count) sums[i] = SHARED(number, from + (col + i) * layout->steps[BOX_COL]);
        finish_strip(p, at, sums);
    }
}

template <bool IS_PLAIN> INLINE void multiply_chunks(const problem *p, const chunk_job *job) {
    number alpha = from_host(p->alpha);
    int start = shared_start();
    chunk now = {}, next = {};
    next.size.k = job->size.k;
    move_to_output(job, blockIdx.x, &next);
    prefetch_chunk(p, job, &next);
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    ROLLED for (uint32_t coming = blockIdx.x;; coming += gridDim.x) {
        bool is_first = coming == blockIdx.x, has_next = coming < (uint32_t)job->output_boxes;
        if (has_next) {
            load_box<SLOT_A>(p, job, &next, start, is_first, &next.origins.a);
            load_box<SLOT_B>(p, job, &next, start, is_first, &next.origins.b);
            load_box<SLOT_C>(p, job, &next, start, is_first, &next.origins.c);
        }
        end_copies(), wait_for_copies<1>();
        if (!is_first) {
            box output = box_of<SLOT_D>(p, job, &now, start);
            now.origins.d = IS_PLAIN ? output.shared : start + job->boxes[SLOT_D].offset;
            __syncthreads();
#define TILE_STEP(rows, cols, kind) multiply_tiles<rows, cols, kind, IS_PLAIN>(p, job, &now, alpha)
            switch (job->tile) { WORKER_TILES(TILE_CASE) }
#undef TILE_STEP
            __syncthreads();
            if (IS_PLAIN)
                move_box<SLOT_D>(p, job, output);
            else
                finish_chunk(p, job, &now);
        }
        if (!has_next) return;
        now = next;
        next.stage = !now.stage;
        move_to_output(job, coming + gridDim.x, &next);
    }
}

template <int ROWS, int COLS, tile_kind KIND>
INLINE void sum_tile(const problem *p, const chunk_job *job, const chunk *c, bool is_last, number *sums) {
    if constexpr (KIND != BY_COPY) {
        corner at = corner_of<ROWS, COLS, KIND>(job, threadIdx.x);
        int splits = (int)job->splits.value;
        add_terms<ROWS, COLS, KIND>(p, job, c->origins, at, least(at.layer, splits - 1), splits, c->size.k,
                                    sums);
        __syncthreads();
        // The sums take the place of the inputs.
        int to = c->origins.d + at.layer * job->boxes[SLOT_D].steps[BOX_BATCH];
        if (is_last && at.layer < splits) store_sums<ROWS, COLS, KIND>(job, job->size, to, at, sums);
    }
}

INLINE void finish_sums(const problem *p, const chunk_job *job, const chunk *c) {
    uint32_t cols = job->size.n;
    add_layers(c->origins.d, job->size.m * job->size.n, (int)job->splits.value);
    ROLLED for (uint32_t output = threadIdx.x; output < c->size.m * cols; output += blockDim.x) {
        place at = place_in(job, c, 0, output / cols, output % cols, 1);
        if (at.col >= p->n) continue;
        number sum = SHARED(number, c->origins.d + output * sizeof(number));
        if (job->slicing.partials)
            ((number *)job->slicing
                 .partials)[((blockIdx.y * p->batches + at.batch) * p->m + at.row) * p->n + at.col] = sum;
        else
            finish_plain(p, at, sum);
    }
    __syncthreads();
}

// blockIdx.y is the slice.
INLINE void sum_chunks(const problem *p, const chunk_job *job) {
    number sums[THREAD_SUMS] = {};
    uint32_t output_box = blockIdx.x;
    int start = shared_start();
    chunk now = {}, next = {};
    next.k = blockIdx.y;
    move_to_output(job, output_box, &next);
    prefetch_chunk(p, job, &next);
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    ROLLED for (bool is_first = true;; is_first = false) {
        bool has_next = output_box < (uint32_t)job->output_boxes, ends_sum = next.k == blockIdx.y;
        if (has_next) {
            next.size.k = size_of_cut(next.k, job->cuts.k, job->size.k, job->last_size.k);
            load_box<SLOT_A>(p, job, &next, start, true, &next.origins.a);
            load_box<SLOT_B>(p, job, &next, start, true, &next.origins.b);
        }
        end_copies(), wait_for_copies<1>();
        if (!is_first) {
            now.origins.d = start + job->boxes[SLOT_D].offset + now.stage * job->boxes[SLOT_D].stage_step;
            __syncthreads();
#define TILE_STEP(rows, cols, kind) sum_tile<rows, cols, kind>(p, job, &now, ends_sum, sums)
            switch (job->tile) { WORKER_TILES(TILE_CASE) }
#undef TILE_STEP
            if (ends_sum) {
                finish_sums(p, job, &now);
                UNROLLED for (int i = 0; i < THREAD_SUMS; i++) sums[i] = make_number(0, 0);
            }
        }
        if (!has_next) return;
        now = next;
        next.stage = !now.stage;
        next.k += gridDim.y;
        if (next.k < (uint32_t)job->cuts.k) continue;
        next.k = blockIdx.y;
        output_box += gridDim.x;
        move_to_output(job, output_box, &next);
    }
}

#endif
