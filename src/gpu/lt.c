#include "gpu/lt.h"

#include <inttypes.h>
#include <stdlib.h>

// A plan takes only what its kernel needs, so the search may range further than the advised size.
static const uint64_t SEARCH_WORKSPACE = 128 << 20;

typedef struct lt_state {
    lt_matmul matmul;
    lt_choice choice;
} lt_state;

static const char *call_with_settings(const lt_vendor *vendor, const problem *core, const device_model *model,
                                      const settings *given, lt_call *call) {
    lt_features features = vendor->features(model);
    const char *why = lt_call_of(core, &features, model, call);
    if (!why && setting_given(given, LT_COMPUTE)) {
        call->compute = (compute_mode)given->values[LT_COMPUTE];
        why = compute_mode_why_not(core, features.compute_modes, call->compute);
    }
    return why || !vendor->why_not_settings ? why : vendor->why_not_settings(call, core, given);
}

const char *lt_estimate(const lt_vendor *vendor, const problem *core, const device_model *model, offer *o) {
    lt_call call;
    const char *why = call_with_settings(vendor, core, model, &o->settings, &call);
    if (!why) o->estimate.us = vendor_us(core, &call.gemm, call.compute, model);
    return why;
}

static uint64_t workspace_limit(const offer *o) {
    uint64_t wish = setting_given(&o->settings, LT_WORKSPACE) ? (uint64_t)o->settings.values[LT_WORKSPACE]
                                                              : SEARCH_WORKSPACE;
    return wish < o->scratch_limit ? wish : o->scratch_limit;
}

// `m` has its vendor and is otherwise zero. Close it even if this fails.
static weft_status open_matmul(lt_matmul *m, const queue *q, const problem *core, const offer *o,
                               void **handle) {
    const lt_vendor *vendor = m->vendor;
    m->settings = o->settings;
    const char *why = call_with_settings(vendor, core, &q->device->model, &o->settings, &m->call);
    if (!why) TRY(vendor->open(q, handle));
    if (!why && vendor->why_not_call) why = vendor->why_not_call(&m->call, core, &o->settings);
    if (!why && vendor->why_not_now) why = vendor->why_not_now(q);
    return why ? FAIL(WEFT_UNSUPPORTED, "%s", why) : lt_matmul_open(m, core);
}

// Gives at least one choice.
static weft_status list_choices(lt_matmul *m, void *handle, const problem *core, const offer *o,
                                lt_choice *choices, int *count) {
    uint64_t limit = workspace_limit(o);
    TRY(lt_matmul_ask(m, handle, core, limit, choices, count));
    if (m->vendor->narrow) TRY(m->vendor->narrow(handle, m, core, choices, count));
    if (*count == 0) return FAIL(WEFT_UNSUPPORTED, "the library has no kernel for it");
    if (choices[0].workspace > limit)
        return FAIL(WEFT_UNSUPPORTED, "it needs %" PRIu64 " bytes of scratch, but may take only %" PRIu64,
                    choices[0].workspace, limit);
    return WEFT_OK;
}

static void adopt(const lt_vendor *vendor, const lt_choice *choice, int rank, offer *o) {
    o->estimate.scratch = choice->workspace;
    o->estimate.waves = choice->waves;
    if (vendor->pin) {
        o->settings.given &= ~BIT(LT_RANK);
        vendor->pin(choice, &o->settings);
    } else if (rank > 0) {
        setting_set(&o->settings, LT_RANK, rank);
    }
}

int lt_variants(const lt_vendor *vendor, const queue *q, const problem *core, const offer *base,
                offer *variants, int capacity) {
    if (setting_given(&base->settings, LT_RANK)) return 0;
    lt_matmul m = {.vendor = vendor};
    lt_choice choices[LT_MAX_CHOICES];
    int count = LT_MAX_CHOICES;
    void *handle = NULL;
    if (open_matmul(&m, q, core, base, &handle) != WEFT_OK ||
        list_choices(&m, handle, core, base, choices, &count) != WEFT_OK)
        count = 0;
    lt_matmul_close(&m);

    int listed = 0;
    for (int rank = 0; rank < count && listed < capacity; rank++, listed++) {
        variants[listed] = *base;
        // The library gives an order and no times.
        variants[listed].estimate.us *= 1 + 0.01 * rank;
        adopt(vendor, &choices[rank], rank, &variants[listed]);
    }
    return listed;
}

static double choice_us(const lt_matmul *m, const lt_choice *choice, const device_model *model) {
    return m->vendor->choice_us ? m->vendor->choice_us(&m->call, choice, model) : NAN;
}

// The heuristic's first, unless another is faster by more than the estimates err.
static int fastest_rank(const lt_matmul *m, const lt_choice *choices, int count, const device_model *model) {
    const double doubt = 1.12, doubt_us = 1;
    double to_beat_us = (choice_us(m, &choices[0], model) - doubt_us) / doubt;
    int fastest = 0;
    for (int rank = 1; rank < count; rank++) {
        double us = choice_us(m, &choices[rank], model);
        if (us < to_beat_us) to_beat_us = us, fastest = rank;
    }
    return fastest;
}

static weft_status choose(lt_state *state, const queue *q, const problem *core, offer *o) {
    lt_matmul *m = &state->matmul;
    void *handle = NULL;
    TRY(open_matmul(m, q, core, o, &handle));

    // A long list costs far more than its first entry, which usually serves.
    const device_model *model = &q->device->model;
    const double poor_us = 1.3 * o->estimate.us;
    lt_choice choices[LT_MAX_CHOICES];
    int count = 1;
    if (o->settings.given || list_choices(m, handle, core, o, choices, &count) != WEFT_OK ||
        choice_us(m, &choices[0], model) > poor_us) {
        count = LT_MAX_CHOICES;
        TRY(list_choices(m, handle, core, o, choices, &count));
    }
    int rank = o->settings.given ? (int)setting_or(&o->settings, LT_RANK, 0)
                                 : fastest_rank(m, choices, count, model);
    if (rank >= count)
        return FAIL(WEFT_UNSUPPORTED, "rank=%d, but the library has only %d kernels for it", rank, count);
    state->choice = choices[rank];
    adopt(m->vendor, &state->choice, rank, o);
    double us = choice_us(m, &state->choice, model);
    if (!isnan(us)) o->estimate.us = us;
    return WEFT_OK;
}

weft_status lt_prepare(const lt_vendor *vendor, const queue *q, const problem *core, offer *o, void **state) {
    lt_state *made = calloc(1, sizeof *made);
    if (!made) return OUT_OF_HOST_MEMORY();
    made->matmul.vendor = vendor;
    weft_status status = choose(made, q, core, o);
    if (status == WEFT_OK)
        *state = made;
    else
        lt_release(q->device, made);
    return status;
}

weft_status lt_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    lt_state *prepared = state;
    return lt_matmul_run(&prepared->matmul, &prepared->choice, q, core);
}

void lt_release(device *on, void *state) {
    (void)on;
    lt_state *prepared = state;
    lt_matmul_close(&prepared->matmul);
    free(prepared);
}
