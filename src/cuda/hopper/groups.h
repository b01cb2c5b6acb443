// Hopper's solvers for groups whose offsets are on the device, and what they have in common.
#ifndef WEFT_CUDA_HOPPER_GROUPS_H
#define WEFT_CUDA_HOPPER_GROUPS_H

#include "core/solver.h"
#include "cuda/hopper/groups_params.h"

extern const solver hopper_groups_solver, hopper_groups_turned_solver;

// The largest tile of a block or pair, and what a group is cut at multiples of.
typedef struct {
    int rows, columns, grain;
} hopper_group_tile;

// Whatever the offsets are. 0 if that is too many to number.
uint32_t hopper_most_group_tiles(const problem *core, hopper_group_tile tile);
hopper_groups hopper_groups_of(const queue *q, const problem *core, hopper_group_tile tile);

// Most groups are then one tile high.
static inline bool hopper_reads_weights_once(const problem *p, hopper_group_tile tile) {
    return 2 * p->m <= tile.rows * p->groups && p->operands[SLOT_B].batch_stride;
}

#endif
