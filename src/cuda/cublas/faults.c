// The faults that are missing here can't arise, since weft never makes such a call: an empty size, a leading
// dimension of 0, row order, a scale on C, an int8 or fp8 output, a bias for each batch, a bias gradient, a
// grouped call, a mix of types outside blas_writes, or a vector that spans 2^31 elements.
#include "cuda/cublas/faults.h"

#include "cuda/cublas/settings.h"

#include <stdlib.h>

// The library that each release of the toolkit carries.
enum {
    CUDA_12_3_U1 = 120304,
    CUDA_12_6_U2 = 120603,
    CUDA_12_8 = 120800,
    CUDA_12_8_U1 = 120804,
    CUDA_12_9 = 120900,
    CUDA_13_0_U1 = 130002,
    CUDA_13_0_U2 = 130100,
    CUDA_13_1_U1 = 130201,
    CUDA_13_2 = 130300,
    CUDA_13_3 = 130500,
    CUDA_13_4 = 130700,
};

enum { SMALLEST_STAGE = 8 };

// Families of kernels, by algorithm id.
enum {
    THIN_F32 = 11,
    GEMV = 13,
    ALIGNED_16 = 21,
    ALIGNED_4 = 23,
    ALIGNED_2 = 24,
    XMMA_HOPPER = 39,
    XMMA_F32 = 55
};

static bool is_switched_on(const char *variable) {
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static const char *environment_fault(weft_type input, const problem *core) {
    if (input == WEFT_F32 || input == WEFT_C32) {
        if (is_switched_on("NVIDIA_TF32_OVERRIDE") && !(core->precision & WEFT_ALLOW_TF32))
            return "NVIDIA_TF32_OVERRIDE is set, and the call lacks the permission tf32";
        if (is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION") && !may_emulate(core))
            return "CUBLAS_EMULATE_SINGLE_PRECISION is set, and the call lacks the permission emulation";
    }
    if ((input == WEFT_F64 || input == WEFT_C64) && is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION") &&
        !may_emulate(core))
        return "CUBLAS_EMULATE_DOUBLE_PRECISION is set, and the call lacks the permission emulation";
    return NULL;
}

static double largest_operand(const blas_call *call) {
    double m = (double)call->m;
    double n = (double)call->n;
    return fmax(m * n, fmax(m, n) * (double)call->k) * (double)call->batches;
}

const char *cublas_call_fault(int version, const blas_call *call, const problem *core) {
    if (kind_of(core) != KIND_MATMUL) return NULL;
    if (call->a.type == WEFT_I8 && version < CUDA_13_0_U1)
        return "cuBLAS before 13.0.2 gives wrong int8 products (CUB-8874)";
    if (version < CUDA_12_8_U1 && (call->m == 1 || call->n == 1) && largest_operand(call) > INT32_MAX)
        return "cuBLAS before 12.8.4 faults on a vector product with over 2^31 elements (5113092)";
    if (version < CUDA_13_4 && call->routine == BLAS_GEMV && call->a.op == BLAS_ADJOINT && call->d.ld != 1 &&
        call->a.type == WEFT_C64 && is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION"))
        return "cuBLAS before 13.7.0 gets an emulated, conjugated gemv with an increment wrong (6207926)";
    return environment_fault(call->a.type, core);
}

static const char *missing_feature(int version, const lt_call *call) {
    if (version < CUDA_12_9 && call->scaling[0] != LT_SCALE_TENSOR)
        return "scales by row or block need cuBLAS 12.9";
    if (version < CUDA_12_9 && call->compute == COMPUTE_BF16X9) return "compute=bf16x9 needs cuBLAS 12.9";
    if (version < CUDA_13_0_U2 && call->compute == COMPUTE_FIXED_POINT)
        return "compute=fixed-point needs cuBLAS 13.1";
    return NULL;
}

const char *cublaslt_call_fault(int version, const lt_call *call, const settings *given) {
    const blas_call *gemm = &call->gemm;
    if (version < CUDA_12_8_U1 && (call->epilogue & LT_BIAS) && (gemm->m == 1 || gemm->n == 1))
        return "cuBLAS before 12.8.4 adds a bias to a vector wrongly (5104822)";
    if ((call->epilogue & LT_BACKWARD) && gemm->k == 1)
        return "cuBLAS overruns its workspace in DGELU with k = 1";
    if (version < CUDA_12_3_U1 && is_fp8(gemm->a.type) && (call->epilogue & LT_GELU) && call->in_place &&
        !is_zero(gemm->beta))
        return "cuBLAS before 12.3.4 gets fp8 with GELU wrong in place";
    if (call->compute == COMPUTE_FIXED_POINT && version < CUDA_13_1_U1) {
        if (gemm->a.type == WEFT_C64 && gemm->m * gemm->n > INT32_MAX / 2)
            return "cuBLAS before 13.2.1 emulates a complex result this large wrongly (5720478)";
        if (setting_given(given, SETTING_MANTISSA_BITS) && given->values[SETTING_MANTISSA_BITS] <= 7)
            return "cuBLAS before 13.2.1 can't launch with 7 mantissa bits or fewer (5692684)";
    }
    return missing_feature(version, call);
}

static bool has_huge_leading_dimension(const blas_call *gemm) {
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        const blas_operand *o = blas_operand_at(gemm, i);
        if (bytes_of(o->type, o->ld) > INT32_MAX) return true;
    }
    return false;
}

// Many algorithms store the product and apply the epilogue to that. Nothing documents which, so these are the
// ones that gave correctly rounded results in 13.1.0.
static bool rounds_once(const lt_call *call, int64_t id, int64_t splits) {
    bool is_split = splits > 1;
    if (call->epilogue & LT_BACKWARD)
        return id == CUBLASLT_HOPPER_ALGORITHM ? is_split
                                               : !is_split && (id == XMMA_HOPPER || id == ALIGNED_16);
    if (id == CUBLASLT_HOPPER_ALGORITHM) return true;
    bool adds_only_bias = !(call->epilogue & LT_GELU) && is_zero(call->gemm.beta) && !is_split;
    return adds_only_bias && (id == GEMV || id == ALIGNED_16 || id == ALIGNED_4 || id == ALIGNED_2);
}

// Likewise, those whose ReLU kept a NaN.
static bool keeps_nan(int64_t id) {
    return id == CUBLASLT_HOPPER_ALGORITHM || id == XMMA_F32 || id == GEMV || id == THIN_F32;
}

const char *cublaslt_algorithm_fault(int version, const lt_call *call, int64_t id, int64_t splits) {
    if (call->epilogue && (BIT(call->gemm.d.type) & HALF_TYPES) && !rounds_once(call, id, splits))
        return "the algorithm may round the sums before its epilogue";
    if ((call->epilogue & LT_RELU) && !keeps_nan(id)) return "the algorithm's ReLU may turn NaN into 0";
    if (id != CUBLASLT_HOPPER_ALGORITHM || version < CUDA_12_6_U2) return NULL;
    // Fixed in CUDA 13.4 Update 1, whose library's version is not known here. Every stage size is a multiple
    // of the smallest.
    int64_t k = call->gemm.k;
    if (splits > 1 && k % splits != 0 && k / splits % SMALLEST_STAGE == 0)
        return "algorithm 66 gets this uneven split of k wrong (6580689)";
    if (version < CUDA_13_2 && has_huge_leading_dimension(&call->gemm))
        return "algorithm 66 before cuBLAS 13.3.0 goes wrong on a leading dimension of 2 GiB (CUB-9572)";
    if (call->architecture >= 100 && call->architecture < 120 && version >= CUDA_12_8 && version < CUDA_13_2)
        return "algorithm 66 before cuBLAS 13.3.0 goes wrong beside other kernels that use tensor memory";
    return NULL;
}

bool cublaslt_search_spoils_captures(int version) {
    return version >= CUDA_13_3 && version < CUDA_13_4;
}
