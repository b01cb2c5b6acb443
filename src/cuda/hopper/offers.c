#include "cuda/hopper/offers.h"

typedef struct {
    const hopper_search *search;
    const problem *core;
    const device_model *model;
    uint32_t pinned;
    offer tried, *best;
    int count, capacity;
} ranking;

offer *hopper_place_offer(offer *best, int *count, int capacity, double us) {
    int place = *count;
    while (place > 0 && us < best[place - 1].estimate.us)
        place--;
    if (place == capacity) return NULL;
    if (*count < capacity) ++*count;
    memmove(best + place + 1, best + place, (size_t)(*count - place - 1) * sizeof *best);
    return best + place;
}

static void consider(ranking *r) {
    estimate *cost = &r->tried.estimate;
    if (!r->search->estimate(r->core, r->model, r->tried.settings.values, r->search->memo, cost) ||
        cost->scratch > r->tried.scratch_limit)
        return;
    offer *place = hopper_place_offer(r->best, &r->count, r->capacity, cost->us);
    if (place) *place = r->tried;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each setting.
static void try_from(ranking *r, int index) {
    const setting_spec *spec = &r->search->specs[index];
    if (!spec->name) {
        consider(r);
    } else if (r->pinned >> index & 1) {
        try_from(r, index + 1);
    } else {
        for (int i = 0; spec->choices ? spec->choices[i].name != NULL : spec->min + i <= spec->max; i++) {
            setting_set(&r->tried.settings, index, spec->choices ? spec->choices[i].value : spec->min + i);
            if (r->search->is_worth_trying(r->core, r->model, r->tried.settings.values, index))
                try_from(r, index + 1);
        }
    }
}

int hopper_offers(const hopper_search *search, const problem *core, const device_model *model,
                  const offer *base, offer *best, int capacity) {
    ranking r = {search,
                 core,
                 model,
                 base->settings.given,
                 {.settings = base->settings, .scratch_limit = base->scratch_limit},
                 best,
                 0,
                 capacity};
    try_from(&r, 0);
    return r.count;
}

const char *hopper_best_offer(const hopper_search *search, const problem *core, const device_model *model,
                              offer *o) {
    offer base = *o;
    return hopper_offers(search, core, model, &base, o, 1)
               ? NULL
               : "its settings don't suit these sizes, alignments, SMs and scratch";
}
