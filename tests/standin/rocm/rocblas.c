// librocblas's handle and gemm.
#include "common/blas.h"
#include "common/streams.h"
#include "rocm/machine.h"

#include <stdio.h>

enum { NOT_IMPLEMENTED = 2, MEMORY_ERROR = 5, INTERNAL_ERROR = 6, OP_NONE = 111, FILL_UPPER = 121 };
enum { TERMS_OF_A_PARTIAL_SUM = 512 };

typedef struct rocblas_handle {
    blas_handle base;
    uint64_t synchroniser; // Of the hipBLASLt handle that it makes for itself.
} rocblas_handle;

static blas_handle *handle_of(void *handle) {
    return live_object(handle, BLAS_HANDLE);
}

static bool uses_hipblaslt(void) {
    return RELEASE >= 7 && (card_is("gfx12") || card_is("gfx95"));
}

static int admit(const blas_handle *h, blas_use use, int64_t reduced_bytes) {
    REQUIRE(!h->mode, "with atomics allowed, results vary from run to run");
    REQUIRE(use != USES_MATRIX_KERNELS || has_kernel_files(admit, "rocblas", "ROCBLAS_TENSILE_LIBPATH"),
            "it aborts, having no kernels for %s", card());
    FAILS_WITH(vendor_fault(ON_DEVICE | TAKES_MEMORY, MEMORY_ERROR, INTERNAL_ERROR));
    return (uint64_t)reduced_bytes / TERMS_OF_A_PARTIAL_SUM > h->workspace_bytes ? MEMORY_ERROR : SUCCESS;
}

int rocblas_get_version_string(char *version, size_t bytes) {
    (void)snprintf(version, bytes, RELEASE == 6 ? "4.3.0.8ebd6c11" : "5.1.0.de5c1aeb");
    return SUCCESS;
}

const char *rocblas_status_to_string(int status) {
    return status == MEMORY_ERROR ? "rocblas_status_memory_error" : "another rocblas_status";
}

// Atomics are allowed by default in ROCm 6, and by the environment in 7.
int rocblas_create_handle(void **handle) {
    LOCKED;
    int device = 0;
    if (hipGetDevice(&device) != SUCCESS) return INTERNAL_ERROR;
    require_no_capture_forbids("making a rocBLAS handle");
    if (fault_is_due()) return MEMORY_ERROR;
    uint64_t synchroniser = uses_hipblaslt() ? new_synchroniser() : 0;
    rocblas_handle *made = *handle = new_object(BLAS_HANDLE, sizeof *made);
    *made =
        (rocblas_handle){{made->base.base, OP_NONE, FILL_UPPER, .admit = admit, .mode = true}, synchroniser};
    return SUCCESS;
}

int rocblas_destroy_handle(void *handle) {
    REQUIRE(!device_is_lost, "it aborts when it can't free memory");
    uint64_t synchroniser = ((rocblas_handle *)handle_of(handle))->synchroniser;
    if (synchroniser) free_synchroniser(synchroniser);
    return end_object(handle, BLAS_HANDLE);
}

// It asks whether the stream that it had is being captured, so that one must still exist.
int rocblas_set_stream(void *handle, void *stream) {
    blas_handle *h = handle_of(handle);
    if (h->stream != stream) stream_is_capturing(h->stream);
    h->stream = stream;
    return SUCCESS;
}

int rocblas_set_workspace(void *handle, uint64_t workspace, size_t bytes) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, INTERNAL_ERROR));
    handle_of(handle)->workspace = workspace;
    handle_of(handle)->workspace_bytes = workspace ? bytes : 0;
    return SUCCESS;
}

int rocblas_set_pointer_mode(void *handle, int mode) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, INTERNAL_ERROR));
    handle_of(handle)->device_pointers = mode == 1;
    return SUCCESS;
}

int rocblas_set_atomics_mode(void *handle, int mode) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, INTERNAL_ERROR));
    handle_of(handle)->mode = mode;
    return SUCCESS;
}

int rocblas_set_math_mode(void *handle, int mode) {
    handle_of(handle);
    REQUIRE(mode == 0, "XF32 rounds f32 inputs");
    return SUCCESS;
}

static int type_of(int datatype) {
    switch (datatype) {
    case 150: return F16;
    case 151: return F32;
    case 152: return F64;
    case 154: return C32;
    case 155: return C64;
    case 160: return I8;
    case 162: return I32;
    case 168: return BF16;
    default: VIOLATION("%d is no rocblas_datatype", datatype);
    }
}

int rocblas_gemm_strided_batched_ex(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                                    uint64_t a, int a_type, int lda, int64_t a_step, uint64_t b, int b_type,
                                    int ldb, int64_t b_step, const void *beta, uint64_t c, int c_type,
                                    int ldc, int64_t c_step, uint64_t d, int d_type, int ldd, int64_t d_step,
                                    int batches, int compute_type, int algorithm, int32_t solution,
                                    uint32_t flags) {
    REQUIRE(algorithm == 0 && solution == 0 && flags == 0, "only the standard algorithm is modelled");
    const matrix stored[] = {
        column_major(a, type_of(a_type), lda, a_step, 0), column_major(b, type_of(b_type), ldb, b_step, 0),
        column_major(c, type_of(c_type), ldc, c_step, 0), column_major(d, type_of(d_type), ldd, d_step, 0)};
    product p = blas_gemm(handle, (int[]){op_a, op_b}, (int[]){m, n, k, batches}, stored);
    int input = p.a.type, sums = input == I8 ? I32 : is_16_bit(input) ? F32 : input;
    if (b_type != a_type || type_of(compute_type) != sums ||
        (p.d.type != sums && (p.d.type != input || input == I8)))
        return NOT_IMPLEMENTED;
    REQUIRE(!uses_hipblaslt() || input == F64 || is_complex_type(input) || setting("STANDIN_BENCHMARK", 0),
            "this goes to the handle's hipBLASLt handle, which streams can't share");
    apply_matrix_kernels(&p);
    return blas_queue(handle, &p, sums, alpha, beta, USES_MATRIX_KERNELS);
}
