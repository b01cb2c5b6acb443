#include "cuda/cublas/library.h"

#include "core/loader.h"
#include "cuda/cublas/cublas.h"

#include <stdio.h>

cublaslt_calls cublaslt;
cublas_calls cublas;
int cublas_version;

#define LT(name, member, optional)                                                                           \
    { name, offsetof(cublaslt_calls, member), optional }

static const symbol LT_SYMBOLS[] = {
    LT("cublasLtMatmulDescCreate", shared.new_matmul, false),
    LT("cublasLtMatmulDescSetAttribute", shared.set_matmul, false),
    LT("cublasLtMatmulDescDestroy", shared.free_matmul, false),
    LT("cublasLtMatrixLayoutCreate", shared.new_layout, false),
    LT("cublasLtMatrixLayoutSetAttribute", shared.set_layout, false),
    LT("cublasLtMatrixLayoutDestroy", shared.free_layout, false),
    LT("cublasLtMatmulPreferenceCreate", shared.new_preference, false),
    LT("cublasLtMatmulPreferenceSetAttribute", shared.set_preference, false),
    LT("cublasLtMatmulPreferenceDestroy", shared.free_preference, false),
    LT("cublasLtMatmulAlgoGetHeuristic", shared.heuristic, false),
    LT("cublasLtMatmul", shared.matmul, false),
    LT("cublasLtGetVersion", version, false),
    LT("cublasLtGetStatusString", status_text, false),
    LT("cublasLtCreate", new_handle, false),
    LT("cublasLtDestroy", free_handle, false),
    LT("cublasLtMatmulAlgoGetIds", list_algorithms, false),
    LT("cublasLtMatmulAlgoInit", new_algorithm, false),
    LT("cublasLtMatmulAlgoCheck", check_algorithm, false),
    LT("cublasLtMatmulAlgoCapGetAttribute", capability, false),
    LT("cublasLtMatmulAlgoConfigGetAttribute", configuration, false),
    LT("cublasLtMatmulAlgoConfigSetAttribute", configure, false),
    LT("cublasLtEmulationDescCreate", new_emulation, true),
    LT("cublasLtEmulationDescSetAttribute", set_emulation, true),
    LT("cublasLtEmulationDescDestroy", free_emulation, true),
    LT("cublasLtMatrixTransformDescCreate", new_transform, true),
    LT("cublasLtMatrixTransformDescDestroy", free_transform, true),
    LT("cublasLtMatrixTransform", transform, true),
};

#define CLASSIC(name, member, optional)                                                                      \
    { name, offsetof(cublas_calls, member), optional }
#define TYPED(name, routine, type) CLASSIC(name, shared.typed[routine][(type)-WEFT_F32], true)
#define COMPLEX(routine, c, z) TYPED(c, routine, WEFT_C32), TYPED(z, routine, WEFT_C64)
#define ALL(routine, s, d, c, z)                                                                             \
    TYPED(s, routine, WEFT_F32), TYPED(d, routine, WEFT_F64), COMPLEX(routine, c, z)

// Without _v2, most of these names are an older interface with other signatures.
static const symbol CLASSIC_SYMBOLS[] = {
    CLASSIC("cublasSetStream_v2", shared.set_stream, false),
    CLASSIC("cublasSetWorkspace_v2", shared.set_workspace, false),
    CLASSIC("cublasSetPointerMode_v2", shared.set_pointer_mode, false),
    CLASSIC("cublasGetProperty", property, false),
    CLASSIC("cublasCreate_v2", new_handle, false),
    CLASSIC("cublasDestroy_v2", free_handle, false),
    CLASSIC("cublasSetMathMode", set_math_mode, false),
    CLASSIC("cublasSetSmCountTarget", set_sm_limit, false),
    CLASSIC("cublasGemmEx", gemm, false),
    CLASSIC("cublasGemmStridedBatchedEx", batched_gemm, false),
    CLASSIC("cublasAxpyEx", axpy, true),
    CLASSIC("cublasScalEx", scal, true),
    CLASSIC("cublasDotEx", dot, true),
    CLASSIC("cublasNrm2Ex", nrm2, true),
    ALL(BLAS_GEMV, "cublasSgemv_v2", "cublasDgemv_v2", "cublasCgemv_v2", "cublasZgemv_v2"),
    ALL(BLAS_GER, "cublasSger_v2", "cublasDger_v2", "cublasCgeru_v2", "cublasZgeru_v2"),
    COMPLEX(BLAS_GERC, "cublasCgerc_v2", "cublasZgerc_v2"),
    ALL(BLAS_SYRK, "cublasSsyrk_v2", "cublasDsyrk_v2", "cublasCsyrk_v2", "cublasZsyrk_v2"),
    COMPLEX(BLAS_HERK, "cublasCherk_v2", "cublasZherk_v2"),
    ALL(BLAS_GEAM, "cublasSgeam", "cublasDgeam", "cublasCgeam", "cublasZgeam"),
    ALL(BLAS_AXPY, "cublasSaxpy_v2", "cublasDaxpy_v2", "cublasCaxpy_v2", "cublasZaxpy_v2"),
    ALL(BLAS_SCAL, "cublasSscal_v2", "cublasDscal_v2", "cublasCscal_v2", "cublasZscal_v2"),
    ALL(BLAS_COPY, "cublasScopy_v2", "cublasDcopy_v2", "cublasCcopy_v2", "cublasZcopy_v2"),
    ALL(BLAS_SWAP, "cublasSswap_v2", "cublasDswap_v2", "cublasCswap_v2", "cublasZswap_v2"),
    ALL(BLAS_DOT, "cublasSdot_v2", "cublasDdot_v2", "cublasCdotu_v2", "cublasZdotu_v2"),
    COMPLEX(BLAS_DOTC, "cublasCdotc_v2", "cublasZdotc_v2"),
    ALL(BLAS_NRM2, "cublasSnrm2_v2", "cublasDnrm2_v2", "cublasScnrm2_v2", "cublasDznrm2_v2"),
    ALL(BLAS_ASUM, "cublasSasum_v2", "cublasDasum_v2", "cublasScasum_v2", "cublasDzasum_v2"),
};

// ---- Loading ----

static library lt_file;
static library classic_file;
static int classic_version;

static void print_version(int version, text *to) {
    text_add(to, "%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
}

static bool open_lt(void) {
    static const char *const names[] = {"libcublasLt.so.13", "libcublasLt.so.12",
                                        "/usr/local/cuda/lib64/libcublasLt.so.13",
                                        "/usr/local/cuda/lib64/libcublasLt.so.12", NULL};
    if (!library_open(&lt_file, names) ||
        !library_bind(&lt_file, LT_SYMBOLS, COUNT_OF(LT_SYMBOLS), &cublaslt))
        return false;
    cublas_version = (int)cublaslt.version();
    return true;
}

// cuBLAS calls private functions of cuBLASLt, so only the same release will do. That is usually next to it.
static void open_classic(void) {
    char name[32];
    char beside[sizeof lt_file.path + sizeof name];
    (void)snprintf(name, sizeof name, "libcublas.so.%d", cublas_version / 10000);
    (void)snprintf(beside, sizeof beside, "%.*s%s", library_folder_length(&lt_file), lt_file.path, name);
    const char *const names[] = {beside, name, NULL};
    if (!library_open(&classic_file, names) ||
        !library_bind(&classic_file, CLASSIC_SYMBOLS, COUNT_OF(CLASSIC_SYMBOLS), &cublas))
        return;

    for (int part = MAJOR_VERSION; part <= PATCH_LEVEL; part++) {
        int value = 0;
        cublas.property(part, &value);
        classic_version = classic_version * 100 + value;
    }
    if (classic_version == cublas_version) return;
    text failure = text_over(classic_file.failure, sizeof classic_file.failure);
    text_add(&failure, "%s is ", classic_file.path);
    print_version(classic_version, &failure);
    text_add(&failure, ", but %s is ", lt_file.path);
    print_version(cublas_version, &failure);
}

static void load(void) {
    if (open_lt())
        open_classic();
    else
        (void)snprintf(classic_file.failure, sizeof classic_file.failure, "it needs cuBLASLt");
}

static weft_status require(const library *file, const char *title) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return file->failure[0] ? FAIL(WEFT_UNSUPPORTED, "%s is not usable: %s", title, file->failure) : WEFT_OK;
}

weft_status cublaslt_load(void) {
    return require(&lt_file, "cuBLASLt");
}

weft_status cublas_load(void) {
    return require(&classic_file, "cuBLAS");
}

void cublas_name_version(text *version) {
    if (cublaslt_load() != WEFT_OK) return;
    text_add(version, "cuBLAS ");
    print_version(cublas_version, version);
}

void cublas_report(text *report) {
    char buffer[32];
    text version = text_over(buffer, sizeof buffer);
    if (cublaslt_load() == WEFT_OK) print_version(cublas_version, &version);
    library_report(&lt_file, "cuBLASLt", buffer, report);
    library_report(&classic_file, "cuBLAS", buffer, report);
}

weft_status cublas_failure(int code, const char *what) {
    weft_status status = code == CUBLAS_STATUS_ALLOC_FAILED ? WEFT_OUT_OF_MEMORY : WEFT_DEVICE_ERROR;
    return FAIL(status, "cuBLAS failed in %s: %s", what, cublaslt.status_text(code));
}
