// The solver `rocblas`: rocBLAS's table for gpu/blas.h, and its handles.
#include "rocm/device.h"
#include "rocm/precautions.h"
#include "rocm/symbols.h"

enum { TERMS_OF_A_PARTIAL_SUM = 512 };

static rocblas_calls rocblas;
static library file;
static char version[128];

static void load(void) {
#define SYMBOL(name, member) {#name, offsetof(rocblas_calls, member), false},
#define ROUTINE(name, routine, type) SYMBOL(name, shared.typed[routine][(type)-WEFT_F32])
    static const symbol SYMBOLS[] = {ROCBLAS_SYMBOLS(SYMBOL) ROCBLAS_ROUTINES(ROUTINE)};
    if (!rocm_open_library(&file, "rocblas", 4, SYMBOLS, COUNT_OF(SYMBOLS), &rocblas)) return;
    // A commit's hash follows the third number.
    char *end = rocblas.version(version, sizeof version) ? NULL : strrchr(version, '.');
    *(end ? end : version) = '\0';
}

static const library *loaded(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &file;
}

// hipBLASLt ships with it, in one release of ROCm.
void rocblas_name_version(text *name) {
    if (loaded()->handle) text_add(name, "rocBLAS %s", version);
}

void rocblas_report(text *report) {
    library_report(loaded(), "rocBLAS", version, report);
}

static weft_status failure(int code, const char *what) {
    if (code == rocblas_status_perf_degraded) return WEFT_OK; // Done, with less workspace than it would like.
    return FAIL(code == rocblas_status_memory_error ? WEFT_OUT_OF_MEMORY : WEFT_DEVICE_ERROR,
                "rocBLAS failed in %s: %s", what, rocblas.error_text(code));
}

// ---- Handles ----

// The environment can change both modes' defaults.
static weft_status new_handle(const queue *q, void **handle) {
    TRY(require_kernel_files(loaded(), &(kernel_files){"rocblas", "ROCBLAS_TENSILE_LIBPATH", version},
                             &q->device->model));
    TRY(require_room_for_handle(q, ROCBLAS_HANDLE_BYTES));
    void *made = NULL;
    int code = rocblas.new_handle(&made);
    if (code) return failure(code, "making a handle");
    code = rocblas.set_atomics_mode(made, rocblas_atomics_not_allowed);
    if (!code) code = rocblas.set_math_mode(made, rocblas_default_math);
    if (code)
        rocblas.free_handle(made);
    else
        *handle = made;
    return code ? failure(code, "setting up a handle") : WEFT_OK;
}

static weft_status open_handle(const queue *q, blas_handle **handle) {
    rocm_device *on = rocm_of(q);
    pthread_mutex_lock(&on->lock);
    weft_status status = on->blas.native ? WEFT_OK : new_handle(q, &on->blas.native);
    pthread_mutex_unlock(&on->lock);
    *handle = &on->blas;
    return status;
}

static weft_status new_handle_on_stream(const queue *q, void **handle) {
    TRY(new_handle(q, handle));
    int code = rocblas.shared.set_stream(*handle, q->stream);
    if (code) rocblas.free_handle(*handle);
    return code ? failure(code, "setting the stream") : WEFT_OK;
}

weft_status rocblas_stream_handle(const queue *q, void **handle) {
    rocm_device *on = rocm_of(q);
    pthread_mutex_lock(&on->lock);
    weft_status status = stream_handle_get(&on->blas_of_callers, q, new_handle_on_stream, handle);
    pthread_mutex_unlock(&on->lock);
    return status;
}

void rocblas_close(rocm_device *on, bool is_lost) {
    stream_handles_free(&on->blas_of_callers, is_lost ? NULL : rocblas.free_handle);
    if (on->blas.native && !is_lost) rocblas.free_handle(on->blas.native);
}

// ---- The table ----

// Its 16-bit nrm2 squares in 16 bits, so no 16-bit vector routine is trusted.
static blas_features features(const device_model *model) {
    return (blas_features){.routines = ALL_BLAS_ROUTINES,
                           .gemm_types = BLAS_TYPES | rocm_narrow_types(model)};
}

static int run_gemm(void *handle, const blas_call *call, compute_mode mode, const void *alpha,
                    const void *beta) {
    static const int TYPE_CODES[TYPE_COUNT] = {
        [WEFT_F16] = rocblas_datatype_f16_r, [WEFT_BF16] = rocblas_datatype_bf16_r,
        [WEFT_F32] = rocblas_datatype_f32_r, [WEFT_F64] = rocblas_datatype_f64_r,
        [WEFT_C32] = rocblas_datatype_f32_c, [WEFT_C64] = rocblas_datatype_f64_c,
        [WEFT_I8] = rocblas_datatype_i8_r,   [WEFT_I32] = rocblas_datatype_i32_r};
    const blas_operand *a = &call->a, *b = &call->b, *d = &call->d;
    const int *ops = rocblas_vendor.ops;
    return rocblas.gemm(handle, ops[a->op], ops[b->op], (int)call->m, (int)call->n, (int)call->k, alpha,
                        a->address, TYPE_CODES[a->type], (int)a->ld, a->batch_stride, b->address,
                        TYPE_CODES[b->type], (int)b->ld, b->batch_stride, beta, d->address,
                        TYPE_CODES[d->type], (int)d->ld, d->batch_stride, d->address, TYPE_CODES[d->type],
                        (int)d->ld, d->batch_stride, (int)call->batches,
                        TYPE_CODES[compute_scalar_type(mode, a->type)], rocblas_gemm_algo_standard, 0, 0);
}

const blas_vendor rocblas_vendor = {
    .calls = &rocblas.shared,
    .ops = {rocblas_operation_none, rocblas_operation_transpose, rocblas_operation_conjugate_transpose},
    .lower = rocblas_fill_lower,
    .upper = rocblas_fill_upper,
    .touches_last_stream = true,
    .features = features,
    .workspace_bytes = rocm_workspace_bytes,
    .open = open_handle,
    .run_extended = run_gemm,
    .failure = failure,
};

// ---- The solver ----

static const char *solver_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (p->routine == ROUTINE_NRM2) return "its nrm2 sums plain squares, which overflow and underflow";
    const char *why = gpu_blas_needs(&rocblas_vendor, p, model, fit, n);
    if (!why) rocm_limit_panels(p, n);
    return why;
}

static bool goes_to_hipblaslt(const problem *core, const device_model *model) {
    blas_call call;
    blas_features offered = features(model);
    return family_of(model)->rocblas_uses_hipblaslt && !blas_call_of(core, &offered, &call) &&
           (call.routine == BLAS_GEMM || call.routine == BLAS_SYRK) &&
           (BIT(call.a.type) & rocm_narrow_types(model));
}

static const char *solver_estimate(const problem *core, const device_model *model, offer *o) {
    weft_type input = core->operands[SLOT_A].type;
    if (goes_to_hipblaslt(core, model))
        return "on this card it passes the call to a hipBLASLt handle that streams would share";
    const char *why = gpu_blas_estimate(&rocblas_vendor, core, model, o);
    uint64_t partial_sums = (uint64_t)bytes_of(input, core->k / TERMS_OF_A_PARTIAL_SUM) + MAX_ALIGNMENT;
    if (!why && kind_of(core) == KIND_REDUCE && partial_sums > o->estimate.scratch)
        return "its partial sums would not fit the workspace";
    return why;
}

static weft_status solver_prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)o;
    return gpu_blas_prepare(&rocblas_vendor, q, core, state);
}

const solver rocblas_solver = {
    .name = "rocblas",
    .is_vendor = true,
    .fits = BLAS_FITS,
    .needs = solver_needs,
    .estimate = solver_estimate,
    .least_us = vendor_least_us,
    .prepare = solver_prepare,
    .run = gpu_blas_run,
};
