// The planner fits a problem to each solver, and prepares the one with the lowest estimate.
#ifndef WEFT_PLAN_PLANNER_H
#define WEFT_PLAN_PLANNER_H

#include "plan/fit.h"

#include <stdatomic.h>

enum { DEFAULT_SCRATCH_LIMIT = 256 << 20, MAX_CANDIDATES = 64 };

// All that a plan depends on besides its problem and its device.
typedef struct plan_request {
    const char *solver; // A pinned name, or NULL.
    const char *filter; // Patterns that narrow the solvers, or NULL. The general solver is the last resort.
    uint64_t scratch_limit;
    int64_t group_rows;          // 0: the rows shared evenly.
    const struct wisdom *wisdom; // Or NULL. A pin overrides it.
} plan_request;

// One solver, fitted one way.
typedef struct candidate {
    const solver *solver;
    int way;
    const char *declined; // The reason, or NULL.
    fit fit;
    settings pinned;
    offer offer;
    double us; // The solver's estimate over all panels, and the fit's.
} candidate;

typedef struct plan {
    atomic_int references;
    bool is_one_call; // The solver runs on the call as it is.
    uint64_t scratch_bytes;
    bool is_from_wisdom;
    bool provisional; // A better solver declined during a capture, so this plan must not be cached.
    int shapes;
    problem key;
    candidate chosen;
    prepared_core cores[]; // One for each shape.
} plan;

// Every way of every solver, the lowest estimate first and those that declined last. Pure.
// `ranked` holds MAX_CANDIDATES. It fails only on a pinned name that is wrong.
weft_status planner_rank(const solver *const *solvers, const device_model *model, const problem *key,
                         const plan_request *request, candidate *ranked, int *count);
// The first of that ranking, at a small part of its cost. If all decline, it is one of those.
weft_status planner_best(const solver *const *solvers, const device_model *model, const problem *key,
                         const plan_request *request, candidate *best);
// The estimate of the vendor's library with nothing staged or finished, or 0 if it has no such call.
double planner_vendor_us(const solver *const *solvers, const device_model *model, const problem *key);
double candidate_us(const candidate *c);
// The name that pins it.
void candidate_name(const candidate *c, text *to);
// Whether a list of patterns such as "cublas*,general" or "-hopper*" lets a solver in.
bool filter_allows(const char *filter, const char *solver_name);
bool plan_has_wisdom(const problem *key, const plan_request *request);

// These run between the device's `enter` and `leave`.
weft_status plan_new(const queue *q, const problem *key, const plan_request *request, plan **made);
void plan_release(device *on, plan *p);
// `call` has the plan's key. A queue that comes with scratch has enough; otherwise the pool lends it.
weft_status plan_run(const queue *q, const plan *p, const problem *call);
void plan_describe(const plan *p, weft_plan_info *info);
// The best plans that prepare, with each solver's variants.
weft_status plan_list(const queue *q, const problem *key, const plan_request *request, weft_plan_info *best,
                      size_t capacity, size_t *count);

#endif
