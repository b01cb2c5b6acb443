// The solver `cublaslt`: cuBLASLt's table for gpu/lt.h.
#include "cuda/cublas/cublas.h"
#include "cuda/cublas/faults.h"
#include "cuda/cublas/settings.h"

static lt_features features(const device_model *model) {
    lt_features f = {.gemm_types = cublas_gemm_types(model),
                     .compute_modes = cublas_compute_modes(model),
                     .scalings = BIT(LT_SCALE_TENSOR),
                     .relu_keeps_nan = true, // In the algorithms that faults.c lets through.

                     .workspace_bytes = cublas_workspace_bytes(model)};
    if (model->architecture == 90) f.scalings = BIT(LT_SCALING_COUNT) - 1;
    for (int epilogue = 0; epilogue < LT_EPILOGUE_COUNT; epilogue++)
        if (CUBLAS_CODES.epilogues[epilogue]) f.epilogues |= BIT(epilogue);
    return f;
}

static const char *why_not_call(const lt_call *call, const problem *core, const settings *given) {
    const char *why = cublas_call_fault(cublas_version, &call->gemm, core);
    return why ? why : cublaslt_call_fault(cublas_version, call, given);
}

static const char *why_not_now(const queue *q) {
    if (!cublaslt_search_spoils_captures(cublas_version) || !q->device->services->is_capturing(q))
        return NULL;
    unsigned flags = 0;
    if (cu.stream_flags(q->stream, &flags) == CUDA_SUCCESS && (flags & CU_STREAM_NON_BLOCKING)) return NULL;
    return "the heuristic of cuBLAS 13.5 and 13.6 would spoil a capture on this blocking stream";
}

static void free_emulation(void *emulation) {
    cublaslt.free_emulation(emulation);
}

static double choice_us(const lt_call *call, const lt_choice *choice, const device_model *model) {
    settings kernel = cublaslt_configuration(choice->algorithm);
    return cublaslt_tiled_us(call, &kernel, model);
}

const lt_vendor cublaslt_vendor = {
    .calls = &cublaslt.shared,
    .codes = &CUBLAS_CODES,
    .features = features,
    .open = cublaslt_handle,
    .failure = cublas_failure,
    .why_not_settings = cublaslt_why_not_settings,
    .why_not_call = why_not_call,
    .why_not_now = why_not_now,
    .extend_descriptor = cublaslt_extend_descriptor,
    .extend_preference = cublaslt_extend_preference,
    .free_extra = free_emulation,
    .narrow = cublaslt_narrow,
    .pin = cublaslt_pin,
    .choice_us = choice_us,
};

static const char *solver_needs(const problem *p, const device_model *model, int fit, needs *n) {
    return lt_needs(&cublaslt_vendor, p, model, fit, n);
}

static const char *solver_estimate(const problem *core, const device_model *model, offer *o) {
    return lt_estimate(&cublaslt_vendor, core, model, o);
}

static int solver_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                           int capacity) {
    return lt_variants(&cublaslt_vendor, q, core, base, variants, capacity);
}

static weft_status solver_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return lt_prepare(&cublaslt_vendor, q, core, o, state);
}

const solver cublaslt_solver = {
    .name = "cublaslt",
    .is_vendor = true,
    .fits = BLAS_FITS,
    .settings = CUBLASLT_SPECS,
    .needs = solver_needs,
    .estimate = solver_estimate,
    .least_us = vendor_least_us,
    .variants = solver_variants,
    .prepare = solver_prepare,
    .run = lt_run,
    .release = lt_release,
};
