// How long hopper-16 takes.
#ifndef WEFT_CUDA_HOPPER_TILE_ESTIMATE_H
#define WEFT_CUDA_HOPPER_TILE_ESTIMATE_H

#include "cuda/hopper/tile_cut.h"

estimate hopper_tile_estimate(const hopper_tile_problem *facts, const hopper_tile_cut *cut);
// No estimate is under this.
double hopper_tile_least_us(const problem *p, const device_model *model);

#endif
