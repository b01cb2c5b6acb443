// Finds hopper-16's settings.
#ifndef WEFT_CUDA_HOPPER_TILE_CHOOSE_H
#define WEFT_CUDA_HOPPER_TILE_CHOOSE_H

#include "core/solver.h"

extern const setting_spec HOPPER_TILE_SETTINGS[];

// As a solver's `estimate` and `variants`.
const char *hopper_tile_offer(const problem *core, const device_model *model, offer *o);
int hopper_tile_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity);

#endif
