// How long the 8-bit kernels take.
#ifndef WEFT_CUDA_HOPPER_EIGHT_ESTIMATE_H
#define WEFT_CUDA_HOPPER_EIGHT_ESTIMATE_H

#include "cuda/hopper/half_estimate.h"

estimate hopper_eight_tile_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                    int columns, double tiles);
double hopper_eight_tile_least_us(const problem *p, const device_model *model);
estimate hopper_eight_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                      hopper_decode_shape shape);

#endif
