// How long the grouped kernels take. The host knows only the mean size of a group.
#ifndef WEFT_CUDA_HOPPER_GROUPS_ESTIMATE_H
#define WEFT_CUDA_HOPPER_GROUPS_ESTIMATE_H

#include "cuda/hopper/groups.h"

typedef struct {
    hopper_group_tile tile;
    int width; // Of one block's right side.
    bool is_swapped, shares_a, shares_b, is_shifted, has_counter, in_turns;
} hopper_groups_shape;

estimate hopper_groups_estimate(const problem *p, const device_model *model, hopper_groups_shape shape,
                                uint64_t packed_bytes);
estimate hopper_turned_groups_estimate(const problem *p, const device_model *model, hopper_group_tile tile,
                                       uint64_t packed_bytes);

#endif
