// Checks one problem, then times weft and the vendor on the same operands.
#include "bench/bench.h"

#include "measure/reference.h"

#include <stdlib.h>

enum {
    // Past this, the contract's bound on random data is too wide to catch much, and exact data is checked
    // too.
    LONG_SUM = 4096,
    MAX_LISTED = 64,
    HOPELESS_FACTOR = 20,
};

typedef struct contest {
    const bencher *bencher;
    const char *pin;
    trial trial;
    reference reference;
    rival rival;
    int best_way;
    text note;
} contest;

static weft_status run_weft(const void *context_of_contest, int set) {
    const contest *c = context_of_contest;
    problem call = trial_set(&c->trial, set);
    return call_public(weft_with_solver(c->bencher->machine->context, c->pin), &call, c->trial.host_slots);
}

static weft_status check_weft(contest *c) {
    TRY(trial_reset(&c->trial, false));
    TRY(run_weft(c, 0));
    TRY(weft_sync(c->bencher->machine->context));
    if (!c->reference.items) TRY(reference_new(&c->trial, &c->reference));
    verdict found = {0};
    TRY(trial_verify(&c->trial, &c->reference, &found));
    return found.fault[0] ? FAIL(WEFT_DEVICE_ERROR, "a wrong result on %s data: %s",
                                 DATA_NAMES[c->trial.recipe.data], found.fault)
                          : WEFT_OK;
}

static weft_status set_up(contest *c, const problem *key, data_kind data) {
    const bencher *b = c->bencher;
    reference_free(&c->reference);
    trial_free(&c->trial);
    return trial_new(&b->machine->session.queue, key,
                     &(recipe){.data = data, .seed = b->seed, .is_for_timing = true}, &c->trial);
}

static weft_status time_weft(const contest *c, pace how, double *us) {
    return time_call(c->trial.queue, &(timed_call){.run = run_weft, .context = c, .sets = c->trial.sets}, how,
                     us);
}

// A way that takes longer than `hopeless_us`, unless that is 0, is timed just once.
static weft_status time_vendor(contest *c, int way, pace how, double hopeless_us, double *us) {
    c->rival.way = way;
    TRY(time_call(c->trial.queue, &(timed_call){rival_run, &c->rival, c->rival.operands->sets, hopeless_us},
                  how, us));
    *us += c->rival.extra_us;
    return WEFT_OK;
}

static weft_status pick_best_way(contest *c) {
    double best_us = INFINITY, hopeless_us = 0;
    for (int way = 0; way < c->rival.ways && c->rival.ways > 1; way++) {
        double us;
        weft_status status = time_vendor(c, way, PACE_ROUGH, hopeless_us, &us);
        if (status == WEFT_DEVICE_LOST) return status;
        if (status != WEFT_OK || us >= best_us) continue;
        best_us = us;
        c->best_way = way;
        hopeless_us = hopeless_against(us);
    }
    return WEFT_OK;
}

// The vendor keeps its time either way: the note says what it was bought with.
static weft_status check_vendor(contest *c) {
    const trial *operands = c->rival.operands;
    c->rival.way = c->best_way;
    TRY(trial_reset(operands, false));
    TRY(rival_run(&c->rival, 0));
    TRY(weft_sync(c->bencher->machine->context));
    reference own = {0};
    verdict found = {0};
    weft_status status = operands == &c->trial ? WEFT_OK : reference_new(operands, &own);
    if (status == WEFT_OK)
        status = trial_verify(operands, operands == &c->trial ? &c->reference : &own, &found);
    reference_free(&own);
    if (found.fault[0])
        text_add(&c->note, "%sthe vendor's result breaks weft's contract: %s", c->note.length ? "; " : "",
                 found.fault);
    return status;
}

static weft_status time_both(contest *c, result *row) {
    TRY(time_weft(c, PACE_RESTED, &row->weft_us));
    if (!c->rival.ways) return WEFT_OK;
    TRY(time_vendor(c, 0, PACE_RESTED, 0, &row->vendor_default_us));
    if (c->bencher->quick) return WEFT_OK;
    row->vendor_us = row->vendor_default_us;
    if (c->best_way) TRY(time_vendor(c, c->best_way, PACE_RESTED, 0, &row->vendor_us));
    row->vendor_us = fmin(row->vendor_us, row->vendor_default_us);
    return WEFT_OK;
}

static weft_status open_vendor(contest *c) {
    weft_status status = rival_open(&c->rival, &c->trial, &c->note);
    if (status == WEFT_UNSUPPORTED) {
        text_add(&c->note, "the vendor refuses: %s", error_reason());
        rival_close(&c->rival);
        return WEFT_OK;
    }
    TRY(status);
    if (!c->bencher->quick) TRY(pick_best_way(c));
    return check_vendor(c);
}

static weft_status plan_of(const contest *c, weft_plan_info *info) {
    plan_request request = c->bencher->machine->session.request;
    request.solver = c->pin;
    return machine_plan(c->bencher->machine, &c->trial.call, &request, info);
}

static weft_status measure(contest *c, result *row) {
    const problem *key = &row->entry->key;
    if (key->k > LONG_SUM && (kind_of(key) == KIND_MATMUL || key->routine == ROUTINE_DOT)) {
        TRY(set_up(c, key, DATA_INTEGERS));
        TRY(check_weft(c));
    }
    TRY(set_up(c, key, DATA_NORMAL));
    TRY(check_weft(c));
    TRY(plan_of(c, &row->plan));
    TRY(open_vendor(c));
    TRY(time_both(c, row));
    // The second measurement stands, whichever way it goes, so that repeating does not flatter weft.
    row->is_measured_twice =
        c->rival.ways && !c->rival.is_widened && row->vendor_default_us < NEVER_SLOWER * row->weft_us;
    if (row->is_measured_twice) TRY(time_both(c, row));
    if (!c->bencher->sustained) return WEFT_OK;
    TRY(time_weft(c, PACE_SUSTAINED, &row->weft_sustained_us));
    if (!c->rival.ways) return WEFT_OK;
    return time_vendor(c, c->best_way, PACE_SUSTAINED, 0, &row->vendor_sustained_us);
}

static void report(const bencher *b, result *row, weft_status status) {
    text error = text_over(row->error, sizeof row->error);
    if (status != WEFT_OK) text_add(&error, "%s", error_reason());
    print_result(b, row);
}

static weft_status measure_candidates(contest *c, const result *usual) {
    const bencher *b = c->bencher;
    weft_plan_info *listed = malloc(MAX_LISTED * sizeof *listed);
    if (!listed) return OUT_OF_HOST_MEMORY();
    plan_request request = b->machine->session.request;
    request.solver = b->pin;
    size_t count = 0;
    weft_status worst = plan_list(c->trial.queue, &usual->entry->key, &request, listed, MAX_LISTED, &count);
    if (worst != WEFT_OK) (void)complain(EXIT_FAILED, "%s", error_reason());
    for (size_t i = 0; i < count && worst != WEFT_DEVICE_LOST; i++) {
        if (listed[i].estimate_us > HOPELESS_FACTOR * usual->weft_us) continue;
        result row = {.entry = usual->entry,
                      .is_swept = usual->is_swept,
                      .is_candidate = true,
                      .plan = listed[i],
                      .vendor_us = usual->vendor_us,
                      .vendor_default_us = usual->vendor_default_us,
                      .floor_us = usual->floor_us};
        c->pin = listed[i].solver;
        weft_status status = check_weft(c);
        if (status == WEFT_OK) status = time_weft(c, b->quick ? PACE_ROUGH : PACE_RESTED, &row.weft_us);
        report(b, &row, status);
        if (status != WEFT_OK) worst = status;
    }
    c->pin = b->pin;
    free(listed);
    return worst;
}

weft_status bench_row(const bencher *b, result *row) {
    contest c = {.bencher = b, .pin = b->pin, .note = text_over(row->note, sizeof row->note)};
    row->floor_us = floor_us(&row->entry->key, &b->machine->session.queue.device->model);
    weft_status status = measure(&c, row);
    report(b, row, status);
    if (status == WEFT_OK && b->candidates) status = measure_candidates(&c, row);
    rival_close(&c.rival);
    reference_free(&c.reference);
    trial_free(&c.trial);
    return status;
}
