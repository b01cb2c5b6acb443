// How long hopper-8 takes.
#ifndef WEFT_CUDA_HOPPER_EIGHT_ESTIMATE_H
#define WEFT_CUDA_HOPPER_EIGHT_ESTIMATE_H

#include "core/solver.h"
#include "cuda/hopper/stages.h"

estimate hopper_eight_tile_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                    int columns, double tiles);
double hopper_eight_tile_least_us(const problem *p, const device_model *model);

#endif
