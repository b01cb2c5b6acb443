// The ways to change a problem that shape.h declares.
#include "core/shape.h"

#include <stddef.h>
#include <stdlib.h>

void problem_tidy_strides(problem *p) {
    for (slot which = 0; which < SLOT_COUNT; which++) {
        if (!has(p, which)) continue;
        operand *o = &p->operands[which];
        extents size = problem_extents(p, which);
        if (size.batches <= 1) o->batch_stride = 0;
        if (size.heads <= 1) o->head_stride = 0;
        if (size.rows <= o->block_rows || !o->row_stride) o->row_stride = 0, o->block_rows = 1;
        if (size.cols <= o->block_cols || !o->col_stride) o->col_stride = 0, o->block_cols = 1;
    }
}

arithmetic arithmetic_of(const problem *p) {
    static const slot deciding[] = {SLOT_A, SLOT_B, SLOT_C, SLOT_D};
    bool is_map = kind_of(p) == KIND_MAP, complex = false, wide = false;
    if (kind_of(p) == KIND_MATMUL && p->operands[SLOT_D].type == WEFT_I32) return ARITHMETIC_I32;
    for (int i = 0; i < (is_map ? 4 : 2); i++) {
        int type = p->operands[deciding[i]].type;
        complex |= is_complex(type);
        wide |= type != WEFT_NO_TYPE && TYPES[type].digits > TYPES[WEFT_F32].digits;
    }
    return complex ? (wide ? ARITHMETIC_C64 : ARITHMETIC_C32) : wide ? ARITHMETIC_F64 : ARITHMETIC_F32;
}

static unsigned permissions_that_matter(const problem *p) {
    if (kind_of(p) != KIND_MATMUL) return 0;
    int a = p->operands[SLOT_A].type, b = p->operands[SLOT_B].type;
    if (a == WEFT_F32 || a == WEFT_C32)
        return WEFT_ALLOW_FAST | WEFT_ALLOW_TF32 | WEFT_ALLOW_BF16 | WEFT_ALLOW_F16 | WEFT_ALLOW_EMULATION;
    if (a == WEFT_F64 || a == WEFT_C64) return WEFT_ALLOW_EMULATION;
    if (a == WEFT_F16 && b == WEFT_F16) return WEFT_ALLOW_F16_SUMS;
    return is_fp8(a) && is_fp8(b) ? WEFT_ALLOW_FP8_FAST : 0;
}

static void drop(problem *p, slot which) {
    p->operands[which] = (operand){0};
}

void problem_normalise(problem *p) {
    p->arithmetic = (uint8_t)arithmetic_of(p);
    // Any matmul may be dequantised to f32, and must then still not be split.
    p->precision &= permissions_that_matter(p) | (kind_of(p) == KIND_MATMUL ? WEFT_NATIVE : 0);
    if (is_zero(p->beta) || !has(p, SLOT_C)) {
        drop(p, SLOT_C), drop(p, SLOT_SCALE_C), drop(p, SLOT_BETA_TIMES), drop(p, SLOT_BETA_OVER);
        p->beta = (host_number){0, 0};
        p->c_is_d = false;
    }
    problem_tidy_strides(p);
}

void problem_key(const problem *p, problem *key) {
    *key = *p;
    key->alpha = class_of_scalar(p->alpha), key->beta = class_of_scalar(p->beta);
    key->rows_before = key->rows_after = 0;
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(p, which)) key->operands[which].address = alignment_of_address(p->operands[which].address);
}

static void exchange(problem *p, slot first, slot second) {
    operand kept = p->operands[first];
    p->operands[first] = p->operands[second], p->operands[second] = kept;
}

static void exchange_sizes(int64_t *first, int64_t *second) {
    int64_t kept = *first;
    *first = *second, *second = kept;
}

void problem_transpose(problem *p) {
    static const uint8_t gradients[] = {GRADIENT_NONE, GRADIENT_Y_ROWS, GRADIENT_Y_COLUMNS, GRADIENT_B,
                                        GRADIENT_A};
    static const uint8_t triangles[] = {WEFT_FULL, WEFT_UPPER, WEFT_LOWER};
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(p, which)) p->operands[which] = transposed_operand(p->operands[which]);
    if (kind_of(p) == KIND_MATMUL) exchange(p, SLOT_A, SLOT_B), exchange(p, SLOT_SCALE_A, SLOT_SCALE_B);
    exchange_sizes(&p->m, &p->n);
    p->gradient = gradients[p->gradient];
    p->triangle = triangles[p->triangle];
    p->diagonal = -p->diagonal;
    p->constant = false;
}

#define STRIDE(o, field) (*(int64_t *)((char *)(o) + (field)))

// Makes two axes one, the inner, if every operand steps over the inner one whole to reach the next outer.
static void fold_axes(problem *p, int64_t *outer, size_t outer_stride, int64_t *inner, size_t inner_stride) {
    if (*outer <= 1 || *inner < 1) return;
    for (operand *o = p->operands; o < p->operands + SLOT_COUNT; o++)
        if (*inner > 1 && STRIDE(o, outer_stride) != STRIDE(o, inner_stride) * *inner) return;
    for (operand *o = p->operands; o < p->operands + SLOT_COUNT; o++) {
        if (*inner == 1) STRIDE(o, inner_stride) = STRIDE(o, outer_stride);
        STRIDE(o, outer_stride) = 0;
    }
    *inner *= *outer, *outer = 1;
}

// Whether all that the problem does to an element is the same wherever the element is.
static bool is_uniform(const problem *p, bool along_rows) {
    for (const operand *o = p->operands; o < p->operands + SLOT_COUNT; o++)
        if (o->block_rows > 1 || (along_rows && o->block_cols > 1)) return false;
    return !p->triangle && !p->gradient && !p->computes_scale_d && !p->groups && !(along_rows && p->gate);
}

static bool only_rows_differ_by_batch(const problem *p) {
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (p->operands[which].batch_stride && slot_axes(p, which).rows != DIM_M) return false;
    return true;
}

// A solver with one batch axis is run once for each head, so there should be few of those.
static void exchange_batch_axes(problem *p) {
    for (operand *o = p->operands; o < p->operands + SLOT_COUNT; o++)
        exchange_sizes(&o->batch_stride, &o->head_stride);
    exchange_sizes(&p->batches, &p->heads);
}

void problem_fold(problem *p) {
    const size_t batch = offsetof(operand, batch_stride), head = offsetof(operand, head_stride);
    const size_t row = offsetof(operand, row_stride), col = offsetof(operand, col_stride);
    if (p->heads > 1) {
        fold_axes(p, &p->batches, batch, &p->heads, head);
        fold_axes(p, &p->heads, head, &p->batches, batch);
    }
    if (p->heads > p->batches) exchange_batch_axes(p);
    if (kind_of(p) == KIND_REDUCE) return;
    if (p->batches > 1 && is_uniform(p, false) && only_rows_differ_by_batch(p)) {
        // The rows of B and its scale run along k, and must not stand in the way.
        operand b = p->operands[SLOT_B], scale_b = p->operands[SLOT_SCALE_B];
        bool is_matmul = kind_of(p) == KIND_MATMUL;
        if (is_matmul) drop(p, SLOT_B), drop(p, SLOT_SCALE_B);
        fold_axes(p, &p->batches, batch, &p->m, row);
        if (is_matmul) p->operands[SLOT_B] = b, p->operands[SLOT_SCALE_B] = scale_b;
        if (p->batches == 1) p->b_is_a = false;
    }
    if (kind_of(p) == KIND_MAP && !p->invariant && is_uniform(p, true)) fold_axes(p, &p->m, row, &p->n, col);
}

void problem_orient(problem *p) {
    const operand *d = &p->operands[SLOT_D];
    bool by_columns =
        p->n > 1 ? llabs(d->row_stride) < llabs(d->col_stride) : d->row_stride == 1 || kind_of(p) == KIND_MAP;
    // Which way round a problem goes depends on m, and an invariant one's order of summation on n.
    if (p->m > 1 && by_columns && !p->invariant && !p->gate && !p->groups && kind_of(p) != KIND_REDUCE)
        problem_transpose(p);
    problem_fold(p);
}

void problem_slice(problem *p, region start, region size) {
    const int64_t starts[] = {[DIM_M] = start.m,        [DIM_N] = start.n, [DIM_K] = start.k,
                              [DIM_OUTPUT_N] = start.n, [DIM_OFFSETS] = 0, [DIM_NONE] = 0};
    for (slot which = 0; which < SLOT_COUNT; which++) {
        if (!has(p, which)) continue;
        operand *o = &p->operands[which];
        axes follows = slot_axes(p, which);
        int64_t index = o->nibble + start.batch * o->batch_stride + start.head * o->head_stride +
                        quotient(starts[follows.rows], o->block_rows) * o->row_stride +
                        quotient(starts[follows.cols], o->block_cols) * o->col_stride;
        if (o->type == WEFT_E2M1) o->nibble = index & 1;
        o->address += (uint64_t)(o->type == WEFT_E2M1 ? index >> 1 : index * (type_bits(o->type) / 8));
    }
    if (start.m != start.n || size.m != size.n) p->b_is_a = false;
    if (p->triangle) p->diagonal += start.m - start.n;
    if (p->groups) p->rows_before += start.m, p->rows_after += p->m - start.m - size.m;
    p->batches = size.batch, p->heads = size.head;
    p->m = size.m, p->n = size.n, p->k = size.k;
    problem_tidy_strides(p);
}
