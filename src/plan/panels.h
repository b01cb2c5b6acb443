// Where a fitted problem may be cut, and the panels that the cuts leave.
#ifndef WEFT_PLAN_PANELS_H
#define WEFT_PLAN_PANELS_H

#include "plan/fit.h"

// Panels start on multiples of these, which keep alignment and, while they are large, whole tiles.
enum { ALIGNED_STEP = 16, TILE_STEP = 256 };

// The loops of run.c, outermost first.
typedef enum axis { AXIS_BATCH, AXIS_HEAD, AXIS_N, AXIS_M, AXIS_K, AXES } axis;

static inline int64_t *along(region *r, axis a) {
    int64_t *sizes[AXES] = {&r->batch, &r->head, &r->n, &r->m, &r->k};
    return sizes[a];
}

static inline int64_t size_along(region r, axis a) {
    return *along(&r, a);
}

static inline int64_t cuts_along(const fit *f, axis a) {
    return divide_up(size_along(f->whole, a), larger(1, size_along(f->panel, a)));
}

static inline bool follows(dimension d, axis a) {
    return a == AXIS_M ? d == DIM_M : a == AXIS_K ? d == DIM_K : d == DIM_N || d == DIM_OUTPUT_N;
}

// What a panel's size must be a multiple of, so that no block of scales is split. 0 if the axis can't be cut.
int64_t panel_step(const fit *f, const problem *p, axis a);
// Cuts an axis into more panels, all about as large. False if it can't be cut further.
bool shrink_panel(fit *f, const problem *p, axis a);
// The key of the first panel of a size, with addresses only as aligned as every panel's are.
void panel_key(const fit *f, const problem *p, region size, problem *panel);
// The inverse of core_shape. False if no panel has that shape.
bool size_of_shape(const fit *f, int shape, region *size);

#endif
