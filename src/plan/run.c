// Runs a fitted problem: for each group and panel, stage, solve and finish.
#include "core/element/groups.h"
#include "core/general.h"
#include "plan/steps.h"

// What a staging area holds, so that an operand which the next panel shares is staged once.
typedef struct staged_part {
    uint64_t from, scale;
    int64_t nibble;
    extents size;
} staged_part;

typedef struct runner {
    const queue *queue;
    const fit *fit;
    const solver *solver;
    const prepared_core *cores;
    staged_part held[STAGEABLE_COUNT];
} runner;

static weft_status run_step(const queue *q, problem step) {
    queue bare = {q->device, q->stream, 0, 0};
    return general_run(&bare, &step);
}

static weft_status run_gradient(const runner *r, const problem *p, slot source, bool adds) {
    queue q = {r->queue->device, r->queue->stream, r->queue->scratch + r->fit->reduce_offset,
               r->fit->reduce_bytes};
    problem sum = gradient_step(p, source, adds);
    return general_run(&q, &sum);
}

HOT weft_status run_core(const queue *q, const fit *f, const solver *s, const prepared_core *prepared,
                         const problem *core) {
    queue own = {q->device, q->stream, 0, prepared->offer.estimate.scratch};
    if (own.scratch_bytes) own.scratch = q->scratch + f->scratch_bytes;
    return s->run(&own, core, &prepared->offer, prepared->state);
}

static weft_status stage_inputs(runner *r, const problem *panel, const problem *core) {
    for (int i = 0; i < STAGEABLE_COUNT; i++) {
        slot which = STAGEABLE[i];
        if (!is_staged(r->fit, which)) continue;
        problem copy = stage_step(r->fit, panel, core, which);
        staged_part wanted = {copy.operands[SLOT_A].address, copy.operands[SLOT_SCALE_A].address,
                              copy.operands[SLOT_A].nibble, problem_extents(&copy, SLOT_D)};
        if (memcmp(&wanted, &r->held[i], sizeof wanted) == 0) continue;
        problem zeros[2];
        for (int left = padding_steps(panel, core, which, zeros); left--;)
            TRY(run_step(r->queue, zeros[left]));
        TRY(run_step(r->queue, copy));
        r->held[i] = wanted;
    }
    return WEFT_OK;
}

static bool is_outside_triangle(const problem *p, region start, region size) {
    if (p->triangle == WEFT_LOWER) return start.n > start.m + size.m - 1;
    return p->triangle == WEFT_UPPER && start.n + size.n - 1 < start.m;
}

// One panel of the output, which is a sum over panels of k.
static weft_status run_output_panel(runner *r, const problem *p, region start, region size) {
    const fit *f = r->fit;
    problem panel, core, finish;
    for (start.k = 0; start.k < p->k; start.k += f->panel.k) {
        size.k = smaller(f->panel.k, p->k - start.k);
        panel = *p;
        problem_slice(&panel, start, size);
        if (f->panel.m < p->m || f->panel.n < p->n) panel.b_is_a = false;
        core_step(f, &panel, r->queue->scratch, &core);
        TRY(stage_inputs(r, &panel, &core));
        if (cuts_k(f) && !start.k) TRY(run_step(r->queue, zero_step(&core, SLOT_D)));
        if (copies_c_to_d(f, &panel, &core)) TRY(run_step(r->queue, stage_step(f, &panel, &core, SLOT_C)));
        TRY(run_core(r->queue, f, r->solver, &r->cores[core_shape(f, size)], &core));
    }
    if (!finish_step(f, &panel, &core, r->queue->scratch, &finish)) return WEFT_OK;
    TRY(run_step(r->queue, finish));
    panel.operands[SLOT_KEPT_Y] = finish.operands[SLOT_KEPT_Y];
    return p->gradient ? run_gradient(r, &panel, SLOT_KEPT_Y, true) : WEFT_OK;
}

static weft_status run_panels(runner *r, const problem *p) {
    for (region at = {0}, size = {0}; next_box(whole_region(p), r->fit->panel, &at, &size);)
        if (!is_outside_triangle(p, at, size)) TRY(run_output_panel(r, p, at, size));
    return WEFT_OK;
}

// Panels add their parts of the gradient to a vector in scratch, so that it is rounded once.
static weft_status run_panels_with_gradient(runner *r, problem *p) {
    operand result = p->operands[SLOT_GRADIENT], *sums = &p->operands[SLOT_GRADIENT];
    extents size = problem_extents(p, SLOT_GRADIENT);
    uint64_t address = r->queue->scratch + r->fit->offsets[SLOT_GRADIENT];
    *sums = dense_operand(arithmetic_type(p->arithmetic), address, size, size.cols);
    TRY(run_step(r->queue, zero_step(p, SLOT_GRADIENT)));
    TRY(run_panels(r, p));
    problem store = copy_problem(sums, &result, size);
    if (p->add_gradient) store.operands[SLOT_C] = store.operands[SLOT_D], store.beta.real = 1;
    return run_step(r->queue, store);
}

static weft_status run_groups(runner *r, const problem *p) {
    // Bad offsets could give a row to many groups, and with C in D, sum into it again and again.
    for (int64_t group = 0; group < p->groups; group++) {
        if (group_is_valid(p, group)) continue;
        __atomic_store_n(r->queue->device->fault, 1, __ATOMIC_RELAXED);
        return WEFT_OK;
    }
    for (int64_t group = 0; group < p->groups; group++) {
        int64_t first = group_offset(p, group);
        problem one = *p;
        narrow_to_group(&one, group, first, group_offset(p, group + 1) - first);
        TRY(run_panels(r, &one));
    }
    return WEFT_OK;
}

weft_status fit_run(const queue *q, const fit *f, const solver *s, const prepared_core *cores,
                    const problem *call) {
    runner r = {.queue = q, .fit = f, .solver = s, .cores = cores};
    if (has(call, SLOT_AMAX)) TRY(run_step(q, zero_step(call, SLOT_AMAX)));
    if (call->gradient && !sums_gradient_of_y(call))
        TRY(run_gradient(&r, call, call->gradient == GRADIENT_A ? SLOT_A : SLOT_B, call->add_gradient));

    problem p;
    solver_view(call, &p);
    if (f->loops_over_groups) return run_groups(&r, &p);
    if (f->is_as_is) return run_core(q, f, s, cores, &p);
    return p.gradient && f->route != ROUTE_DIRECT ? run_panels_with_gradient(&r, &p) : run_panels(&r, &p);
}
