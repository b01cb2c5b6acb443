// The one translation from a problem to a call of classic, column-major BLAS. OpenBLAS, cuBLAS and rocBLAS
// each add only an executor, and the Lt libraries share its matmul.
#ifndef WEFT_CORE_BLAS_CALL_H
#define WEFT_CORE_BLAS_CALL_H

#include "core/blas_routine.h"
#include "core/solver.h"

#define BIT(index) (1U << (index))

enum {
    HALF_TYPES = BIT(WEFT_F16) | BIT(WEFT_BF16),
    SINGLE_TYPES = BIT(WEFT_F32) | BIT(WEFT_C32),
    DOUBLE_TYPES = BIT(WEFT_F64) | BIT(WEFT_C64),
    BLAS_TYPES = SINGLE_TYPES | DOUBLE_TYPES,
    ALL_BLAS_ROUTINES = BIT(BLAS_ROUTINE_COUNT) - 1,
    PLAIN_SLOTS = BIT(SLOT_A) | BIT(SLOT_B) | BIT(SLOT_C) | BIT(SLOT_D),
};

// What one library offers on one device. Each member is a set of BIT()s.
typedef struct blas_features {
    uint32_t routines;      // For BLAS_TYPES. gemm is always there.
    uint32_t half_routines; // The vector routines that also take HALF_TYPES, computing in f32.
    uint32_t gemm_types;    // Of A and B.
} blas_features;

typedef enum blas_op { BLAS_PLAIN, BLAS_TRANSPOSE, BLAS_ADJOINT, BLAS_OP_COUNT } blas_op;

typedef struct blas_operand {
    uint64_t address; // As BLAS wants it: with a negative increment, that of the last element.
    int64_t ld;       // Or a vector's increment.
    int64_t batch_stride;
    weft_type type;
    blas_op op;
} blas_operand;

typedef struct blas_call {
    blas_routine routine;
    bool swapped; // A row-major product became D' = B'A', so `a` is the problem's B.
    bool upper;   // The triangle, in column-major terms.
    int64_t m, n, k, batches;
    host_number alpha, beta;
    blas_operand a, b, c, d; // Without an addend, c is a copy of d.
} blas_call;

enum { BLAS_OPERANDS = 4 };

// a, b, c or d.
static inline const blas_operand *blas_operand_at(const blas_call *call, int index) {
    if (index < 2) return index == 0 ? &call->a : &call->b;
    return index == 2 ? &call->c : &call->d;
}

// A host scalar as a library reads it.
typedef union blas_scalar {
    float f32[2];
    double f64[2];
    int32_t i32;
    uint16_t f16; // Only 0 and 1.
} blas_scalar;

blas_scalar blas_scalar_of(host_number value, weft_type type);
// The type in which BLAS sums inputs of this type, which is also that of its scalars.
weft_type blas_sums_type(weft_type input);

// Why no gemm has a matmul's types and scalars, or NULL.
const char *blas_why_not_types(const problem *p, uint32_t gemm_types);
// The sizes, operands and scalars of a matmul as one gemm, whatever its types and epilogue.
// These two return NULL, or why there is no such call.
const char *blas_gemm_of(const problem *p, blas_call *call);
// The call that is the whole problem. Its sizes and leading dimensions fit 32 bits.
const char *blas_call_of(const problem *p, const blas_features *features, blas_call *call);

// The ways to fit a matmul to a vendor's library. Each converts inputs of a type that the library lacks.
typedef enum blas_fit {
    FIT_LEAST,   // As little staging as the library allows.
    FIT_ALIGNED, // Lines of 16 bytes, which its fast kernels need.
    FIT_BARE,    // The same, with the whole epilogue left to the finish pass.
    FIT_WIDE,    // The same as FIT_ALIGNED, with inputs converted although the library has their type.
} blas_fit;

extern const char *const BLAS_FITS[];

// Whether one gemm takes A and B of these types, and whether it then writes this type.
bool blas_takes_inputs(uint32_t gemm_types, weft_type a, weft_type b);
bool blas_writes(weft_type input, weft_type output);
// What any gemm needs. `epilogue` comes back true if the types allow a direct result, and the caller
// clears it if the library lacks some part. With `block_scales`, it applies the scales that run along k.
const char *blas_gemm_needs(const problem *p, uint32_t gemm_types, blas_fit fit, bool block_scales, needs *n);
// A solver's `needs`, for a library of classic BLAS.
const char *blas_needs(const problem *p, const blas_features *features, blas_fit fit, needs *n);

#endif
