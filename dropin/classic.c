#include "classic.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct handle_note {
    cublasHandle_t handle;
    void *workspace;
    size_t bytes;
} handle_note;

static void *notes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int by_handle(const void *first, const void *second) {
    uintptr_t a = (uintptr_t)((const handle_note *)first)->handle,
              b = (uintptr_t)((const handle_note *)second)->handle;
    return (a > b) - (a < b);
}

static handle_note *note_of(cublasHandle_t handle) {
    handle_note **node = tfind(&(handle_note){.handle = handle}, &notes, by_handle);
    return node ? *node : NULL;
}

void classic_note_workspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    pthread_mutex_lock(&lock);
    handle_note *known = note_of(handle), *note = known || !bytes ? known : malloc(sizeof *note);
    if (note) *note = (handle_note){handle, workspace, workspace ? bytes : 0};
    if (note && !known && !tsearch(note, &notes, by_handle)) free(note);
    pthread_mutex_unlock(&lock);
}

void classic_forget(cublasHandle_t handle) {
    pthread_mutex_lock(&lock);
    handle_note *note = note_of(handle);
    if (note) tdelete(note, &notes, by_handle);
    pthread_mutex_unlock(&lock);
    free(note);
}

static weft_buffer workspace_of(cublasHandle_t handle) {
    pthread_mutex_lock(&lock);
    const handle_note *note = note_of(handle);
    weft_buffer workspace = note ? weft_device(note->workspace, note->bytes) : weft_device(NULL, 0);
    pthread_mutex_unlock(&lock);
    return workspace;
}

classic_library classic_open(real_library *real) {
    classic_library l = {0};
    l.is_complete =
        FIND(real, l.stream, cublasGetStream_v2) && FIND(real, l.pointer_mode, cublasGetPointerMode_v2) &&
        FIND(real, l.math_mode, cublasGetMathMode) && FIND(real, l.sm_target, cublasGetSmCountTarget);
    return l;
}

static stored stored_as(const void *data, cudaDataType type, cublasOperation_t op, int64_t rows, int64_t cols,
                        int64_t ld, int64_t batches, int64_t stride) {
    bool is_plain = op == CUBLAS_OP_N;
    return (stored){data, is_plain ? rows : cols, is_plain ? cols : rows, ld, batches, stride, type, false};
}

static bool set_precision(gemm *g, cublasComputeType_t compute, cublasMath_t mode) {
    // weft's sums are never reduced, whatever this flag allows.
    switch (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {
    case CUBLAS_DEFAULT_MATH: return gemm_set_compute_type(g, compute);
    case CUBLAS_TENSOR_OP_MATH:
    case CUBLAS_TF32_TENSOR_OP_MATH: {
        bool is_single = compute == CUBLAS_COMPUTE_32F && weft_type_bits(g->a.type) > 16;
        return gemm_set_compute_type(g, is_single ? CUBLAS_COMPUTE_32F_FAST_TF32 : compute);
    }
    case CUBLAS_PEDANTIC_MATH: {
        bool is_covered = gemm_set_compute_type(g, compute);
        g->precision = WEFT_NATIVE;
        return is_covered;
    }
    default: return false;
    }
}

static bool describe(gemm *g, const classic_library *library, const classic_call *call, cublasMath_t mode) {
    // Any other value asks for one of cuBLAS's kernels by name.
    if (call->algorithm != CUBLAS_GEMM_DEFAULT && call->algorithm != CUBLAS_GEMM_DEFAULT_TENSOR_OP)
        return false;
    cudaStream_t stream = NULL;
    cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
    int sm_target = 0;
    if (library->stream(call->handle, &stream) || library->pointer_mode(call->handle, &pointers) ||
        library->sm_target(call->handle, &sm_target) || sm_target)
        return false;
    g->stream = stream;
    g->workspace = workspace_of(call->handle);

    stored c = stored_as(call->c, call->c_type, CUBLAS_OP_N, call->m, call->n, call->ldc, call->batches,
                         call->c_stride);
    const stored matrices[] = {stored_as(call->a, call->a_type, call->op_a, call->m, call->k, call->lda,
                                         call->batches, call->a_stride),
                               stored_as(call->b, call->b_type, call->op_b, call->k, call->n, call->ldb,
                                         call->batches, call->b_stride),
                               c, c};
    return gemm_set_matrices(g, matrices, call->op_a, call->op_b) && set_precision(g, call->compute, mode) &&
           gemm_set_scalars(g, call->alpha, call->beta, pointers == CUBLAS_POINTER_MODE_DEVICE);
}

static bool looks(interception *i, const classic_call *call, cublasMath_t mode) {
    const uint64_t words[] = {(uintptr_t)call->handle,
                              mode,
                              call->compute,
                              call->a_type,
                              call->c_type,
                              call->op_a,
                              call->op_b,
                              call->m,
                              call->n,
                              call->k,
                              call->batches,
                              call->lda,
                              call->ldb,
                              call->ldc,
                              call->a_stride,
                              call->b_stride,
                              call->c_stride,
                              low_bits(call->a),
                              low_bits(call->b),
                              low_bits(call->c)};
    return intercept_looks(i, words, sizeof words / sizeof *words);
}

bool classic_take(interception *i, const classic_library *library, const classic_call *call) {
    cublasMath_t mode = CUBLAS_DEFAULT_MATH;
    if (!intercept_begin(i) || !library->is_complete || !call->handle ||
        library->math_mode(call->handle, &mode))
        return false;
    return looks(i, call, mode) && describe(&i->gemm, library, call, mode) && intercept_wants(i) &&
           intercept_run(i);
}
