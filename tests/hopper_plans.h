// The plans that the CUDA back end's solvers make for a card that need not be there.
#ifndef WEFT_TESTS_HOPPER_PLANS_H
#define WEFT_TESTS_HOPPER_PLANS_H

#include "core/general.h"
#include "core/spelling.h"
#include "cuda/cublas/cublas.h"
#include "cuda/hopper/eight.h"
#include "cuda/hopper/f32.h"
#include "cuda/hopper/groups.h"
#include "plan/planner.h"
#include "support.h"

static const solver *const SOLVERS[] = {&cublaslt_solver,      &hopper_f32_solver,
                                        &hopper_16_solver,     &hopper_8_solver,
                                        &hopper_groups_solver, &hopper_groups_turned_solver,
                                        &hopper_decode_solver, &hopper_strided_solver,
                                        &general_solver,       NULL};
static const cuda_card H100 = {"H100", 9, 0, 132, 1980000, 2619000, 5120, 80ULL << 30, 50 << 20};
static const cuda_card A100 = {"A100", 8, 0, 108, 1410000, 1593000, 5120, 80ULL << 30, 40 << 20};

static inline candidate best_on(device_model model, const char *spelling, const char *pin,
                                uint64_t scratch_limit) {
    static candidate ranked[MAX_CANDIDATES];
    problem key;
    plan_request request = {.solver = pin, .scratch_limit = scratch_limit};
    int count = 0;
    if (problem_parse(spelling, &key) != WEFT_OK ||
        planner_rank(SOLVERS, &model, &key, &request, ranked, &count) != WEFT_OK)
        fail_msg("%s: %s", spelling, error_reason());
    return ranked[0];
}

static inline candidate best_for(const char *spelling, const char *pin) {
    return best_on(cuda_model(&H100, 0), spelling, pin, DEFAULT_SCRATCH_LIMIT);
}

static inline void assert_plan_has(const char *spelling, const char *expected) {
    candidate best = best_for(spelling, NULL);
    char buffer[256];
    text described = text_over(buffer, sizeof buffer);
    candidate_name(&best, &described);
    text_add(&described, " ");
    fit_describe(&best.fit, &described);
    if (!strstr(buffer, expected)) fail_msg("%s: '%s', not '%s'", spelling, buffer, expected);
}

#endif
