#include "verdicts.h"

#include "process.h"

#include <pthread.h>
#include <string.h>

enum { SETS = 512, WAYS = 8, GLIMPSES = 4096 };

// Estimates are rough, and a program that gains nothing should keep the bits that it had.
static const double LEAST_GAIN = 1.05;
// A program of short calls waits for the host, where a plan of several launches has cost this much more.
static const double LEAST_SAVING_US = 10;
// Another epilogue or workspace can hardly make a saving out of a call that is this short.
static const double SHORT_US = 20;

typedef struct key {
    uint64_t context;
    gemm gemm;
} key;

typedef struct set {
    uint64_t hashes[WAYS];
    unsigned filled; // Counts on past WAYS, and so names the oldest.
    verdict verdicts[WAYS];
    key keys[WAYS];
} set;

static set sets[SETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic uint64_t short_glimpses[GLIMPSES];

static uint64_t hash_of(const void *data, size_t bytes) {
    uint64_t hash = 0;
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        hash = (hash << 23 | hash >> 41) + word * 0x9e3779b97f4a7c15U;
    }
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

uint64_t glimpse_of(const uint64_t *words, size_t count) {
    return hash_of(words, count * sizeof *words) | UINT64_C(1) << 63;
}

bool is_known_to_be_short(uint64_t glimpse) {
    return short_glimpses[glimpse % GLIMPSES] == glimpse;
}

void note_short(uint64_t glimpse) {
    short_glimpses[glimpse % GLIMPSES] = glimpse;
}

// -1 if the set lacks the key.
static int way_of(const set *s, uint64_t hash, const key *k) {
    for (int way = 0; way < WAYS; way++)
        if (s->hashes[way] == hash && memcmp((const char *)&s->keys[way], (const char *)k, sizeof *k) == 0)
            return way;
    return -1;
}

static bool recall(const key *k, verdict *known) {
    uint64_t hash = hash_of(k, sizeof *k);
    const set *s = &sets[hash % SETS];
    pthread_mutex_lock(&lock);
    int way = way_of(s, hash, k);
    if (way >= 0) *known = s->verdicts[way];
    pthread_mutex_unlock(&lock);
    return way >= 0;
}

void revise_verdict(weft_context context, const gemm *g, verdict revised) {
    key k = {context.handle, gemm_key(g)};
    uint64_t hash = hash_of(&k, sizeof k);
    set *s = &sets[hash % SETS];
    pthread_mutex_lock(&lock);
    int way = way_of(s, hash, &k);
    if (way < 0) way = (int)(s->filled++ % WAYS);
    s->hashes[way] = hash, s->keys[way] = k, s->verdicts[way] = revised;
    pthread_mutex_unlock(&lock);
}

// A tuned plan was timed against cuBLAS's own kernels.
static bool gains(double weft_us, bool is_tuned, const weft_estimate *estimate) {
    if (this_process()->takes_always || is_tuned) return true;
    return weft_us * LEAST_GAIN < estimate->vendor_us && weft_us + LEAST_SAVING_US < estimate->vendor_us;
}

// The solver that the estimate counted on may decline once it is prepared.
static outcome outcome_of_plan(weft_context context, const weft_matmul_args *args,
                               const weft_estimate *estimate) {
    weft_plan plan;
    weft_plan_info info;
    if (weft_plan_matmul(context, &plan, args, NULL) != WEFT_OK) return NOT_ABLE;
    weft_status described = weft_describe_plan(context, plan, &info);
    if (weft_free_plan(context, plan) != WEFT_OK || described != WEFT_OK) return NOT_ABLE;
    return gains(info.estimate_us, info.is_tuned, estimate) ? TAKEN : NO_GAIN;
}

verdict verdict_on(weft_context context, const gemm *g) {
    verdict v = {0};
    if (recall(&(key){context.handle, gemm_key(g)}, &v)) return v;

    weft_matmul_args args = gemm_args(g);
    weft_estimate estimate;
    // A refusal may be about these addresses alone, as when the operands overlap, so it is not kept.
    if (weft_estimate_matmul(context, &args, &estimate) != WEFT_OK) {
        note_trouble(weft_last_error());
        return (verdict){.outcome = NOT_ABLE};
    }
    v.outcome = gains(estimate.weft_us, estimate.is_tuned, &estimate)
                    ? outcome_of_plan(context, &args, &estimate)
                    : NO_GAIN;
    if (v.outcome == NOT_ABLE) note_trouble(weft_last_error());
    v.is_short = v.outcome == NO_GAIN && estimate.vendor_us < SHORT_US && !this_process()->reads_every_call;
    v.record = new_record(estimate.problem, estimate.vendor_us);
    revise_verdict(context, g, v);
    return v;
}
