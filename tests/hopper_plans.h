// The plans of Hopper's solvers, beside cuBLASLt and the general solver.
#ifndef WEFT_TESTS_HOPPER_PLANS_H
#define WEFT_TESTS_HOPPER_PLANS_H

#include "core/general.h"
#include "cuda/hopper/eight.h"
#include "cuda/hopper/f32.h"
#include "cuda/hopper/groups.h"
#include "plans.h"

static const solver *const SOLVERS[] = {&cublaslt_solver,      &hopper_f32_solver,
                                        &hopper_16_solver,     &hopper_8_solver,
                                        &hopper_groups_solver, &hopper_groups_turned_solver,
                                        &hopper_decode_solver, &hopper_strided_solver,
                                        &general_solver,       NULL};

static inline candidate best_on(device_model model, const char *spelling, const char *pin,
                                uint64_t scratch_limit) {
    return best_among(SOLVERS, model, spelling,
                      (plan_request){.solver = pin, .scratch_limit = scratch_limit});
}

static inline candidate best_for(const char *spelling, const char *pin) {
    return best_on(cuda_model(&H100, 0), spelling, pin, DEFAULT_SCRATCH_LIMIT);
}

static inline void assert_plan_has(const char *spelling, const char *expected) {
    const char *found = described(best_for(spelling, NULL));
    if (!strstr(found, expected)) fail_msg("%s: '%s', not '%s'", spelling, found, expected);
}

#endif
