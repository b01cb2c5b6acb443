// Launches the f32 kernels for one panel.
#ifndef WEFT_CUDA_HOPPER_F32_LAUNCH_H
#define WEFT_CUDA_HOPPER_F32_LAUNCH_H

#include "cuda/device.h"
#include "cuda/hopper/f32_cut.h"

typedef struct {
    hopper_f32_choice choice;
    hopper_f32_cut cut;
    int processors, folds;
    CUfunction list_tiles, split_b, matmul, sum_slices;
} hopper_f32_plan;

weft_status hopper_f32_launch(const queue *q, const hopper_f32_plan *plan, const problem *panel);

#endif
