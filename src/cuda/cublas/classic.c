// The solver `cublas`: classic cuBLAS's table for gpu/blas.h.
#include "cuda/cublas/cublas.h"
#include "cuda/cublas/faults.h"
#include "cuda/cublas/library.h"

static blas_features features(const device_model *model) {
    return (blas_features){.routines = ALL_BLAS_ROUTINES,
                           .half_routines = BIT(BLAS_AXPY) | BIT(BLAS_SCAL) | BIT(BLAS_DOT) | BIT(BLAS_NRM2),
                           .gemm_types = cublas_gemm_types(model) & ~(BIT(WEFT_E4M3) | BIT(WEFT_E5M2))};
}

static const char *why_not(const blas_call *call, const problem *core) {
    bool is_half_vector = (BIT(call->a.type) & HALF_TYPES) && call->routine != BLAS_GEMM;
    if (is_half_vector && !(cublas.axpy && cublas.scal && cublas.dot && cublas.nrm2))
        return "the library lacks the routine's symbol";
    if (call->routine == BLAS_GEMM && call->a.type == WEFT_C64 && !may_emulate(core))
        return "it can't be kept from using three real products for a complex one";
    return cublas_call_fault(cublas_version, call, core);
}

static int run_gemm(void *handle, const blas_call *call, compute_mode mode, const void *alpha,
                    const void *beta) {
    const lt_codes *codes = &CUBLAS_CODES;
    const blas_operand *a = &call->a;
    const blas_operand *b = &call->b;
    const blas_operand *d = &call->d;
    if (call->batches == 1)
        return cublas.gemm(handle, codes->ops[a->op], codes->ops[b->op], (int)call->m, (int)call->n,
                           (int)call->k, alpha, a->address, codes->types[a->type], (int)a->ld, b->address,
                           codes->types[b->type], (int)b->ld, beta, d->address, codes->types[d->type],
                           (int)d->ld, codes->compute[mode], CUBLAS_GEMM_DEFAULT);
    return cublas.batched_gemm(
        handle, codes->ops[a->op], codes->ops[b->op], (int)call->m, (int)call->n, (int)call->k, alpha,
        a->address, codes->types[a->type], (int)a->ld, a->batch_stride, b->address, codes->types[b->type],
        (int)b->ld, b->batch_stride, beta, d->address, codes->types[d->type], (int)d->ld, d->batch_stride,
        (int)call->batches, codes->compute[mode], CUBLAS_GEMM_DEFAULT);
}

static int run_extended(void *handle, const blas_call *call, compute_mode mode, const void *alpha,
                        const void *beta) {
    int n = (int)call->n;
    int type = CUBLAS_CODES.types[call->a.type];
    uint64_t x = call->a.address;
    int x_step = (int)call->a.ld;
    uint64_t d = call->d.address;
    int d_step = (int)call->d.ld;
    switch (call->routine) {
    case BLAS_AXPY:
        return cublas.axpy(handle, n, alpha, CUDA_R_32F, x, type, x_step, d, type, d_step, CUDA_R_32F);
    case BLAS_SCAL: return cublas.scal(handle, n, alpha, CUDA_R_32F, d, type, d_step, CUDA_R_32F);
    case BLAS_DOT:
        return cublas.dot(handle, n, x, type, x_step, call->b.address, type, (int)call->b.ld, d, type,
                          CUDA_R_32F);
    case BLAS_NRM2: return cublas.nrm2(handle, n, x, type, x_step, d, type, CUDA_R_32F);
    default: return run_gemm(handle, call, mode, alpha, beta);
    }
}

const blas_vendor cublas_vendor = {
    .calls = &cublas.shared,
    .ops = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C},
    .lower = CUBLAS_FILL_MODE_LOWER,
    .upper = CUBLAS_FILL_MODE_UPPER,
    .features = features,
    .compute_modes = cublas_compute_modes,
    .workspace_bytes = cublas_workspace_bytes,
    .open = cublas_handle,
    .why_not = why_not,
    .run_extended = run_extended,
    .failure = cublas_failure,
};

static const char *solver_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (p->routine == ROUTINE_NRM2) return "its nrm2 is wrong on subnormal values";
    return gpu_blas_needs(&cublas_vendor, p, model, fit, n);
}

static const char *solver_estimate(const problem *core, const device_model *model, offer *o) {
    return gpu_blas_estimate(&cublas_vendor, core, model, o);
}

static weft_status solver_prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)o;
    return gpu_blas_prepare(&cublas_vendor, q, core, state);
}

const solver cublas_solver = {
    .name = "cublas",
    .is_vendor = true,
    .fits = BLAS_FITS,
    .needs = solver_needs,
    .estimate = solver_estimate,
    .least_us = vendor_least_us,
    .prepare = solver_prepare,
    .run = gpu_blas_run,
};
