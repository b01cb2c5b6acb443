#include "gpu/blas.h"

#include "gpu/device.h"

enum {
    HOST_POINTERS = 0,
    DEVICE_POINTERS = 1,
    // With less, a routine that wants a workspace may fail, or allocate behind a capture's back.
    LEAST_WORKSPACE = 16 << 10,
    REDUCTION_WORKSPACE = 1 << 20,
    // On a tie the Lt solver wins: it has the same kernels, takes no lock, and can do without scratch.
    TIE_PERCENT = 103,
};

static bool is_reduction(const blas_call *call) {
    return call->routine >= BLAS_DOT;
}

static compute_mode mode_for(const blas_vendor *vendor, const problem *core, const device_model *model) {
    return compute_mode_for(core, vendor->compute_modes ? vendor->compute_modes(model) : 0);
}

static const char *call_of(const blas_vendor *vendor, const problem *p, const device_model *model,
                           blas_call *call) {
    blas_features features = vendor->features(model);
    return blas_call_of(p, &features, call);
}

static uint64_t wanted_workspace(const blas_vendor *vendor, const blas_call *call,
                                 const device_model *model) {
    if (is_reduction(call)) return REDUCTION_WORKSPACE;
    bool may_split_sums =
        call->routine <= BLAS_GEMV || call->routine == BLAS_SYRK || call->routine == BLAS_HERK;
    return may_split_sums ? vendor->workspace_bytes(model) : 0;
}

const char *gpu_blas_needs(const blas_vendor *vendor, const problem *p, const device_model *model, int fit,
                           needs *n) {
    blas_features features = vendor->features(model);
    const char *why = blas_needs(p, &features, fit, n);
    if (!why && !n->operands[SLOT_A].alignment) why = vendor_why_not_aligned(p);
    if (why || kind_of(p) != KIND_MATMUL) return why;
    vendor_limits(n);
    n->scratch_wish = vendor->workspace_bytes(model);
    return NULL;
}

const char *gpu_blas_estimate(const blas_vendor *vendor, const problem *core, const device_model *model,
                              offer *o) {
    blas_call call;
    const char *why = call_of(vendor, core, model, &call);
    if (why) return why;
    uint64_t wanted = wanted_workspace(vendor, &call, model);
    if (wanted && o->scratch_limit < LEAST_WORKSPACE) return "it needs 16 KiB of scratch";
    o->estimate.scratch =
        wanted < o->scratch_limit ? wanted : o->scratch_limit / MAX_ALIGNMENT * MAX_ALIGNMENT;
    o->estimate.us = vendor_us(core, &call, mode_for(vendor, core, model), model);
    if (call.routine == BLAS_GEMM) o->estimate.us *= TIE_PERCENT / 100.0;
    return NULL;
}

weft_status gpu_blas_prepare(const blas_vendor *vendor, const queue *q, const problem *core, void **state) {
    blas_call call;
    const char *why = call_of(vendor, core, &q->device->model, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    blas_handle *handle = NULL;
    TRY(vendor->open(q, &handle));
    why = vendor->why_not ? vendor->why_not(&call, core) : NULL;
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    if (!gpu_blas_has(vendor, &call)) return FAIL(WEFT_UNSUPPORTED, "the library lacks the routine's symbol");
    *state = handle;
    return WEFT_OK;
}

weft_status gpu_blas_run(const queue *q, const problem *core, const offer *o, void *state) {
    blas_handle *handle = state;
    const device_model *model = &q->device->model;
    blas_call call;
    const char *why = call_of(handle->vendor, core, model, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    return gpu_blas_execute(handle, q, &call, mode_for(handle->vendor, core, model), o->estimate.scratch);
}

// ---- The executor ----

static bool is_extended(const blas_call *call) {
    return call->routine == BLAS_GEMM || !(BIT(call->a.type) & BLAS_TYPES);
}

bool gpu_blas_has(const blas_vendor *vendor, const blas_call *call) {
    return is_extended(call) || vendor->calls->typed[call->routine][call->a.type - WEFT_F32];
}

static int run_typed(const blas_handle *handle, const blas_call *call, const void *alpha, const void *beta) {
    const blas_vendor *vendor = handle->vendor;
    void (*f)(void) = vendor->calls->typed[call->routine][call->a.type - WEFT_F32];
    void *h = handle->native;
    int m = (int)call->m;
    int n = (int)call->n;
    int op = vendor->ops[call->a.op];
    uint64_t a = call->a.address;
    uint64_t b = call->b.address;
    uint64_t d = call->d.address;
    int lda = (int)call->a.ld;
    int ldb = (int)call->b.ld;
    int ldd = (int)call->d.ld;
    switch (call->routine) {
    case BLAS_GEMV: return ((gemv_function *)f)(h, op, m, n, alpha, a, lda, b, ldb, beta, d, ldd);
    case BLAS_GER:
    case BLAS_GERC: return ((ger_function *)f)(h, m, n, alpha, a, lda, b, ldb, d, ldd);
    case BLAS_SYRK:
    case BLAS_HERK:
        return ((syrk_function *)f)(h, call->upper ? vendor->upper : vendor->lower, op, n, (int)call->k,
                                    alpha, a, lda, beta, d, ldd);
    case BLAS_GEAM:
        return ((geam_function *)f)(h, op, vendor->ops[call->c.op], m, n, alpha, a, lda, beta,
                                    call->c.address, (int)call->c.ld, d, ldd);
    case BLAS_AXPY: return ((axpy_function *)f)(h, n, alpha, a, lda, d, ldd);
    case BLAS_SCAL: return ((scal_function *)f)(h, n, alpha, d, ldd);
    case BLAS_COPY:
    case BLAS_SWAP: return ((copy_function *)f)(h, n, a, lda, d, ldd);
    case BLAS_DOT:
    case BLAS_DOTC: return ((dot_function *)f)(h, n, a, lda, b, ldb, d);
    default: return ((norm_function *)f)(h, n, a, lda, d);
    }
}

static int run_locked(const blas_handle *handle, const queue *q, const blas_call *call, compute_mode mode,
                      uint64_t workspace) {
    const blas_calls *calls = handle->vendor->calls;
    // In this order, since setting the stream discards the workspace.
    int code = calls->set_stream(handle->native, q->stream);
    if (!code && workspace) code = calls->set_workspace(handle->native, q->scratch, workspace);
    if (!code)
        code = calls->set_pointer_mode(handle->native, is_reduction(call) ? DEVICE_POINTERS : HOST_POINTERS);
    if (code) return code;

    weft_type scalar_type = compute_scalar_type(mode, call->a.type);
    blas_scalar alpha = blas_scalar_of(call->alpha, scalar_type);
    blas_scalar beta = blas_scalar_of(call->beta, scalar_type);
    return is_extended(call) ? handle->vendor->run_extended(handle->native, call, mode, &alpha, &beta)
                             : run_typed(handle, call, &alpha, &beta);
}

weft_status gpu_blas_execute(blas_handle *handle, const queue *q, const blas_call *call, compute_mode mode,
                             uint64_t workspace) {
    pthread_mutex_lock(&handle->lock);
    int code = run_locked(handle, q, call, call->routine == BLAS_GEMM ? mode : COMPUTE_F32, workspace);
    if (handle->vendor->touches_last_stream) handle->vendor->calls->set_stream(handle->native, NULL);
    pthread_mutex_unlock(&handle->lock);
    return code ? gpu_vendor_status(q, handle->vendor->failure(code, "a BLAS call")) : WEFT_OK;
}
