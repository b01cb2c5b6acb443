// What the planner expects of a problem, beside what the vendor's library would take if called directly.
#include "api/call.h"

#include "core/spelling.h"

static weft_status compare(const session *s, problem key, weft_estimate *result) {
    const device *on = s->queue.device;
    text spelling = text_over(result->problem, sizeof result->problem);
    problem_print(&key, &spelling);
    candidate best;
    TRY(planner_best(on->backend->solvers, &on->model, &key, &s->request, &best));
    if (best.declined)
        return FAIL(WEFT_UNSUPPORTED, "solver %s declines: %s", best.solver->name, best.declined);
    result->weft_us = best.us;
    result->is_tuned = plan_has_wisdom(&key, &s->request);

    // The vendors take scalars on the device, though weft never hands them any.
    for (slot scalar = SLOT_ALPHA_TIMES; scalar <= SLOT_BETA_OVER; scalar++)
        key.operands[scalar] = (operand){0};
    result->vendor_us = planner_vendor_us(on->backend->solvers, &on->model, &key);
    return WEFT_OK;
}

static weft_status estimate_matmul(session *s, const weft_matmul_args *args, size_t size,
                                   weft_estimate *result, size_t result_size) {
    READ_STRUCT(weft_matmul_args, args, size);
    if (!result) return REFUSE("estimate is NULL");
    problem key;
    TRY(matmul_key(s, args, &key));

    weft_estimate ours = {0};
    TRY(compare(s, key, &ours));
    write_struct(result, result_size, &ours, sizeof ours);
    return WEFT_OK;
}

weft_status weft_estimate_matmul_sized(weft_context value, const weft_matmul_args *args, size_t size,
                                       weft_estimate *result, size_t result_size) {
    RETURN_IN_SESSION(value, "weft_estimate_matmul", estimate_matmul(&s, args, size, result, result_size));
}
