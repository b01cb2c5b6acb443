// How long hopper-decode takes, and what its estimate shares with that of hopper-16.
#ifndef WEFT_CUDA_HOPPER_DECODE_ESTIMATE_H
#define WEFT_CUDA_HOPPER_DECODE_ESTIMATE_H

#include "core/solver.h"
#include "cuda/hopper/stages.h"

typedef struct {
    int rows, columns, slices, slice_steps;
    int resident; // The blocks that fit on an SM.
    double blocks, bytes;
} hopper_decode_shape;

// Whether the next kernel's blocks find SMs of their own while these run.
static inline bool hopper_leaves_room(double blocks, const device_model *model) {
    return blocks <= 0.4 * model->processors;
}

static inline double hopper_weight_bytes(const problem *p) {
    return hopper_value_bytes(p) * (double)p->n * (double)p->k * (double)(p->batches * p->heads);
}

// Of a copy of this size.
double hopper_pack_us(double bytes, const device_model *model);
estimate hopper_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                hopper_decode_shape shape);

#endif
