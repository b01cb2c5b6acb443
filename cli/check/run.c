// Runs one case through the public API, on the default plan and on each solver in turn.
#include "check/check.h"

#include "core/spelling_form.h"
#include "measure/timing.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LISTED = 24, VARIANTS_FOR_EACH_SOLVER = 4, QUICK_SHARE = 7, SCRATCH_ALIGNMENT = 16 };

#define MAX_QUICK_FLOPS 0x1p22
#define MAX_USUAL_US 3e5

typedef struct run {
    checker *checker;
    const check_case *how;
    const problem *key;
    trial trial;
    trial scratch; // Its D is the caller's scratch, which so gets guards.
    reference reference;
    bool has_reference, is_dirty;
    plan_request request; // What the calls are planned with. Its solver is the pin.
    verdict verdict;
    candidate *ranked;
    int ranked_count;
} run;

static weft_context context_for(const run *r) {
    weft_context on = weft_with_solver(r->checker->machine->context, r->request.solver);
    if (!r->scratch.arena) return on;
    return weft_with_scratch(on, operand_view(&r->scratch.call, SLOT_D, r->scratch.host_slots).buffer);
}

static weft_status call_once(const void *context_of_run, int set) {
    (void)set;
    const run *r = context_of_run;
    return call_public(context_for(r), &r->trial.call, r->trial.host_slots);
}

static weft_status call_by_plan(const run *r) {
    weft_context on = context_for(r);
    weft_matmul_args args = matmul_arguments(&r->trial.call, r->trial.host_slots);
    weft_plan made;
    weft_plan_info info;
    TRY(weft_plan_matmul(on, &made, &args,
                         &(weft_plan_options){.scratch_limit = weft_at_most(r->how->scratch_bytes)}));
    weft_status status = weft_describe_plan(on, made, &info);
    if (status == WEFT_OK && info.scratch_bytes > r->how->scratch_bytes)
        status = FAIL(WEFT_DEVICE_ERROR, "the plan takes %" PRIu64 " bytes of scratch", info.scratch_bytes);
    if (status == WEFT_OK) status = weft_run(on, made, &args);
    // A solver may decline only while it is planned.
    if (status == WEFT_UNSUPPORTED)
        status = FAIL(WEFT_DEVICE_ERROR, "the plan did not run: %s", error_reason());
    weft_status freed = weft_free_plan(on, made);
    return status != WEFT_OK ? status : freed;
}

// A second graph of the same call is destroyed before the first is replayed, and must take nothing with it.
static weft_status call_by_graph(run *r) {
    const queue *q = r->trial.queue;
    const device_services *services = q->device->services;
    timed_call call = {.run = call_once, .context = r, .sets = 1};
    void *kept, *dropped;
    TRY(capture_calls(q, &call, 1, &kept));
    weft_status status = capture_calls(q, &call, 1, &dropped);
    if (status == WEFT_OK) services->free_graph(q->device, dropped);
    if (status == WEFT_OK) status = trial_verify_untouched(&r->trial, &r->verdict);
    double us;
    if (status == WEFT_OK) status = services->replay(q, kept, &us);
    services->free_graph(q->device, kept);
    return status;
}

static weft_status launch(run *r) {
    TRY(trial_reset(&r->trial, r->is_dirty));
    r->is_dirty = false;
    bool by_plan = r->how->scratch == LIMITED_SCRATCH && r->key->routine == ROUTINE_MATMUL;
    weft_status called = r->how->is_captured ? call_by_graph(r) : by_plan ? call_by_plan(r) : call_once(r, 0);
    if (r->how->recipe.data != DATA_BAD_OFFSETS || !r->key->groups)
        return called != WEFT_OK ? called : weft_sync(r->checker->machine->context);

    TRY(called);
    weft_status synced = weft_sync(r->checker->machine->context);
    if (synced == WEFT_OK) note_fault(&r->verdict, "the sync after offsets out of range reported nothing");
    return synced == WEFT_OK || synced == WEFT_INVALID_ARGUMENT ? weft_sync(r->checker->machine->context)
                                                                : synced;
}

// Made once for all solvers, and not at all if all decline.
static weft_status make_reference(run *r) {
    if (r->has_reference) return WEFT_OK;
    reference_free(&r->reference);
    TRY(reference_new(&r->trial, &r->reference));
    r->has_reference = true;
    for (size_t i = 0; r->how->max_error > 0 && i < r->reference.count; i++) {
        expectation *e = &r->reference.items[i];
        e->low = fmax(e->low, e->truth - r->how->max_error);
        e->high = fmin(e->high, e->truth + r->how->max_error);
    }
    return WEFT_OK;
}

static weft_status judge(run *r) {
    const check_case *how = r->how;
    TRY(launch(r));
    TRY(make_reference(r));
    TRY(trial_verify(&r->trial, &r->reference, &r->verdict));
    if (how->column_count)
        TRY(trial_verify_columns(&r->trial, how->columns, how->column_count, how->column_error, &r->verdict));
    if (r->scratch.arena) {
        verdict around = {0};
        TRY(trial_verify(&r->scratch, &(reference){0}, &around));
        if (around.fault[0]) note_fault(&r->verdict, "a write went outside the caller's scratch");
        if (around.fault[0]) TRY(trial_reset(&r->scratch, true));
    }
    if (how->recipe.data == DATA_BAD_OFFSETS) return WEFT_OK; // Overlapping groups may race.

    uint64_t first, again;
    TRY(trial_fingerprint(&r->trial, &first));
    for (int i = 1; i < (how->runs && !r->request.solver ? how->runs : 2) && !r->verdict.fault[0]; i++) {
        TRY(launch(r));
        TRY(trial_fingerprint(&r->trial, &again));
        if (again != first) note_fault(&r->verdict, "a repeat gave other bits");
    }
    return WEFT_OK;
}

static void print_command(const run *r) {
    const checker *c = r->checker;
    const check_case *how = r->how;
    say("weft check --device %s --seed %s", c->machine->info.name, c->seed_word);
    if (r->request.solver) say(" --solver %s", r->request.solver);
    if (how->is_large) say(" --large");
    if (how->recipe.override || how->column_count || how->runs) {
        say(" --only %s\n", c->section);
        return;
    }
    if (how->recipe.data) say(" --data %s", DATA_NAMES[how->recipe.data]);
    if (how->scratch)
        say(" --%s %" PRIu64, how->scratch == LIMITED_SCRATCH ? "scratch-limit" : "scratch",
            how->scratch_bytes);
    if (how->is_captured) say(" --capture");
    for (slot s = 0; s < SLOT_COUNT; s++)
        if (how->recipe.on_host >> s & 1) say(" --host %s", SLOT_WORDS[s]);
    say(" '%s'\n", spell(r->key).text);
}

static void skip_unjudged(checker *c, const char *name) {
    char reason[MAX_SOLVER_NAME + 64];
    text to = text_over(reason, sizeof reason);
    text_add(&to, "%.*s was launched, but --skip leaves it unjudged", (int)strcspn(name, ":"), name);
    record_skip(c, reason);
}

static outcome run_and_record(run *r) {
    checker *c = r->checker;
    const char *pin = r->request.solver;
    if (c->device_is_lost) return SKIPPED;
    r->verdict = (verdict){0};
    if (c->verbose) {
        say("%" PRIu64 ": ", c->cases);
        print_command(r);
    }
    weft_status status = pin && is_skipped_solver(c, pin) ? launch(r) : judge(r);

    if (status == WEFT_UNSUPPORTED && pin) return DECLINED;
    if (status != WEFT_OK) r->verdict = (verdict){0};
    if (status != WEFT_OK) note_fault(&r->verdict, weft_last_error());
    c->device_is_lost = status == WEFT_DEVICE_LOST;
    r->is_dirty = r->verdict.fault[0];

    weft_plan_info info = {0};
    if (!pin && status == WEFT_OK && (c->skip || r->is_dirty))
        (void)machine_plan(c->machine, &r->trial.call, &r->request, &info);
    const char *used = pin ? pin : info.solver;
    if (status == WEFT_OK && is_skipped_solver(c, used)) {
        skip_unjudged(c, used);
        return SKIPPED;
    }
    outcome result = r->is_dirty ? FAILED : PASSED;
    record(c, pin ? pin : "default plan", result);
    if (result == PASSED) return result;
    say("FAILED %s on %s%s%s: %s\n  ", spell(r->key).text, pin ? "" : "the default plan",
        !pin && *used ? ", " : "", used, r->verdict.fault);
    print_command(r);
    return result;
}

// Gives DECLINED, uncounted, where a pinned solver does not take the problem.
static outcome run_solver(run *r, const char *pin) {
    r->request.solver = pin;
    outcome result = run_and_record(r);
    r->request.solver = NULL;
    return result;
}

static bool skips_as_slow(checker *c, const candidate *estimated) {
    bool is_slow = estimated->us > MAX_USUAL_US && c->section && !c->large;
    if (is_slow) record_skip(c, "the solver would take long; --large runs it");
    return is_slow;
}

static void run_fits(run *r, const solver *s) {
    bool took_it = false;
    for (const candidate *each = r->ranked; each < r->ranked + r->ranked_count; each++) {
        if (each->solver != s || each->declined) continue;
        char name[MAX_SOLVER_NAME + 1];
        text to = text_over(name, sizeof name);
        text_add(&to, "%s%s%s", s->name, s->fits ? ":fit=" : "", s->fits ? s->fits[each->way] : "");
        took_it |= skips_as_slow(r->checker, each) || run_solver(r, name) != DECLINED;
    }
    if (!took_it) record(r->checker, s->name, DECLINED);
}

static weft_status run_variants(run *r, const solver *s) {
    weft_plan_info listed[MAX_LISTED];
    size_t count = 0;
    weft_matmul_args args = matmul_arguments(&r->trial.call, r->trial.host_slots);
    weft_status status = weft_candidates(r->checker->machine->context, &args,
                                         &(weft_plan_options){.solver = s->name}, listed, MAX_LISTED, &count);
    if (status != WEFT_OK) return status == WEFT_UNSUPPORTED ? WEFT_OK : status;
    // The first was run already. The seed decides which of the others are.
    size_t step = (size_t)divide_up((int64_t)count, VARIANTS_FOR_EACH_SOLVER);
    for (size_t i = 1 + (count ? (r->checker->seed + r->checker->cases) % step : 0); i < count; i += step)
        if (run_solver(r, listed[i].solver) == DECLINED)
            return FAIL(WEFT_DEVICE_ERROR, "a listed candidate can't be pinned: %s", error_reason());
    return WEFT_OK;
}

static weft_status rank_solvers(run *r, const problem *key) {
    const device *on = r->trial.queue->device;
    plan_request unpinned = {.filter = r->checker->solvers ? NULL : r->request.filter,
                             .scratch_limit = r->request.scratch_limit};

    r->ranked = malloc(MAX_CANDIDATES * sizeof *r->ranked);
    if (!r->ranked) return OUT_OF_HOST_MEMORY();
    return planner_rank(on->backend->solvers, &on->model, key, &unpinned, r->ranked, &r->ranked_count);
}

static weft_status run_solvers(run *r) {
    checker *c = r->checker;
    if (c->solvers && strchr(c->solvers, ':')) {
        if (run_solver(r, c->solvers) == DECLINED) record(c, c->solvers, DECLINED);
        return WEFT_OK;
    }

    problem key = key_of(&r->trial.call);
    TRY(rank_solvers(r, &key));
    if (!c->solvers && !skips_as_slow(c, r->ranked)) (void)run_solver(r, NULL);
    if (problem_is_trivial(&key)) return WEFT_OK; // No solver sees a trivial one.

    for (const solver *const *s = r->trial.queue->device->backend->solvers; *s && !c->device_is_lost; s++) {
        if (!filter_allows(c->solvers ? c->solvers : r->request.filter, (*s)->name)) continue;
        run_fits(r, *s);
        if (r->how->has_variants && (*s)->variants && key.routine == ROUTINE_MATMUL) TRY(run_variants(r, *s));
    }
    return WEFT_OK;
}

static weft_status prepare_scratch(run *r) {
    const check_case *how = r->how;
    if (how->scratch == USUAL_SCRATCH) return WEFT_OK;
    r->request.scratch_limit = how->scratch_bytes;
    // Only a matmul has a plan to take a limit. Other calls are limited by the scratch that they are given.
    if (how->scratch == LIMITED_SCRATCH && r->key->routine == ROUTINE_MATMUL && !how->is_captured)
        return WEFT_OK;
    r->request.scratch_limit -=
        (uint64_t)smaller((int64_t)how->scratch_bytes, MAX_ALIGNMENT - SCRATCH_ALIGNMENT);
    problem bytes = plain_problem(ROUTINE_FILL);
    bytes.m = 1;
    bytes.n = (int64_t)how->scratch_bytes;
    bytes.operands[SLOT_D] = dense_operand(WEFT_I8, SCRATCH_ALIGNMENT, (extents){1, 1, 1, bytes.n}, bytes.n);
    return trial_new(r->trial.queue, &bytes, &(recipe){.is_for_timing = false}, &r->scratch);
}

static const char *reason_to_skip(const checker *c, const check_case *how) {
    if (how->is_large && !c->large) return "the case needs gigabytes or minutes; --large runs it";
    if (how->is_captured && !c->machine->session.queue.device->services->begin_capture)
        return "the device has no graphs";
    return NULL;
}

void check_key(checker *c, const check_case *how, const problem *key) {
    if (!case_begins(c)) return;
    if (c->quick && c->section) {
        bool is_drawn = how->is_exempt_from_quick || (c->cases + c->seed % QUICK_SHARE) % QUICK_SHARE == 0;
        if (!is_drawn || problem_flops(key) > 2 * MAX_QUICK_FLOPS || problem_bytes(key) > MAX_QUICK_FLOPS)
            return;
    }
    if (reason_to_skip(c, how)) {
        record_skip(c, reason_to_skip(c, how));
        return;
    }
    run r = {.checker = c, .how = how, .key = key, .request = c->machine->session.request};
    recipe seeded = how->recipe;
    seeded.seed = c->seed;
    weft_status status = trial_new(&c->machine->session.queue, key, &seeded, &r.trial);
    bool lacks_room = status == WEFT_OUT_OF_MEMORY || status == WEFT_UNSUPPORTED;
    if (status == WEFT_OK) status = prepare_scratch(&r);
    if (status == WEFT_OK) status = run_solvers(&r);
    if (lacks_room) {
        record_skip(c, error_reason());
    } else if (status != WEFT_OK) {
        record(c, "other calls", FAILED);
        c->device_is_lost |= status == WEFT_DEVICE_LOST;
        say("FAILED %s: %s\n  ", spell(key).text, error_reason());
        print_command(&r);
    }
    free(r.ranked);
    reference_free(&r.reference);
    trial_free(&r.scratch);
    trial_free(&r.trial);
}
