// One worker's tile of a chunk, computed from shared memory at any steps.
// A tile's rows and columns interleave with those of its neighbours, which so read neighbouring banks.
#ifndef WEFT_GPU_BANDWIDTH_TILES_H
#define WEFT_GPU_BANDWIDTH_TILES_H

#include "gpu/bandwidth/boxes.h"
#include "gpu/bandwidth/wide_sums.h"

enum { THREAD_SUMS = MOST_SUMS(ELEMENT) };

#define FOR_TILE(i, j) UNROLLED for (int i = 0; i < ROWS; i++) UNROLLED for (int j = 0; j < COLS; j++)

// A thread's first output. `layer` is its batch within the chunk, or in a shared sum its split.
typedef struct corner {
    int layer, row, col;
} corner;

template <int ROWS, int COLS, tile_kind KIND> INLINE corner corner_of(const chunk_job *job, int thread) {
    int worker = KIND == BY_WARP ? thread / WARP_THREADS : thread, lane = thread & (WARP_THREADS - 1);
    int tile_row = divided(worker, job->tiles_n), layer = divided(tile_row, job->tiles_m);
    int row = tile_row - layer * (int)job->tiles_m.value, col = worker - tile_row * (int)job->tiles_n.value;
    if (KIND != BY_WARP) return {layer, row, col};
    return {layer, row * ROWS * WARP_ROWS + lane / WARP_COLS, col * COLS * WARP_COLS + lane % WARP_COLS * 2};
}

template <tile_kind KIND> INLINE int rows_down(const chunk_job *job, int i) {
    return i * (KIND == BY_WARP ? WARP_ROWS : (int)job->tiles_m.value);
}

template <tile_kind KIND> INLINE int cols_across(const chunk_job *job, int j) {
    return KIND == BY_WARP ? j / 2 * 2 * WARP_COLS + j % 2 : j * (int)job->tiles_n.value;
}

// An output's address in shared memory is its row's and its column's added up.
template <int ROWS, int COLS> struct tile_addresses { int rows[ROWS], cols[COLS]; };

template <int ROWS, int COLS, tile_kind KIND>
INLINE tile_addresses<ROWS, COLS> addresses_in(const chunk_job *job, slot which, int origin, corner at) {
    const int32_t *steps = job->boxes[which].steps;
    int first = origin + at.row * steps[BOX_ROW] + at.col * steps[BOX_COL];
    tile_addresses<ROWS, COLS> found;
    UNROLLED for (int i = 0; i < ROWS; i++) found.rows[i] =
        kept(first + rows_down<KIND>(job, i) * steps[BOX_ROW]);
    UNROLLED for (int j = 0; j < COLS; j++) found.cols[j] =
        j ? kept(cols_across<KIND>(job, j) * steps[BOX_COL]) : 0;
    return found;
}

#define OUTPUT(type, addresses, i, j) SHARED(type, (addresses).rows[i] + (addresses).cols[j])

template <int ROWS, int COLS>
INLINE void add_one_term(const problem *p, const int rows[ROWS], const int cols[COLS], int a, int b,
                         number *sums) {
    number x[ROWS], y[COLS];
    UNROLLED for (int i = 0; i < ROWS; i++) {
        x[i] = conjugated_if(p->operands[SLOT_A].conjugate, value_of(SHARED(element, rows[i] + a)));
    }
    UNROLLED for (int j = 0; j < COLS; j++) {
        y[j] = conjugated_if(p->operands[SLOT_B].conjugate, value_of(SHARED(element, cols[j] + b)));
    }
    FOR_TILE(i, j) sums[i * COLS + j] = multiply_add(x[i], y[j], sums[i * COLS + j]);
}

// A tile that overhangs its box reads the padding after it, into sums that are never stored.
// The loop is the same for all threads, so that NVIDIA's loads add its offsets for free.
template <int ROWS, int COLS>
INLINE void add_by_thread(const problem *p, const chunk_job *job, origins from, corner at, int first, int gap,
                          int terms, number *sums) {
    const int32_t *a_steps = job->boxes[SLOT_A].steps, *b_steps = job->boxes[SLOT_B].steps;
    int rows[ROWS], cols[COLS], a = 0, b = 0, done = 0;
    UNROLLED for (int i = 0; i < ROWS; i++) {
        rows[i] = kept(from.a + (at.row + rows_down<BY_THREAD>(job, i)) * a_steps[BOX_ROW] +
                       first * a_steps[BOX_COL]);
    }
    UNROLLED for (int j = 0; j < COLS; j++) {
        cols[j] = kept(from.b + (at.col + cols_across<BY_THREAD>(job, j)) * b_steps[BOX_COL] +
                       first * b_steps[BOX_ROW]);
    }
    enum { TERMS_AT_ONCE = ROWS * COLS * sizeof(number) <= 32 ? 4 : 2 };
#pragma unroll TERMS_AT_ONCE
    for (int rounds = gap == 1 ? terms : divided(terms, job->splits); done < rounds; done++) {
        add_one_term<ROWS, COLS>(p, rows, cols, a, b, sums);
        a = kept(a + gap * a_steps[BOX_COL]);
        b = kept(b + gap * b_steps[BOX_ROW]);
    }
    if (gap > 1 && done * gap + first < terms) add_one_term<ROWS, COLS>(p, rows, cols, a, b, sums);
}

enum { TERMS_OF_WARP = WARP_TERMS(ELEMENT) };

// Where a thread's first terms are, in the rows and columns that it hands to the tensor cores.
template <int ROWS, int COLS> struct fragment_starts { int rows[ROWS], cols[COLS / 2]; };

template <int ROWS, int COLS>
INLINE fragment_starts<ROWS, COLS> fragments_of(const chunk_job *job, origins from, corner at, int first) {
    const int32_t *a_steps = job->boxes[SLOT_A].steps, *b_steps = job->boxes[SLOT_B].steps;
    int own_term = threadIdx.x % WARP_COLS, own_col = at.col - 2 * own_term + at.row % WARP_ROWS;
    int own_start = first * TERMS_OF_WARP + own_term;
    fragment_starts<ROWS, COLS> starts;
    UNROLLED for (int i = 0; i < ROWS; i++) {
        int row = least(at.row + rows_down<BY_WARP>(job, i), job->size.m - 1);
        starts.rows[i] = kept(from.a + row * a_steps[BOX_ROW] + own_start * a_steps[BOX_COL]);
    }
    UNROLLED for (int j = 0; j < COLS / 2; j++) {
        int col = least(own_col + cols_across<BY_WARP>(job, 2 * j), job->size.n - 1);
        starts.cols[j] = kept(from.b + col * b_steps[BOX_COL] + own_start * b_steps[BOX_ROW]);
    }
    return starts;
}

#if ELEMENT <= 2 && (__CUDA_ARCH__ >= 800 || defined(MULTIPLY_FRAGMENTS))
#define HAS_TENSOR_CORES 1

#ifndef MULTIPLY_FRAGMENTS
#define MULTIPLY_FRAGMENTS(type, d0, d1, d2, d3, a0, a1, a2, a3, b0, b1)                                     \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                                               \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                         \
        : "+f"(d0), "+f"(d1), "+f"(d2), "+f"(d3)                                                             \
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#endif
#if ELEMENT == 1
#define FRAGMENT_TYPE "f16"
#else
#define FRAGMENT_TYPE "bf16"
#endif

// A thread's four terms of one row or column, WARP_COLS apart. Both operands take them in the same order,
// which is all that the instruction needs.
INLINE void gather_fragment(int from, const int offsets[4], int terms_left, uint32_t fragment[2]) {
    uint32_t terms[4];
    UNROLLED for (int i = 0; i < 4; i++) terms[i] =
        i * WARP_COLS < terms_left ? SHARED(element, from + offsets[i]) : 0;
    fragment[0] = terms[0] + (terms[1] << 16);
    fragment[1] = terms[2] + (terms[3] << 16);
}

template <int ROWS, int COLS>
INLINE void add_by_warp(const problem *, const chunk_job *job, origins from, corner at, int first, int gap,
                        int terms, number *sums) {
    const int32_t *a_steps = job->boxes[SLOT_A].steps, *b_steps = job->boxes[SLOT_B].steps;
    fragment_starts<ROWS, COLS> starts = fragments_of<ROWS, COLS>(job, from, at, first);
    int own_start = first * TERMS_OF_WARP + threadIdx.x % WARP_COLS;
    // The tensor cores truncate their sums, so each chunk's start from zero.
    number part[ROWS][COLS] = {};
    ROLLED for (int start = 0; start < terms; start += gap * TERMS_OF_WARP) {
        int a[4], b[4], left = terms - own_start - start;
        UNROLLED for (int i = 0; i < 4; i++) {
            a[i] = kept((start + i * WARP_COLS) * a_steps[BOX_COL]);
            b[i] = kept((start + i * WARP_COLS) * b_steps[BOX_ROW]);
        }
        uint32_t x[ROWS][2], y[COLS / 2][2];
        UNROLLED for (int i = 0; i < ROWS; i++) gather_fragment(starts.rows[i], a, left, x[i]);
        UNROLLED for (int j = 0; j < COLS / 2; j++) gather_fragment(starts.cols[j], b, left, y[j]);
        FOR_TILE(i, j) {
            if (i % 2 || j % 2) continue;
            MULTIPLY_FRAGMENTS(FRAGMENT_TYPE, part[i][j], part[i][j + 1], part[i + 1][j], part[i + 1][j + 1],
                               x[i][0], x[i + 1][0], x[i][1], x[i + 1][1], y[j / 2][0], y[j / 2][1]);
        }
    }
    FOR_TILE(i, j) sums[i * COLS + j] += part[i][j];
}
#elif HAS_WIDE_SUMS
#define HAS_TENSOR_CORES 1

// An H100's tensor cores do as many multiply-adds of f64 as its threads do of f32, from a third of the loads.
template <int ROWS, int COLS>
INLINE void add_by_warp(const problem *p, const chunk_job *job, origins from, corner at, int first, int gap,
                        int terms, number *sums) {
    fragment_starts<ROWS, COLS> starts = fragments_of<ROWS, COLS>(job, from, at, first);
    wide_sums part[ROWS / 2][COLS / 2] = {};
    int a = 0, b = 0;
    _Pragma("unroll 2") for (int start = first * TERMS_OF_WARP; start < terms; start += gap * TERMS_OF_WARP) {
        bool has_term = start + (int)(threadIdx.x % WARP_COLS) < terms;
        number x[ROWS] = {}, y[COLS / 2] = {};
        UNROLLED for (int i = 0; i < ROWS; i++) {
            if (has_term) x[i] = value_of(SHARED(element, starts.rows[i] + a));
            x[i] = conjugated_if(p->operands[SLOT_A].conjugate, x[i]);
        }
        UNROLLED for (int j = 0; j < COLS / 2; j++) {
            if (has_term) y[j] = value_of(SHARED(element, starts.cols[j] + b));
            y[j] = conjugated_if(p->operands[SLOT_B].conjugate, y[j]);
        }
        UNROLLED for (int i = 0; i < ROWS; i += 2) UNROLLED for (int j = 0; j < COLS; j += 2) {
            add_products(&part[i / 2][j / 2], x[i], x[i + 1], y[j / 2]);
        }
        a = kept(a + gap * TERMS_OF_WARP * job->boxes[SLOT_A].steps[BOX_COL]);
        b = kept(b + gap * TERMS_OF_WARP * job->boxes[SLOT_B].steps[BOX_ROW]);
    }
    FOR_TILE(i, j) sums[i * COLS + j] = plus(sums[i * COLS + j], sum_of(&part[i / 2][j / 2], i % 2, j % 2));
}
#else
#define HAS_TENSOR_CORES 0
template <int ROWS, int COLS>
INLINE void add_by_warp(const problem *, const chunk_job *, origins, corner, int, int, int, number *) {}
#endif

// Adds the worker's share of the terms: every `gap`-th, or for a warp every such group, from `first` on.
template <int ROWS, int COLS, tile_kind KIND>
INLINE void add_terms(const problem *p, const chunk_job *job, origins from, corner at, int first, int gap,
                      int terms, number *sums) {
    if constexpr (KIND == BY_WARP) {
        add_by_warp<ROWS, COLS>(p, job, from, at, first, gap, terms, sums);
    } else if constexpr (KIND == BY_THREAD) {
        add_by_thread<ROWS, COLS>(p, job, from, at, first, gap, terms, sums);
    } else {
        auto a = addresses_in<ROWS, COLS, KIND>(job, SLOT_A, from.a, at);
        FOR_TILE(i, j)
        sums[i * COLS + j] = conjugated_if(p->operands[SLOT_A].conjugate, value_of(OUTPUT(element, a, i, j)));
    }
}

// Which of a tile's rows and columns lie inside a chunk.
template <int ROWS, int COLS> struct tile_mask { bool rows[ROWS], cols[COLS]; };

template <int ROWS, int COLS, tile_kind KIND>
INLINE tile_mask<ROWS, COLS> mask_of(const chunk_job *job, chunk_size size, corner at) {
    tile_mask<ROWS, COLS> inside;
    UNROLLED for (int i = 0; i < ROWS; i++) inside.rows[i] =
        kept(size.m - at.row - rows_down<KIND>(job, i)) > 0;
    UNROLLED for (int j = 0; j < COLS; j++) inside.cols[j] =
        kept(size.n - at.col - cols_across<KIND>(job, j)) > 0;
    return inside;
}

#define FOR_OUTPUTS(i, j) FOR_TILE(i, j) if (inside.rows[i] & inside.cols[j])

template <int ROWS, int COLS, tile_kind KIND>
INLINE void store_sums(const chunk_job *job, chunk_size size, int to, corner at, const number *sums) {
    auto inside = mask_of<ROWS, COLS, KIND>(job, size, at);
    auto d = addresses_in<ROWS, COLS, KIND>(job, SLOT_D, to, at);
    FOR_OUTPUTS(i, j) OUTPUT(number, d, i, j) = sums[i * COLS + j];
}

template <int ROWS, int COLS, tile_kind KIND>
INLINE void store_plain(const problem *p, const chunk_job *job, chunk_size size, origins in, corner at,
                        number alpha, number *sums) {
    auto inside = mask_of<ROWS, COLS, KIND>(job, size, at);
    auto d = addresses_in<ROWS, COLS, KIND>(job, SLOT_D, in.d, at);
    if (real_part(alpha) != 1 || imag_part(alpha) != 0) {
        FOR_TILE(i, j) sums[i * COLS + j] = times(sums[i * COLS + j], alpha);
    } else if (KIND == BY_COPY && sizeof(element) < sizeof(number) && !has(p, SLOT_C)) {
        // Rounding would change a NaN's bits.
        auto a = addresses_in<ROWS, COLS, KIND>(job, SLOT_A, in.a, at);
        FOR_OUTPUTS(i, j) OUTPUT(element, d, i, j) = OUTPUT(element, a, i, j);
        return;
    }
    if (has(p, SLOT_C)) {
        number beta = from_host(p->beta);
        auto c = addresses_in<ROWS, COLS, KIND>(job, SLOT_C, in.c, at);
        FOR_TILE(i, j) {
            element addend = (inside.rows[i] & inside.cols[j]) ? OUTPUT(element, c, i, j) : element{};
            number term = times(conjugated_if(p->operands[SLOT_C].conjugate, value_of(addend)), beta);
            sums[i * COLS + j] = plus(sums[i * COLS + j], term);
        }
    }
    FOR_OUTPUTS(i, j) OUTPUT(element, d, i, j) = element_of(sums[i * COLS + j]);
}

// A case of a switch over the tiles, which runs the includer's TILE_STEP.
#define TILE_CASE(name, rows, cols, kind)                                                                    \
    case name:                                                                                               \
        if constexpr (HAS_TILE(ELEMENT, (rows) * (cols), kind) && ((kind) != BY_WARP || HAS_TENSOR_CORES))   \
            TILE_STEP(rows, cols, kind);                                                                     \
        break;

#endif
