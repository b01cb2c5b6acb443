// The pure half of the planner: names, filters, and the ranking of every solver's estimate.
#include "core/general.h"
#include "plan/planner.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

// Estimates are rough, and the vendor's kernels have had the most testing.
static const double VENDOR_TIE = 1.03;

enum { ANY_WAY = -1, SMALLEST_PANEL = 16 };

typedef struct pin {
    const solver *solver;
    int way;
    settings settings;
} pin;

bool filter_allows(const char *filter, const char *solver_name) {
    if (!filter || !*filter) return true;
    char patterns[MAX_SOLVER_NAME + 1], *rest = NULL;
    (void)snprintf(patterns, sizeof patterns, "%s", filter);
    bool names_some = false, is_named = false;
    for (char *pattern = strtok_r(patterns, ", ", &rest); pattern; pattern = strtok_r(NULL, ", ", &rest)) {
        bool excludes = *pattern == '-',
             matches = fnmatch(pattern + excludes, solver_name, FNM_CASEFOLD) == 0;
        if (excludes && matches) return false;
        names_some |= !excludes, is_named |= matches;
    }
    return is_named || !names_some;
}

static weft_status find_solver(const solver *const *solvers, const char *name, const solver **found) {
    char buffer[MESSAGE_BYTES];
    text names = text_over(buffer, sizeof buffer);
    for (; *solvers; solvers++) {
        *found = *solvers;
        if (strcasecmp((*solvers)->name, name) == 0) return WEFT_OK;
        text_add(&names, "%s%s", names.length ? ", " : "", (*solvers)->name);
    }
    return REFUSE("solver '%s' is not one of this device's: %s", name, buffer);
}

static weft_status find_way(const solver *s, const char *name, int *way) {
    char buffer[MESSAGE_BYTES];
    text names = text_over(buffer, sizeof buffer);
    for (*way = 0; s->fits[*way]; ++*way) {
        if (strcasecmp(s->fits[*way], name) == 0) return WEFT_OK;
        text_add(&names, "%s%s", *way ? ", " : "", s->fits[*way]);
    }
    return REFUSE("solver %s: fit is '%s', but must be one of %s", s->name, name, buffer);
}

static weft_status parse_pin(const solver *const *solvers, const char *name, pin *p) {
    char words[MAX_SOLVER_NAME + 1], *rest = words;
    if (strnlen(name, sizeof words) == sizeof words)
        return REFUSE("the solver's name is longer than %d bytes", MAX_SOLVER_NAME);
    (void)snprintf(words, sizeof words, "%s", name);
    TRY(find_solver(solvers, strsep(&rest, ":"), &p->solver));
    while (rest) {
        char *value = strsep(&rest, ","), *key = strsep(&value, "=");
        if (!value) return REFUSE("solver %s: '%s' is not of the form key=value", p->solver->name, key);
        if (p->solver->fits && strcasecmp(key, "fit") == 0)
            TRY(find_way(p->solver, value, &p->way));
        else
            TRY(setting_parse(p->solver->name, p->solver->settings, key, value, &p->settings));
    }
    return WEFT_OK;
}

void candidate_name(const candidate *c, text *to) {
    text_add(to, "%s", c->solver->name);
    if (c->solver->fits) text_add(to, ":fit=%s", c->solver->fits[c->way]);
    settings_print(c->solver->settings, &c->offer.settings, c->solver->fits ? ',' : ':', to);
}

double candidate_us(const candidate *c) {
    return c->fit.us + c->fit.runs * c->offer.estimate.us;
}

// One problem, as each solver is asked about it.
typedef struct ranking {
    const solver *const *solvers;
    const plan_request *request;
    pin pinned;
    fitting fitting;
    bool lacks_scratch; // For an invariant problem, on all that offer it.
} ranking;

static bool fits_at_worst(const ranking *r);

static weft_status ranking_start(ranking *r, const solver *const *solvers, const device_model *model,
                                 const problem *key, const plan_request *request) {
    r->solvers = solvers, r->request = request;
    r->pinned = (pin){.way = ANY_WAY};
    if (request->solver) TRY(parse_pin(solvers, request->solver, &r->pinned));
    // Nothing to multiply: no solver's concern, pinned or not.
    if (problem_is_trivial(key)) r->pinned = (pin){.solver = &general_solver, .way = ANY_WAY};
    fitting_start(&r->fitting, key, model, request->scratch_limit, request->group_rows);
    r->lacks_scratch = false;
    if (key->invariant && !r->pinned.solver) r->lacks_scratch = !fits_at_worst(r);
    return WEFT_OK;
}

// Start with `way` at ANY_WAY. False after the last.
static bool next_way(const ranking *r, const solver *s, int *way) {
    if (r->pinned.solver && s != r->pinned.solver) return false;
    if (r->pinned.way == ANY_WAY) return ++*way == 0 || (s->fits && s->fits[*way]);
    bool is_first = *way == ANY_WAY;
    *way = r->pinned.way;
    return is_first;
}

static const problem *core_of(const ranking *r, const fit *f, problem *room) {
    if (f->is_as_is) return &r->fitting.view;
    fit_core(f, r->fitting.key, 0, room);
    return room;
}

// Completes a candidate that has its solver and its fit.
static const char *make_offer(const ranking *r, candidate *c) {
    problem room;
    c->offer.settings = c->pinned = r->pinned.settings;
    c->offer.estimate = (estimate){0};
    c->offer.scratch_limit = r->request->scratch_limit - c->fit.scratch_bytes;
    const char *declined = c->solver->estimate(core_of(r, &c->fit, &room), r->fitting.model, &c->offer);
    c->us = candidate_us(c);
    if (declined || c->offer.estimate.scratch <= c->offer.scratch_limit) return declined;
    return "it needs more scratch than the limit allows";
}

static bool repeats(const ranking *r, const candidate *earlier, const candidate *c) {
    if (earlier->declined || earlier->solver != c->solver) return false;
    if (earlier->fit.route != c->fit.route || earlier->fit.staged != c->fit.staged) return false;
    problem rooms[2];
    return memcmp(core_of(r, &earlier->fit, &rooms[0]), core_of(r, &c->fit, &rooms[1]), sizeof *rooms) == 0;
}

static double handicap_of(const solver *s) {
    return s->is_vendor ? 1 : VENDOR_TIE;
}

static double rank_of(const candidate *c, const plan_request *request) {
    if (c->declined) return INFINITY;
    if (c->solver == &general_solver && !filter_allows(request->filter, c->solver->name)) return 1e300;
    // The vendor's 16-bit estimates err on the low side, so that weft takes only what it wins. Where a finish
    // pass follows, the vendor has no call to lose to.
    bool is_flattered = c->solver->is_vendor && c->fit.route == ROUTE_FINISHED &&
                        c->fit.needs.operands[SLOT_A].type &&
                        type_bits(c->fit.needs.operands[SLOT_A].type) == 16;
    return c->us * handicap_of(c->solver) + (is_flattered ? fmin(c->us / 4, 10) + c->us / 8 : 0);
}

static bool is_allowed(const ranking *r, const solver *s) {
    return r->pinned.solver ? s == r->pinned.solver
                            : s == &general_solver || filter_allows(r->request->filter, s->name);
}

static bool claims_invariance(const ranking *r, const solver *s) {
    return !r->lacks_scratch && s->is_invariant && s->is_invariant(r->fitting.key, r->fitting.model);
}

// The smallest panel of an invariant problem, with nothing left that depends on m or on alignment. A is as
// badly aligned as can be, and with one row it does not show whether it runs down columns or must be staged.
static void worst_panel(const problem *key, problem *worst) {
    *worst = *key;
    worst->m = SMALLEST_PANEL, worst->b_is_a = false;
    operand *a = &worst->operands[SLOT_A], *b = &worst->operands[SLOT_B];
    a->col_stride = leading_dimension(a, key->m, key->k, true) ? 1 : 2;
    a->row_stride = 2 * key->k + 1;
    a->batch_stride |= a->batch_stride > 0, a->head_stride |= a->head_stride > 0;
    a->address = (uint64_t)larger(bytes_of(a->type, 1), 1), b->address = MAX_ALIGNMENT;
    int64_t *strides[] = {&b->row_stride, &b->col_stride, &b->batch_stride, &b->head_stride};
    for (size_t i = 0; i < COUNT_OF(strides); i++)
        if (*strides[i] > 1) *strides[i] = round_up(*strides[i], SMALLEST_PANEL);
}

// Whether a solver that offers invariance can run that within the limit. If not, the general solver takes
// every m.
static bool fits_at_worst(const ranking *r) {
    problem worst;
    worst_panel(r->fitting.key, &worst);
    ranking probe = *r;
    fitting_start(&probe.fitting, &worst, r->fitting.model, r->request->scratch_limit, 0);
    for (const solver *const *s = r->solvers; *s; s++) {
        if (!is_allowed(r, *s) || !claims_invariance(r, *s)) continue;
        candidate c = {.solver = *s};
        for (c.way = ANY_WAY; next_way(r, *s, &c.way);)
            if (!fit_problem(&probe.fitting, *s, c.way, INFINITY, &c.fit) && !make_offer(&probe, &c))
                return true;
    }
    return false;
}

static const char *why_left_out(const ranking *r, const solver *s) {
    if (!is_allowed(r, s)) return "the list of solvers leaves it out";
    if (!r->fitting.key->invariant || problem_is_trivial(r->fitting.key)) return NULL;
    if (s != &general_solver)
        return claims_invariance(r, s)
                   ? NULL
                   : "it does not offer batch_invariant for this problem and scratch limit";
    // The general solver sums in another order than the others, so it can't be their last resort.
    for (const solver *const *other = r->solvers; *other; other++)
        if (is_allowed(r, *other) && claims_invariance(r, *other))
            return "with batch_invariant, its bits would differ from those of the solver that other sizes "
                   "get";
    return NULL;
}

weft_status planner_rank(const solver *const *solvers, const device_model *model, const problem *key,
                         const plan_request *request, candidate *ranked, int *count) {
    ranking r;
    TRY(ranking_start(&r, solvers, model, key, request));
    *count = 0;
    for (const solver *const *s = solvers; *s; s++) {
        for (int way = ANY_WAY; next_way(&r, *s, &way) && *count < MAX_CANDIDATES;) {
            candidate c = {.solver = *s, .way = way, .declined = why_left_out(&r, *s)};
            c.offer.settings = c.pinned = r.pinned.settings;
            if (!c.declined) c.declined = fit_problem(&r.fitting, *s, way, INFINITY, &c.fit);
            if (!c.declined) c.declined = make_offer(&r, &c);
            for (int i = 0; i < *count && !c.declined; i++)
                if (repeats(&r, &ranked[i], &c)) c.declined = "an earlier fit comes to the same";

            int place = (*count)++;
            for (; place > 0 && rank_of(&c, request) < rank_of(&ranked[place - 1], request); place--)
                ranked[place] = ranked[place - 1];
            ranked[place] = c;
        }
    }
    return WEFT_OK;
}

// ---- The best alone ----

typedef struct contender {
    int place; // In the back end's list, which settles ties.
    double least_us;
} contender;

typedef struct leader {
    candidate *candidate;
    double rank;
    int place;
} leader;

// The most promising first, so that few of the others need to be asked.
static int line_up(const ranking *r, contender *line) {
    int count = 0;
    double (*asked)(const problem *, const device_model *) = NULL, answer = 0;
    for (int place = 0; r->solvers[place] && count < MAX_CANDIDATES; place++) {
        const solver *s = r->solvers[place];
        if (s->least_us && s->least_us != asked)
            answer = (asked = s->least_us)(&r->fitting.view, r->fitting.model);
        contender fresh = {place, s->least_us ? answer : 0};
        int at = count++;
        for (; at > 0 && fresh.least_us < line[at - 1].least_us; at--)
            line[at] = line[at - 1];
        line[at] = fresh;
    }
    return count;
}

static void note_refusal(leader *best, const solver *s, const char *reason) {
    if (!best->candidate->solver) best->candidate->solver = s, best->candidate->declined = reason;
}

static void challenge(const ranking *r, contender by, leader *best) {
    const solver *s = r->solvers[by.place];
    candidate c;
    c.solver = s, c.declined = NULL;
    bool has_tried_as_is = false;
    for (c.way = ANY_WAY; next_way(r, s, &c.way);) {
        double spare_us = best->rank / handicap_of(s) - by.least_us;
        if (spare_us < 0) return;
        const char *declined = fit_problem(&r->fitting, s, c.way, spare_us, &c.fit);
        if (!declined && c.fit.is_as_is && has_tried_as_is) continue;
        has_tried_as_is |= !declined && c.fit.is_as_is;
        if (!declined) declined = make_offer(r, &c);
        if (declined) {
            note_refusal(best, s, declined);
            continue;
        }
        double rank = rank_of(&c, r->request);
        if (rank > best->rank || (rank == best->rank && by.place >= best->place)) continue;
        *best->candidate = c;
        best->rank = rank, best->place = by.place;
    }
}

weft_status planner_best(const solver *const *solvers, const device_model *model, const problem *key,
                         const plan_request *request, candidate *best) {
    ranking r;
    TRY(ranking_start(&r, solvers, model, key, request));
    contender line[MAX_CANDIDATES];
    leader so_far = {best, INFINITY, 0};
    best->solver = NULL;
    for (int i = 0, count = line_up(&r, line); i < count; i++) {
        const solver *s = solvers[line[i].place];
        const char *left_out = why_left_out(&r, s);
        if (!left_out) challenge(&r, line[i], &so_far);
        if (left_out && is_allowed(&r, s)) note_refusal(&so_far, s, left_out);
    }
    return best->solver ? WEFT_OK : FAIL(WEFT_UNSUPPORTED, "the device has no solver for it");
}

double planner_vendor_us(const solver *const *solvers, const device_model *model, const problem *key) {
    const plan_request usual = {.scratch_limit = DEFAULT_SCRATCH_LIMIT};
    ranking r;
    if (ranking_start(&r, solvers, model, key, &usual) != WEFT_OK) return 0;
    for (const solver *const *s = solvers; *s; s++) {
        candidate c = {.solver = *s};
        for (c.way = ANY_WAY; (*s)->is_vendor && !why_left_out(&r, *s) && next_way(&r, *s, &c.way);) {
            bool is_direct = !fit_problem(&r.fitting, *s, c.way, 0, &c.fit) && !c.fit.staged &&
                             c.fit.route == ROUTE_DIRECT;
            if (is_direct && !make_offer(&r, &c)) return c.us;
        }
    }
    return 0;
}
