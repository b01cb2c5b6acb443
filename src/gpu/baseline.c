#include "gpu/baseline.h"

#include <stdlib.h>

enum { LT_WAYS = 16, WORKSPACE_BYTES = 128 << 20 };

typedef struct best_shot {
    uint64_t workspace;
    lt_matmul matmul;
    lt_choice choices[LT_WAYS];
    int lt_ways;
    blas_handle *classic; // NULL if it has no call for the problem.
    blas_features features;
    compute_mode mode;
    bool classic_is_default;
} best_shot;

static weft_status open_lt(best_shot *shot, const queue *q, const problem *p) {
    const lt_vendor *vendor = shot->matmul.vendor;
    lt_features features = vendor->features(&q->device->model);
    const char *why = lt_call_of(p, &features, &q->device->model, &shot->matmul.call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    void *handle = NULL;
    TRY(vendor->open(q, &handle));
    TRY(lt_matmul_open(&shot->matmul, p));
    shot->lt_ways = LT_WAYS;
    TRY(lt_matmul_ask(&shot->matmul, handle, NULL, WORKSPACE_BYTES, shot->choices, &shot->lt_ways));
    return shot->lt_ways ? WEFT_OK : FAIL(WEFT_UNSUPPORTED, "the library has no kernel for it");
}

static weft_status open_classic(best_shot *shot, const blas_vendor *vendor, const queue *q,
                                const problem *p) {
    const device_model *model = &q->device->model;
    blas_call call;
    shot->features = vendor->features(model);
    shot->mode = compute_mode_for(p, vendor->compute_modes ? vendor->compute_modes(model) : 0);
    const char *why = blas_call_of(p, &shot->features, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    blas_handle *handle = NULL;
    TRY(vendor->open(q, &handle));
    if (!gpu_blas_has(vendor, &call)) return FAIL(WEFT_UNSUPPORTED, "the library lacks the routine's symbol");
    shot->classic = handle;
    shot->classic_is_default = p->routine != ROUTINE_MATMUL;
    return WEFT_OK;
}

static weft_status open_both(best_shot *shot, const blas_vendor *classic, const queue *q, const problem *p) {
    weft_status status = open_classic(shot, classic, q, p);
    if (status != WEFT_OK && status != WEFT_UNSUPPORTED) return status;
    if (kind_of(p) == KIND_MATMUL) status = open_lt(shot, q, p);
    if (status != WEFT_OK && !(status == WEFT_UNSUPPORTED && shot->classic)) return status;
    return q->device->services->allocate(q->device, WORKSPACE_BYTES, &shot->workspace);
}

weft_status gpu_baseline_open(const lt_vendor *lt, const blas_vendor *classic, const queue *q,
                              const problem *p, void **state, int *ways) {
    const char *why = vendor_why_not_aligned(p);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    best_shot *shot = calloc(1, sizeof *shot);
    if (!shot) return OUT_OF_HOST_MEMORY();
    shot->matmul.vendor = lt;
    weft_status status = open_both(shot, classic, q, p);
    if (status != WEFT_OK) {
        gpu_baseline_close(q->device, shot);
        return status;
    }
    *state = shot;
    *ways = shot->lt_ways + (shot->classic != NULL);
    return WEFT_OK;
}

weft_status gpu_baseline_run(void *state, int way, const queue *q, const problem *p) {
    best_shot *shot = state;
    queue with_workspace = {q->device, q->stream, shot->workspace, WORKSPACE_BYTES};
    int rank = way - shot->classic_is_default;
    if (rank >= 0 && rank < shot->lt_ways)
        return lt_matmul_run(&shot->matmul, &shot->choices[rank], &with_workspace, p);
    blas_call call;
    const char *why = blas_call_of(p, &shot->features, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    return gpu_blas_execute(shot->classic, &with_workspace, &call, shot->mode, WORKSPACE_BYTES);
}

void gpu_baseline_close(device *on, void *state) {
    best_shot *shot = state;
    lt_matmul_close(&shot->matmul);
    if (shot->workspace) on->services->release(on, shot->workspace);
    free(shot);
}
