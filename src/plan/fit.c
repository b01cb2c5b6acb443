// Decides what to stage, which route the output takes, and when to cut panels. run.c follows the result.
#include "plan/fit.h"

#include "core/general.h"
#include "plan/panels.h"
#include "plan/steps.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    // A triangle is cut so that most panels outside it are skipped, but no finer than fills a GPU.
    TRIANGLE_CUTS = 8,
    TRIANGLE_PANEL = 2048,
    CPU_TRIANGLE_PANEL = 256,
};

static bool is_stageable(slot which) {
    for (int i = 0; i < STAGEABLE_COUNT; i++)
        if (STAGEABLE[i] == which) return true;
    return false;
}

// Where C is D already, no copy is made that could conjugate it.
static bool d_can_hold_c(const problem *p) {
    const operand *c = &p->operands[SLOT_C];
    return c->type == p->operands[SLOT_D].type && !has(p, SLOT_SCALE_C) && !p->gate &&
           !(p->c_is_d && c->conjugate);
}

// Rows in no group must be left alone, so with groups nothing is copied to D, nor is it zeroed.
static fit_route choose_route(const fit *f, const problem *panel) {
    const needs *n = &f->needs;
    const operand *d = &panel->operands[SLOT_D];
    bool writes_d = meets_need(n, panel, SLOT_D) && !(n->n_multiple && f->whole.n % n->n_multiple);
    // Only the finish pass is known to carry these from one panel to the next.
    bool spans_panels = !is_one_panel(f) && (panel->gradient || panel->triangle || has(panel, SLOT_AMAX));
    if (n->epilogue && !cuts_k(f) && !spans_panels) {
        bool is_direct = writes_d;
        for (slot which = 0; which < SLOT_COUNT; which++) {
            if (which == SLOT_C && n->c_in_d)
                is_direct &= !has(panel, SLOT_C) || (d_can_hold_c(panel) && !panel->groups);
            else if (!is_stageable(which))
                is_direct &= meets_need(n, panel, which);
        }
        if (is_direct) return ROUTE_DIRECT;
        uint32_t inputs =
            1U << SLOT_A | 1U << SLOT_B | 1U << SLOT_SCALE_A | 1U << SLOT_SCALE_B | 1U << SLOT_BIAS;
        bool keeps_type = !n->operands[SLOT_D].type || n->operands[SLOT_D].type == d->type;
        if (has_only(panel, inputs | 1U << SLOT_D) && keeps_type && !panel->gate && !panel->triangle)
            return ROUTE_REPACKED;
    }
    bool d_is_free = !panel->c_is_d && !panel->gate && !panel->triangle && !(panel->groups && cuts_k(f));
    return writes_d && d_is_free && d->type == n->sums_type ? ROUTE_IN_PLACE : ROUTE_FINISHED;
}

static void choose_staging(fit *f, const problem *panel) {
    const needs *n = &f->needs;
    bool pads_k = n->k_multiple && f->whole.k % n->k_multiple,
         pads_n = n->n_multiple && f->whole.n % n->n_multiple;
    f->staged = 0;
    for (const slot *which = STAGEABLE; which < STAGEABLE + STAGEABLE_COUNT; which++) {
        bool is_scale = *which == SLOT_SCALE_A || *which == SLOT_SCALE_B;
        bool reaches_solver = *which <= SLOT_B || solver_does_epilogue(f) || (is_scale && n->scales);
        if (!has(panel, *which) || !reaches_solver || f->dequantised >> *which & 1) continue;
        const operand *o = &panel->operands[*which];
        axes on = slot_axes(panel, *which);
        bool full = *which <= SLOT_B;
        bool grows =
            (pads_k && on.rows == DIM_K && (full || o->row_stride)) ||
            (((pads_k && on.cols == DIM_K) || (pads_n && on.cols == DIM_N)) && (full || o->col_stride));
        // A packed layout that suits whole panels does not suit those at the edge.
        bool is_repacked = n->operands[*which].packed && !is_one_panel(f) && (o->row_stride || o->col_stride);
        if (grows || is_dequantised(f, *which) || is_repacked || !meets_need(n, panel, *which))
            f->staged |= 1U << *which;
    }
}

static uint64_t reserve(fit *f, uint64_t bytes) {
    uint64_t offset = f->scratch_bytes;
    f->scratch_bytes += (uint64_t)round_up((int64_t)bytes, MAX_ALIGNMENT);
    return offset;
}

// A gradient's sum may have half of the scratch that is left. Gives its time.
static double reserve_reduction(fit *f, const problem *sum, const device_model *model, uint64_t limit) {
    f->reduce_bytes = general_scratch(sum, model, (limit - f->scratch_bytes) / 2 & -(uint64_t)MAX_ALIGNMENT);
    f->reduce_offset = reserve(f, f->reduce_bytes);
    return general_us(sum, model, f->reduce_bytes);
}

static uint64_t accumulator_bytes(const problem *p, slot which) {
    extents size = problem_extents(p, which);
    return (uint64_t)bytes_of(arithmetic_type(p->arithmetic),
                              size.batches * size.heads * size.rows * size.cols);
}

// Settles all that follows from the panel's size, and gives the first panel and its core.
static void lay_out(fit *f, const problem *p, problem *panel, problem *core) {
    panel_key(f, p, f->panel, panel);
    f->route = choose_route(f, panel);
    choose_staging(f, panel);
    core_step(f, panel, PLANNED_SCRATCH, core);
    memset(f->offsets, 0, sizeof f->offsets);
    f->scratch_bytes = 0;
    for (slot which = 0; which < SLOT_COUNT; which++) {
        bool holds_output = which == SLOT_D && (f->route == ROUTE_REPACKED || f->route == ROUTE_FINISHED);
        if (is_staged(f, which) || holds_output) f->offsets[which] = reserve(f, span_bytes(core, which));
    }
    if (p->gradient && f->route != ROUTE_DIRECT) {
        f->offsets[SLOT_KEPT_Y] = reserve(f, accumulator_bytes(panel, SLOT_KEPT_Y));
        f->offsets[SLOT_GRADIENT] = reserve(f, accumulator_bytes(p, SLOT_GRADIENT));
    }
}

// The axis to cut so that the core keeps within the solver's limits, or AXES.
static axis oversized_axis(const fit *f, const problem *core) {
    const needs *n = &f->needs;
    if (n->max_batches && core->batches > n->max_batches) return AXIS_BATCH;
    for (axis a = AXIS_N; n->max_size && a <= AXIS_K; a++)
        if (size_along(whole_region(core), a) > n->max_size) return a;
    for (slot which = 0; n->max_matrix_bytes && which < SLOT_COUNT; which++) {
        if (!has(core, which) || (which > SLOT_D && which != SLOT_Z)) continue;
        const operand *o = &core->operands[which];
        extents size = problem_extents(core, which);
        int64_t down = (size.rows - 1) * llabs(o->row_stride),
                across = (size.cols - 1) * llabs(o->col_stride);
        if (bytes_of(o->type, down + across + 1) <= n->max_matrix_bytes) continue;
        dimension longer = down > across ? slot_axes(core, which).rows : slot_axes(core, which).cols;
        return longer == DIM_M ? AXIS_M : longer == DIM_K ? AXIS_K : AXIS_N;
    }
    return AXES;
}

// Makes the cut that saves the most scratch. Batches go first, since cutting them repeats no work.
static bool shrink_for_scratch(fit *f, const problem *p) {
    fit best = *f;
    static const axis order[] = {AXIS_BATCH, AXIS_HEAD, AXIS_M, AXIS_N, AXIS_K};
    for (const axis *a = order; a < order + AXES; a++) {
        fit tried = *f;
        problem panel, core;
        if (!shrink_panel(&tried, p, *a)) continue;
        lay_out(&tried, p, &panel, &core);
        if (tried.scratch_bytes >= best.scratch_bytes) continue;
        best = tried;
        if (*a <= AXIS_HEAD) break;
    }
    bool saves = best.scratch_bytes < f->scratch_bytes;
    *f = best;
    return saves;
}

static const char *choose_panel(fit *f, const problem *p, const device_model *model, uint64_t limit,
                                problem *panel, problem *core) {
    uint64_t budget = limit - (uint64_t)smaller((int64_t)f->needs.scratch_wish, (int64_t)(limit / 4));
    int64_t triangle_panel = model->is_gpu ? TRIANGLE_PANEL : CPU_TRIANGLE_PANEL;
    for (;;) {
        lay_out(f, p, panel, core);
        axis oversized = oversized_axis(f, core);
        if (oversized != AXES) {
            if (!shrink_panel(f, p, oversized)) return "the problem can't be cut to its size limits";
        } else if (f->scratch_bytes > budget) {
            if (!shrink_for_scratch(f, p)) return "it needs more scratch than the limit allows";
        } else {
            bool wastes = p->triangle && f->route != ROUTE_DIRECT && cuts_along(f, AXIS_M) < TRIANGLE_CUTS &&
                          smaller(f->panel.m, f->panel.n) >= 2 * triangle_panel;
            if (!wastes || !shrink_panel(f, p, AXIS_M) || !shrink_panel(f, p, AXIS_N)) return NULL;
        }
    }
}

// run.c stages an operand again whenever its own loop, or one outside that, moves on.
static double stagings(const fit *f, const problem *p, slot which) {
    axes on = slot_axes(p, which);
    operand source = staging_source(f, p, which);
    double count = 1, loops = 1;
    for (axis a = 0; a < AXES; a++) {
        loops *= (double)cuts_along(f, a);
        bool moves = a == AXIS_BATCH  ? source.batch_stride != 0
                     : a == AXIS_HEAD ? source.head_stride != 0
                                      : follows(on.rows, a) || follows(on.cols, a);
        if (moves && cuts_along(f, a) > 1) count = loops;
    }
    return count;
}

static void estimate_steps(fit *f, const problem *p, const problem *panel, const problem *core,
                           const device_model *model, uint64_t limit) {
    double panels = 1;
    for (axis a = 0; a < AXES; a++) {
        panels *= (double)cuts_along(f, a);
        f->runs *= (double)size_along(f->whole, a) / (double)size_along(f->panel, a);
    }
    if (p->triangle) f->runs *= 0.5 + 0.5 / (double)smaller(cuts_along(f, AXIS_M), cuts_along(f, AXIS_N));

    problem step;
    for (slot which = 0; which < SLOT_COUNT; which++) {
        bool is_copied_to_d = which == SLOT_C && copies_c_to_d(f, panel, core);
        if (!is_staged(f, which) && !is_copied_to_d) continue;
        step = stage_step(f, panel, core, which);
        double us = general_us(&step, model, 0);
        problem zeros[2];
        for (int left = padding_steps(panel, core, which, zeros); left--;)
            us += general_us(&zeros[left], model, 0);
        f->us += us * stagings(f, p, which);
    }
    if (!finish_step(f, panel, core, PLANNED_SCRATCH, &step)) return;
    double finishes = panels / (double)cuts_along(f, AXIS_K);
    f->us += general_us(&step, model, 0) * finishes;
    if (!p->gradient) return;
    step.gradient = p->gradient;
    step = gradient_step(&step, SLOT_KEPT_Y, true);
    f->us += reserve_reduction(f, &step, model, limit) * finishes + 2 * model->launch_us;
}

static bool has_steps(const fit *f, const problem *p) {
    bool copies_c = f->needs.c_in_d && has(p, SLOT_C) && !p->c_is_d;
    return f->route != ROUTE_DIRECT || f->staged || copies_c;
}

// Each step is a launch, and its operand crosses the bus once more than the solver alone would need.
static double least_steps_us(const fit *f, const problem *p, const device_model *model) {
    bool finishes = f->route == ROUTE_REPACKED || f->route == ROUTE_FINISHED;
    double us = 0;
    for (uint32_t left = f->staged | (uint32_t)finishes << SLOT_D; left; left &= left - 1)
        us += model->launch_us + operand_bytes(p, __builtin_ctz(left)) / model->bytes_per_us;
    return us;
}

static const char *fit_matmul(fit *f, const problem *p, const device_model *model, uint64_t limit,
                              double most_us) {
    // Integer sums stay whole until the finish pass scales them.
    if (has_integer_sums(p)) f->needs.scales = false;
    for (slot input = SLOT_A; input <= SLOT_B; input++) {
        slot scale = scale_of(input);
        if (f->needs.scales || !scale_runs_along_k(p, scale)) continue;
        if (!f->needs.operands[input].type && p->operands[input].type != arithmetic_type(p->arithmetic))
            return "it takes no scales that change along k";
        f->dequantised |= 1U << scale;
    }
    if (!f->needs.sums_type)
        f->needs.sums_type = has_integer_sums(p) ? WEFT_I32 : arithmetic_type(p->arithmetic);
    if (!f->needs.heads) f->panel.head = 1;
    if (is_one_panel(f)) {
        f->route = choose_route(f, p);
        choose_staging(f, p);
        f->is_as_is = !has_steps(f, p) && oversized_axis(f, p) == AXES;
        if (f->is_as_is) return NULL;
        if (least_steps_us(f, p, model) > most_us) return "staging and finishing would take too long";
    }
    problem panel, core;
    const char *declined = choose_panel(f, p, model, limit, &panel, &core);
    if (declined) return declined;
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (which != SLOT_D && which != SLOT_C && !meets_need(&f->needs, &core, which))
            return "an operand can't be staged in the layout that it needs";
    estimate_steps(f, p, &panel, &core, model, limit);
    return NULL;
}

// What panels are cut from: for a loop over groups, a group that has every row.
static void fitted_view(const fit *f, const problem *key, problem *view) {
    solver_view(key, view);
    if (f->loops_over_groups) narrow_to_group(view, 0, 0, view->m);
}

void fitting_start(fitting *to, const problem *key, const device_model *model, uint64_t scratch_limit,
                   int64_t group_rows) {
    to->key = key, to->model = model, to->scratch_limit = scratch_limit, to->group_rows = group_rows;
    solver_view(key, &to->view);
}

static const char *fit_view(fit *f, const fitting *to, const problem *p, const solver *s, int way,
                            double most_us) {
    const char *declined = s->needs(p, to->model, way, &f->needs);
    if (declined) return declined;
    if (p->groups && !f->needs.groups) return "it takes no group offsets";

    f->panel = f->whole = whole_region(p);
    if (f->loops_over_groups) {
        int64_t typical = to->group_rows ? to->group_rows : divide_up(p->m, to->key->groups);
        f->panel.m = smaller(p->m, round_up(2 * smaller(typical, p->m), TILE_STEP));
        if (!panel_step(f, p, AXIS_M)) f->panel.m = p->m;
    }
    if (kind_of(p) == KIND_MATMUL && !problem_is_trivial(p))
        return fit_matmul(f, p, to->model, to->scratch_limit, most_us);
    memset(&f->needs, 0, sizeof f->needs);
    f->is_as_is = true;
    return NULL;
}

static const char *fit_each_group(fit *f, const fitting *to, const solver *s, int way) {
    problem group;
    fitted_view(f, to->key, &group);
    const char *declined = fit_view(f, to, &group, s, way, INFINITY);
    f->is_as_is = false;
    return declined;
}

const char *fit_problem(const fitting *to, const solver *s, int way, double most_us, fit *f) {
    const problem *key = to->key;
    const device_model *model = to->model;
    memset(f, 0, sizeof *f);
    f->runs = 1;
    f->loops_over_groups = key->groups && s->any_shape && !model->is_gpu;
    const char *declined =
        f->loops_over_groups ? fit_each_group(f, to, s, way) : fit_view(f, to, &to->view, s, way, most_us);
    if (declined || !key->gradient || sums_gradient_of_y(key)) return declined;

    problem sum = gradient_step(key, key->gradient == GRADIENT_A ? SLOT_A : SLOT_B, key->add_gradient);
    f->us += reserve_reduction(f, &sum, model, to->scratch_limit);
    return NULL;
}

bool fit_core(const fit *f, const problem *key, int shape, problem *core) {
    region size;
    if (!size_of_shape(f, shape, &size)) return false;
    if (f->is_as_is) {
        solver_view(key, core);
        return true;
    }
    problem p, panel, fitted;
    fitted_view(f, key, &p);
    panel_key(f, &p, size, &panel);
    core_step(f, &panel, PLANNED_SCRATCH, &fitted);
    problem_key(&fitted, core);
    return true;
}

void fit_describe(const fit *f, text *to) {
    static const char *const inputs[STAGEABLE_COUNT] = {"a", "b", "scale_a", "scale_b", "bias"};
    static const char *const routes[] = {"", "repack d", "finish in place", "finish"};
    size_t start = to->length;
    for (int i = 0; i < STAGEABLE_COUNT; i++)
        if (is_staged(f, STAGEABLE[i])) text_add(to, "%s%s", to->length > start ? ", " : "stage ", inputs[i]);
    if (f->route != ROUTE_DIRECT) text_add(to, "%s%s", to->length > start ? "; " : "", routes[f->route]);
    if (f->loops_over_groups) text_add(to, "%sone group at a time", to->length > start ? "; " : "");
    if (is_one_panel(f)) return;
    text_add(to, "%spanels of %" PRId64 "x%" PRId64 "x%" PRId64, to->length > start ? "; " : "", f->panel.m,
             f->panel.n, f->panel.k);
    if (f->whole.batch * f->whole.head > 1) text_add(to, " batch=%" PRId64, f->panel.batch * f->panel.head);
}
