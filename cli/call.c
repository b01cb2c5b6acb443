#include "call.h"

#include "api/call.h"
#include "core/spelling_form.h"

enum {
    A = 1U << SLOT_A,
    B = 1U << SLOT_B,
    C = 1U << SLOT_C,
    D = 1U << SLOT_D,
    ALPHA = 1U << SLOT_ALPHA_TIMES | 1U << SLOT_ALPHA_OVER,
    BETA = 1U << SLOT_BETA_TIMES | 1U << SLOT_BETA_OVER,
};

static const uint32_t ARGUMENTS[ROUTINE_COUNT] = {
    [ROUTINE_MATMUL] = ~(1U << SLOT_KEPT_Y),
    [ROUTINE_GEMV] = A | B | C | D | ALPHA | BETA,
    [ROUTINE_GER] = A | B | C | D | ALPHA,
    [ROUTINE_TRANSFORM] = A | C | D | ALPHA | BETA | 1U << SLOT_SCALE_A | 1U << SLOT_SCALE_D,
    [ROUTINE_COPY] = A | D,
    [ROUTINE_FILL] = D | ALPHA,
    [ROUTINE_AXPY] = A | C | D | ALPHA,
    [ROUTINE_AXPBY] = A | C | D | ALPHA | BETA,
    [ROUTINE_SCAL] = A | D | ALPHA,
    [ROUTINE_SWAP] = A | D,
    [ROUTINE_DOT] = A | B | D,
    [ROUTINE_NRM2] = A | D,
    [ROUTINE_ASUM] = A | D,
    [ROUTINE_IAMAX] = A | D,
};

// The word for something that the routine lacks, or NULL.
static const char *stray_field(const problem *p) {
    uint32_t fields = ARGUMENTS[p->routine];
    host_number usual_beta = plain_problem(p->routine).beta;
    if (!(fields & ALPHA) && !is_one(p->alpha)) return "alpha";
    if (!(fields & BETA) && (p->beta.real != usual_beta.real || p->beta.imag != 0)) return "beta";
    for (slot s = 0; s < SLOT_COUNT; s++)
        if (has(p, s) && !(fields >> s & 1)) return SLOT_WORDS[s];
    if (p->diagonal) return "diagonal";
    if (p->routine == ROUTINE_MATMUL) return NULL;
    if (p->activation) return "act";
    if (p->gate) return "gate";
    if (p->triangle) return "triangle";
    if (p->add_gradient) return "add_gradient";
    if (p->constant) return "constant";
    if (p->invariant) return "invariant";
    return p->precision ? "precision" : NULL;
}

weft_status check_callable(const problem *p) {
    const char *name = ROUTINE_WORDS[p->routine];
    if (!ARGUMENTS[p->routine]) return REFUSE("%s is only a step of other plans", name);
    const char *stray = stray_field(p);
    if (stray) return REFUSE("%s takes no '%s'", name, stray);
    if (kind_of(p) == KIND_REDUCE && p->m != 1) return REFUSE("%s takes a vector, or a batch of them", name);
    reach span;
    for (slot s = 0; s < SLOT_COUNT; s++)
        if (has(p, s)) TRY(operand_reach(p, s, &span));
    return WEFT_OK;
}

weft_view operand_view(const problem *p, slot which, uint32_t on_host) {
    reach span;
    if (!has(p, which) || operand_reach(p, which, &span) != WEFT_OK) return (weft_view){0};
    const operand *o = &p->operands[which];
    int64_t before = round_up(span.before, o->type == WEFT_E2M1 ? 2 : 1), offset = before + o->nibble;
    void *start = (void *)(uintptr_t)(o->address - (uint64_t)bytes_of(o->type, before));
    size_t bytes = span.is_empty ? 0 : (size_t)bytes_of(o->type, offset + span.after + 1);
    weft_buffer buffer = on_host >> which & 1 ? weft_host(start, bytes) : weft_device(start, bytes);
    buffer.read_only = !slot_is_output(p, which);
    if (o->address <= MAX_ALIGNMENT) buffer = weft_no_buffer();

    // A size of 1 broadcasts, but the main operands give the problem its sizes.
    extents size = stored_extents(p, which), all = problem_extents(p, which);
    bool is_full_output = which == SLOT_D || which == SLOT_GRADIENT || (which == SLOT_Z && !p->backward);
    if (which <= SLOT_B || which == SLOT_Z || which == SLOT_OFFSETS || is_full_output) {
        size.rows = all.rows;
        size.cols = all.cols;
    }
    if (p->groups ? which == SLOT_B : is_full_output || (which == SLOT_A && kind_of(p) == KIND_REDUCE)) {
        size.batches = all.batches;
        size.heads = all.heads;
    }
    weft_view view = weft_strided(buffer, o->type, size.rows, size.cols, o->row_stride, o->col_stride);
    view = weft_batched(weft_headed(view, size.heads, o->head_stride), size.batches, o->batch_stride);
    view.offset = offset;
    return o->conjugate ? weft_conjugated(view) : view;
}

static weft_scale scale_of(const problem *p, slot which, uint32_t on_host) {
    const operand *o = &p->operands[which];
    return (weft_scale){.values = operand_view(p, which, on_host),
                        .block_rows = o->block_rows > 1 ? o->block_rows : 0,
                        .block_cols = o->block_cols > 1 ? o->block_cols : 0,
                        .computed = which == SLOT_SCALE_D && p->computes_scale_d};
}

static weft_scalar scalar_of(const problem *p, host_number host, slot times, uint32_t on_host) {
    weft_scalar scalar =
        weft_ratio(host.real, operand_view(p, times, on_host), operand_view(p, times + 1, on_host));
    scalar.imag = host.imag;
    return scalar;
}

weft_matmul_args matmul_arguments(const problem *p, uint32_t on_host) {
    weft_matmul_args args = {
        .a = operand_view(p, SLOT_A, on_host),
        .scale_a = scale_of(p, SLOT_SCALE_A, on_host),
        .b = operand_view(p, SLOT_B, on_host),
        .scale_b = scale_of(p, SLOT_SCALE_B, on_host),
        .c = operand_view(p, SLOT_C, on_host),
        .scale_c = scale_of(p, SLOT_SCALE_C, on_host),
        .bias = operand_view(p, SLOT_BIAS, on_host),
        .activation = p->activation,
        .gate = p->gate,
        .amax = operand_view(p, SLOT_AMAX, on_host),
        .bias_gradient = operand_view(p, SLOT_GRADIENT, on_host),
        .gradient_source = p->gradient == GRADIENT_A   ? WEFT_GRADIENT_OF_A
                           : p->gradient == GRADIENT_B ? WEFT_GRADIENT_OF_B
                                                       : WEFT_GRADIENT_OF_Y,
        .add_gradient = p->add_gradient,
        .scale_d = scale_of(p, SLOT_SCALE_D, on_host),
        .d = operand_view(p, SLOT_D, on_host),
        .group_offsets = operand_view(p, SLOT_OFFSETS, on_host),
        .triangle = p->triangle,
        .precision = p->precision,
        .constant_b = p->constant,
        .batch_invariant = p->invariant,
    };
    *(p->backward ? &args.backward_z : &args.save_z) = operand_view(p, SLOT_Z, on_host);
    if (!is_one(p->alpha) || has_device_scalars(p) || kind_of(p) == KIND_MAP)
        args.alpha = scalar_of(p, p->alpha, SLOT_ALPHA_TIMES, on_host);
    if (has(p, SLOT_C) || p->routine == ROUTINE_AXPBY)
        args.beta = scalar_of(p, p->beta, SLOT_BETA_TIMES, on_host);
    return args;
}

weft_status call_routine(weft_context on, routine what, const weft_matmul_args *m) {
    switch (what) {
    case ROUTINE_MATMUL: return weft_matmul(on, m);
    case ROUTINE_GEMV:
        return weft_gemv(
            on, &(weft_gemv_args){.alpha = m->alpha, .a = m->a, .x = m->b, .beta = m->beta, .y = m->d});
    case ROUTINE_GER:
        return weft_ger(
            on, &(weft_ger_args){.alpha = m->alpha, .x = m->a, .y = weft_transposed(m->b), .a = m->d});
    case ROUTINE_TRANSFORM:
        return weft_transform(on, &(weft_transform_args){.alpha = m->alpha,
                                                         .a = m->a,
                                                         .scale_a = m->scale_a,
                                                         .beta = m->beta,
                                                         .b = m->c,
                                                         .scale_c = m->scale_d,
                                                         .c = m->d});
    case ROUTINE_COPY: return weft_copy(on, &(weft_copy_args){.from = m->a, .to = m->d});
    case ROUTINE_FILL: return weft_fill(on, &(weft_fill_args){.value = m->alpha, .to = m->d});
    default: break;
    }
    // A problem's vectors are rows, and the API's are columns.
    weft_view x = weft_transposed(m->a), y = weft_transposed(what == ROUTINE_DOT ? m->b : m->d);
    weft_reduce_args reduction = {.x = x, .result = m->d};
    switch (what) {
    case ROUTINE_AXPY: return weft_axpy(on, &(weft_axpy_args){.alpha = m->alpha, .x = x, .y = y});
    case ROUTINE_AXPBY:
        return weft_axpby(on, &(weft_axpby_args){.alpha = m->alpha, .x = x, .beta = m->beta, .y = y});
    case ROUTINE_SCAL: return weft_scal(on, &(weft_scal_args){.alpha = m->alpha, .x = y});
    case ROUTINE_SWAP: return weft_swap(on, &(weft_swap_args){.x = x, .y = y});
    case ROUTINE_DOT: return weft_dot(on, &(weft_dot_args){.x = x, .y = y, .result = m->d});
    case ROUTINE_NRM2: return weft_nrm2(on, &reduction);
    case ROUTINE_ASUM: return weft_asum(on, &reduction);
    default: return weft_iamax(on, &reduction);
    }
}

weft_status call_public(weft_context on, const problem *p, uint32_t on_host) {
    weft_matmul_args args = matmul_arguments(p, on_host);
    return call_routine(on, p->routine, &args);
}

weft_status validate_key(session *s, const problem *key) {
    call c;
    call_start(&c, s, key->routine);
    c.only_plans = true;
    if (key->routine == ROUTINE_MATMUL) {
        weft_matmul_args args = matmul_arguments(key, 0);
        return matmul_call(&c, &args);
    }
    c.problem = *key;
    for (slot which = 0; which < SLOT_COUNT; which++) {
        weft_scale taken_as = scale_of(key, which, 0);
        TRY(take_scale(&c, which, SLOT_WORDS[which], &taken_as));
    }
    return call_finish(&c);
}
