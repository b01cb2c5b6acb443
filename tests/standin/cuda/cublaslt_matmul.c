// libcublasLt's heuristic, check and matmul.
#include "common/streams.h"
#include "cuda/algorithms.h"

enum { SPLIT_FROM_K = 96, STAGE_TERMS = 64, WORKSPACE_ALIGNMENT = 256, MAX_BATCHES = 65535 };

static const uint64_t NO_ADDRESSES[4];

static bool is_transposed_plain(const lt_descriptor *d) {
    return d->ops[0] != CUBLAS_OP_N && d->ops[1] == CUBLAS_OP_N;
}

static bool fp8_is_supported(const product *p, const lt_descriptor *d) {
    int a = d->scale_modes[0], b = d->scale_modes[1];
    bool by_blocks = a >= SCALE_1X128 && b >= SCALE_1X128;
    if (by_blocks && (a == SCALE_128X128 && b == a)) return false;
    if (by_blocks && (p->m % 4 || p->n % 4)) return false;
    if (!by_blocks && a != b) return false;
    return setting("STANDIN_COMPUTE_CAPABILITY", 90) >= 89 && is_transposed_plain(d) && p->k % 16 == 0 &&
           p->m * type_bytes(p->d.type) % 16 == 0 && d->scales[0] % 16 == 0 && d->scales[1] % 16 == 0;
}

static bool is_supported(product *p, const lt_descriptor *d) {
    bool is_fp8 = is_8_bit_float(p->a.type);
    REQUIRE(d->scalar_type == scalar_type_of(d->compute, p->a.type),
            "the scale type does not suit the compute type");
    REQUIRE(p->a.type != I8 || d->epilogue == EPILOGUE_PLAIN, "int8 lets epilogues through only by accident");
    if (!apply_compute_type(p, d->compute) || (is_fp8 && !fp8_is_supported(p, d))) return false;
    if (is_complex_type(p->a.type) && d->epilogue != EPILOGUE_PLAIN) return false;
    if ((d->epilogue & EPILOGUE_BIAS) && p->bias.type != (is_fp8 && p->d.type == F32 ? BF16 : p->d.type))
        return false;
    if ((d->epilogue & EPILOGUE_AUX) && (d->aux_ld | d->aux_batch_step) % 8) return false;
    return p->batches <= MAX_BATCHES;
}

static uint64_t workspace_of(const algorithm *a, const product *p) {
    return a->splits > 1 ? a->splits * (uint64_t)(p->m * p->n * p->batches) * sizeof(float) : 0;
}

// `alignments` are those that the caller vouches for. The layouts and addresses may lower them.
static bool algorithm_fits(const algorithm *a, const product *p, const lt_descriptor *d,
                           const uint32_t alignments[4]) {
    const matrix *matrices[4] = {&p->a, &p->b, &p->c, &p->d};
    for (int i = 0; i < 4; i++) {
        unsigned needed = algorithm_alignment(a, matrices[i]->type);
        if (column_alignment(matrices[i]) < needed || (alignments && alignments[i] < needed)) return false;
    }
    if (d->bias % algorithm_alignment(a, p->bias.type) || d->aux % algorithm_alignment(a, p->aux.type))
        return false;
    if (p->a.type == I8 && a->id == FAST_ALGORITHM && (!is_transposed_plain(d) || p->m % 4 || p->k % 4))
        return false;
    return algorithm_takes(a->id, p->a.type, d->compute) && (a->splits <= 1 || a->reduction) &&
           (a->tile == CUBLASLT_MATMUL_TILE_64x64 || a->tile == CUBLASLT_MATMUL_TILE_128x128);
}

static cublasLtMatmulHeuristicResult_t result_of(algorithm a, const product *p) {
    return (cublasLtMatmulHeuristicResult_t){
        .algo = packed(a), .workspaceSize = workspace_of(&a, p), .wavesCount = 1};
}

// Its first answers are the ones that a caller must be wary of.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t lightHandle,
                                              cublasLtMatmulDesc_t operationDesc,
                                              cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                              cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                              cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                              cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                              int *returnAlgoCount) {
    static const struct {
        int id;
        uint32_t splits, reduction;
    } OFFERS[] = {
        {FAST_ALGORITHM, 2, CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE},
        {FAST_ALGORITHM, 2, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
        {FAST_ALGORITHM, 1, CUBLASLT_REDUCTION_SCHEME_NONE},
        {PLAIN_ALGORITHM, 2, CUBLASLT_REDUCTION_SCHEME_INPLACE},
        {PLAIN_ALGORITHM, 3, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
        {PLAIN_ALGORITHM, 1, CUBLASLT_REDUCTION_SCHEME_NONE},
    };
    FAILS_WITH(vendor_fault(TAKES_MEMORY, CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_STATUS_INTERNAL_ERROR));
    local_object(lightHandle, LT_HANDLE);
    const lt_preference *wishes = live_object(preference, LT_PREFERENCE);
    product p = lt_product(operationDesc, (const void *[]){Adesc, Bdesc, Cdesc, Ddesc}, NO_ADDRESSES);
    const lt_descriptor *d = (const lt_descriptor *)operationDesc;
    *returnAlgoCount = 0;
    if (!is_supported(&p, d)) return CUBLAS_STATUS_NOT_SUPPORTED;
    for (size_t i = 0; i < COUNT_OF(OFFERS) && *returnAlgoCount < requestedAlgoCount && !heuristic_is_empty;
         i++) {
        algorithm a = new_algorithm(OFFERS[i].id, p.a.type, p.d.type, d->compute);
        a.splits = OFFERS[i].splits;
        a.reduction = OFFERS[i].reduction;
        if (a.splits > 1 && (p.k < SPLIT_FROM_K || !(wishes->reductions & a.reduction))) continue;
        if (algorithm_fits(&a, &p, d, wishes->alignments) && workspace_of(&a, &p) <= wishes->workspace)
            heuristicResultsArray[(*returnAlgoCount)++] = result_of(a, &p);
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
                                       cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                       cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                       const cublasLtMatmulAlgo_t *algo,
                                       cublasLtMatmulHeuristicResult_t *result) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, CUBLAS_STATUS_INTERNAL_ERROR));
    local_object(lightHandle, LT_HANDLE);
    product p = lt_product(operationDesc, (const void *[]){Adesc, Bdesc, Cdesc, Ddesc}, NO_ADDRESSES);
    const lt_descriptor *d = (const lt_descriptor *)operationDesc;
    algorithm a = unpacked(algo);
    if (!is_supported(&p, d) || !algorithm_fits(&a, &p, d, NULL)) return CUBLAS_STATUS_NOT_SUPPORTED;
    *result = result_of(a, &p);
    return CUBLAS_STATUS_SUCCESS;
}

static void refuse_known_faults(const algorithm *a, const product *p, cublasComputeType_t compute) {
    REQUIRE(a->id != FAST_ALGORITHM || a->splits <= 1 || p->k % a->splits == 0 ||
                p->k / a->splits % STAGE_TERMS,
            "algorithm 66 is wrong with %u splits of k = %ld", a->splits, p->k);
    REQUIRE(compute != CUBLAS_COMPUTE_32I ||
                ((p->alpha.re == 0 || p->alpha.re == 1) && (p->beta.re == 0 || p->beta.re == 1)),
            "integer scalars must be 0 or 1");
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc, const void *B,
                              cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C,
                              cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t *algo, void *workspace, size_t workspaceSizeInBytes,
                              cudaStream_t stream) {
    FAILS_WITH(
        vendor_fault(ON_DEVICE | TAKES_MEMORY, CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_STATUS_EXECUTION_FAILED));
    if (gemm_answer != STANDIN_RUNS_GEMMS) return gemm_answer;
    local_object(lightHandle, LT_HANDLE);
    const uint64_t addresses[] = {(uintptr_t)A, (uintptr_t)B, (uintptr_t)(C ? C : D), (uintptr_t)D};
    product p = lt_product(computeDesc, (const void *[]){Adesc, Bdesc, Cdesc, Ddesc}, addresses);
    const lt_descriptor *d = (const lt_descriptor *)computeDesc;
    algorithm a = unpacked(algo);
    REQUIRE(d->pointer_mode == CUBLASLT_POINTER_MODE_HOST, "device scalars are not modelled");
    lt_complete(&p, d, alpha, beta);
    REQUIRE(C || (p.beta.re == 0 && p.beta.im == 0), "C is NULL, and beta is not 0");
    REQUIRE(is_supported(&p, d) && algorithm_fits(&a, &p, d, NULL),
            "the algorithm does not fit these operands");
    refuse_known_faults(&a, &p, d->compute);
    p.workspace = (uintptr_t)workspace;
    p.workspace_bytes = workspaceSizeInBytes;
    REQUIRE(p.workspace_bytes >= workspace_of(&a, &p) && p.workspace % WORKSPACE_ALIGNMENT == 0,
            "the workspace is short or misaligned");
    if (a.splits > 1 && a.reduction != CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) {
        p.round_every = (p.k + 1) / 2;
        p.sums_type = p.d.type;
    }
    queue_product(stream, &p);
    return CUBLAS_STATUS_SUCCESS;
}
