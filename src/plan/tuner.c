#include "plan/tuner.h"

#include "measure/reference.h"
#include "measure/timing.h"
#include "plan/wisdom.h"

#include <stdlib.h>

enum {
    MAX_ENTRANTS = 256,
    VARIANTS_OF_A_FIT = 24,
    SHORTLIST = 8, // Checked on the hard data.
    FINALISTS = 3, // Timed with care.
    // Estimates are rough, but a fit that they put this far behind the default's real time can't win.
    HOPELESS_FACTOR = 10,
};

// A smaller gain is noise, and not worth leaving the default plan for.
#define LEAST_GAIN 1.01

typedef struct entrant {
    char solver[MAX_SOLVER_NAME + 1];
    plan *plan; // NULL once it is out.
    double us;
    bool is_default;
} entrant;

typedef struct tuning {
    queue queue;
    const problem *key;
    plan_request request;
    const weft_tune_options *options;
    weft_tune_result *result;
    trial trial;
    reference reference;
    const plan *running;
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

static weft_status run_once(const void *context_of_tuning, int set) {
    const tuning *t = context_of_tuning;
    problem call = trial_set(&t->trial, set);
    return plan_run(&t->queue, t->running, &call);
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
    return trial_reset(&t->trial, true);
}

static weft_status check_result(tuning *t, const entrant *e) {
    t->running = e->plan;
    TRY(trial_reset(&t->trial, false));
    TRY(run_once(t, 0));
    TRY(t->queue.device->services->sync_stream(&t->queue));
    verdict found = {0};
    TRY(trial_verify(&t->trial, &t->reference, &found));
    return found.fault[0]
               ? FAIL(WEFT_DEVICE_ERROR, "on %s data, %s", DATA_NAMES[t->trial.recipe.data], found.fault)
               : WEFT_OK;
}

static weft_status time_entrant(tuning *t, entrant *e, pace how) {
    t->running = e->plan;
    TRY(time_call(&t->queue, &(timed_call){.run = run_once, .context = t, .sets = t->trial.sets}, how,
                  &e->us));
    error_set("%s takes %.2f us%s", e->solver, e->us, how == PACE_ROUGH ? "" : " when timed with care");
    tell(t, t->options->progress);
    return WEFT_OK;
}

// Prepares a candidate by its name, as wisdom will, then checks and times it on normal data.
static weft_status enter(tuning *t, const char *name) {
    for (int i = 0; i < t->count; i++)
        if (strcmp(t->entrants[i].solver, name) == 0) return WEFT_OK;
    if (t->count == MAX_ENTRANTS) return WEFT_OK;
    entrant *e = &t->entrants[t->count];
    e->is_default = t->count++ == 0;
    text to = text_over(e->solver, sizeof e->solver);
    text_add(&to, "%s", name);
    plan_request pinned = t->request;
    pinned.solver = e->solver;
    weft_status status = plan_new(&t->queue, t->key, &pinned, &e->plan);
    if (status == WEFT_OK) status = check_result(t, e);
    if (status == WEFT_OK) status = time_entrant(t, e, PACE_ROUGH);
    return reject_if_failed(t, e, status);
}

static weft_status enter_variants(tuning *t, const candidate *c) {
    candidate unsettled = *c;
    unsettled.offer.settings = c->pinned;
    char name[MAX_SOLVER_NAME + 1];
    text to = text_over(name, sizeof name);
    candidate_name(&unsettled, &to);
    plan_request pinned = t->request;
    pinned.solver = name;
    size_t count = 0;
    TRY(plan_list(&t->queue, t->key, &pinned, t->listed, VARIANTS_OF_A_FIT, &count));
    for (size_t i = 0; i < count; i++)
        TRY(enter(t, t->listed[i].solver));
    return WEFT_OK;
}

static double best_us(const tuning *t) {
    double best = INFINITY;
    for (int i = 0; i < t->count; i++)
        if (t->entrants[i].plan) best = fmin(best, t->entrants[i].us);
    return best;
}

static weft_status enter_all(tuning *t) {
    const device *on = t->queue.device;
    plan *usual = NULL;
    TRY(plan_new(&t->queue, t->key, &t->request, &usual));
    weft_plan_info info;
    plan_describe(usual, &info);
    plan_release(t->queue.device, usual);
    TRY(enter(t, info.solver));

    int count = 0;
    TRY(planner_rank(on->backend->solvers, &on->model, t->key, &t->request, t->ranked, &count));
    for (const candidate *c = t->ranked; c < t->ranked + count; c++) {
        bool is_allowed = t->request.solver || filter_allows(t->request.filter, c->solver->name);
        // The estimates' own scale may be off, so a fit must be far behind on both.
        bool is_hopeless = c->us > HOPELESS_FACTOR * fmax(best_us(t), info.estimate_us);
        if (!c->declined && is_allowed && !is_hopeless) TRY(enter_variants(t, c));
    }
    return WEFT_OK;
}

static int by_time(const void *a, const void *b) {
    const entrant *x = a, *y = b;
    if (!x->plan || !y->plan) return !x->plan - !y->plan;
    return (x->us > y->us) - (x->us < y->us);
}

// The default plan stays in too, as the one to beat.
static void keep_fastest(tuning *t, int kept) {
    qsort(t->entrants, (size_t)t->count, sizeof *t->entrants, by_time);
    for (entrant *e = t->entrants + kept; e < t->entrants + t->count; e++)
        if (!e->is_default) drop(t, e);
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
            if (e->plan) TRY(reject_if_failed(t, e, check_result(t, e)));
    }
    return WEFT_OK;
}

static weft_status choose(tuning *t) {
    keep_fastest(t, 1);
    const entrant *winner = t->entrants;
    if (!winner->plan) return FAIL(WEFT_DEVICE_ERROR, "no candidate that was tried gave right results");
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

static weft_status run_rounds(tuning *t) {
    TRY(use_data(t, DATA_NORMAL));
    TRY(enter_all(t));
    keep_fastest(t, SHORTLIST);
    TRY(check_on_hard_data(t));
    keep_fastest(t, FINALISTS);
    TRY(use_data(t, DATA_NORMAL));
    for (entrant *e = t->entrants; e < t->entrants + t->count; e++)
        if (e->plan) TRY(reject_if_failed(t, e, time_entrant(t, e, PACE_RESTED)));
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
