// Turns the views and scalars of a call into operands, with every check that one field allows.
#include "api/call.h"

#include "api/views.h"

#include <inttypes.h>

// Far more than any memory holds, and few enough that no later product of sizes and strides overflows.
static const int64_t MAX_ELEMENTS = (int64_t)1 << 48;

static const char *const FAULTS[FAULT_COUNT] = {
    [FAULT_BLOCK] = "comes from a weft_block that does not lie within its matrix",
    [FAULT_BATCH_RANGE] = "comes from a weft_batch_range that does not lie within its batches",
    [FAULT_LEADING_DIMENSION] = "comes from weft_columns with a leading dimension smaller than its rows",
    [FAULT_OVERFLOW] = "has an offset that overflows",
    [FAULT_ALREADY_BATCHED] = "was given batches or heads twice",
};

bool count_elements(extents size, int64_t *count) {
    const int64_t sizes[] = {size.batches, size.heads, size.rows, size.cols};
    int64_t product = 1;
    bool is_empty = false;
    for (int i = 0; i < 4; i++) {
        is_empty |= !sizes[i];
        if (sizes[i] < 0 || __builtin_mul_overflow(product, larger(sizes[i], 1), &product)) return false;
    }
    *count = is_empty ? 0 : product;
    return product <= MAX_ELEMENTS;
}

__attribute__((cold)) const char *describe_operand(const call *c, slot which, char buffer[256]) {
    const operand *o = &c->problem.operands[which];
    extents size = c->taken[which].size;
    text t = text_over(buffer, 256);
    text_add(&t, "%s (%s %" PRId64 " x %" PRId64, c->taken[which].name, TYPES[o->type].name, size.rows,
             size.cols);
    if (size.rows != 1 || size.cols != 1)
        text_add(&t, ", strides %" PRId64 ", %" PRId64, o->row_stride, o->col_stride);
    if (size.batches != 1)
        text_add(&t, ", %" PRId64 " batches %" PRId64 " apart", size.batches, o->batch_stride);
    if (size.heads != 1) text_add(&t, ", %" PRId64 " heads %" PRId64 " apart", size.heads, o->head_stride);
    text_add(&t, ")");
    return buffer;
}

void call_start(call *c, session *s, routine what) {
    c->session = s;
    c->only_plans = false;
    c->host_slots = c->present = 0;
    c->problem = (problem){.routine = (uint8_t)what, .alpha = {1, 0}};
}

// The lowest and the highest index that a view with elements reaches. False if they are out of all bounds.
static bool find_reach(const weft_view *v, int64_t *first, int64_t *last) {
    const int64_t sizes[] = {v->batches, v->heads, v->rows, v->cols};
    const int64_t strides[] = {v->batch_stride, v->head_stride, v->row_stride, v->col_stride};
    if (v->offset < -MAX_ELEMENTS || v->offset > MAX_ELEMENTS) return false;
    *first = *last = v->offset;
    for (int i = 0; i < 4; i++) {
        int64_t distance = 0;
        if (sizes[i] == 1) continue;
        if (__builtin_mul_overflow(sizes[i] - 1, strides[i], &distance)) return false;
        if (distance < -MAX_ELEMENTS || distance > MAX_ELEMENTS) return false;
        *(distance < 0 ? first : last) += distance;
    }
    return true;
}

static weft_status check_fields(const char *name, const weft_view *v) {
    if (v->fault >= FAULT_COUNT || v->conjugate > 1 || !is_all_zero(v->spare, sizeof v->spare))
        return REFUSE("%s is not a view: make it with weft_rows or a like function", name);
    if (v->fault) return REFUSE("%s %s", name, FAULTS[v->fault]);
    if (!is_known_type(v->type)) return REFUSE("%s has type %d, which is no weft_type", name, v->type);
    return WEFT_OK;
}

static weft_status find_footprint(call *c, slot which, const weft_view *v, bool has_elements) {
    int64_t first = 0, last = -1, offset = has_elements ? v->offset : 0;
    if (has_elements && !find_reach(v, &first, &last))
        return REFUSE("%s has strides or an offset that overflow: no index may pass 2^48",
                      DESCRIBED(c, which));
    if (first < 0)
        return REFUSE("%s at offset %" PRId64 " reaches %" PRId64 " elements before the start of its buffer",
                      DESCRIBED(c, which), v->offset, -first);
    int bits = type_bits(v->type);
    c->problem.operands[which].nibble = bits == 4 && offset % 2;
    c->taken[which].within = (footprint){
        .low = (uint64_t)(first * bits / 8),
        .start = (uint64_t)(offset * bits / 8),
        .high = (uint64_t)bytes_of(v->type, last + 1),
        .alignment = has_elements ? (uint64_t)bytes_of(v->type, 1) / (is_complex(v->type) ? 2 : 1) : 1};
    return WEFT_OK;
}

HOT weft_status place_in_buffer(call *c, slot which, const weft_buffer *buffer) {
    taken *t = &c->taken[which];
    // A view with no buffer is planned for as aligned, and as no other operand.
    resolved_buffer memory = {.address = (uint64_t)(which + 1) << 56, .bytes = UINT64_MAX};
    bool has_memory = !c->only_plans || !is_all_zero(buffer, sizeof *buffer);
    if (has_memory) TRY(session_resolve(c->session, t->name, buffer, &memory));
    if (t->within.high > memory.bytes)
        return REFUSE("%s needs %" PRIu64 " bytes, but its buffer has %" PRIu64, DESCRIBED(c, which),
                      t->within.high, memory.bytes);
    if (memory.address & (t->within.alignment - 1))
        return REFUSE("%s is in a buffer at %#" PRIx64 ", which is not aligned to %" PRIu64 " bytes",
                      DESCRIBED(c, which), memory.address, t->within.alignment);
    c->problem.operands[which].address = memory.address + t->within.start;
    t->low = memory.address + t->within.low;
    t->high = has_memory ? memory.address + t->within.high : t->low;
    t->is_host = memory.is_host;

    const queue *q = &c->session->queue;
    if (!q->device->model.is_gpu) return WEFT_OK;
    if (memory.is_host && !(c->host_slots >> which & 1))
        return REFUSE("%s is in host memory, but the context is on a GPU; upload it with weft_copy",
                      DESCRIBED(c, which));
    bool asks =
        memory.is_borrowed && !memory.is_host && t->within.high && q->device->services->why_unreachable;
    const char *reason = asks ? q->device->services->why_unreachable(q, t->low, t->high - t->low) : NULL;
    return reason ? REFUSE("%s %s", DESCRIBED(c, which), reason) : WEFT_OK;
}

weft_status take_required(call *c, slot which, const char *name, const weft_view *v) {
    if (!v->type && is_all_zero(v, sizeof *v)) return REFUSE("%s is missing", name);
    TRY(check_fields(name, v));
    extents size = {v->batches, v->heads, v->rows, v->cols};
    c->present |= 1U << which;
    c->taken[which] = (taken){.name = name, .size = size, .is_read_only = v->buffer.read_only};
    operand *o = &c->problem.operands[which];
    *o = (operand){.batch_stride = v->batch_stride,
                   .head_stride = v->head_stride,
                   .row_stride = v->row_stride,
                   .col_stride = v->col_stride,
                   .block_rows = 1,
                   .block_cols = 1,
                   .type = (uint8_t)v->type,
                   .conjugate = v->conjugate && is_complex(v->type)};
    int64_t count = 0;
    if (!count_elements(size, &count))
        return REFUSE("%s has a size that is negative or overflows: it may have at most 2^48 elements",
                      DESCRIBED(c, which));
    TRY(find_footprint(c, which, v, count > 0));
    TRY(place_in_buffer(c, which, &v->buffer));
    if (!count) o->batch_stride = o->head_stride = o->row_stride = o->col_stride = 0;
    return WEFT_OK;
}

weft_status take_vector(call *c, slot which, const char *name, const weft_view *view, bool as_column) {
    TRY(take_required(c, which, name, view));
    extents *size = &c->taken[which].size;
    if (size->rows != 1 && size->cols != 1)
        return REFUSE("%s must be a row or a column", DESCRIBED(c, which));
    if ((as_column ? size->cols : size->rows) == 1) return WEFT_OK;
    c->problem.operands[which] = transposed_operand(c->problem.operands[which]);
    *size = (extents){size->batches, size->heads, size->cols, size->rows};
    return WEFT_OK;
}

weft_status take_scale(call *c, slot which, const char *name, const weft_scale *scale) {
    TRY(check_flag(name, ".computed", &scale->computed));
    TRY(take_optional(c, which, name, &scale->values));
    if (!has(&c->problem, which))
        return scale->block_rows || scale->block_cols || scale->computed ? REFUSE("%s has no values", name)
                                                                         : WEFT_OK;
    if (scale->block_rows < 0 || scale->block_cols < 0)
        return REFUSE("%s has blocks of %d x %d, but they must not be negative", name, scale->block_rows,
                      scale->block_cols);
    if (scale->computed && which != SLOT_SCALE_D)
        return REFUSE("%s is computed, but only an output's scale can be", name);
    c->problem.operands[which].block_rows = (int32_t)larger(scale->block_rows, 1);
    c->problem.operands[which].block_cols = (int32_t)larger(scale->block_cols, 1);
    c->problem.computes_scale_d |= scale->computed;
    return WEFT_OK;
}

weft_status take_scalar(call *c, slot factor, const weft_scalar *scalar) {
    static const char *const names[][3] = {{"alpha", "alpha.times", "alpha.over"},
                                           {"beta", "beta.times", "beta.over"},
                                           {"value", "value.times", "value.over"}};
    bool is_beta = factor == SLOT_BETA_TIMES;
    const char *const *name = names[c->problem.routine == ROUTINE_FILL ? 2 : is_beta];
    bool is_made = scalar->given == 1 && is_all_zero(scalar->spare, sizeof scalar->spare);
    if (!is_made && is_all_zero(&scalar->given, sizeof *scalar - offsetof(weft_scalar, given)))
        return WEFT_OK;
    if (!is_made) return REFUSE("%s must be made by weft_real or a like function", name[0]);
    *(is_beta ? &c->problem.beta : &c->problem.alpha) = (host_number){scalar->real, scalar->imag};
    TRY(take_optional(c, factor, name[1], &scalar->times));
    return take_optional(c, factor + 1, name[2], &scalar->over);
}

weft_status take_addend(call *c, const char *name, const weft_view *view, const weft_scalar *beta) {
    TRY(take_optional(c, SLOT_C, name, view));
    TRY(take_scalar(c, SLOT_BETA_TIMES, beta));
    if (has(&c->problem, SLOT_C) && !beta->given) return REFUSE("%s is given without a beta", name);
    if (!has(&c->problem, SLOT_C) && !is_zero(c->problem.beta))
        return REFUSE("beta is not 0, but %s is missing", name);
    return WEFT_OK;
}

void take_output_as_addend(call *c) {
    c->present |= 1U << SLOT_C;
    c->taken[SLOT_C] = c->taken[SLOT_D];
    c->problem.operands[SLOT_C] = c->problem.operands[SLOT_D];
}

void take_sizes_from_output(call *c) {
    extents size = c->taken[SLOT_D].size;
    problem *p = &c->problem;
    p->batches = size.batches, p->heads = size.heads, p->m = size.rows, p->n = size.cols;
}

static weft_status check_outputs(const call *c) {
    const problem *p = &c->problem;
    FOR_EACH_TAKEN (c, which) {
        if (!slot_is_output(p, which)) continue;
        if (c->taken[which].is_read_only)
            return REFUSE("%s is an output, but its buffer is read-only", DESCRIBED(c, which));
        if (p->operands[which].conjugate)
            return REFUSE("%s is an output, and so can't be conjugated", DESCRIBED(c, which));
    }
    return WEFT_OK;
}

// A side output with no elements is as good as none, and must not be taken for one that broadcasts.
static void drop_if_empty(call *c, slot which) {
    int64_t count = 0;
    if (!has(&c->problem, which) || (count_elements(c->taken[which].size, &count) && count)) return;
    c->problem.operands[which] = (operand){0};
    if (which == SLOT_GRADIENT) c->problem.gradient = c->problem.add_gradient = 0;
}

weft_status call_finish(call *c) {
    TRY(check_outputs(c));
    TRY(check_shapes(c));
    c->problem.arithmetic = (uint8_t)arithmetic_of(&c->problem);
    TRY(check_types(c));
    drop_if_empty(c, SLOT_AMAX), drop_if_empty(c, SLOT_GRADIENT);
    problem_normalise(&c->problem);
    FOR_EACH_TAKEN (c, which)
        c->present ^= (uint32_t)!has(&c->problem, which) << which;
    TRY(check_output_strides(c));
    return check_overlaps(c);
}
