// The solver `hipblaslt`: hipBLASLt's table for gpu/lt.h, and its handles.
#include "rocm/device.h"
#include "rocm/precautions.h"
#include "rocm/symbols.h"

#include <stdlib.h>

enum { MAX_STREAM_HANDLES = 16 };

static hipblaslt_calls hipblaslt;
static library file;

static void load(void) {
#define SYMBOL(name, member) {#name, offsetof(hipblaslt_calls, member), false},
    static const symbol SYMBOLS[] = {HIPBLASLT_SYMBOLS(SYMBOL)};
    rocm_open_library(&file, "hipblaslt", 0, SYMBOLS, COUNT_OF(SYMBOLS), &hipblaslt);
}

static const library *loaded(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &file;
}

// Only a handle would tell its version.
void hipblaslt_report(text *report) {
    library_report(loaded(), "hipBLASLt", "", report);
}

static weft_status failure(int code, const char *what) {
    return FAIL(code == HIPBLAS_STATUS_ALLOC_FAILED ? WEFT_OUT_OF_MEMORY : WEFT_DEVICE_ERROR,
                "hipBLASLt failed in %s, with status %d", what, code);
}

// ---- Handles ----

static weft_status new_handle(const queue *q, void **handle) {
    TRY(require_kernel_files(loaded(), &(kernel_files){"hipblaslt", "HIPBLASLT_TENSILE_LIBPATH", ""},
                             &q->device->model));
    TRY(require_room_for_handle(q, HIPBLASLT_HANDLE_BYTES));
    void *made = NULL;
    int code = hipblaslt.new_handle(&made);
    if (code) return failure(code, "making a handle");
    *handle = made;
    return WEFT_OK;
}

static weft_status open_handle(const queue *q, void **handle) {
    rocm_device *on = rocm_of(q);
    pthread_mutex_lock(&on->lock);
    weft_status status = on->lt ? WEFT_OK : new_handle(q, &on->lt);
    void *own = stream_handle_of(on->lt_of_streams, q->stream);
    *handle = own ? own : on->lt;
    pthread_mutex_unlock(&on->lock);
    return status;
}

weft_status hipblaslt_stream_handle(const queue *q, void **handle) {
    rocm_device *on = rocm_of(q);
    pthread_mutex_lock(&on->lock);
    weft_status status = stream_handle_get(&on->lt_of_streams, q, new_handle, handle);
    pthread_mutex_unlock(&on->lock);
    return status;
}

static weft_status new_handle_within_limit(const queue *q, void **handle) {
    const stream_handle *newest = rocm_of(q)->lt_of_streams;
    return newest && newest->position >= MAX_STREAM_HANDLES ? WEFT_UNSUPPORTED : new_handle(q, handle);
}

// A graph may be replayed beside anything, and the per-thread stream is many streams under one name.
static bool gets_own_handle(const queue *q) {
    if (q->device->services->is_capturing(q) || (uintptr_t)q->stream == HIP_PER_THREAD_STREAM) return false;
    rocm_device *on = rocm_of(q);
    void *handle = NULL;
    pthread_mutex_lock(&on->lock);
    weft_status status = stream_handle_get(&on->lt_of_streams, q, new_handle_within_limit, &handle);
    pthread_mutex_unlock(&on->lock);
    return status == WEFT_OK;
}

void hipblaslt_close(rocm_device *on, bool is_lost) {
    stream_handles_free(&on->lt_of_streams, is_lost ? NULL : hipblaslt.free_handle);
    if (on->lt && !is_lost) hipblaslt.free_handle(on->lt);
}

// ---- The table ----

// Scales by row have different attributes in ROCm 6 and 7, so they are left to the finish pass.
static lt_features features(const device_model *model) {
    const card_family *family = family_of(model);
    return (lt_features){
        .gemm_types = family->has_hipblaslt ? rocm_narrow_types(model) | family->fp8_types : 0,
        .compute_modes = family->has_tf32 ? BIT(COMPUTE_TF32) : 0,
        .scalings = BIT(LT_SCALE_TENSOR),
        .epilogues =
            BIT(LT_BIAS) | BIT(LT_RELU) | BIT(LT_BIAS | LT_RELU) | BIT(LT_GELU) | BIT(LT_BIAS | LT_GELU),
        .workspace_bytes = rocm_workspace_bytes(model),
    };
}

static const lt_codes CODES = {
    .types = {[WEFT_F16] = HIP_R_16F,
              [WEFT_BF16] = HIP_R_16BF,
              [WEFT_F32] = HIP_R_32F,
              [WEFT_I8] = HIP_R_8I,
              [WEFT_I32] = HIP_R_32I,
              [WEFT_E4M3] = HIP_R_8F_E4M3,
              [WEFT_E5M2] = HIP_R_8F_E5M2,
              [WEFT_E4M3_FNUZ] = HIP_R_8F_E4M3_FNUZ,
              [WEFT_E5M2_FNUZ] = HIP_R_8F_E5M2_FNUZ},
    .ops = {HIPBLAS_OP_N, HIPBLAS_OP_T, HIPBLAS_OP_C},
    .compute = {[COMPUTE_F32] = HIPBLAS_COMPUTE_32F,
                [COMPUTE_I32] = HIPBLAS_COMPUTE_32I,
                [COMPUTE_TF32] = HIPBLAS_COMPUTE_32F_FAST_TF32},
    .epilogues =
        {HIPBLASLT_EPILOGUE_DEFAULT, [LT_BIAS] = HIPBLASLT_EPILOGUE_BIAS, [LT_RELU] = HIPBLASLT_EPILOGUE_RELU,
         [LT_BIAS | LT_RELU] = HIPBLASLT_EPILOGUE_RELU_BIAS, [LT_GELU] = HIPBLASLT_EPILOGUE_GELU,
         [LT_BIAS | LT_GELU] = HIPBLASLT_EPILOGUE_GELU_BIAS},
    .op = {HIPBLASLT_MATMUL_DESC_TRANSA, HIPBLASLT_MATMUL_DESC_TRANSB},
    .pointers = {[LT_TO_BIAS] = HIPBLASLT_MATMUL_DESC_BIAS_POINTER,
                 [LT_TO_SCALE_A] = HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                 [LT_TO_SCALE_B] = HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER},
    .epilogue = HIPBLASLT_MATMUL_DESC_EPILOGUE,
    .bias_type = HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE,
    .batch_count = HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
    .batch_stride = HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
    .max_workspace = HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
    .algorithm_bytes = HIPBLASLT_ALGORITHM_BYTES,
};

const lt_vendor hipblaslt_vendor = {.calls = &hipblaslt.shared,
                                    .codes = &CODES,
                                    .features = features,
                                    .open = open_handle,
                                    .failure = failure};

// ---- The solver ----

// A kernel that splits its sums over a workspace also keeps flags in the handle, and two streams that share
// those can hang. So a plan with such a kernel has a second, for a stream that can't have its own handle.
typedef struct kernel_pair {
    void *best, *unsplit;
} kernel_pair;

static const char *solver_needs(const problem *p, const device_model *model, int fit, needs *n) {
    const char *why = lt_needs(&hipblaslt_vendor, p, model, fit, n);
    if (!why) rocm_limit_panels(p, n);
    return why;
}

static const char *solver_estimate(const problem *core, const device_model *model, offer *o) {
    if (!setting_given(&o->settings, LT_WORKSPACE) && o->scratch_limit > rocm_workspace_bytes(model))
        o->scratch_limit = rocm_workspace_bytes(model);
    return lt_estimate(&hipblaslt_vendor, core, model, o);
}

static int solver_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                           int capacity) {
    return lt_variants(&hipblaslt_vendor, q, core, base, variants, capacity);
}

static void solver_release(device *on, void *state) {
    kernel_pair *pair = state;
    if (pair->best) lt_release(on, pair->best);
    if (pair->unsplit) lt_release(on, pair->unsplit);
    free(pair);
}

static weft_status solver_prepare(const queue *q, const problem *core, offer *o, void **state) {
    kernel_pair *pair = calloc(1, sizeof *pair);
    if (!pair) return OUT_OF_HOST_MEMORY();
    offer without_scratch = {.settings = o->settings};
    without_scratch.settings.given &= ~BIT(LT_RANK);
    weft_status status = lt_prepare(&hipblaslt_vendor, q, core, o, &pair->best);
    if (status == WEFT_OK && o->estimate.scratch)
        status = lt_prepare(&hipblaslt_vendor, q, core, &without_scratch, &pair->unsplit);
    if (status == WEFT_OK)
        *state = pair;
    else
        solver_release(q->device, pair);
    return status;
}

static weft_status solver_run(const queue *q, const problem *core, const offer *o, void *state) {
    const kernel_pair *pair = state;
    return lt_run(q, core, o, !pair->unsplit || gets_own_handle(q) ? pair->best : pair->unsplit);
}

static const setting_spec SETTINGS[] = {LT_SHARED_SPECS, {0}};

const solver hipblaslt_solver = {
    .name = "hipblaslt",
    .is_vendor = true,
    .fits = BLAS_FITS,
    .settings = SETTINGS,
    .needs = solver_needs,
    .estimate = solver_estimate,
    .least_us = vendor_least_us,
    .variants = solver_variants,
    .prepare = solver_prepare,
    .run = solver_run,
    .release = solver_release,
};
