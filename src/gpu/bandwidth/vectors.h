// The routines on vectors of one type. A thread has several loads in flight before it uses any: whole units
// where every operand is dense and aligned, and otherwise elements.
#ifndef WEFT_GPU_BANDWIDTH_VECTORS_H
#define WEFT_GPU_BANDWIDTH_VECTORS_H

#include "gpu/bandwidth/mail.h"

// A thread's packs are a block's width apart, so that neighbouring threads touch neighbouring memory.
// `left` counts the elements from the first pack to the end, which is at that of a pack.
template <bool STORES, int PACKS, bool IS_UNIT>
INLINE void move_packs(const operand *o, int64_t row_start, int64_t first, int left,
                       pack<IS_UNIT> (&packs)[PACKS]) {
    constexpr int APART = MAX_BLOCK_THREADS * pack<IS_UNIT>::LENGTH;
    int64_t step = IS_UNIT ? ELEMENT_BYTES : o->col_stride * ELEMENT_BYTES;
    uint64_t address = o->address + row_start * ELEMENT_BYTES + first * step;
    UNROLLED for (int i = 0; i < PACKS; i++) {
        pack<IS_UNIT> *in_memory = &GLOBAL(pack<IS_UNIT>, address);
        if (i * APART < left) copy_pack(STORES ? in_memory : &packs[i], STORES ? &packs[i] : in_memory);
        address = IS_UNIT ? address + APART * step : kept(address + APART * step);
    }
}

INLINE void prefetch_span(const operand *o, const vector_job *job, int64_t row_start, int64_t first,
                          int64_t length) {
    int count = (int)smaller(job->span, length - first), gap = job->sector_elements;
    ROLLED for (int own = threadIdx.x * gap; own < count; own += MAX_BLOCK_THREADS * gap)
        prefetch(o->address + (row_start + (first + own) * o->col_stride) * ELEMENT_BYTES);
}

// A block's span of a vector: first the whole units, if it is packed, and then the other elements.
typedef struct span_parts {
    int in_units, in_all;
} span_parts;

INLINE span_parts parts_of(const vector_job *job, int64_t elements_left) {
    int in_all = (int)smaller(job->span, elements_left);
    return {job->is_packed ? in_all & -UNIT_ELEMENTS : 0, in_all};
}

template <int PACKS, bool IS_UNIT>
INLINE void map_packs(const problem *p, const vector_job *job, int64_t first, int left) {
    constexpr int LENGTH = pack<IS_UNIT>::LENGTH;
    const operand *a = &p->operands[SLOT_A], *c = &p->operands[SLOT_C], *d = &p->operands[SLOT_D];
    pack<IS_UNIT> x[PACKS] = {}, y[PACKS] = {};
    move_packs<false>(a, 0, first, left, x);
    if (has(p, SLOT_C)) move_packs<false>(c, 0, first, left, y);
    if (p->routine == ROUTINE_SWAP) {
        move_packs<false>(d, 0, first, left, y);
        move_packs<true>(a, 0, first, left, y);
    }
    if (!job->keeps_bits) {
        place origin = {0, 0, 0, 0, 1, 1};
        number alpha = from_host(p->alpha), beta = from_host(p->beta);
        if (__builtin_expect(job->has_device_scalars, false)) {
            alpha = scalar_value(p, p->alpha, SLOT_ALPHA_TIMES, origin);
            beta = scalar_value(p, p->beta, SLOT_BETA_TIMES, origin);
        }
        UNROLLED for (int i = 0; i < PACKS; i++) UNROLLED for (int lane = 0; lane < LENGTH; lane++) {
            number z = make_number(0, 0);
            if (!is_nothing(alpha)) z = times(conjugated_if(a->conjugate, value_of(x[i].lanes[lane])), alpha);
            if (!is_nothing(beta)) z = plus(z, times(value_of(y[i].lanes[lane]), beta));
            x[i].lanes[lane] = element_of(z);
        }
    }
    move_packs<true>(d, 0, first, left, x);
}

INLINE void map_vector(const problem *p, const vector_job *job) {
    constexpr int AT_ONCE = ELEMENTS_AT_ONCE(MAP_UNITS * UNIT_ELEMENTS);
    int64_t start = (int64_t)blockIdx.x * job->span;
    span_parts parts = parts_of(job, p->n - start);
    int own = threadIdx.x * UNIT_ELEMENTS;
    if (rounds_ahead(&job->slicing)) {
        prefetch_span(&p->operands[SLOT_A], job, 0, start, p->n);
        if (has(p, SLOT_C) || p->routine == ROUTINE_SWAP)
            prefetch_span(&p->operands[has(p, SLOT_C) ? SLOT_C : SLOT_D], job, 0, start, p->n);
    }
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    if (own < parts.in_units) map_packs<MAP_UNITS, true>(p, job, start + own, parts.in_units - own);
    own = parts.in_units + threadIdx.x;
    if (own < parts.in_all) map_packs<AT_ONCE, false>(p, job, start + own, parts.in_all - own);
}

// Where a row of a reduction is.
typedef struct reduced_row {
    place at;
    int64_t a, b;
} reduced_row;

INLINE reduced_row row_of(const problem *p) {
    int64_t batch = quotient(blockIdx.x, p->heads);
    place at = {batch, blockIdx.x - batch * p->heads, 0, 0, 1, 1};
    return {at, element_index(&p->operands[SLOT_A], at), element_index(&p->operands[SLOT_B], at)};
}

template <routine ROUTINE, int PACKS, bool IS_UNIT>
INLINE partial reduce_packs(const problem *p, reduced_row row, int64_t first, int left) {
    constexpr int LENGTH = pack<IS_UNIT>::LENGTH;
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B];
    pack<IS_UNIT> x[PACKS] = {}, y[PACKS] = {};
    move_packs<false>(a, row.a, first, left, x);
    if (ROUTINE == ROUTINE_DOT) move_packs<false>(b, row.b, first, left, y);
    // The zeros past the end change no sum, and are never the first of the largest.
    partial total = no_terms();
    if (ROUTINE == ROUTINE_NRM2) {
        // Where the plain sum is of ordinary size, no square overflowed, and none that underflowed matters.
        real squares = 0;
        UNROLLED for (int i = 0; i < PACKS; i++) UNROLLED for (int lane = 0; lane < LENGTH; lane++) {
            number term = value_of(x[i].lanes[lane]);
            squares = REAL_FMA(real_part(term), real_part(term), squares);
            if (IS_COMPLEX) squares = REAL_FMA(imag_part(term), imag_part(term), squares);
        }
        if (squares >= TINY_BELOW && squares <= HUGE_ABOVE) return {make_number(squares, 0), 0, 0, -1};
    }
    int best = 0;
    UNROLLED for (int i = 0; i < PACKS; i++) UNROLLED for (int lane = 0; lane < LENGTH; lane++) {
        number term = conjugated_if(a->conjugate, value_of(x[i].lanes[lane]));
        if (ROUTINE != ROUTINE_IAMAX) {
            add_term(ROUTINE, term, conjugated_if(b->conjugate, value_of(y[i].lanes[lane])), &total);
        } else if (is_larger(size_of(term), real_part(total.sum))) {
            total.sum = make_number(size_of(term), 0);
            best = i * MAX_BLOCK_THREADS * LENGTH + lane;
        }
    }
    if (ROUTINE == ROUTINE_IAMAX) total.index = first + best;
    return total;
}

#ifdef __CUDA_ARCH__
// Only the parts that the routine uses change hands.
template <routine ROUTINE> INLINE partial merged_in_warp(partial own, int threads) {
    UNROLLED for (int distance = threads / 2; distance; distance /= 2) {
        partial other = no_terms();
        real imag =
            ROUTINE == ROUTINE_DOT && IS_COMPLEX ? __shfl_xor_sync(~0U, imag_part(own.sum), distance) : 0;
        other.sum = make_number(__shfl_xor_sync(~0U, real_part(own.sum), distance), imag);
        if (ROUTINE == ROUTINE_NRM2) other.tiny = __shfl_xor_sync(~0U, own.tiny, distance);
        if (ROUTINE == ROUTINE_NRM2) other.huge = __shfl_xor_sync(~0U, own.huge, distance);
        if (ROUTINE == ROUTINE_IAMAX) other.index = __shfl_xor_sync(~0U, own.index, distance);
        own = merged(ROUTINE, own, other);
    }
    return own;
}
#endif

// Gives thread 0 the result of all, merged in a fixed order.
template <routine ROUTINE> INLINE partial merged_in_block(partial own) {
    partial *all = (partial *)shared_memory;
#ifdef __CUDA_ARCH__
    constexpr int WARPS = MAX_BLOCK_THREADS / WARP_THREADS;
    own = merged_in_warp<ROUTINE>(own, WARP_THREADS);
    if (threadIdx.x % WARP_THREADS == 0) all[threadIdx.x / WARP_THREADS] = own;
    __syncthreads();
    return merged_in_warp<ROUTINE>(all[threadIdx.x % WARPS], WARPS);
#else
    constexpr unsigned FAN_IN = 16;
    ROLLED for (unsigned rest = MAX_BLOCK_THREADS / FAN_IN; rest; rest /= FAN_IN) {
        if (threadIdx.x >= rest && threadIdx.x < rest * FAN_IN) all[threadIdx.x] = own;
        __syncthreads();
        for (unsigned i = 1; i < FAN_IN && threadIdx.x < rest; i++)
            own = merged(ROUTINE, own, all[threadIdx.x + i * rest]);
    }
    return own;
#endif
}

// blockIdx.x is the row, and blockIdx.y the slice.
template <routine ROUTINE>
INLINE partial reduce_slice(const problem *p, const vector_job *job, reduced_row row) {
    constexpr int AT_ONCE = ELEMENTS_AT_ONCE(REDUCE_UNITS * UNIT_ELEMENTS);
    partial total = no_terms();
    ROLLED for (int64_t start = (int64_t)blockIdx.y * job->span; start < p->k;
                start += (int64_t)job->slicing.slices * job->span) {
        span_parts parts = parts_of(job, p->k - start);
        int own = threadIdx.x * UNIT_ELEMENTS;
        if (own < parts.in_units)
            total =
                merged(ROUTINE, total,
                       reduce_packs<ROUTINE, REDUCE_UNITS, true>(p, row, start + own, parts.in_units - own));
        own = parts.in_units + threadIdx.x;
        if (own < parts.in_all)
            total = merged(ROUTINE, total,
                           reduce_packs<ROUTINE, AT_ONCE, false>(p, row, start + own, parts.in_all - own));
    }
    return total;
}

template <routine ROUTINE> INLINE partial load_partials(const vector_job *job) {
    const partial *parts = (const partial *)job->slicing.partials + (int64_t)blockIdx.x * job->slicing.slices;
    partial own[MOST_SLICES / MAX_BLOCK_THREADS], total = no_terms();
    UNROLLED for (int i = 0; i < MOST_SLICES / MAX_BLOCK_THREADS; i++) {
        int slice = threadIdx.x + i * MAX_BLOCK_THREADS;
        own[i] = slice < job->slicing.slices ? parts[slice] : no_terms();
    }
    UNROLLED for (int i = 0; i < MOST_SLICES / MAX_BLOCK_THREADS; i++) total = merged(ROUTINE, total, own[i]);
    return total;
}

// A partial result goes by mail as two reals, or for iamax as a real and an index.
template <routine ROUTINE>
constexpr int WORDS_OF = 1 +
                         (ROUTINE == ROUTINE_IAMAX ||
                          (IS_WIDE && (ROUTINE == ROUTINE_NRM2 || (ROUTINE == ROUTINE_DOT && IS_COMPLEX))));

template <routine ROUTINE> INLINE void post_partial(const slicing *job, partial own) {
    // Beside huge squares, tiny ones count for nothing.
    real extreme = own.huge > 0 ? own.huge : -own.tiny;
    const real parts[] = {real_part(own.sum), ROUTINE == ROUTINE_NRM2 ? extreme : imag_part(own.sum)};
    uint64_t words[2] = {};
    COPY_BYTES(words, parts, sizeof parts);
    if (ROUTINE == ROUTINE_IAMAX) words[1] = (uint64_t)own.index;
    post_words<WORDS_OF<ROUTINE>>(job->tag, (blockIdx.x * job->slices + blockIdx.y) * WORDS_OF<ROUTINE>,
                                  words);
}

template <routine ROUTINE> INLINE partial collect_partials(const slicing *job) {
    constexpr int WORDS = WORDS_OF<ROUTINE>;
    int start = shared_start() + MAX_BLOCK_THREADS * PARTIAL_BYTES;
    collect_words<uint64_t>(job->tag, blockIdx.x * job->slices * WORDS, job->slices * WORDS, start);
    partial total = no_terms();
    ROLLED for (int slice = threadIdx.x; slice < job->slices; slice += MAX_BLOCK_THREADS) {
        uint64_t words[2] = {};
        UNROLLED for (int i = 0; i < WORDS; i++) words[i] = (&SHARED(uint64_t, start))[slice * WORDS + i];
        real parts[2];
        COPY_BYTES(parts, words, sizeof parts);
        partial one = {make_number(parts[0], ROUTINE == ROUTINE_DOT ? parts[1] : 0), 0, 0, (int64_t)words[1]};
        if (ROUTINE == ROUTINE_NRM2)
            one.huge = parts[1] > 0 ? parts[1] : 0, one.tiny = one.huge > 0 ? 0 : -parts[1];
        total = merged(ROUTINE, total, one);
    }
    return total;
}

template <routine ROUTINE, bool MERGES>
INLINE void reduce_row(const problem *p, const vector_job *job, reduced_row row) {
    const slicing *sliced = &job->slicing;
    bool is_last_step = MERGES || gridDim.y == 1 || reads_mail(sliced);
    partial total = merged_in_block<ROUTINE>(MERGES               ? load_partials<ROUTINE>(job)
                                             : reads_mail(sliced) ? collect_partials<ROUTINE>(sliced)
                                                                  : reduce_slice<ROUTINE>(p, job, row));
    if (threadIdx.x) return;
    if (!is_last_step && sliced->tag)
        post_partial<ROUTINE>(sliced, total);
    else if (!is_last_step)
        ((partial *)sliced->partials)[(int64_t)blockIdx.x * gridDim.y + blockIdx.y] = total;
    else if (ROUTINE != ROUTINE_IAMAX && sliced->is_plain) // Far less code to wait for than store_result's.
        *element_at(&p->operands[SLOT_D], row.at) =
            element_of(ROUTINE == ROUTINE_NRM2 ? make_number(norm_of(total), 0) : total.sum);
    else
        store_result(p, row.at, total);
}

INLINE void prefetch_slice(const problem *p, const vector_job *job, reduced_row row) {
    const slicing *sliced = &job->slicing;
    int64_t start = (int64_t)blockIdx.y * job->span;
    ROLLED for (int left = rounds_ahead(sliced); left && start < p->k && !reads_mail(sliced); left--) {
        prefetch_span(&p->operands[SLOT_A], job, row.a, start, p->k);
        if (has(p, SLOT_B)) prefetch_span(&p->operands[SLOT_B], job, row.b, start, p->k);
        start += (int64_t)sliced->slices * job->span;
    }
}

template <bool MERGES> INLINE void reduce_vector(const problem *p, const vector_job *job) {
    reduced_row row = row_of(p);
    if (!MERGES) prefetch_slice(p, job, row);
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    switch (p->routine) {
    case ROUTINE_DOT: reduce_row<ROUTINE_DOT, MERGES>(p, job, row); break;
    case ROUTINE_NRM2: reduce_row<ROUTINE_NRM2, MERGES>(p, job, row); break;
    case ROUTINE_ASUM: reduce_row<ROUTINE_ASUM, MERGES>(p, job, row); break;
    default: reduce_row<ROUTINE_IAMAX, MERGES>(p, job, row);
    }
}

#endif
