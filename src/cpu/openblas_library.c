#include "cpu/openblas_library.h"

#include "core/loader.h"
#include "cpu/openblas.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

enum { COLUMN_MAJOR = 102, FIRST_OP = 111, UPPER = 121, LOWER = 122 };

// OpenBLAS ends the process when its callers outnumber its fixed stock of buffers, which is 50 or more.
enum { MAX_CALLERS = 16 };

typedef void (*any_function)(void);

typedef struct openblas_calls {
    any_function typed[BLAS_ROUTINE_COUNT][BLAS_TYPE_COUNT];
    const char *(*configuration)(void);
    int (*threading)(void); // 0 in a serial build, which may have no locks.
} openblas_calls;

#define TYPED(name, routine, type)                                                                           \
    { name, offsetof(openblas_calls, typed[routine][(type)-WEFT_F32]), false }
#define COMPLEX(routine, c, z) TYPED(c, routine, WEFT_C32), TYPED(z, routine, WEFT_C64)
#define ALL(routine, s, d, c, z)                                                                             \
    TYPED(s, routine, WEFT_F32), TYPED(d, routine, WEFT_F64), COMPLEX(routine, c, z)

static const symbol SYMBOLS[] = {
    ALL(BLAS_GEMM, "cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"),
    ALL(BLAS_GEMV, "cblas_sgemv", "cblas_dgemv", "cblas_cgemv", "cblas_zgemv"),
    ALL(BLAS_GER, "cblas_sger", "cblas_dger", "cblas_cgeru", "cblas_zgeru"),
    COMPLEX(BLAS_GERC, "cblas_cgerc", "cblas_zgerc"),
    ALL(BLAS_SYRK, "cblas_ssyrk", "cblas_dsyrk", "cblas_csyrk", "cblas_zsyrk"),
    COMPLEX(BLAS_HERK, "cblas_cherk", "cblas_zherk"),
    ALL(BLAS_AXPY, "cblas_saxpy", "cblas_daxpy", "cblas_caxpy", "cblas_zaxpy"),
    ALL(BLAS_SCAL, "cblas_sscal", "cblas_dscal", "cblas_cscal", "cblas_zscal"),
    ALL(BLAS_COPY, "cblas_scopy", "cblas_dcopy", "cblas_ccopy", "cblas_zcopy"),
    ALL(BLAS_SWAP, "cblas_sswap", "cblas_dswap", "cblas_cswap", "cblas_zswap"),
    ALL(BLAS_DOT, "cblas_sdot", "cblas_ddot", "cblas_cdotu_sub", "cblas_zdotu_sub"),
    COMPLEX(BLAS_DOTC, "cblas_cdotc_sub", "cblas_zdotc_sub"),
    ALL(BLAS_NRM2, "cblas_snrm2", "cblas_dnrm2", "cblas_scnrm2", "cblas_dznrm2"),
    ALL(BLAS_ASUM, "cblas_sasum", "cblas_dasum", "cblas_scasum", "cblas_dzasum"),
    {"openblas_get_config", offsetof(openblas_calls, configuration), false},
    {"openblas_get_parallel", offsetof(openblas_calls, threading), false},
};

static library file;
static openblas_calls calls;
static bool is_usable;
static sem_t callers;
static int most_callers;
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;

static void take_turn(void) {
    while (sem_wait(&callers) != 0 && errno == EINTR) {
    }
}

// A fork waits for the calls under way. OpenBLAS stops its threads in a handler of its own, which runs after
// this one and hangs if they are at work, and a child would never get back the turns that other threads had.
static void hold_callers(void) {
    pthread_mutex_lock(&forking);
    for (int i = 0; i < most_callers; i++)
        take_turn();
}

static void release_callers(void) {
    for (int i = 0; i < most_callers; i++)
        sem_post(&callers);
    pthread_mutex_unlock(&forking);
}

static void load(void) {
    // Not libblas.so.3, which may be the reference library: that is 30 times slower.
    static const char *const names[] = {"libopenblas.so.0", NULL};
    if (!library_open(&file, names) || !library_bind(&file, SYMBOLS, COUNT_OF(SYMBOLS), &calls)) return;
    if (strstr(calls.configuration(), "USE64BITINT")) {
        text failure = text_over(file.failure, sizeof file.failure);
        text_add(&failure, "%s is built for 64-bit integers", file.path);
        return;
    }
    most_callers = calls.threading() ? MAX_CALLERS : 1;
    is_usable = sem_init(&callers, 0, (unsigned)most_callers) == 0 &&
                pthread_atfork(hold_callers, release_callers, release_callers) == 0;
}

weft_status openblas_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_usable ? WEFT_OK : FAIL(WEFT_UNSUPPORTED, "there is no OpenBLAS: %s", file.failure);
}

void openblas_version(text *version) {
    if (openblas_open() == WEFT_OK) text_add(version, "%s", calls.configuration());
}

void openblas_report(text *report) {
    static const char title[] = "OpenBLAS";
    const char *version = openblas_open() == WEFT_OK ? calls.configuration() : "";
    if (strncmp(version, title, strlen(title)) == 0) version += strlen(title);
    library_report(&file, title, version + strspn(version, " "), report);
}

// CBLAS takes real scalars by value and complex ones by address, so the routines that have scalars are
// spelled once for each way. S is the scalar's type.
#define DEFINE_SCALED_ROUTINES(name, S)                                                                      \
    static void name(any_function f, const blas_call *call, S alpha, S beta, void *a, void *b, void *d) {    \
        int m = (int)call->m, n = (int)call->n, k = (int)call->k;                                            \
        int lda = (int)call->a.ld, ldb = (int)call->b.ld, ldd = (int)call->d.ld;                             \
        int op_a = FIRST_OP + (int)call->a.op, op_b = FIRST_OP + (int)call->b.op;                            \
        switch (call->routine) {                                                                             \
        case BLAS_GEMM:                                                                                      \
            ((void (*)(int, int, int, int, int, int, S, void *, int, void *, int, S, void *, int))f)(        \
                COLUMN_MAJOR, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, d, ldd);                     \
            break;                                                                                           \
        case BLAS_GEMV:                                                                                      \
            ((void (*)(int, int, int, int, S, void *, int, void *, int, S, void *, int))f)(                  \
                COLUMN_MAJOR, op_a, m, n, alpha, a, lda, b, ldb, beta, d, ldd);                              \
            break;                                                                                           \
        case BLAS_GER:                                                                                       \
        case BLAS_GERC:                                                                                      \
            ((void (*)(int, int, int, S, void *, int, void *, int, void *, int))f)(                          \
                COLUMN_MAJOR, m, n, alpha, a, lda, b, ldb, d, ldd);                                          \
            break;                                                                                           \
        case BLAS_SYRK:                                                                                      \
        case BLAS_HERK:                                                                                      \
            ((void (*)(int, int, int, int, int, S, void *, int, S, void *, int))f)(                          \
                COLUMN_MAJOR, call->upper ? UPPER : LOWER, op_a, n, k, alpha, a, lda, beta, d, ldd);         \
            break;                                                                                           \
        case BLAS_AXPY: ((void (*)(int, S, void *, int, void *, int))f)(n, alpha, a, lda, d, ldd); break;    \
        default: ((void (*)(int, S, void *, int))f)(n, alpha, d, ldd); break;                                \
        }                                                                                                    \
    }

typedef const void *by_address;
DEFINE_SCALED_ROUTINES(run_with_floats, float)
DEFINE_SCALED_ROUTINES(run_with_doubles, double)
DEFINE_SCALED_ROUTINES(run_with_addresses, by_address)

static void *pointer_to(const blas_operand *o, int64_t batch) {
    return (void *)(uintptr_t)(o->address + (uint64_t)bytes_of(o->type, batch * o->batch_stride));
}

static void run_scaled(any_function f, const blas_call *call) {
    weft_type type = call->d.type;
    blas_scalar alpha = blas_scalar_of(call->alpha, type);
    blas_scalar beta = blas_scalar_of(call->beta, type);
    for (int64_t batch = 0; batch < call->batches; batch++) {
        void *a = pointer_to(&call->a, batch);
        void *b = pointer_to(&call->b, batch);
        void *d = pointer_to(&call->d, batch);
        if (is_complex(type) && call->routine != BLAS_HERK)
            run_with_addresses(f, call, &alpha, &beta, a, b, d);
        else if (type == WEFT_F32 || type == WEFT_C32)
            run_with_floats(f, call, alpha.f32[0], beta.f32[0], a, b, d);
        else
            run_with_doubles(f, call, alpha.f64[0], beta.f64[0], a, b, d);
    }
}

static void run_unscaled(any_function f, const blas_call *call) {
    int n = (int)call->n;
    int x_step = (int)call->a.ld;
    void *x = pointer_to(&call->a, 0);
    void *d = pointer_to(&call->d, 0);
    weft_type result = call->d.type;
    if (call->routine == BLAS_COPY || call->routine == BLAS_SWAP) {
        ((void (*)(int, void *, int, void *, int))f)(n, x, x_step, d, (int)call->d.ld);
    } else if (call->routine == BLAS_NRM2 || call->routine == BLAS_ASUM) {
        if (result == WEFT_F32)
            *(float *)d = ((float (*)(int, void *, int))f)(n, x, x_step);
        else
            *(double *)d = ((double (*)(int, void *, int))f)(n, x, x_step);
    } else {
        void *y = pointer_to(&call->b, 0);
        int y_step = (int)call->b.ld;
        if (is_complex(result))
            ((void (*)(int, void *, int, void *, int, void *))f)(n, x, x_step, y, y_step, d);
        else if (result == WEFT_F32)
            *(float *)d = ((float (*)(int, void *, int, void *, int))f)(n, x, x_step, y, y_step);
        else
            *(double *)d = ((double (*)(int, void *, int, void *, int))f)(n, x, x_step, y, y_step);
    }
}

void openblas_execute(const blas_call *call) {
    any_function f = calls.typed[call->routine][call->a.type - WEFT_F32];
    take_turn();
    if (call->routine < BLAS_COPY)
        run_scaled(f, call);
    else
        run_unscaled(f, call);
    sem_post(&callers);
}
