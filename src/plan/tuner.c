#include "plan/tuner.h"

#include "measure/reference.h"
#include "measure/timing.h"
#include "plan/wisdom.h"

#include <stdlib.h>

enum {
    MAX_ENTRANTS = 256,
    VARIANTS_OF_A_FIT = 24,
    FINALISTS = 5, // And the default plan.
    // Estimates are rough, but a fit that they put this far behind the default's real time can't win.
    HOPELESS_FACTOR = 10,
};

// A smaller gain is noise, and not worth leaving the default plan for.
static const double LEAST_GAIN = 1.01;
// A first impression is not wrong by this much.
static const double CLOSE_FACTOR = 1.2;
// How much faster than expected a variant may turn out. Of cuBLASLt's candidates, which come with no times,
// the best has been up to 1.6 times as fast as the first.
static const double VENDORS_SURPRISE = 2, OWN_SURPRISE = 1.5;

typedef struct entrant {
    char solver[MAX_SOLVER_NAME + 1];
    plan *plan; // NULL once it is out.
    const struct tuning *tuning;
    double us;
    bool is_default, is_finalist;
    bool is_checked; // On normal data.
} entrant;

typedef struct tuning {
    queue queue;
    const problem *key;
    plan_request request;
    const weft_tune_options *options;
    weft_tune_result *result;
    trial trial;
    reference reference;
    bool has_run_unchecked; // So the inputs may have been written to.
    int count;
    entrant entrants[MAX_ENTRANTS];
    candidate ranked[MAX_CANDIDATES];
    weft_plan_info listed[VARIANTS_OF_A_FIT];
} tuning;

// Passes error_reason() on.
static void tell(const tuning *t, weft_reporter listener) {
    char message[MESSAGE_BYTES];
    text to = text_over(message, sizeof message);
    text_add(&to, "%s", error_reason());
    if (listener) listener(t->options->user, message);
}

static weft_status use_data(tuning *t, data_kind data) {
    reference_free(&t->reference);
    trial_free(&t->trial);
    TRY(trial_new(&t->queue, t->key, &(recipe){.data = data, .is_for_timing = true}, &t->trial));
    return reference_new(&t->trial, &t->reference);
}

static weft_status run_once(const void *context_of_entrant, int set) {
    const entrant *e = context_of_entrant;
    problem call = trial_set(&e->tuning->trial, set);
    return plan_run(&e->tuning->queue, e->plan, &call);
}

static timed_call call_of(const entrant *e) {
    return (timed_call){.run = run_once, .context = e, .sets = e->tuning->trial.sets};
}

static void drop(tuning *t, entrant *e) {
    plan_release(t->queue.device, e->plan);
    e->plan = NULL;
}

// A candidate's failure puts it out, and only the loss of the device ends the tuning.
static weft_status reject_if_failed(tuning *t, entrant *e, weft_status status) {
    if (status == WEFT_OK || status == WEFT_DEVICE_LOST) return status;
    error_set("%s is rejected: %s", e->solver, error_reason());
    tell(t, t->options->report);
    t->result->rejected++;
    drop(t, e);
    e->is_finalist = false;
    return trial_reset(&t->trial, true);
}

static weft_status check_result(tuning *t, const entrant *e) {
    TRY(trial_reset(&t->trial, t->has_run_unchecked));
    t->has_run_unchecked = false;
    TRY(run_once(e, 0));
    TRY(t->queue.device->services->sync_stream(&t->queue));
    verdict found = {0};
    TRY(trial_verify(&t->trial, &t->reference, &found));
    return found.fault[0]
               ? FAIL(WEFT_DEVICE_ERROR, "on %s data, %s", DATA_NAMES[t->trial.recipe.data], found.fault)
               : WEFT_OK;
}

static void tell_time(const tuning *t, const entrant *e) {
    error_set("%s takes %.2f us%s", e->solver, e->us, e->is_finalist ? " when timed with care" : "");
    tell(t, t->options->progress);
}

static double best_us(const tuning *t) {
    double best = INFINITY;
    for (int i = 0; i < t->count; i++)
        if (t->entrants[i].plan) best = fmin(best, t->entrants[i].us);
    return best;
}

// Operands of twice the cache's size keep it cold. If all the sets are fewer than that, few do as well.
static int sets_for_a_glance(const tuning *t) {
    int64_t sets = divide_up(2 * (int64_t)t->queue.device->model.cache_bytes, (int64_t)t->trial.set_bytes);
    return sets > t->trial.sets ? 1 : (int)sets;
}

static weft_status glance_at(tuning *t, entrant *e) {
    plan_request pinned = t->request;
    pinned.solver = e->solver;
    TRY(plan_new(&t->queue, t->key, &pinned, &e->plan));
    double rival_us = isinf(best_us(t)) ? e->plan->chosen.us : best_us(t);
    timed_call call = call_of(e);
    t->has_run_unchecked = true;
    TRY(time_at_a_glance(&t->queue, &call, sets_for_a_glance(t), rival_us, &e->us));
    tell_time(t, e);
    // The others are held against the leader, so it must be right.
    e->is_checked = e->is_default || e->us <= best_us(t);
    return e->is_checked ? check_result(t, e) : WEFT_OK;
}

// Prepares a candidate by its name, as wisdom will, and times it. One that fails takes for ever.
static weft_status enter(tuning *t, const char *name, double *us) {
    entrant *e = t->entrants;
    while (e < t->entrants + t->count && strcmp(e->solver, name) != 0)
        e++;
    *us = INFINITY;
    if (e == t->entrants + MAX_ENTRANTS) return WEFT_OK;
    if (e == t->entrants + t->count) {
        *e = (entrant){.tuning = t, .us = INFINITY, .is_default = t->count++ == 0};
        text to = text_over(e->solver, sizeof e->solver);
        text_add(&to, "%s", name);
        TRY(reject_if_failed(t, e, glance_at(t, e)));
    }
    if (e->plan) *us = e->us;
    return WEFT_OK;
}

static weft_status list_variants(tuning *t, const candidate *c, size_t most, size_t *count) {
    candidate unsettled = *c;
    unsettled.offer.settings = c->pinned;
    char name[MAX_SOLVER_NAME + 1];
    text to = text_over(name, sizeof name);
    candidate_name(&unsettled, &to);
    plan_request pinned = t->request;
    pinned.solver = name;
    return plan_list(&t->queue, t->key, &pinned, t->listed, most, count);
}

// The fit's own choice, whose time then says what its variants' estimates are worth.
static weft_status enter_fit(tuning *t, const candidate *c) {
    size_t count = 0;
    double us = INFINITY, surprise = c->solver->is_vendor ? VENDORS_SURPRISE : OWN_SURPRISE;
    TRY(list_variants(t, c, 1, &count));
    if (count) TRY(enter(t, t->listed->solver, &us));
    if (isfinite(us) && us > VENDORS_SURPRISE * best_us(t)) return WEFT_OK;
    double at_best = isfinite(us) ? us / t->listed->estimate_us / surprise : 0;
    TRY(list_variants(t, c, VARIANTS_OF_A_FIT, &count));
    for (const weft_plan_info *variant = t->listed; variant < t->listed + count; variant++)
        if (variant->estimate_us * at_best <= best_us(t)) TRY(enter(t, variant->solver, &us));
    return WEFT_OK;
}

static weft_status enter_all(tuning *t) {
    const device *on = t->queue.device;
    plan *usual = NULL;
    TRY(plan_new(&t->queue, t->key, &t->request, &usual));
    weft_plan_info info;
    plan_describe(usual, &info);
    plan_release(t->queue.device, usual);
    double us = 0;
    TRY(enter(t, info.solver, &us));

    int count = 0;
    TRY(planner_rank(on->backend->solvers, &on->model, t->key, &t->request, t->ranked, &count));
    for (const candidate *c = t->ranked; c < t->ranked + count; c++) {
        bool is_allowed = t->request.solver || filter_allows(t->request.filter, c->solver->name);
        // The estimates' own scale may be off, so a fit must be far behind on both.
        bool is_hopeless = c->us > HOPELESS_FACTOR * fmax(best_us(t), info.estimate_us);
        if (!c->declined && is_allowed && !is_hopeless) TRY(enter_fit(t, c));
    }
    return WEFT_OK;
}

static int by_time(const void *a, const void *b) {
    const entrant *x = a, *y = b;
    if (!x->plan || !y->plan) return !x->plan - !y->plan;
    return (x->us > y->us) - (x->us < y->us);
}

// The fastest that are right on normal data, and the default plan as the one to beat.
static weft_status pick_finalists(tuning *t) {
    qsort(t->entrants, (size_t)t->count, sizeof *t->entrants, by_time);
    int picked = 0;
    for (entrant *e = t->entrants; e < t->entrants + t->count; e++) {
        e->is_finalist =
            e->plan && (e->is_default || (picked < FINALISTS && e->us <= CLOSE_FACTOR * best_us(t)));
        if (!e->is_finalist) continue;
        if (!e->is_checked) TRY(reject_if_failed(t, e, check_result(t, e)));
        e->is_checked = true;
        picked += e->is_finalist;
    }
    return WEFT_OK;
}

static weft_status race(tuning *t) {
    _Static_assert(FINALISTS < (int)MAX_IN_TURNS, "the default plan races too");
    timed_call calls[MAX_IN_TURNS];
    double us[MAX_IN_TURNS];
    int count = 0;
    for (const entrant *e = t->entrants; e < t->entrants + t->count; e++)
        if (e->is_finalist) calls[count] = call_of(e), us[count++] = e->us;
    TRY(time_in_turns(&t->queue, calls, count, us));
    count = 0;
    for (entrant *e = t->entrants; e < t->entrants + t->count; e++) {
        if (!e->is_finalist) continue;
        e->us = us[count++];
        tell_time(t, e);
    }
    return WEFT_OK;
}

static bool is_fair_test(const problem *p, data_kind data) {
    if (data == DATA_TINY_SCALES) return has(p, SLOT_SCALE_A);
    // A permission may narrow the range of the inputs or the sums.
    return data == DATA_INTEGERS || !(p->precision & ~WEFT_NATIVE);
}

static weft_status check_on_hard_data(tuning *t) {
    static const data_kind HARD[] = {DATA_INTEGERS, DATA_HUGE, DATA_TINY, DATA_TINY_SCALES};
    for (size_t i = 0; i < COUNT_OF(HARD); i++) {
        if (!is_fair_test(t->key, HARD[i])) continue;
        TRY(use_data(t, HARD[i]));
        for (entrant *e = t->entrants; e < t->entrants + t->count; e++)
            if (e->is_finalist) TRY(reject_if_failed(t, e, check_result(t, e)));
    }
    return WEFT_OK;
}

static const entrant *fastest_finalist(const tuning *t) {
    const entrant *fastest = NULL;
    for (const entrant *e = t->entrants; e < t->entrants + t->count; e++)
        if (e->is_finalist && (!fastest || e->us < fastest->us)) fastest = e;
    return fastest;
}

static weft_status choose(tuning *t) {
    const entrant *winner = fastest_finalist(t);
    if (!winner) return FAIL(WEFT_DEVICE_ERROR, "no candidate that was tried gave right results");
    for (const entrant *e = t->entrants; e < t->entrants + t->count; e++) {
        if (!e->is_default || !e->plan) continue;
        t->result->default_us = e->us;
        if (e->us < LEAST_GAIN * winner->us) winner = e;
    }
    text name = text_over(t->result->solver, sizeof t->result->solver);
    text_add(&name, "%s", winner->solver);
    t->result->scratch_bytes = winner->plan->scratch_bytes;
    t->result->us = winner->us;
    t->result->candidates = t->count;
    return WEFT_OK;
}

// If the hard data puts a finalist out, another may deserve its place. Making that data also rests a GPU,
// whose clock stays low after hot kernels.
static weft_status run_rounds(tuning *t) {
    TRY(use_data(t, DATA_NORMAL));
    TRY(enter_all(t));
    for (int rejected = -1; rejected != t->result->rejected;) {
        TRY(pick_finalists(t));
        rejected = t->result->rejected;
        TRY(check_on_hard_data(t));
        TRY(use_data(t, DATA_NORMAL));
    }
    TRY(race(t));
    return choose(t);
}

weft_status tune(device *on, const problem *key, const plan_request *request,
                 const weft_tune_options *options, weft_tune_result *result) {
    *result = (weft_tune_result){0};
    // Before the work, so that none is lost to a file that can't take it.
    if (options->save_to) TRY(wisdom_save(options->save_to, on, NULL, NULL));
    tuning *t = calloc(1, sizeof *t);
    if (!t) return OUT_OF_HOST_MEMORY();
    t->queue.device = on;
    t->key = key;
    t->request = *request;
    t->request.wisdom = NULL;
    t->options = options;
    t->result = result;
    weft_status status = on->services->new_stream(on, &t->queue.stream);
    if (status == WEFT_OK) {
        status = run_rounds(t);
        reference_free(&t->reference);
        trial_free(&t->trial);
        for (int i = 0; i < t->count; i++)
            drop(t, &t->entrants[i]);
        on->services->free_stream(on, t->queue.stream);
    }
    free(t);
    return status == WEFT_OK && options->save_to ? wisdom_save(options->save_to, on, key, result) : status;
}
