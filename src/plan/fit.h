// Fits a matmul to a solver's needs, the same way on every back end:
//
//   for each group and panel { stage the inputs; run the solver on the core; finish }
#ifndef WEFT_PLAN_FIT_H
#define WEFT_PLAN_FIT_H

#include "core/solver.h"

// On the way of every repeated call. The linker puts these together, which spares the caches that a vendor's
// call has just emptied.
#define HOT __attribute__((hot))

// A core is whole or at the edge in each of batches, m, n and k.
enum { CORE_SHAPES = 16 };

typedef enum fit_route {
    ROUTE_DIRECT,   // The solver writes D.
    ROUTE_REPACKED, // It writes D's values to scratch, and they are copied.
    ROUTE_IN_PLACE, // It writes sums into D, and the finish pass works there.
    ROUTE_FINISHED, // It writes sums to scratch for the finish pass.
} fit_route;

typedef struct fit {
    needs needs;
    fit_route route;
    bool loops_over_groups;
    bool is_as_is;        // There is one step, and the core is the solvers' view of the problem.
    uint32_t staged;      // Bit 1 << slot for each input that is staged.
    uint32_t dequantised; // The same for each scale that is applied as its operand is staged.
    region whole, panel;
    double runs; // Of the solver, counted in whole panels.
    // Where each part of the scratch starts. Staged inputs and the sums (SLOT_D) go by their slots.
    uint64_t offsets[SLOT_COUNT];
    uint64_t reduce_offset, reduce_bytes;
    uint64_t scratch_bytes; // The solver's own scratch follows.
    double us;              // Staging and finishing.
} fit;

typedef struct prepared_core {
    bool ready;
    offer offer;
    void *state;
} prepared_core;

// What all the fits of one problem share.
typedef struct fitting {
    const problem *key;
    const device_model *model;
    uint64_t scratch_limit;
    int64_t group_rows;
    problem view; // The key as solvers see it.
} fitting;

void fitting_start(fitting *to, const problem *key, const device_model *model, uint64_t scratch_limit,
                   int64_t group_rows);
// Returns NULL, or why the solver can't have the problem. Pure. It may decline a fit whose staging and
// finishing would take over `most_us`.
const char *fit_problem(const fitting *to, const solver *s, int way, double most_us, fit *f);
// The key of one shape of core. False if no panel has that shape. Shape 0 always exists.
bool fit_core(const fit *f, const problem *key, int shape, problem *core);
// The shape of the core of a panel of this size.
int core_shape(const fit *f, region size);
weft_status run_core(const queue *q, const fit *f, const solver *s, const prepared_core *prepared,
                     const problem *core);
weft_status fit_run(const queue *q, const fit *f, const solver *s, const prepared_core *cores,
                    const problem *call);
// Such as "stage a, b; finish; panels of 2048x4096x4096". Nothing for a direct fit.
void fit_describe(const fit *f, text *to);

#endif
