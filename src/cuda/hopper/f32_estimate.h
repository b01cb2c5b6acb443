// The time that one way to run an f32 matmul takes.
#ifndef WEFT_CUDA_HOPPER_F32_ESTIMATE_H
#define WEFT_CUDA_HOPPER_F32_ESTIMATE_H

#include "cuda/hopper/f32_cut.h"

// What all the ways to run one problem have in common.
typedef struct {
    const problem *problem;
    const device_model *model;
    double memory_us, epilogue_us, slowness;
    bool is_shifted[2]; // Whether the kernel's A is, by `swapped`.
    int folds;
} hopper_f32_costs;

hopper_f32_costs hopper_f32_costs_of(const problem *p, const device_model *model);
estimate hopper_f32_estimate(const hopper_f32_costs *costs, const hopper_f32_choice *choice,
                             const hopper_f32_cut *cut);
// No estimate for this tile, orientation and split of B is lower, whatever its slices and panels.
double hopper_f32_least_us_of(const hopper_f32_costs *costs, const hopper_f32_choice *choice,
                              const hopper_tiling *whole);
// As a solver's `least_us`.
double hopper_f32_least_us(const problem *p, const device_model *model);

#endif
