// weft_matmul, and the calls that are matmuls under another name.
#include "api/repeats.h"

static weft_status check_choice(const char *name, int value, int last, const char *type) {
    return value >= 0 && value <= last ? WEFT_OK : REFUSE("%s is %d, which is no %s", name, value, type);
}

static weft_status take_choices(call *c, const weft_matmul_args *args) {
    if (args->zero) return REFUSE("the field `zero` must be 0");
    TRY(check_choice("activation", (int)args->activation, WEFT_SILU, "weft_activation"));
    TRY(check_choice("gate", (int)args->gate, WEFT_GATE_ODD, "weft_gate"));
    TRY(check_choice("triangle", (int)args->triangle, WEFT_UPPER, "weft_triangle"));
    TRY(check_choice("gradient_source", (int)args->gradient_source, WEFT_GRADIENT_OF_B,
                     "weft_gradient_source"));
    TRY(check_precision(args->precision));
    TRY(check_flag("add_gradient", "", &args->add_gradient));
    TRY(check_flag("constant_b", "", &args->constant_b));
    TRY(check_flag("batch_invariant", "", &args->batch_invariant));
    problem *p = &c->problem;
    p->activation = (uint8_t)args->activation, p->gate = (uint8_t)args->gate,
    p->triangle = (uint8_t)args->triangle;
    p->constant = args->constant_b;
    p->invariant = args->batch_invariant;
    p->precision = (uint16_t)(args->precision ? args->precision : c->session->context->precision);
    return WEFT_OK;
}

static weft_status take_z(call *c, const weft_matmul_args *args) {
    TRY(take_optional(c, SLOT_Z, "backward_z", &args->backward_z));
    c->problem.backward = has(&c->problem, SLOT_Z);
    if (!c->problem.backward) return take_optional(c, SLOT_Z, "save_z", &args->save_z);
    return is_all_zero(&args->save_z, sizeof args->save_z) ? WEFT_OK
                                                           : REFUSE("save_z can't go with backward_z");
}

static weft_status take_gradient(call *c, const weft_matmul_args *args) {
    problem *p = &c->problem;
    TRY(take_optional(c, SLOT_GRADIENT, "bias_gradient", &args->bias_gradient));
    if (!has(p, SLOT_GRADIENT))
        return args->gradient_source || args->add_gradient
                   ? REFUSE("gradient_source or add_gradient is set, but bias_gradient is missing")
                   : WEFT_OK;
    extents size = c->taken[SLOT_GRADIENT].size;
    bool is_column = size.cols == 1 && (size.rows != 1 || p->m == 1);
    p->gradient = args->gradient_source == WEFT_GRADIENT_OF_A   ? GRADIENT_A
                  : args->gradient_source == WEFT_GRADIENT_OF_B ? GRADIENT_B
                  : is_column                                   ? GRADIENT_Y_ROWS
                                                                : GRADIENT_Y_COLUMNS;
    p->add_gradient = args->add_gradient;
    return WEFT_OK;
}

static weft_status take_groups(call *c, const weft_view *offsets) {
    problem *p = &c->problem;
    if (is_all_zero(offsets, sizeof *offsets)) return WEFT_OK;
    TRY(take_vector(c, SLOT_OFFSETS, "group_offsets", offsets, false));
    p->groups = c->taken[SLOT_OFFSETS].size.cols - 1;
    if (p->groups < 1)
        return REFUSE("%s must have one element more than there are groups", DESCRIBED(c, SLOT_OFFSETS));
    if (p->batches != 1 || p->heads != 1)
        return REFUSE("%s can't have batches or heads with group_offsets", DESCRIBED(c, SLOT_D));
    if (p->triangle || p->gradient)
        return REFUSE("group_offsets can't go with a triangle or a bias_gradient");
    for (slot scale = SLOT_SCALE_A; scale <= SLOT_SCALE_D; scale++) {
        if (scale == SLOT_SCALE_B || !has(p, scale)) continue;
        bool spans_rows = scale == SLOT_SCALE_D && p->computes_scale_d && c->taken[scale].size.rows != p->m;
        if (spans_rows || p->operands[scale].block_rows > 1)
            return REFUSE("%s has blocks of several rows, which may lie in different groups",
                          DESCRIBED(c, scale));
    }
    return WEFT_OK;
}

static weft_status check_combination(const call *c) {
    const problem *p = &c->problem;
    if (has(p, SLOT_SCALE_C) && !has(p, SLOT_C)) return REFUSE("scale_c is given, but c is missing");
    if (p->backward && !p->activation) return REFUSE("backward_z needs the activation to differentiate");
    if (p->gate && (!p->activation || p->backward))
        return REFUSE("gate needs an activation, and can't go with backward_z");
    if (p->gate && p->n % 2)
        return REFUSE("%s must have an even number of columns to be gated", DESCRIBED(c, SLOT_B));
    if (p->triangle && (p->gate || p->gradient || p->computes_scale_d))
        return REFUSE("triangle can't go with a gate, a bias_gradient or a computed scale_d");
    return WEFT_OK;
}

weft_status matmul_call(call *c, const weft_matmul_args *args) {
    problem *p = &c->problem;
    TRY(take_choices(c, args));
    TRY(take_scalar(c, SLOT_ALPHA_TIMES, &args->alpha));
    TRY(take_required(c, SLOT_A, "a", &args->a));
    TRY(take_scale(c, SLOT_SCALE_A, "scale_a", &args->scale_a));
    TRY(take_required(c, SLOT_B, "b", &args->b));
    TRY(take_scale(c, SLOT_SCALE_B, "scale_b", &args->scale_b));
    TRY(take_addend(c, "c", &args->c, &args->beta));
    TRY(take_scale(c, SLOT_SCALE_C, "scale_c", &args->scale_c));
    TRY(take_optional(c, SLOT_BIAS, "bias", &args->bias));
    TRY(take_z(c, args));
    TRY(take_optional(c, SLOT_AMAX, "amax", &args->amax));
    TRY(take_scale(c, SLOT_SCALE_D, "scale_d", &args->scale_d));
    TRY(take_required(c, SLOT_D, "d", &args->d));
    take_sizes_from_output(c);
    p->k = args->a.cols;
    if (p->gate) p->n = args->b.cols;
    TRY(take_gradient(c, args));
    TRY(take_groups(c, &args->group_offsets));
    TRY(check_combination(c));
    return call_finish(c);
}

weft_status matmul_key(session *s, const weft_matmul_args *args, problem *key) {
    call c;
    call_start(&c, s, ROUTINE_MATMUL);
    c.only_plans = true;
    TRY(matmul_call(&c, args));
    problem_key(&c.problem, key);
    return WEFT_OK;
}

HOT static weft_status matmul(session *s, const weft_matmul_args *args, size_t size, bool runs) {
    READ_STRUCT(weft_matmul_args, args, size);
    call c;
    outline o;
    const plan *known = repeat_recall(&c, s, args, NULL, &o);
    if (known) return runs ? plan_run(&s->queue, known, &c.problem) : WEFT_OK;

    plan *found = NULL;
    bool is_new = false;
    call_start(&c, s, ROUTINE_MATMUL);
    TRY(matmul_call(&c, args));
    TRY(session_find_plan(s, &c.problem, &found, &is_new));
    if (!is_new) repeat_remember(&c, &o, found); // A shape that comes only once should not pay for that.
    weft_status status = runs ? plan_run(&s->queue, found, &c.problem) : WEFT_OK;
    plan_release(s->queue.device, found);
    return status;
}

HOT weft_status weft_matmul_sized(weft_context value, const weft_matmul_args *args, size_t size) {
    RETURN_IN_SESSION(value, "weft_matmul", matmul(&s, args, size, true));
}

static weft_status matmul_list(session *s, const char *list, size_t count, size_t size) {
    if (count && !list) return REFUSE("list is NULL");
    int held = s->held_count;
    for (int runs = 0; runs < 2; runs++)
        for (size_t i = 0; i < count; i++) {
            weft_status status = matmul(s, (const weft_matmul_args *)(list + i * size), size, runs);
            if (status != WEFT_OK) return FAIL(status, "list[%zu]: %s", i, error_reason());
            session_release(s, held);
        }
    return WEFT_OK;
}

weft_status weft_matmul_list_sized(weft_context value, const weft_matmul_args *list, size_t count,
                                   size_t size) {
    RETURN_IN_SESSION(value, "weft_matmul_list", matmul_list(&s, (const char *)list, count, size));
}

static weft_status run_update(call *c, int64_t k) {
    take_output_as_addend(c);
    take_sizes_from_output(c);
    c->problem.k = k;
    c->problem.precision = (uint16_t)c->session->context->precision;
    TRY(call_finish(c));
    return session_run(c->session, &c->problem);
}

static weft_status gemv(session *s, const weft_gemv_args *args, size_t size) {
    READ_STRUCT(weft_gemv_args, args, size);
    call c;
    call_start(&c, s, ROUTINE_GEMV);
    TRY(take_scalar(&c, SLOT_ALPHA_TIMES, &args->alpha));
    TRY(take_required(&c, SLOT_A, "a", &args->a));
    TRY(take_vector(&c, SLOT_B, "x", &args->x, true));
    TRY(take_scalar(&c, SLOT_BETA_TIMES, &args->beta));
    TRY(take_vector(&c, SLOT_D, "y", &args->y, true));
    return run_update(&c, args->a.cols);
}

weft_status weft_gemv_sized(weft_context value, const weft_gemv_args *args, size_t size) {
    RETURN_IN_SESSION(value, "weft_gemv", gemv(&s, args, size));
}

static weft_status ger(session *s, const weft_ger_args *args, size_t size) {
    READ_STRUCT(weft_ger_args, args, size);
    call c;
    call_start(&c, s, ROUTINE_GER);
    c.problem.beta.real = 1;
    TRY(take_scalar(&c, SLOT_ALPHA_TIMES, &args->alpha));
    TRY(take_vector(&c, SLOT_A, "x", &args->x, true));
    TRY(take_vector(&c, SLOT_B, "y", &args->y, false));
    TRY(take_required(&c, SLOT_D, "a", &args->a));
    return run_update(&c, 1);
}

weft_status weft_ger_sized(weft_context value, const weft_ger_args *args, size_t size) {
    RETURN_IN_SESSION(value, "weft_ger", ger(&s, args, size));
}
