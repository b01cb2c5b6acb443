// Searches every combination of a solver's settings for the lowest estimates.
#ifndef WEFT_CUDA_HOPPER_OFFERS_H
#define WEFT_CUDA_HOPPER_OFFERS_H

#include "core/solver.h"

typedef struct {
    const setting_spec *specs;
    // Whether the search should try this value of a setting that is not pinned. It sees those before `index`.
    bool (*is_worth_trying)(const problem *core, const device_model *, const int64_t *values, int index);
    // The estimate for one value of each setting, or false where they don't go together.
    bool (*estimate)(const problem *core, const device_model *, const int64_t *values, void *memo,
                     estimate *);
    void *memo; // Optional: what one estimate keeps for the next.
} hopper_search;

// Makes room for an offer in a list of the `count` best. NULL if the list is full of better ones.
offer *hopper_place_offer(offer *best, int *count, int capacity, double us);
// The best offers within `base`'s settings, best first. Each has all of its settings given.
int hopper_offers(const hopper_search *search, const problem *core, const device_model *model,
                  const offer *base, offer *best, int capacity);
// As a solver's `estimate`.
const char *hopper_best_offer(const hopper_search *search, const problem *core, const device_model *model,
                              offer *o);

#endif
