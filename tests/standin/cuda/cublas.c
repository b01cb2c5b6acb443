// libcublas's handle and gemm. RELEASE is its version, which must be that of the libcublasLt it finds.
#include "common/blas.h"
#include "common/streams.h"
#include "cuda/rules.h"

enum { SPLIT_FROM_K = 96, WORKSPACE_ALIGNMENT = 256 };

static blas_handle *handle_of(cublasHandle_t handle) {
    return live_object(handle, BLAS_HANDLE);
}

static int admit(const blas_handle *h, blas_use use, int64_t reduced_bytes) {
    (void)h, (void)use, (void)reduced_bytes;
    return vendor_fault(ON_DEVICE | TAKES_MEMORY, CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_STATUS_EXECUTION_FAILED);
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *value) {
    *value = release_part(type, RELEASE);
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return cublasLtGetStatusString(status);
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    LOCKED;
    required_device();
    require_no_capture_forbids("making a cuBLAS handle");
    REQUIRE(cublasLtGetVersion() == RELEASE, "cuBLAS %d is running on cuBLASLt %zu", RELEASE,
            cublasLtGetVersion());
    if (next_fault(ON_DEVICE | TAKES_MEMORY)) return CUBLAS_STATUS_ALLOC_FAILED;
    blas_handle *made = new_object(BLAS_HANDLE, sizeof *made);
    *made = (blas_handle){made->base, CUBLAS_OP_N, CUBLAS_FILL_MODE_UPPER, .admit = admit};
    *handle = (cublasHandle_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    sync_device();
    return end_object(handle, BLAS_HANDLE);
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    handle_of(handle)->stream = streamId;
    handle_of(handle)->workspace_bytes = 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t workspaceSizeInBytes) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    blas_handle *h = handle_of(handle);
    if ((uintptr_t)workspace % WORKSPACE_ALIGNMENT) return CUBLAS_STATUS_INVALID_VALUE;
    h->workspace = (uintptr_t)workspace;
    h->workspace_bytes = workspaceSizeInBytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    handle_of(handle)->device_pointers = mode == CUBLAS_POINTER_MODE_DEVICE;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    handle_of(handle)->mode = mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int smCountTarget) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    handle_of(handle)->sm_target = smCountTarget;
    return smCountTarget >= 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t *streamId) {
    *streamId = handle_of(handle)->stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t *mode) {
    *mode = handle_of(handle)->device_pointers ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode) {
    *mode = handle_of(handle)->mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int *smCountTarget) {
    *smCountTarget = handle_of(handle)->sm_target;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void *alpha,
                                          const void *A, cudaDataType Atype, int lda, long long strideA,
                                          const void *B, cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t algo) {
    if (gemm_answer != STANDIN_RUNS_GEMMS) return gemm_answer;
    REQUIRE(algo == CUBLAS_GEMM_DEFAULT, "the other algorithms allow inputs to be rounded");
    matrix c = column_major((uintptr_t)C, Ctype, ldc, strideC, 0);
    const matrix stored[] = {column_major((uintptr_t)A, Atype, lda, strideA, 0),
                             column_major((uintptr_t)B, Btype, ldb, strideB, 0), c, c};
    product p = blas_gemm(handle, (int[]){transa, transb}, (int[]){m, n, k, batchCount}, stored);
    if (is_8_bit_float(Atype) || !apply_compute_type(&p, computeType)) return CUBLAS_STATUS_NOT_SUPPORTED;
    if (Atype == CUDA_R_8I && (column_alignment(&p.a) < 4 || column_alignment(&p.b) < 4))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!(handle_of(handle)->mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) && k >= SPLIT_FROM_K) {
        p.round_every = (k + 1) / 2;
        p.sums_type = Ctype;
    }
    return blas_queue(handle, &p, scalar_type_of(computeType, Atype), alpha, beta, USES_MATRIX_KERNELS);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void *alpha, const void *A, cudaDataType Atype, int lda,
                            const void *B, cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
    return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb,
                                      0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}

static void require_16_bits_with_f32(int type, bool others_agree, int arithmetic) {
    REQUIRE(is_16_bit(type) && others_agree && arithmetic == F32, "this mix of types is not modelled");
}

cublasStatus_t cublasAxpyEx(cublasHandle_t handle, int n, const void *alpha, cudaDataType alphaType,
                            const void *x, cudaDataType xType, int incx, void *y, cudaDataType yType,
                            int incy, cudaDataType executiontype) {
    require_16_bits_with_f32(xType, alphaType == executiontype && yType == xType, executiontype);
    return blas_axpy(handle, xType, n, alpha, (vector){(uintptr_t)x, incx}, (vector){(uintptr_t)y, incy});
}

cublasStatus_t cublasScalEx(cublasHandle_t handle, int n, const void *alpha, cudaDataType alphaType, void *x,
                            cudaDataType xType, int incx, cudaDataType executionType) {
    require_16_bits_with_f32(xType, alphaType == executionType, executionType);
    return blas_scal(handle, xType, n, alpha, (vector){(uintptr_t)x, incx});
}

cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void *x, cudaDataType xType, int incx,
                           const void *y, cudaDataType yType, int incy, void *result, cudaDataType resultType,
                           cudaDataType executionType) {
    require_16_bits_with_f32(xType, yType == xType && resultType == xType, executionType);
    return blas_dot(handle, xType, false, n, (vector){(uintptr_t)x, incx}, (vector){(uintptr_t)y, incy},
                    (uintptr_t)result);
}

cublasStatus_t cublasNrm2Ex(cublasHandle_t handle, int n, const void *x, cudaDataType xType, int incx,
                            void *result, cudaDataType resultType, cudaDataType executionType) {
    require_16_bits_with_f32(xType, resultType == xType, executionType);
    return blas_vectors(handle, UNSCALED_NRM2, xType, n, (vector){(uintptr_t)x, incx},
                        (vector){(uintptr_t)result, 0}, xType);
}
