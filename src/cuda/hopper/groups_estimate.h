// How long the grouped kernels take. The host knows only the mean size of a group.
#ifndef WEFT_CUDA_HOPPER_GROUPS_ESTIMATE_H
#define WEFT_CUDA_HOPPER_GROUPS_ESTIMATE_H

#include "core/solver.h"

typedef struct {
    int columns; // Of one block's tile.
    bool shares_a, shares_b, is_shifted, has_counter;
} hopper_groups_shape;

estimate hopper_groups_estimate(const problem *p, const device_model *model, hopper_groups_shape shape,
                                uint64_t packed_bytes);

#endif
