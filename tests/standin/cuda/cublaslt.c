// libcublasLt's handle and descriptors. RELEASE is its version, such as 130100.
#include "common/lt.h"
#include "common/streams.h"
#include "cuda/rules.h"

#include <string.h>

static const attribute DESCRIPTOR_ATTRIBUTES[] = {
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, lt_descriptor, compute),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_SCALE_TYPE, lt_descriptor, scalar_type),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_POINTER_MODE, lt_descriptor, pointer_mode),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_TRANSA, lt_descriptor, ops[0]),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_TRANSB, lt_descriptor, ops[1]),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE, lt_descriptor, epilogue),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_BIAS_POINTER, lt_descriptor, bias),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, lt_descriptor, bias_type),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, lt_descriptor, aux),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, lt_descriptor, aux_ld),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, lt_descriptor, aux_batch_step),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, lt_descriptor, aux_type),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, lt_descriptor, scales[0]),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, lt_descriptor, scales[1]),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, lt_descriptor, sm_target),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_FAST_ACCUM, lt_descriptor, fast_sums),
#if CUBLAS_VERSION >= 120800
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, lt_descriptor, scale_modes[0]),
    ATTRIBUTE(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, lt_descriptor, scale_modes[1]),
#endif
};

static const attribute LAYOUT_ATTRIBUTES[] = {
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_TYPE, lt_layout, type),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_ORDER, lt_layout, order),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_ROWS, lt_layout, rows),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_COLS, lt_layout, cols),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_LD, lt_layout, ld),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, lt_layout, batches),
    ATTRIBUTE(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, lt_layout, batch_step),
};

static const attribute PREFERENCE_ATTRIBUTES[] = {
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_SEARCH_MODE, lt_preference, search_mode),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, lt_preference, workspace),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, lt_preference, reductions),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, lt_preference, alignments[0]),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, lt_preference, alignments[1]),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, lt_preference, alignments[2]),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, lt_preference, alignments[3]),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, lt_preference, waves),
    ATTRIBUTE(CUBLASLT_MATMUL_PREF_IMPL_MASK, lt_preference, implementations),
};

static cublasStatus_t made(bool succeeded) {
    return succeeded ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

size_t cublasLtGetVersion(void) {
    return RELEASE;
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int *value) {
    *value = release_part(type, RELEASE);
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "the requested functionality is not supported"
                                                 : "an error";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    LOCKED;
    required_device();
    require_no_capture_forbids("making a cuBLASLt handle");
    if (next_fault(ON_DEVICE | TAKES_MEMORY)) return CUBLAS_STATUS_ALLOC_FAILED;
    *lightHandle = new_object(LT_HANDLE, sizeof(object));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    sync_device();
    return end_object(lightHandle, LT_HANDLE);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
    return made(new_lt_descriptor((void **)matmulDesc, computeType, scaleType, CUBLAS_OP_N));
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    return SET_ATTRIBUTE(live_object(matmulDesc, LT_DESCRIPTOR), DESCRIPTOR_ATTRIBUTES, attr, buf,
                         sizeInBytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
    return end_object(matmulDesc, LT_DESCRIPTOR);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
    return made(new_lt_layout((void **)matLayout, type, rows, cols, ld));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr, const void *buf,
                                                size_t sizeInBytes) {
    return SET_ATTRIBUTE(live_object(matLayout, LT_LAYOUT), LAYOUT_ATTRIBUTES, attr, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
    return end_object(matLayout, LT_LAYOUT);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
    return made(new_lt_preference((void **)pref));
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    return SET_ATTRIBUTE(live_object(pref, LT_PREFERENCE), PREFERENCE_ATTRIBUTES, attr, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
    return end_object(pref, LT_PREFERENCE);
}

// With no room, it gives the size alone.
static cublasStatus_t get_attribute(const void *from, const attribute *table, size_t count, int id, void *to,
                                    size_t room, size_t *written) {
    for (const attribute *a = table; a < table + count; a++) {
        if (a->id != id || (room && room != a->bytes)) continue;
        if (room) memcpy(to, (const char *)from + a->offset, room);
        *written = a->bytes;
        return CUBLAS_STATUS_SUCCESS;
    }
    return CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, void *buf,
                                              size_t sizeInBytes, size_t *sizeWritten) {
    return get_attribute(live_object(matmulDesc, LT_DESCRIPTOR), DESCRIPTOR_ATTRIBUTES,
                         COUNT_OF(DESCRIPTOR_ATTRIBUTES), attr, buf, sizeInBytes, sizeWritten);
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr, void *buf,
                                                size_t sizeInBytes, size_t *sizeWritten) {
    return get_attribute(live_object(matLayout, LT_LAYOUT), LAYOUT_ATTRIBUTES, COUNT_OF(LAYOUT_ATTRIBUTES),
                         attr, buf, sizeInBytes, sizeWritten);
}
