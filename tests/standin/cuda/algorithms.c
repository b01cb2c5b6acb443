#include "cuda/algorithms.h"

#include <string.h>

static const attribute CONFIGURATION[] = {
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_ID, algorithm, id),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_TILE_ID, algorithm, tile),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, algorithm, splits),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, algorithm, reduction),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, algorithm, swizzle),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, algorithm, custom),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_STAGES_ID, algorithm, stages),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, algorithm, inner_shape),
    ATTRIBUTE(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, algorithm, cluster),
};

bool algorithm_takes(int id, int input_type, cublasComputeType_t compute) {
    if (id == PLAIN_ALGORITHM) return !is_8_bit_float(input_type);
    return id == FAST_ALGORITHM && compute != CUBLAS_COMPUTE_32F_PEDANTIC && type_bytes(input_type) <= 2;
}

unsigned algorithm_alignment(const algorithm *a, int type) {
    return a->id == FAST_ALGORITHM ? FAST_ALIGNMENT : type == I8 ? 4 : (unsigned)type_bytes(type);
}

algorithm new_algorithm(int id, int input_type, int output_type, cublasComputeType_t compute) {
    return (algorithm){id,         input_type, output_type, compute, .tile = CUBLASLT_MATMUL_TILE_128x128,
                       .splits = 1};
}

algorithm unpacked(const cublasLtMatmulAlgo_t *packed) {
    REQUIRE(packed, "with no algorithm, the library chooses by default preferences");
    algorithm a;
    memcpy(&a, packed, sizeof a);
    REQUIRE(a.id == FAST_ALGORITHM || a.id == PLAIN_ALGORITHM, "the algorithm was never initialised");
    return a;
}

cublasLtMatmulAlgo_t packed(algorithm a) {
    cublasLtMatmulAlgo_t bytes = {0};
    memcpy(&bytes, &a, sizeof a);
    return bytes;
}

cublasStatus_t cublasLtMatmulAlgoInit(cublasLtHandle_t lightHandle, cublasComputeType_t computeType,
                                      cudaDataType_t scaleType, cudaDataType_t Atype, cudaDataType_t Btype,
                                      cudaDataType_t Ctype, cudaDataType_t Dtype, int algoId,
                                      cublasLtMatmulAlgo_t *algo) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    local_object(lightHandle, LT_HANDLE);
    product types = {.a.type = Atype, .b.type = Btype, .d.type = Dtype};
    if (Ctype != Dtype || (int)scaleType != scalar_type_of(computeType, Atype) ||
        !apply_compute_type(&types, computeType) || !algorithm_takes(algoId, Atype, computeType))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    *algo = packed(new_algorithm(algoId, Atype, Dtype, computeType));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetIds(cublasLtHandle_t lightHandle, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType, cudaDataType_t Atype, cudaDataType_t Btype,
                                        cudaDataType_t Ctype, cudaDataType_t Dtype, int requestedAlgoCount,
                                        int algoIdsArray[], int *returnAlgoCount) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    static const int IDS[] = {FAST_ALGORITHM, PLAIN_ALGORITHM};
    *returnAlgoCount = 0;
    for (size_t i = 0; i < COUNT_OF(IDS) && *returnAlgoCount < requestedAlgoCount; i++) {
        cublasLtMatmulAlgo_t unused;
        if (cublasLtMatmulAlgoInit(lightHandle, computeType, scaleType, Atype, Btype, Ctype, Dtype, IDS[i],
                                   &unused) == CUBLAS_STATUS_SUCCESS)
            algoIdsArray[(*returnAlgoCount)++] = IDS[i];
    }
    return CUBLAS_STATUS_SUCCESS;
}

// With no room, it gives the size alone.
static cublasStatus_t answer(const void *value, size_t bytes, void *to, size_t room, size_t *written) {
    if (room ? room < bytes || !to : !written) return CUBLAS_STATUS_INVALID_VALUE;
    if (room) memcpy(to, value, bytes);
    if (written) *written = bytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                 cublasLtMatmulAlgoCapAttributes_t attr, void *buf,
                                                 size_t sizeInBytes, size_t *sizeWritten) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    static const uint32_t TILES[] = {CUBLASLT_MATMUL_TILE_64x64, CUBLASLT_MATMUL_TILE_128x128};
    algorithm a = unpacked(algo);
    uint64_t flags =
        a.id == FAST_ALGORITHM ? CUBLASLT_NUMERICAL_IMPL_FLAGS_HMMA : CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA;
    uint32_t value = 0;
    switch (attr) {
    case CUBLASLT_ALGO_CAP_TILE_IDS: return answer(TILES, sizeof TILES, buf, sizeInBytes, sizeWritten);
    case CUBLASLT_ALGO_CAP_STAGES_IDS: return answer(TILES, 0, buf, sizeInBytes, sizeWritten);
    case CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS:
        return answer(&flags, sizeof flags, buf, sizeInBytes, sizeWritten);
    case CUBLASLT_ALGO_CAP_SPLITK_SUPPORT:
    case CUBLASLT_ALGO_CAP_CTA_SWIZZLING_SUPPORT:
    case CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT:
    case CUBLASLT_ALGO_CAP_POINTER_MODE_MASK: value = 1; break;
    case CUBLASLT_ALGO_CAP_REDUCTION_SCHEME_MASK: value = CUBLASLT_REDUCTION_SCHEME_MASK; break;
    case CUBLASLT_ALGO_CAP_EPILOGUE_MASK: value = UINT8_MAX; break;
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES: value = algorithm_alignment(&a, a.input_type); break;
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES: value = algorithm_alignment(&a, a.output_type); break;
    default: break;
    }
    return answer(&value, sizeof value, buf, sizeInBytes, sizeWritten);
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr, void *buf,
                                                    size_t sizeInBytes, size_t *sizeWritten) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    algorithm a = unpacked(algo);
    const attribute *found = find_attribute(CONFIGURATION, COUNT_OF(CONFIGURATION), attr, sizeInBytes);
    return answer((const char *)&a + found->offset, found->bytes, buf, sizeInBytes, sizeWritten);
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    algorithm a = unpacked(algo);
    if (attr == CUBLASLT_ALGO_CONFIG_ID) return CUBLAS_STATUS_INVALID_VALUE;
    SET_ATTRIBUTE(&a, CONFIGURATION, attr, buf, sizeInBytes);
    *algo = packed(a);
    return CUBLAS_STATUS_SUCCESS;
}
