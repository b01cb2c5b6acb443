// What Hopper's solvers have in common for fp8 and int8, beyond half.h.
#ifndef WEFT_CUDA_HOPPER_EIGHT_H
#define WEFT_CUDA_HOPPER_EIGHT_H

#include "cuda/hopper/eight_params.h"
#include "cuda/hopper/half.h"

extern const solver hopper_8_solver;

// For the fits of HOPPER_HALF_FITS.
const char *hopper_eight_needs(const problem *p, const device_model *model, int fit, needs *n);
// Whether the tile kernel's second form does the whole epilogue, which has computed scales.
bool hopper_eight_computes_scales(const problem *p);
bool hopper_eight_is_invariant(const problem *p, const device_model *model);
// The slices into which both kernels cut the sums of an invariant problem, or 0 if any cut gives the same
// bits.
int hopper_eight_invariant_slices(const problem *p);

// Makes room in a planned feed for the scales that change along k. False if a kernel can't run the core so.
bool hopper_plan_scales(const problem *core, const hopper_side_request requests[HOPPER_SIDES],
                        hopper_stages *stages);
// The tile kernel's own shared memory for the other scales.
uint32_t hopper_kept_scale_bytes(const problem *core);

// `a_side` is HOPPER_LEFT for the tile kernel.
hopper_eight hopper_eight_of(const problem *core, int a_side);
hopper_half_output hopper_eight_output_of(const problem *core);

// As hopper_half_load.
weft_status hopper_eight_load(const queue *q, cuda_module *module, const char *name, const offer *o,
                              void **state);
// Copies the feed's packed sides to the addresses that they have been given.
weft_status hopper_pack_bytes(const queue *q, const problem *p, CUfunction pack, const hopper_feed *feed);

#endif
