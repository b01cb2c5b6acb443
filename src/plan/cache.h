// A context's bounded cache of plans.
#ifndef WEFT_PLAN_CACHE_H
#define WEFT_PLAN_CACHE_H

#include "plan/planner.h"

typedef struct plan_cache plan_cache;

weft_status plan_cache_new(plan_cache **made);
void plan_cache_free(plan_cache *cache, device *on);
// Gives a plan to release after use, and says whether it was just made.
weft_status plan_cache_get(plan_cache *cache, const queue *q, const problem *call,
                           const plan_request *request, plan **found, bool *is_new);

// Another name for a plan than its problem, which only its maker understands. An alias lasts as long as the
// cache, so finding one takes no lock and no reference.
typedef struct plan_alias {
    const void *bytes;
    size_t size;
    uint64_t hash; // Of as much as tells most apart.
} plan_alias;

// NULL if there is none. `note` is the copy of what was added with it.
const plan *plan_cache_find_alias(const plan_cache *cache, const plan_alias *alias,
                                  const plan_request *request, const void **note);
// Does nothing if the cache or the host has no room.
void plan_cache_add_alias(plan_cache *cache, device *on, const plan_alias *alias, const plan_request *request,
                          plan *p, const void *note, size_t note_size);

#endif
