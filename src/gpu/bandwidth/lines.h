// Products with a vector, whose matrix goes straight from memory to registers.
//
//   sum_along_lines   gemv where the matrix runs along k. A line makes one output.
//   sum_across_lines  gemv where it runs along the outputs. A line is one term of each.
//   add_outer_product ger, and any product with a few terms. The lines are D's.
//
// A thread moves aligned units, one from each of LINES_AT_ONCE lines that start at the same place in a unit.
// What it works out for one, and the vector's elements that it loads, then serve them all.
#ifndef WEFT_GPU_BANDWIDTH_LINES_H
#define WEFT_GPU_BANDWIDTH_LINES_H

#include "gpu/bandwidth/mail.h"
#include "gpu/bandwidth/sums.h"

#define FOR_LINES(i) UNROLLED for (int i = 0; i < LINES_AT_ONCE; i++)
#define FOR_UNIT(lane) UNROLLED for (int lane = 0; lane < UNIT_ELEMENTS; lane++)

// A thread's units. Only the first `count` lines exist.
typedef struct unit_stack {
    uint64_t address;
    int64_t step;
    int count;
} unit_stack;

INLINE uint64_t batch_start(const operand *o, int64_t batch) {
    return o->address + batch * o->batch_stride * ELEMENT_BYTES;
}

INLINE int elements_before(uint64_t address) {
    return (int)(address % UNIT_BYTES) / ELEMENT_BYTES;
}

INLINE int lines_left(int64_t left, int gap) {
    int count = 0, near = (int)smaller(left, LINES_AT_ONCE * gap);
    FOR_LINES(i) count += i * gap < near;
    return count;
}

// The lines of a thread's stack are `period` apart, and the stacks in between take the others.
INLINE int64_t first_line_of(const line_job *job, int64_t stack) {
    return (stack & -job->period) * LINES_AT_ONCE + (stack & (job->period - 1));
}

// A unit may hold a line's neighbours, but nothing outside the operand is read.
INLINE void load_stack(const operand *o, const line_job *job, unit_stack from,
                       pack<true> units[LINES_AT_ONCE]) {
    int64_t offset = (int64_t)(from.address - o->address);
    if (__builtin_expect(offset >= 0 && offset + (from.count - 1) * from.step + UNIT_BYTES <= job->span, 1)) {
        FOR_LINES(i) {
            if (i < from.count) copy_pack(&units[i], &GLOBAL(pack<true>, from.address));
            from.address = kept(from.address + from.step);
        }
        return;
    }
    FOR_LINES(i) FOR_UNIT(lane) {
        int64_t at = offset + i * from.step + lane * ELEMENT_BYTES;
        if (i < from.count && (uint64_t)at < (uint64_t)job->span)
            units[i].lanes[lane] = GLOBAL(element, o->address + at);
    }
}

// The vectors are left alone: prefetches of one address by many threads queue up, and cost microseconds.
INLINE void prefetch_stack(unit_stack from, int64_t bytes_ahead) {
    from.address += bytes_ahead;
    FOR_LINES(i) {
        if (i < from.count) prefetch(from.address);
        from.address = kept(from.address + from.step);
    }
}

// The lanes of a unit, from `first` up to `end`, that belong to a line.
typedef struct lane_range {
    int first, end;
} lane_range;

INLINE lane_range lanes_within(int64_t position, int64_t length) {
    return {position < 0 ? (int)-position : 0, (int)smaller(length - position, UNIT_ELEMENTS)};
}

INLINE bool includes(lane_range lanes, int lane) {
    return (UNIT_ELEMENTS == 1 || lane >= lanes.first) & (lane < lanes.end);
}

// Elements of a vector, with zeros for the lanes outside the range.
template <int COUNT>
INLINE void load_factors(const operand *o, uint64_t address, int64_t step, lane_range lanes,
                         number factors[COUNT]) {
    pack<false> loaded[COUNT] = {};
    UNROLLED for (int i = 0; i < COUNT; i++) {
        if (includes(lanes, i)) loaded[i] = GLOBAL(pack<false>, address);
        address = kept(address + step);
    }
    UNROLLED for (int i = 0; i < COUNT; i++) {
        factors[i] = conjugated_if(o->conjugate, value_of(loaded[i].lanes[0]));
    }
}

// ---- gemv ----

// blockIdx.x is a batch's box of outputs, and blockIdx.y the slice. The threads lie along the lines first.
typedef struct line_worker {
    uint32_t batch, box;
    int along, across;
} line_worker;

INLINE line_worker worker_of(const line_job *job) {
    uint32_t batch = blockIdx.x < job->boxes ? 0 : blockIdx.x / job->boxes;
    int across = divided(threadIdx.x, job->width);
    return {batch, blockIdx.x - batch * job->boxes, (int)(threadIdx.x - across * job->width.value), across};
}

enum { NUMBER_WORDS = (sizeof(number) + 7) / 8 };

INLINE int first_letter(const line_job *job, int slice) {
    return (blockIdx.x * job->slicing.slices + slice) * job->box_outputs * NUMBER_WORDS;
}

// Adds up a box's layers of sums, which are `pitch` numbers apart in shared memory, and sends them on.
template <bool ALONG>
INLINE void finish_box(const problem *p, const line_job *job, line_worker own, int start, int pitch,
                       int layers) {
    const slicing *sliced = &job->slicing;
    if (reads_mail(sliced)) {
        pitch = job->box_outputs, layers = sliced->slices;
        if (sizeof(number) == 4)
            collect_words<uint32_t>(sliced->tag, first_letter(job, 0), layers * pitch, start);
        else
            collect_words<uint64_t>(sliced->tag, first_letter(job, 0), layers * pitch * NUMBER_WORDS, start);
    }
    add_layers(start, pitch, layers);
    int64_t outputs = ALONG ? job->lines : job->length;
    ROLLED for (int output = threadIdx.x; output < job->box_outputs; output += MAX_BLOCK_THREADS) {
        number sum = SHARED(number, start + output * sizeof(number));
        if (sliced->tag && !reads_mail(sliced)) {
            uint64_t words[NUMBER_WORDS] = {};
            COPY_BYTES(words, &sum, sizeof sum);
            post_words<NUMBER_WORDS>(sliced->tag, first_letter(job, blockIdx.y) + output * NUMBER_WORDS,
                                     words);
            continue;
        }
        int64_t index = ALONG ? first_line_of(job, (int64_t)own.box * job->height + output / LINES_AT_ONCE) +
                                    output % LINES_AT_ONCE * job->period
                              : (int64_t)own.box * job->box_outputs + output;
        if (index >= outputs) continue;
        if (sliced->partials)
            ((number *)sliced->partials)[(blockIdx.y * p->batches + own.batch) * outputs + index] = sum;
        else // The stride along D's other axis is 0.
            finish_plain(p, {own.batch, 0, index, index, 1, 1}, sum);
    }
}

INLINE void sum_along_lines(const problem *p, const line_job *job) {
    const operand *matrix = &p->operands[job->matrix], *vector = &p->operands[SLOT_B - job->matrix];
    line_worker own = worker_of(job);
    int start = shared_start(), ahead = rounds_ahead(&job->slicing);
    bool has_work = own.across < job->height && !reads_mail(&job->slicing);
    int64_t line = first_line_of(job, (int64_t)own.box * job->height + own.across);
    uint64_t line_start = batch_start(matrix, own.batch) + line * job->line_bytes;
    int64_t term = ((int64_t)blockIdx.y * job->width.value + own.along) * UNIT_ELEMENTS -
                   elements_before(line_start),
            advance = (int64_t)job->slicing.slices * job->width.value * UNIT_ELEMENTS;
    unit_stack stack = {line_start + term * ELEMENT_BYTES, job->period * job->line_bytes,
                        lines_left(job->lines - line, job->period)};
    int64_t end = has_work && line < job->lines ? job->length : term;
    uint64_t factors = batch_start(vector, own.batch);
    ROLLED for (int round = 0; round < ahead && term + round * advance < end; round++) {
        prefetch_stack(stack, round * advance * ELEMENT_BYTES);
    }
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);

    number sums[LINES_AT_ONCE] = {};
    ROLLED for (; term < end; term += advance, stack.address += advance * ELEMENT_BYTES) {
        pack<true> units[LINES_AT_ONCE] = {};
        number x[UNIT_ELEMENTS];
        lane_range lanes = lanes_within(term, end);
        load_stack(matrix, job, stack, units);
        load_factors<UNIT_ELEMENTS>(vector, factors + term * job->along_step, job->along_step, lanes, x);
        FOR_UNIT(lane) FOR_LINES(i) {
            number value = conjugated_if(matrix->conjugate, value_of(units[i].lanes[lane]));
            if (includes(lanes, lane)) sums[i] = multiply_add(value, x[lane], sums[i]);
        }
    }
    int pitch = (job->height | 1) * LINES_AT_ONCE; // Spreads the threads over the banks.
    FOR_LINES(i) {
        int index = own.along * pitch + own.across * LINES_AT_ONCE + i;
        if (has_work) SHARED(number, start + index * sizeof(number)) = sums[i];
    }
    finish_box<true>(p, job, own, start, pitch, job->width.value);
}

// The height is a multiple of the period, so a thread's lanes keep their outputs from line to line.
INLINE void sum_across_lines(const problem *p, const line_job *job) {
    const operand *matrix = &p->operands[job->matrix], *vector = &p->operands[SLOT_B - job->matrix];
    line_worker own = worker_of(job);
    int start = shared_start(), ahead = rounds_ahead(&job->slicing);
    int64_t line = (int64_t)blockIdx.y * job->height * LINES_AT_ONCE + own.across,
            advance = (int64_t)job->slicing.slices * job->height * LINES_AT_ONCE,
            first_output = (int64_t)own.box * job->box_outputs;
    uint64_t box_start =
        batch_start(matrix, own.batch) + line * job->line_bytes + first_output * ELEMENT_BYTES;
    int output = own.along * UNIT_ELEMENTS - elements_before(box_start);
    bool has_work = own.across < job->height && !reads_mail(&job->slicing);
    int64_t end = has_work && output < smaller(job->box_outputs, job->length - first_output) ? job->lines : 0;
    unit_stack stack = {box_start + output * ELEMENT_BYTES, job->height * job->line_bytes, 0};
    uint64_t factors = batch_start(vector, own.batch);
    ROLLED for (int round = 0; round < ahead && line + round * advance < end; round++) {
        stack.count = lines_left(end - line - round * advance, job->height);
        prefetch_stack(stack, round * advance * job->line_bytes);
    }
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);

    number sums[UNIT_ELEMENTS] = {};
    ROLLED for (; line < end; line += advance, stack.address += advance * job->line_bytes) {
        pack<true> units[LINES_AT_ONCE] = {};
        number x[LINES_AT_ONCE];
        stack.count = lines_left(end - line, job->height);
        load_stack(matrix, job, stack, units);
        load_factors<LINES_AT_ONCE>(vector, factors + line * job->across_step, job->height * job->across_step,
                                    {0, stack.count}, x);
        FOR_LINES(i) FOR_UNIT(lane) {
            number value = conjugated_if(matrix->conjugate, value_of(units[i].lanes[lane]));
            sums[lane] = multiply_add(value, x[i], sums[lane]);
        }
    }
    FOR_UNIT(lane) {
        if (has_work && (unsigned)(output + lane) < (unsigned)job->box_outputs)
            SHARED(number, start + (own.across * job->box_outputs + output + lane) * sizeof(number)) =
                sums[lane];
    }
    finish_box<false>(p, job, own, start, job->box_outputs, job->height);
}

// ---- Outer products ----

// Threads are numbered along a piece of the lines, then by stack, by piece and by batch. So the row vector is
// read from memory once. C's units lie as D's do.
INLINE void add_outer_product(const problem *p, const line_job *job) {
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B], *c = &p->operands[SLOT_C],
                  *d = &p->operands[SLOT_D];
    int64_t batch = (int64_t)blockIdx.x * MAX_BLOCK_THREADS + threadIdx.x;
    int64_t unit_in_line = take_digit(&batch, job->width.value);
    int64_t line = first_line_of(job, take_digit(&batch, job->stacks));
    unit_in_line += take_digit(&batch, job->boxes) * job->width.value;
    uint64_t line_start = batch_start(d, batch) + line * job->line_bytes;
    int64_t col = unit_in_line * UNIT_ELEMENTS - elements_before(line_start);
    bool has_work = batch < p->batches && line < job->lines && col < job->length;
    unit_stack outputs = {line_start + col * ELEMENT_BYTES, job->period * job->line_bytes,
                          has_work ? lines_left(job->lines - line, job->period) : 0};
    unit_stack addends = {outputs.address - d->address + c->address, outputs.step, outputs.count};
    uint64_t column = batch_start(a, batch) + line * job->across_step,
             row = batch_start(b, batch) + col * job->along_step;
    if (has(p, SLOT_C) && rounds_ahead(&job->slicing)) prefetch_stack(addends, 0);
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    if (!has_work) return;

    pack<true> units[LINES_AT_ONCE] = {};
    number sums[LINES_AT_ONCE][UNIT_ELEMENTS] = {}, alpha = from_host(p->alpha), beta = from_host(p->beta);
    lane_range lanes = lanes_within(col, job->length);
    if (has(p, SLOT_C)) load_stack(c, job, addends, units);
    int terms = MOST_OUTER_TERMS(ELEMENT) == 1 ? 1 : (int)p->k;
    ROLLED for (int term = 0; term < terms; term++) {
        number x[LINES_AT_ONCE], y[UNIT_ELEMENTS];
        load_factors<LINES_AT_ONCE>(a, column, job->period * job->across_step, {0, outputs.count}, x);
        load_factors<UNIT_ELEMENTS>(b, row, job->along_step, lanes, y);
        FOR_LINES(i) FOR_UNIT(lane) sums[i][lane] = multiply_add(x[i], y[lane], sums[i][lane]);
        column += a->col_stride * ELEMENT_BYTES, row += b->row_stride * ELEMENT_BYTES;
    }
    FOR_LINES(i) {
        FOR_UNIT(lane) {
            number z = times(sums[i][lane], alpha);
            number addend = times(conjugated_if(c->conjugate, value_of(units[i].lanes[lane])), beta);
            units[i].lanes[lane] = element_of(has(p, SLOT_C) ? plus(z, addend) : z);
        }
        pack<true> *to = &GLOBAL(pack<true>, outputs.address + i * outputs.step);
        if (i >= outputs.count) break;
        if (lanes.end - lanes.first == UNIT_ELEMENTS)
            copy_pack(to, &units[i]);
        else
            FOR_UNIT(lane) if (includes(lanes, lane)) to->lanes[lane] = units[i].lanes[lane];
    }
}

#endif
