// Hopper's solver for groups whose offsets are on the device.
#ifndef WEFT_CUDA_HOPPER_GROUPS_H
#define WEFT_CUDA_HOPPER_GROUPS_H

#include "core/solver.h"

extern const solver hopper_groups_solver;

#endif
