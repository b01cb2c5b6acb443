// A set-associative cache: a look-up and an eviction each touch one small set.
#include "plan/cache.h"

#include "core/locks.h"

#include <stdlib.h>

enum { SETS = 256, WAYS = 8, ALIASES = 2048 };

// The bytes of a key or of an alias, with the rest of what a plan depends on.
typedef struct name {
    const void *bytes;
    size_t size;
    const char *solver;
    uint64_t scratch_limit;
    int64_t group_rows;
} name;

typedef struct entry {
    plan *plan;
    uint64_t last_use;
    name name;
    uint64_t copies[]; // Of a note, an alias and the solver's name. A key is in its plan.
} entry;

typedef struct set {
    uint32_t hashes[WAYS];
    entry *entries[WAYS];
} set;

struct plan_cache {
    uint64_t clock;
    set sets[SETS];
    _Atomic(entry *) aliases[ALIASES]; // Each is within WAYS places of where its hash points.
};

weft_status plan_cache_new(plan_cache **made) {
    *made = calloc(1, sizeof **made);
    if (!*made) return OUT_OF_HOST_MEMORY();
    return WEFT_OK;
}

static void free_entry(entry *e, device *on) {
    if (e) plan_release(on, e->plan);
    free(e);
}

void plan_cache_free(plan_cache *cache, device *on) {
    if (!cache) return;
    for (set *s = cache->sets; s < cache->sets + SETS; s++)
        for (int way = 0; way < WAYS; way++)
            free_entry(s->entries[way], on);
    for (int i = 0; i < ALIASES; i++)
        free_entry(cache->aliases[i], on);
    free(cache);
}

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        hash = (hash << 23 | hash >> 41) + word;
    }
    return hash;
}

static uint32_t finish_hash(uint64_t hash, const plan_request *request) {
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * odd + request->scratch_limit;
    return (uint32_t)((hash ^ hash >> 32) * odd >> 32);
}

static uint32_t hash_of_key(const problem *key, const plan_request *request) {
    uint64_t hash = mix(0, key, offsetof(problem, operands));
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(key, which)) hash = mix(hash + which, &key->operands[which], sizeof(operand));
    for (int i = 0; request->solver && request->solver[i] && i < MAX_SOLVER_NAME; i++)
        hash = hash * 31 + (unsigned char)request->solver[i];
    return finish_hash(hash, request);
}

static name name_of(const void *bytes, size_t size, const plan_request *request) {
    return (name){bytes, size, request->solver, request->scratch_limit, request->group_rows};
}

static inline bool is_same(const name *a, const name *b) {
    if (a->scratch_limit != b->scratch_limit || a->group_rows != b->group_rows || a->size != b->size)
        return false;
    bool same_pin = a->solver && b->solver ? strcmp(a->solver, b->solver) == 0 : a->solver == b->solver;
    return same_pin && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static plan *look_up(plan_cache *cache, uint32_t hash, const name *wanted) {
    const set *s = &cache->sets[hash % SETS];
    plan *found = NULL;
    lock_object(cache);
    for (int way = 0; way < WAYS && !found; way++) {
        entry *e = s->entries[way];
        if (s->hashes[way] != hash || !e || !is_same(&e->name, wanted)) continue;
        e->last_use = ++cache->clock;
        found = e->plan;
        found->references++;
    }
    unlock_object(cache);
    return found;
}

static entry *new_entry(plan *p, name given, const void *note, size_t note_size) {
    size_t alias_size = given.bytes == &p->key ? 0 : given.size;
    size_t solver_size = given.solver ? strlen(given.solver) + 1 : 0;
    entry *e = malloc(sizeof *e + note_size + alias_size + solver_size);
    if (!e) return NULL;
    char *copies = (char *)e->copies;
    if (note_size) memcpy(copies, note, note_size);
    if (alias_size) given.bytes = memcpy(copies + note_size, given.bytes, alias_size);
    if (solver_size) given.solver = memcpy(copies + note_size + alias_size, given.solver, solver_size);
    *e = (entry){.plan = p, .name = given};
    p->references++;
    return e;
}

static void insert(plan_cache *cache, device *on, uint32_t hash, entry *fresh) {
    if (!fresh) return;
    set *s = &cache->sets[hash % SETS];
    lock_object(cache);
    int oldest = 0;
    for (int way = 1; way < WAYS && s->entries[oldest]; way++)
        if (!s->entries[way] || s->entries[way]->last_use < s->entries[oldest]->last_use) oldest = way;
    entry *evicted = s->entries[oldest];
    fresh->last_use = ++cache->clock;
    s->hashes[oldest] = hash, s->entries[oldest] = fresh;
    unlock_object(cache);
    free_entry(evicted, on);
}

// Planning may load a library, so it runs without the lock. Two threads that race make equal plans.
weft_status plan_cache_get(plan_cache *cache, const queue *q, const problem *call,
                           const plan_request *request, plan **found, bool *is_new) {
    problem key;
    problem_key(call, &key);
    uint32_t hash = hash_of_key(&key, request);
    name wanted = name_of(&key, sizeof key, request);
    *found = look_up(cache, hash, &wanted);
    *is_new = !*found;
    if (*found) return WEFT_OK;
    TRY(plan_new(q, &key, request, found));
    wanted.bytes = &(*found)->key;
    if (!(*found)->provisional) insert(cache, q->device, hash, new_entry(*found, wanted, NULL, 0));
    return WEFT_OK;
}

HOT const plan *plan_cache_find_alias(const plan_cache *cache, const plan_alias *alias,
                                      const plan_request *request, const void **note) {
    name wanted = name_of(alias->bytes, alias->size, request);
    uint32_t hash = finish_hash(alias->hash, request);
    for (uint32_t way = 0; way < WAYS; way++) {
        const entry *e = cache->aliases[(hash + way) % ALIASES];
        if (!e) break;
        *note = e->copies;
        if (is_same(&e->name, &wanted)) return e->plan;
    }
    return NULL;
}

void plan_cache_add_alias(plan_cache *cache, device *on, const plan_alias *alias, const plan_request *request,
                          plan *p, const void *note, size_t note_size) {
    uint32_t hash = finish_hash(alias->hash, request);
    for (uint32_t way = 0; way < WAYS; way++) {
        _Atomic(entry *) *place = &cache->aliases[(hash + way) % ALIASES];
        if (*place) continue;
        entry *none = NULL,
              *fresh = new_entry(p, name_of(alias->bytes, alias->size, request), note, note_size);
        if (!atomic_compare_exchange_strong(place, &none, fresh)) free_entry(fresh, on);
        return;
    }
}
