// Plans that the caller keeps, and the candidates for them.
#include "api/repeats.h"

#include "core/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// The key of a problem whose operands need not exist yet, and the request that the options make.
static weft_status read_request(session *s, const weft_matmul_args *args, size_t size,
                                const weft_plan_options *options, size_t options_size, problem *key) {
    READ_STRUCT(weft_matmul_args, args, size);
    if (options) {
        READ_STRUCT(weft_plan_options, options, options_size);
        if (options->typical_group_rows < 0)
            return REFUSE("typical_group_rows is %" PRId64 ", but must not be negative",
                          options->typical_group_rows);
        TRY(read_limit("scratch_limit", &options->scratch_limit, &s->request.scratch_limit));
        if (options->solver) s->request.solver = options->solver;
        s->request.group_rows = options->typical_group_rows;
    }
    return matmul_key(s, args, key);
}

static weft_status make_plan(session *s, weft_plan *made, const weft_matmul_args *args, size_t size,
                             const weft_plan_options *options, size_t options_size) {
    if (!made) return REFUSE("plan is NULL");
    problem key;
    TRY(read_request(s, args, size, options, options_size, &key));
    kept_plan *kept = calloc(1, sizeof *kept);
    if (!kept) return OUT_OF_HOST_MEMORY();
    kept->request = s->request;
    if (s->request.solver) {
        (void)snprintf(kept->solver, sizeof kept->solver, "%s", s->request.solver);
        kept->request.solver = kept->solver;
    }
    weft_status status = session_plan(s, &key, &kept->plan);
    if (status == WEFT_OK) status = handle_new(HANDLE_PLAN, kept, s->context->handle, &made->handle);
    if (status == WEFT_OK) return WEFT_OK;
    plan_release(s->queue.device, kept->plan);
    free(kept);
    return status;
}

weft_status weft_plan_matmul_sized(weft_context value, weft_plan *made, const weft_matmul_args *args,
                                   size_t size, const weft_plan_options *options, size_t options_size) {
    RETURN_IN_SESSION(value, "weft_plan_matmul", make_plan(&s, made, args, size, options, options_size));
}

static weft_status hold_plan(session *s, weft_plan value, const kept_plan **kept) {
    *kept = session_hold(s, value.handle, HANDLE_PLAN);
    if (!*kept) return FAIL(WEFT_STALE_HANDLE, "the plan was %s", value.handle ? "freed" : "never made");
    return handle_owner(value.handle) == s->context->handle ? WEFT_OK
                                                            : REFUSE("the plan belongs to another context");
}

// The key without what may change from run to run: addresses, scalars, and whether C is there or is D.
static problem fixed_part(problem key) {
    key.alpha = key.beta = (host_number){0, 0};
    key.c_is_d = key.b_is_a = false;
    key.operands[SLOT_C] = key.operands[SLOT_SCALE_C] = (operand){0};
    key.operands[SLOT_BETA_TIMES] = key.operands[SLOT_BETA_OVER] = (operand){0};
    for (slot which = 0; which < SLOT_COUNT; which++)
        key.operands[which].address = key.operands[which].nibble = 0;
    return key;
}

static weft_status refuse_other_problem(const problem *planned, const problem *key) {
    problem first = fixed_part(*planned), second = fixed_part(*key);
    if (memcmp(&first, &second, sizeof first) == 0) return WEFT_OK;
    char buffer[MESSAGE_BYTES];
    text both = text_over(buffer, sizeof buffer);
    problem_print(planned, &both);
    text_add(&both, "', but the arguments make '");
    problem_print(key, &both);
    return REFUSE("the plan is for '%s'", buffer);
}

static weft_status run_plan(session *s, weft_plan value, const weft_matmul_args *args, size_t size) {
    const kept_plan *kept = NULL;
    TRY(hold_plan(s, value, &kept));
    READ_STRUCT(weft_matmul_args, args, size);
    call c;
    outline o;
    bool has_room = !s->has_own_scratch || kept->plan->scratch_bytes <= s->queue.scratch_bytes;
    if (has_room && repeat_recall(&c, s, args, kept->plan, &o))
        return plan_run(&s->queue, kept->plan, &c.problem);
    call_start(&c, s, ROUTINE_MATMUL);
    TRY(matmul_call(&c, args));

    const problem *planned = &kept->plan->key;
    problem key;
    problem_key(&c.problem, &key);
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(planned, which) && key.operands[which].address > planned->operands[which].address)
            key.operands[which].address = planned->operands[which].address;
    if (has_room && memcmp(&key, planned, sizeof key) == 0) {
        repeat_remember(&c, &o, kept->plan);
        return plan_run(&s->queue, kept->plan, &c.problem);
    }

    TRY(refuse_other_problem(planned, &key));
    s->request = kept->request;
    if (s->has_own_scratch && s->queue.scratch_bytes < s->request.scratch_limit)
        s->request.scratch_limit = s->queue.scratch_bytes;
    return session_run(s, &c.problem);
}

weft_status weft_run_sized(weft_context value, weft_plan kept, const weft_matmul_args *args, size_t size) {
    RETURN_IN_SESSION(value, "weft_run", run_plan(&s, kept, args, size));
}

static weft_status describe(session *s, weft_plan value, weft_plan_info *info, size_t size) {
    const kept_plan *kept = NULL;
    TRY(hold_plan(s, value, &kept));
    if (!info) return REFUSE("info is NULL");
    weft_plan_info ours;
    plan_describe(kept->plan, &ours);
    write_struct(info, size, &ours, sizeof ours);
    return WEFT_OK;
}

weft_status weft_describe_plan_sized(weft_context value, weft_plan kept, weft_plan_info *info, size_t size) {
    RETURN_IN_SESSION(value, "weft_describe_plan", describe(&s, kept, info, size));
}

static weft_status free_plan(session *s, weft_plan value) {
    const kept_plan *held = NULL;
    TRY(hold_plan(s, value, &held));
    session_release(s, 0);
    kept_plan *kept = handle_retire(value.handle, HANDLE_PLAN);
    if (!kept) return FAIL(WEFT_STALE_HANDLE, "the plan was freed");
    plan_release(s->queue.device, kept->plan);
    free(kept);
    return WEFT_OK;
}

weft_status weft_free_plan(weft_context value, weft_plan kept) {
    RETURN_IN_SESSION(value, "weft_free_plan", free_plan(&s, kept));
}

static weft_status list_candidates(session *s, const problem *key, char *best, size_t info_size,
                                   size_t capacity, size_t *count) {
    enum { MOST_LISTED = 1024 };
    if (!count || (capacity && !best)) return REFUSE("%s is NULL", count ? "best" : "count");
    *count = 0;
    if (!capacity) return WEFT_OK;
    if (capacity > MOST_LISTED) capacity = MOST_LISTED;
    weft_plan_info *ours = malloc(capacity * sizeof *ours);
    if (!ours) return OUT_OF_HOST_MEMORY();
    weft_status status = plan_list(&s->queue, key, &s->request, ours, capacity, count);
    if (status != WEFT_OK) *count = 0;
    for (size_t i = 0; i < *count; i++)
        write_struct(best + i * info_size, info_size, &ours[i], sizeof *ours);
    free(ours);
    return status;
}

weft_status weft_candidates_sized(weft_context value, const weft_matmul_args *args, size_t size,
                                  const weft_plan_options *options, size_t options_size, weft_plan_info *best,
                                  size_t info_size, size_t capacity, size_t *count) {
    session s;
    problem key;
    TRY(session_begin(&s, value, "weft_candidates"));
    weft_status status = read_request(&s, args, size, options, options_size, &key);
    if (status == WEFT_OK) status = list_candidates(&s, &key, (char *)best, info_size, capacity, count);
    session_end(&s);
    return status;
}
