// Lists the ways to run an f32 matmul on Hopper, with an estimate of each. All of it is pure arithmetic.
#ifndef WEFT_CUDA_HOPPER_F32_CHOOSE_H
#define WEFT_CUDA_HOPPER_F32_CHOOSE_H

#include "core/solver.h"
#include "cuda/hopper/f32_cut.h"

extern const setting_spec HOPPER_F32_SETTINGS[];

// The best offers within `base`'s settings and scratch, best first. Each has all of its settings given.
int hopper_f32_offers(const problem *core, const device_model *model, const offer *base, offer *best,
                      int capacity);
hopper_f32_choice hopper_f32_choice_of(const settings *chosen);
// The settings of a plan that borrows from D (f32_borrow.h). Each of its bands has its own.
settings hopper_f32_borrowing(void);
bool hopper_f32_borrows(const settings *chosen);

#endif
