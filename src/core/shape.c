// Questions about a problem. rewrite.c has the ways to change one.
#include "core/shape.h"

#include <stdlib.h>

region whole_region(const problem *p) {
    return (region){p->batches, p->heads, p->m, p->n, p->k};
}

bool next_box(region whole, region step, region *at, region *size) {
    at->m += size->m;
    if (at->m >= whole.m) at->m = 0, at->n += step.n;
    if (at->n >= whole.n) at->n = 0, at->head += step.head;
    if (at->head >= whole.head) at->head = 0, at->batch += step.batch;
    *size = (region){smaller(step.batch, whole.batch - at->batch), smaller(step.head, whole.head - at->head),
                     smaller(step.m, whole.m - at->m), smaller(step.n, whole.n - at->n), 0};
    return size->batch > 0 && size->m > 0;
}

axes slot_axes(const problem *p, slot which) {
    problem_kind kind = kind_of(p);
    switch (which) {
    case SLOT_A:
    case SLOT_SCALE_A: return (axes){DIM_M, kind == KIND_MAP ? DIM_N : DIM_K};
    case SLOT_B:
    case SLOT_SCALE_B:
        return kind == KIND_REDUCE ? (axes){DIM_M, DIM_K} : (axes){kind == KIND_MAP ? DIM_M : DIM_K, DIM_N};
    case SLOT_C:
    case SLOT_SCALE_C:
    case SLOT_BIAS:
    case SLOT_Z: return (axes){DIM_M, DIM_N};
    case SLOT_D:
    case SLOT_SCALE_D:
    case SLOT_AMAX:
    case SLOT_KEPT_Y: return (axes){DIM_M, DIM_OUTPUT_N};
    case SLOT_GRADIENT:
        if (p->gradient == GRADIENT_Y_ROWS || p->gradient == GRADIENT_A) return (axes){DIM_M, DIM_NONE};
        return (axes){DIM_NONE, p->gradient == GRADIENT_B ? DIM_N : DIM_OUTPUT_N};
    case SLOT_OFFSETS: return (axes){DIM_NONE, DIM_OFFSETS};
    default: return (axes){DIM_NONE, DIM_NONE};
    }
}

extents problem_extents(const problem *p, slot which) {
    const int64_t sizes[] = {[DIM_M] = p->m,
                             [DIM_N] = p->n,
                             [DIM_K] = p->k,
                             [DIM_OUTPUT_N] = output_cols(p),
                             [DIM_OFFSETS] = p->groups + 1,
                             [DIM_NONE] = 1};
    axes follows = slot_axes(p, which);
    return (extents){p->groups ? p->groups : p->batches, p->heads, sizes[follows.rows], sizes[follows.cols]};
}

static int64_t stored_along(int64_t size, int64_t stride, int64_t block) {
    return stride ? divide_up(size, block) : size > 0;
}

extents stored_extents(const problem *p, slot which) {
    const operand *o = &p->operands[which];
    extents all = problem_extents(p, which);
    return (extents){stored_along(all.batches, o->batch_stride, 1),
                     stored_along(all.heads, o->head_stride, 1),
                     stored_along(all.rows, o->row_stride, o->block_rows),
                     stored_along(all.cols, o->col_stride, o->block_cols)};
}

bool slot_is_output(const problem *p, slot which) {
    switch (which) {
    case SLOT_A: return p->routine == ROUTINE_SWAP;
    case SLOT_SCALE_D: return p->computes_scale_d;
    case SLOT_Z: return !p->backward;
    case SLOT_D:
    case SLOT_AMAX:
    case SLOT_GRADIENT:
    case SLOT_KEPT_Y: return true;
    default: return false;
    }
}

operand dense_operand(weft_type type, uint64_t address, extents size, int64_t ld) {
    return (operand){.address = address,
                     .batch_stride = size.batches > 1 ? size.heads * size.rows * ld : 0,
                     .head_stride = size.heads > 1 ? size.rows * ld : 0,
                     .row_stride = size.rows > 1 ? ld : 0,
                     .col_stride = size.cols > 1,
                     .block_rows = 1,
                     .block_cols = 1,
                     .type = (uint8_t)type};
}

operand transposed_operand(operand o) {
    operand turned = o;
    turned.row_stride = o.col_stride, turned.col_stride = o.row_stride;
    turned.block_rows = o.block_cols, turned.block_cols = o.block_rows;
    return turned;
}

bool runs_down_columns(const operand *o) {
    return o->row_stride && llabs(o->row_stride) < llabs(o->col_stride);
}

int operand_alignment(const operand *o) {
    uint64_t elements = (uint64_t)(o->batch_stride | o->head_stride) | o->nibble;
    if (o->col_stride != 1) elements |= (uint64_t)o->col_stride;
    if (o->row_stride != 1 || o->col_stride == 1) elements |= (uint64_t)o->row_stride;
    uint64_t bits = elements * (uint64_t)type_bits(o->type) | (o->address | MAX_ALIGNMENT) * 8;
    return (int)((bits & -bits) / 8);
}

int64_t leading_dimension(const operand *o, int64_t rows, int64_t cols, bool by_rows) {
    int64_t lines = by_rows ? rows : cols, length = by_rows ? cols : rows;
    int64_t across = by_rows ? o->row_stride : o->col_stride, along = by_rows ? o->col_stride : o->row_stride;
    if (length > 1 && along != 1) return 0;
    if (lines <= 1) return round_up(larger(length, 1), larger(1, 128 / type_bits(o->type)));
    return across >= length ? across : 0;
}

bool is_one(host_number x) {
    return x.real == 1 && x.imag == 0;
}

bool is_zero(host_number x) {
    return x.real == 0 && x.imag == 0;
}

bool problem_is_trivial(const problem *p) {
    if (!p->m || !p->n || !p->batches || !p->heads || is_zero(p->alpha)) return true;
    return kind_of(p) != KIND_MAP && !p->k;
}

bool has_device_scalars(const problem *p) {
    return has(p, SLOT_ALPHA_TIMES) || has(p, SLOT_ALPHA_OVER) || has(p, SLOT_BETA_TIMES) ||
           has(p, SLOT_BETA_OVER);
}

bool has_only(const problem *p, uint32_t allowed) {
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(p, which) && !(allowed >> which & 1)) return false;
    return true;
}

bool has_no_epilogue(const problem *p) {
    return is_one(p->alpha) && !p->activation && !p->triangle &&
           has_only(p, 1U << SLOT_A | 1U << SLOT_B | 1U << SLOT_D | 1U << SLOT_OFFSETS);
}

bool has_elementwise_epilogue(const problem *p) {
    return !p->gate && !p->gradient && !p->computes_scale_d;
}

int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

double problem_flops(const problem *p) {
    double terms = (double)p->batches * (double)p->heads * (double)p->m * (double)p->n;
    if (kind_of(p) != KIND_MAP) terms *= (double)p->k;
    if (p->triangle) terms /= 2;
    return terms * (is_complex(arithmetic_type(p->arithmetic)) ? 8 : 2);
}

// Estimates ask for this all the time, so it is made without a call.
__attribute__((flatten)) double operand_bytes(const problem *p, slot which) {
    if (!has(p, which) || (which == SLOT_B && p->b_is_a)) return 0;
    extents e = stored_extents(p, which);
    double elements = (double)e.batches * (double)e.heads * (double)e.rows * (double)e.cols;
    if (p->triangle && (which == SLOT_C || which == SLOT_D)) elements /= 2;
    return elements * type_bits(p->operands[which].type) / 8;
}

double problem_bytes(const problem *p) {
    double bytes = 0;
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(p, which)) bytes += operand_bytes(p, which);
    return p->routine == ROUTINE_SWAP ? 2 * bytes : bytes;
}

double problem_used_groups(const problem *p) {
    double m = (double)p->m, groups = (double)p->groups;
    return groups * m / sqrt(m * m + groups * groups + 0.5 * m * groups);
}
