// What the planner chooses for a card that need not be there.
#ifndef WEFT_TESTS_PLANS_H
#define WEFT_TESTS_PLANS_H

#include "cuda/cublas/cublas.h"
#include "plan/planner.h"
#include "support.h"

static const cuda_card H100 = {"H100", 9, 0, 132, 1980000, 2619000, 5120, 80ULL << 30, 50 << 20};
static const cuda_card A100 = {"A100", 8, 0, 108, 1410000, 1593000, 5120, 80ULL << 30, 40 << 20};

static inline candidate best_among(const solver *const *solvers, device_model model, const char *spelled,
                                   plan_request request) {
    static candidate ranked[MAX_CANDIDATES];
    problem key = parsed(spelled);
    int count = 0;
    if (planner_rank(solvers, &model, &key, &request, ranked, &count) != WEFT_OK)
        fail_msg("%s: %s", spelled, error_reason());
    return ranked[0];
}

// Its name, a space and the steps of its fit. It lasts until the next call.
static inline const char *described(candidate c) {
    static char buffer[256];
    text to = text_over(buffer, sizeof buffer);
    candidate_name(&c, &to);
    text_add(&to, " ");
    fit_describe(&c.fit, &to);
    return buffer;
}

static inline void assert_declined(candidate c, const char *spelled, const char *words) {
    if (!c.declined || !strstr(c.declined, words))
        fail_msg("%s: '%s' is not in: %s", spelled, words, c.declined ? c.declined : "taken");
}

#endif
