// A problem is a checked call in canonical form. The API makes one, the planner cuts it into smaller ones,
// and kernels take it as their argument. Its key (problem_key) is the same without addresses and host
// scalars. Both structs have no implicit padding, so that keys compare as bytes.
#ifndef WEFT_CORE_PROBLEM_H
#define WEFT_CORE_PROBLEM_H

#include "core/portable.h"
#include "weft/enums.h"

typedef enum routine {
    // Matmuls: A is m x k, B is k x n and D is m x n. gemv has n = 1, and ger has k = 1.
    ROUTINE_MATMUL,
    ROUTINE_GEMV,
    ROUTINE_GER,
    // Maps: the matmul's formula with an m x n A in place of the product, and k = 0. A vector has m = 1.
    ROUTINE_TRANSFORM, // The transform's B and C are in the slots C and D.
    ROUTINE_COPY,
    ROUTINE_FILL, // No A: D = alpha.
    ROUTINE_AXPY, // x is A, and y is both C and D.
    ROUTINE_AXPBY,
    ROUTINE_SCAL, // x is both A and D.
    ROUTINE_SWAP, // Exchanges A and D.
    // Reductions of each row of an m x k A (and B, for dot) into an m x 1 D. Public ones have m = 1.
    ROUTINE_DOT,
    ROUTINE_NRM2,
    ROUTINE_ASUM,
    ROUTINE_IAMAX,
    ROUTINE_SUM, // For bias gradients. Takes a scale on A, and adds C if there is one.
    ROUTINE_COUNT
} routine;

typedef enum problem_kind { KIND_MATMUL, KIND_MAP, KIND_REDUCE } problem_kind;

// The type in which the epilogue, a map or a reduction computes.
typedef enum arithmetic {
    ARITHMETIC_F32,
    ARITHMETIC_F64,
    ARITHMETIC_C32,
    ARITHMETIC_C64,
    ARITHMETIC_I32,
    ARITHMETIC_COUNT
} arithmetic;

typedef enum slot {
    SLOT_A,
    SLOT_B,
    SLOT_C,
    SLOT_D,
    SLOT_BIAS,
    SLOT_SCALE_A,
    SLOT_SCALE_B,
    SLOT_SCALE_C,
    SLOT_SCALE_D,
    SLOT_Z, // Read in a backward pass, and otherwise written.
    SLOT_AMAX,
    SLOT_GRADIENT,
    SLOT_OFFSETS, // 1 x (groups + 1).
    SLOT_ALPHA_TIMES,
    SLOT_ALPHA_OVER,
    SLOT_BETA_TIMES,
    SLOT_BETA_OVER,
    SLOT_KEPT_Y, // Internal: a finish pass leaves y here, unrounded, for the gradient's sum.
    SLOT_COUNT
} slot;

typedef enum gradient {
    GRADIENT_NONE,
    GRADIENT_Y_COLUMNS, // 1 x n: the sum of each column of y.
    GRADIENT_Y_ROWS,    // m x 1.
    GRADIENT_A,         // m x 1.
    GRADIENT_B,         // 1 x n.
} gradient;

// The extents come from the problem (problem_extents). A stride is 0 on an axis that has one stored element.
typedef struct operand {
    uint64_t address; // In a key: the address's alignment, up to MAX_ALIGNMENT.
    int64_t batch_stride, head_stride, row_stride, col_stride;
    int32_t block_rows, block_cols; // Elements that share one stored value: 1 but for block scales.
    uint8_t type;                   // A weft_type. An absent operand is all zero.
    uint8_t conjugate;
    uint8_t nibble; // 4-bit types: 1 if the first element is the high half of its byte.
    uint8_t spare[5];
} operand;

typedef struct host_number {
    double real, imag;
} host_number;

typedef struct problem {
    int64_t m, n, k;
    int64_t batches, heads;
    // With groups, batches and heads are 1, and a row's group takes the place of its batch.
    int64_t groups;
    // The offsets count the rows of the whole call, and these are the ones that a panel leaves out. 0 in a
    // key.
    int64_t rows_before, rows_after;
    int64_t diagonal;        // The triangle's edge is at col = row + diagonal. 0 but in panels.
    host_number alpha, beta; // In a key: 0, 1, 2 for other real values, or 2 + i. With beta 0, C is absent.
    uint16_t precision;      // The weft_precision flags that can matter for these types, never WEFT_EXACT.
    uint8_t routine;
    uint8_t arithmetic;
    uint8_t activation; // A weft_activation.
    uint8_t gate;       // A weft_gate. D then has n / 2 columns.
    uint8_t backward;
    uint8_t triangle; // A weft_triangle.
    uint8_t gradient;
    uint8_t add_gradient;
    uint8_t computes_scale_d;
    uint8_t c_is_d; // The very same elements.
    uint8_t a_is_d;
    uint8_t b_is_a;    // B is the transpose of A, conjugated or not.
    uint8_t constant;  // No earlier work that is still running writes B.
    uint8_t invariant; // A row's bits follow from that row, B, n and k alone.
    operand operands[SLOT_COUNT];
} problem;

enum { MAX_ALIGNMENT = 256 };

INLINE problem_kind kind_of(const problem *p) {
    return p->routine >= ROUTINE_DOT ? KIND_REDUCE : p->routine >= ROUTINE_TRANSFORM ? KIND_MAP : KIND_MATMUL;
}

INLINE bool has(const problem *p, slot which) {
    return p->operands[which].type != WEFT_NO_TYPE;
}

INLINE int64_t output_cols(const problem *p) {
    return p->gate ? p->n / 2 : p->n;
}

// A scale that changes along k is part of the sum. Any other is left to the epilogue.
INLINE bool scale_runs_along_k(const problem *p, slot scale) {
    const operand *values = &p->operands[scale];
    return kind_of(p) == KIND_MATMUL &&
           (scale == SLOT_SCALE_A ? values->col_stride : values->row_stride) != 0;
}

// Such sums are kept in wrapping i32, whatever the epilogue's arithmetic.
INLINE bool has_integer_sums(const problem *p) {
    return kind_of(p) == KIND_MATMUL && p->operands[SLOT_A].type == WEFT_I8 &&
           p->operands[SLOT_B].type == WEFT_I8 && !scale_runs_along_k(p, SLOT_SCALE_A) &&
           !scale_runs_along_k(p, SLOT_SCALE_B);
}

INLINE int type_bits(int type) {
    switch (type) {
    case WEFT_E2M1: return 4;
    case WEFT_F16:
    case WEFT_BF16: return 16;
    case WEFT_F32:
    case WEFT_I32: return 32;
    case WEFT_F64:
    case WEFT_C32:
    case WEFT_I64: return 64;
    case WEFT_C64: return 128;
    default: return 8;
    }
}

#endif
