// The half of the planner that touches the device: preparing, running and listing plans.
#include "plan/planner.h"

#include "core/spelling.h"
#include "plan/wisdom.h"

#include <stdlib.h>

enum { MAX_VARIANTS = 64 };

void plan_release(device *on, plan *p) {
    if (!p || atomic_fetch_sub(&p->references, 1) > 1) return;
    for (prepared_core *core = p->cores; core < p->cores + p->shapes; core++)
        if (core->ready && p->chosen.solver->release) p->chosen.solver->release(on, core->state);
    free(p);
}

static weft_status prepare_core(const queue *q, plan *p, int shape, const problem *core) {
    const solver *s = p->chosen.solver;
    prepared_core *prepared = &p->cores[shape];
    offer *o = &prepared->offer;
    *o = p->chosen.offer;
    if (shape) {
        o->settings = p->chosen.pinned;
        const char *declined = s->estimate(core, &q->device->model, o);
        if (declined) return FAIL(WEFT_UNSUPPORTED, "%s", declined);
    }
    p->is_one_call =
        p->chosen.fit.is_as_is && !has(core, SLOT_AMAX) && memcmp(core, &p->key, sizeof *core) == 0;
    if (s->prepare) TRY(s->prepare(q, core, o, &prepared->state));
    prepared->ready = true;
    if (o->estimate.scratch > o->scratch_limit)
        return FAIL(WEFT_UNSUPPORTED, "it needs more scratch than the limit allows");
    uint64_t bytes = p->chosen.fit.scratch_bytes + o->estimate.scratch;
    if (bytes > p->scratch_bytes) p->scratch_bytes = bytes;
    return WEFT_OK;
}

static weft_status prepare(const queue *q, const problem *key, const candidate *c, plan **made) {
    if (c->declined) return FAIL(WEFT_UNSUPPORTED, "%s", c->declined);
    int shapes = c->fit.is_as_is ? 1 : CORE_SHAPES;
    plan *p = malloc(sizeof *p + (size_t)shapes * sizeof *p->cores);
    if (!p) return OUT_OF_HOST_MEMORY();
    atomic_init(&p->references, 1);
    p->is_one_call = p->is_from_wisdom = p->provisional = false;
    p->scratch_bytes = 0;
    p->key = *key, p->chosen = *c;
    for (p->shapes = 0; p->shapes < shapes;) {
        int shape = p->shapes++;
        p->cores[shape].ready = false, p->cores[shape].state = NULL;
        problem core;
        weft_status status =
            fit_core(&c->fit, key, shape, &core) ? prepare_core(q, p, shape, &core) : WEFT_OK;
        if (status == WEFT_OK) continue;
        plan_release(q->device, p);
        return status;
    }
    p->chosen.offer = p->cores[0].offer;
    p->chosen.us = candidate_us(&p->chosen);
    *made = p;
    return WEFT_OK;
}

// The list is the caller's to free, also after a failure.
static weft_status rank(const queue *q, const problem *key, const plan_request *request, candidate **ranked,
                        int *count) {
    *ranked = malloc(MAX_CANDIDATES * sizeof **ranked);
    if (!*ranked) return OUT_OF_HOST_MEMORY();
    return planner_rank(q->device->backend->solvers, &q->device->model, key, request, *ranked, count);
}

static weft_status prepare_best(const queue *q, const problem *key, const candidate *ranked, int count,
                                plan **made) {
    char buffer[MESSAGE_BYTES];
    text reasons = text_over(buffer, sizeof buffer);
    unsigned deferrals = q->device->deferrals;
    for (const candidate *c = ranked; c < ranked + count; c++) {
        weft_status status = prepare(q, key, c, made);
        if (status == WEFT_OK)
            (*made)->provisional =
                c > ranked && (q->device->deferrals != deferrals || q->device->services->is_capturing(q));
        if (status != WEFT_UNSUPPORTED) return status;
        if (c > ranked) text_add(&reasons, "; ");
        candidate_name(c, &reasons);
        text_add(&reasons, " declines: %s", error_reason());
    }
    return FAIL(WEFT_UNSUPPORTED, "solver %s", buffer);
}

// Only once a vendor's call is prepared is its kernel known, which may be far slower than the usual one. The
// best of weft's own then takes its place, if that is faster by more than the estimates err.
static weft_status reconsider(const queue *q, const problem *key, const plan_request *request,
                              double usual_us, plan **made) {
    const double doubt = 1.15, doubt_us = 1;
    double to_beat_us = ((*made)->chosen.us - doubt_us) / doubt;
    if (to_beat_us <= usual_us) return WEFT_OK;
    candidate *ranked = NULL;
    int count = 0;
    plan *better = NULL;
    weft_status status = rank(q, key, request, &ranked, &count);
    for (const candidate *c = ranked; status == WEFT_OK && !better && c < ranked + count; c++) {
        bool is_rival =
            !c->declined && !c->solver->is_vendor && filter_allows(request->filter, c->solver->name);
        if (!is_rival || c->us >= to_beat_us) continue;
        status = prepare(q, key, c, &better);
        if (status == WEFT_UNSUPPORTED) status = WEFT_OK;
    }
    free(ranked);
    if (status == WEFT_OK && !better) return WEFT_OK;
    plan_release(q->device, *made);
    *made = better;
    return status;
}

static weft_status plan_by_estimate(const queue *q, const problem *key, const plan_request *request,
                                    plan **made) {
    candidate best;
    TRY(planner_best(q->device->backend->solvers, &q->device->model, key, request, &best));
    weft_status status = prepare(q, key, &best, made);
    if (status == WEFT_OK) return reconsider(q, key, request, best.us, made);
    if (status != WEFT_UNSUPPORTED) return status;

    candidate *ranked = NULL;
    int count = 0;
    status = rank(q, key, request, &ranked, &count);
    if (status == WEFT_OK) status = prepare_best(q, key, ranked, count, made);
    free(ranked);
    return status;
}

// Wisdom that the request rules out is passed over in silence, since there is nothing wrong with it.
static const wisdom_entry *wisdom_for(const problem *key, const plan_request *request) {
    const wisdom_entry *entry = request->solver ? NULL : wisdom_find(request->wisdom, key);
    if (!entry || entry->scratch_bytes > request->scratch_limit || request->group_rows) return NULL;
    char name[MAX_SOLVER_NAME + 1];
    text bare = text_over(name, sizeof name);
    text_add(&bare, "%.*s", (int)strcspn(entry->solver, ":"), entry->solver);
    return filter_allows(request->filter, name) ? entry : NULL;
}

bool plan_has_wisdom(const problem *key, const plan_request *request) {
    return wisdom_for(key, request) != NULL;
}

weft_status plan_new(const queue *q, const problem *key, const plan_request *request, plan **made) {
    const wisdom_entry *entry = wisdom_for(key, request);
    if (!entry) return plan_by_estimate(q, key, request, made);
    // An entry is only a pin, and goes through every check that one does.
    plan_request pinned = *request;
    pinned.solver = entry->solver;
    weft_status status = plan_by_estimate(q, key, &pinned, made);
    if (status == WEFT_OK) (*made)->is_from_wisdom = true;
    if (status != WEFT_UNSUPPORTED && status != WEFT_INVALID_ARGUMENT) return status;
    bool is_capturing = q->device->services->is_capturing(q);
    if (!is_capturing) wisdom_report_stale(request->wisdom, entry);
    TRY(plan_by_estimate(q, key, request, made));
    (*made)->provisional |= is_capturing;
    return WEFT_OK;
}

static weft_status run_with_scratch(const queue *q, const plan *p, const problem *call) {
    const candidate *c = &p->chosen;
    return (p->is_one_call ? run_core : fit_run)(q, &c->fit, c->solver, p->cores, call);
}

HOT weft_status plan_run(const queue *q, const plan *p, const problem *call) {
    if (!p->scratch_bytes || q->scratch) return run_with_scratch(q, p, call);
    queue lent = *q;
    weft_status status = q->device->services->take_scratch(&lent, p->scratch_bytes);
    if (status == WEFT_OUT_OF_MEMORY)
        return FAIL(status, "%s; a lower scratch_limit, down to 0, needs less", error_reason());
    TRY(status);
    status = run_with_scratch(&lent, p, call);
    weft_status returned = q->device->services->return_scratch(&lent);
    return status != WEFT_OK ? status : returned;
}

void plan_describe(const plan *p, weft_plan_info *info) {
    *info = (weft_plan_info){.scratch_bytes = p->scratch_bytes,
                             .estimate_us = p->chosen.us,
                             .waves = p->chosen.offer.estimate.waves,
                             .is_vendor = p->chosen.solver->is_vendor,
                             .is_tuned = p->is_from_wisdom};
    text spelling = text_over(info->problem, sizeof info->problem),
         name = text_over(info->solver, sizeof info->solver);
    problem_print(&p->key, &spelling);
    candidate_name(&p->chosen, &name);
}

typedef struct shortlist {
    weft_plan_info *best;
    size_t capacity, count;
} shortlist;

// Takes the outcome of making a plan, and releases that.
static weft_status enlist(const queue *q, weft_status status, plan *p, shortlist *list) {
    if (status != WEFT_OK) return status == WEFT_UNSUPPORTED ? WEFT_OK : status;
    weft_plan_info info;
    plan_describe(p, &info);
    plan_release(q->device, p);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->best[i].solver, info.solver) == 0) return WEFT_OK;

    // The first stays the default plan, which may have won a near-tie.
    size_t place = list->count;
    while (place > 1 && info.estimate_us < list->best[place - 1].estimate_us)
        place--;
    if (place == list->capacity) return WEFT_OK;
    if (list->count < list->capacity) list->count++;
    memmove(list->best + place + 1, list->best + place, (list->count - place - 1) * sizeof info);
    list->best[place] = info;
    return WEFT_OK;
}

static weft_status consider(const queue *q, const problem *key, const candidate *c, shortlist *list) {
    plan *p = NULL;
    weft_status status = prepare(q, key, c, &p);
    return enlist(q, status, p, list);
}

static weft_status consider_variants(const queue *q, const problem *key, const candidate *c,
                                     shortlist *list) {
    TRY(consider(q, key, c, list));
    if (c->declined || !c->solver->variants || list->capacity == 1) return WEFT_OK;
    problem core;
    fit_core(&c->fit, key, 0, &core);
    offer base = c->offer, variants[MAX_VARIANTS];
    base.settings = c->pinned;
    int count =
        c->solver->variants(q, &core, &base, variants, (int)smaller(MAX_VARIANTS, (int64_t)list->capacity));
    for (int i = 0; i < count; i++) {
        candidate variant = *c;
        variant.offer = variants[i], variant.pinned = variants[i].settings;
        TRY(consider(q, key, &variant, list));
    }
    return WEFT_OK;
}

weft_status plan_list(const queue *q, const problem *key, const plan_request *request, weft_plan_info *best,
                      size_t capacity, size_t *count) {
    shortlist list = {best, capacity, 0};
    candidate *ranked = NULL;
    int ranked_count = 0;
    plan *usual = NULL;
    weft_status status = plan_by_estimate(q, key, request, &usual);
    status = enlist(q, status, usual, &list);
    if (status == WEFT_OK) status = rank(q, key, request, &ranked, &ranked_count);
    for (int i = 0; status == WEFT_OK && i < ranked_count; i++)
        status = consider_variants(q, key, &ranked[i], &list);
    free(ranked);
    *count = list.count;
    return status;
}
