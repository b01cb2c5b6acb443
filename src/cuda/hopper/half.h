// Hopper's solvers for f16 and bf16, and what they have in common.
#ifndef WEFT_CUDA_HOPPER_HALF_H
#define WEFT_CUDA_HOPPER_HALF_H

#include "core/solver.h"
#include "cuda/hopper/half_params.h"
#include "cuda/hopper/stages.h"

extern const solver hopper_16_solver, hopper_decode_solver, hopper_strided_solver;

enum { HOPPER_MAX_SLICES = 8 }; // The largest cluster that every card has.

extern const char *const HOPPER_HALF_FITS[];

// A value of the setting `share` has one of these for each doubling of the blocks that load that operand once
// between them.
enum { HOPPER_SHARE_NONE, HOPPER_SHARE_A, HOPPER_SHARE_B = 4 };
extern const setting_choice HOPPER_PAIR_SHARES[], HOPPER_SHARES[];

static inline int hopper_sharing(int64_t share, slot which) {
    return (int)(which == SLOT_A ? share % HOPPER_SHARE_B : share / HOPPER_SHARE_B);
}

const char *hopper_why_not_staged(const problem *p, slot which);
const char *hopper_half_needs(const problem *p, const device_model *model, int fit, needs *n);
bool hopper_half_is_invariant(const problem *p, const device_model *model);
// The slices into which both kernels cut the sums of an invariant problem.
int hopper_invariant_slices(int64_t n, int64_t k);
// Whether each row is made of whole, aligned runs of adjacent values.
bool hopper_comes_in_runs(const operand *o, int64_t columns, int64_t run);
// With the least staging (staging.h).
hopper_half_output hopper_half_output_of(const problem *core);

// Puts a decode block's stages after its inbox of so many pairs of sums. Gives the size of all, or 0 if
// `resident` blocks don't fit on an SM.
uint32_t hopper_place_decode_stages(hopper_stages *stages, int inbox_size, int resident, int steps);

// The solvers' state.
typedef struct {
    CUfunction matmul, pack, sum;
    CUfunction reset; // Of the groups' counter.
} hopper_half_kernels;

weft_status hopper_half_load(const queue *q, cuda_module *module, const char *name, const offer *o,
                             void **state);
void hopper_half_release(device *on, void *state);

static inline int64_t hopper_half_steps(int64_t k) {
    return divide_up(k, HOPPER_HALF_STEP);
}

#endif
