#include "core/blas_call.h"

#include <stdlib.h>

static const char *const UNREADABLE = "BLAS can't read an operand with these strides or conjugates";
static const char *const NO_ROUTINE = "the library has no routine for it";

blas_scalar blas_scalar_of(host_number value, weft_type type) {
    enum { F16_ONE = 0x3C00 };
    switch (type) {
    case WEFT_F64:
    case WEFT_C64: return (blas_scalar){.f64 = {value.real, value.imag}};
    case WEFT_I32: return (blas_scalar){.i32 = (int32_t)value.real};
    case WEFT_F16: return (blas_scalar){.f16 = value.real == 0 ? 0 : F16_ONE};
    default: return (blas_scalar){.f32 = {(float)value.real, (float)value.imag}};
    }
}

weft_type blas_sums_type(weft_type input) {
    if (input == WEFT_I8) return WEFT_I32;
    return BIT(input) & BLAS_TYPES ? input : WEFT_F32;
}

bool blas_takes_inputs(uint32_t gemm_types, weft_type a, weft_type b) {
    if (!(BIT(a) & gemm_types) || !(BIT(b) & gemm_types)) return false;
    if (!is_fp8(a) || !is_fp8(b)) return a == b;
    return a != b || a == WEFT_E4M3 || a == WEFT_E4M3_FNUZ;
}

// An allow-list: cuBLAS has run other mixes, and given garbage.
bool blas_writes(weft_type input, weft_type output) {
    if (output == blas_sums_type(input)) return true;
    return (BIT(output) & HALF_TYPES) && (output == input || is_fp8(input));
}

const char *blas_why_not_types(const problem *p, uint32_t gemm_types) {
    weft_type input = p->operands[SLOT_A].type;
    weft_type output = p->operands[SLOT_D].type;
    if (!blas_takes_inputs(gemm_types, input, p->operands[SLOT_B].type) || !blas_writes(input, output) ||
        (has(p, SLOT_C) && p->operands[SLOT_C].type != output))
        return "the library lacks these types";
    if (input == WEFT_I8 && (!is_one(p->alpha) || (has(p, SLOT_C) && !is_one(p->beta))))
        return "an integer gemm takes only scalars of 0 and 1";
    return NULL;
}

// ---- Operands ----

// A single line is read along its memory where it can be, since a leading dimension of 1 is never aligned.
static bool lies_by_rows(const operand *o) {
    return o->row_stride != 1;
}

static bool read_as(const operand *o, int64_t rows, int64_t cols, bool swapped, bool by_rows,
                    blas_operand *read) {
    bool transposes = by_rows != swapped;
    *read = (blas_operand){o->address, leading_dimension(o, rows, cols, by_rows), o->batch_stride, o->type,
                           o->conjugate ? BLAS_ADJOINT : transposes};
    return read->ld > 0 && read->ld <= INT32_MAX && o->batch_stride >= 0 && (transposes || !o->conjugate);
}

static bool read_matrix(const operand *o, int64_t rows, int64_t cols, bool swapped, blas_operand *read) {
    return read_as(o, rows, cols, swapped, lies_by_rows(o), read) ||
           read_as(o, rows, cols, swapped, !lies_by_rows(o), read);
}

// Kernels index a vector with 32 bits, whatever their arguments' width. The caller sees to conjugates.
static bool read_vector(const operand *o, int64_t length, int64_t stride, blas_operand *read) {
    int64_t increment = length == 1 ? 1 : stride;
    if (increment == 0 || llabs(increment) > INT32_MAX / length) return false;
    uint64_t back = increment < 0 ? (uint64_t)bytes_of(o->type, (length - 1) * -increment) : 0;
    *read = (blas_operand){.address = o->address - back, .ld = increment, .type = o->type};
    return true;
}

static void start_call(const problem *p, blas_routine which, blas_call *call) {
    *call = (blas_call){.routine = which, .batches = p->batches, .alpha = p->alpha};
    if (has(p, SLOT_C)) call->beta = p->beta;
}

// Makes D column-major, by seeing its transpose if `swapped`.
static bool read_output(const problem *p, bool swapped, blas_call *call) {
    call->swapped = swapped;
    call->m = swapped ? p->n : p->m;
    call->n = swapped ? p->m : p->n;
    call->k = p->k;
    if (!read_as(&p->operands[SLOT_D], p->m, p->n, swapped, swapped, &call->d)) return false;
    call->c = call->d;
    return larger(larger(p->m, p->n), larger(p->k, p->batches)) <= INT32_MAX;
}

// ---- Matmuls ----

static bool gemm_in_order(const problem *p, bool swapped, blas_call *call) {
    return read_output(p, swapped, call) &&
           read_matrix(&p->operands[SLOT_A], p->m, p->k, swapped, swapped ? &call->b : &call->a) &&
           read_matrix(&p->operands[SLOT_B], p->k, p->n, swapped, swapped ? &call->a : &call->b) &&
           (!has(p, SLOT_C) || read_as(&p->operands[SLOT_C], p->m, p->n, swapped, swapped, &call->c));
}

const char *blas_gemm_of(const problem *p, blas_call *call) {
    if (p->heads > 1 || p->groups) return "BLAS has one batch axis and no groups";
    start_call(p, BLAS_GEMM, call);
    bool swapped = lies_by_rows(&p->operands[SLOT_D]);
    return gemm_in_order(p, swapped, call) || gemm_in_order(p, !swapped, call) ? NULL : UNREADABLE;
}

static bool gemv_of(const problem *p, blas_call *call) {
    bool swapped = p->n > 1; // y' = x'B is y = B'x.
    const operand *x = &p->operands[swapped ? SLOT_A : SLOT_B];
    const operand *y = &p->operands[SLOT_D];
    int64_t length = swapped ? p->n : p->m;
    start_call(p, BLAS_GEMV, call);
    if (x->conjugate || !read_vector(x, p->k, swapped ? x->col_stride : x->row_stride, &call->b) ||
        !read_vector(y, length, swapped ? y->col_stride : y->row_stride, &call->d))
        return false;
    if (swapped ? !read_matrix(&p->operands[SLOT_B], p->k, length, true, &call->a)
                : !read_matrix(&p->operands[SLOT_A], length, p->k, false, &call->a))
        return false;
    call->m = call->a.op == BLAS_PLAIN ? length : p->k;
    call->n = call->a.op == BLAS_PLAIN ? p->k : length;
    call->c = call->d;
    return true;
}

static bool ger_of(const problem *p, uint32_t routines, blas_call *call) {
    const operand *column = &p->operands[SLOT_A];
    const operand *row = &p->operands[SLOT_B];
    bool swapped = lies_by_rows(&p->operands[SLOT_D]);
    start_call(p, (swapped ? column : row)->conjugate ? BLAS_GERC : BLAS_GER, call);
    return (routines & BIT(call->routine)) && !(swapped ? row : column)->conjugate &&
           read_output(p, swapped, call) &&
           read_vector(column, p->m, column->row_stride, swapped ? &call->b : &call->a) &&
           read_vector(row, p->n, row->col_stride, swapped ? &call->a : &call->b);
}

// syrkx is no use for other triangles: it is only defined for a symmetric result.
static const char *rank_update_of(const problem *p, uint32_t routines, blas_call *call) {
    if (!p->b_is_a || p->m != p->n || p->diagonal) return "BLAS has a triangular output only for A A'";
    const char *why = blas_gemm_of(p, call);
    if (why) return why;
    if ((call->a.op == BLAS_PLAIN) == (call->b.op == BLAS_PLAIN)) return UNREADABLE;
    bool hermitian = call->a.op == BLAS_ADJOINT || call->b.op == BLAS_ADJOINT;
    if (hermitian && (has(p, SLOT_C) || p->alpha.imag != 0))
        return "herk would drop imaginary parts on the diagonal";
    call->routine = hermitian ? BLAS_HERK : BLAS_SYRK;
    call->upper = (p->triangle == WEFT_UPPER) != call->swapped;
    return routines & BIT(call->routine) ? NULL : NO_ROUTINE;
}

static const char *matmul_of(const problem *p, const blas_features *features, blas_call *call) {
    const char *why = blas_why_not_types(p, features->gemm_types);
    if (why) return why;
    if (has(p, SLOT_C) && !p->c_is_d) return "BLAS reads C from D";

    bool is_single = p->batches == 1 && p->heads == 1 && (BIT(p->operands[SLOT_A].type) & BLAS_TYPES);
    uint32_t routines = is_single ? features->routines : 0;
    if (p->triangle) return rank_update_of(p, routines, call);
    if ((routines & BIT(BLAS_GEMV)) && (p->m == 1 || p->n == 1) && gemv_of(p, call)) return NULL;
    if (p->k == 1 && has(p, SLOT_C) && is_one(p->beta) && ger_of(p, routines, call)) return NULL;
    return blas_gemm_of(p, call);
}

// ---- Maps and reductions ----

static bool has_type_throughout(const problem *p, weft_type type, slot last) {
    for (slot which = SLOT_A; which <= last; which++)
        if (has(p, which) && p->operands[which].type != type) return false;
    return true;
}

// BLAS_GEAM where no routine on vectors will do.
static blas_routine map_routine(const problem *p) {
    if (p->m > 1 || p->operands[SLOT_A].conjugate || p->operands[SLOT_C].conjugate) return BLAS_GEAM;
    if (p->routine == ROUTINE_SWAP) return BLAS_SWAP;
    if (has(p, SLOT_C)) return p->c_is_d && !p->a_is_d && is_one(p->beta) ? BLAS_AXPY : BLAS_GEAM;
    if (p->a_is_d) return BLAS_SCAL;
    return is_one(p->alpha) ? BLAS_COPY : BLAS_GEAM;
}

static bool geam_of(const problem *p, blas_call *call) {
    bool swapped = lies_by_rows(&p->operands[SLOT_D]);
    return (read_output(p, swapped, call) || read_output(p, !swapped, call)) &&
           read_matrix(&p->operands[SLOT_A], p->m, p->n, call->swapped, &call->a) &&
           (!has(p, SLOT_C) || read_matrix(&p->operands[SLOT_C], p->m, p->n, call->swapped, &call->c)) &&
           !(p->a_is_d && call->a.op != BLAS_PLAIN) && !(p->c_is_d && call->c.op != BLAS_PLAIN);
}

static const char *map_of(const problem *p, uint32_t routines, blas_call *call) {
    const operand *x = &p->operands[SLOT_A];
    const operand *y = &p->operands[SLOT_D];
    if (!has_type_throughout(p, x->type, SLOT_D)) return "BLAS converts no types";
    start_call(p, map_routine(p), call);
    if (!(routines & BIT(call->routine))) return NO_ROUTINE;
    if (call->routine == BLAS_GEAM) return p->routine != ROUTINE_SWAP && geam_of(p, call) ? NULL : UNREADABLE;
    call->n = p->n;
    if (!read_vector(x, p->n, x->col_stride, &call->a) || !read_vector(y, p->n, y->col_stride, &call->d))
        return UNREADABLE;
    // scal ignores a negative increment, and the order does not matter to it.
    if (call->routine == BLAS_SCAL) call->d.ld = llabs(call->d.ld);
    return NULL;
}

static const char *reduction_of(const problem *p, uint32_t routines, blas_call *call) {
    const operand *x = &p->operands[SLOT_A];
    const operand *y = &p->operands[SLOT_B];
    const operand *result = &p->operands[SLOT_D];
    bool is_dot = p->routine == ROUTINE_DOT;
    if (p->m > 1 || has(p, SLOT_C) || p->routine > ROUTINE_ASUM) return NO_ROUTINE;
    if (!has_type_throughout(p, x->type, SLOT_B) || result->type != (is_dot ? x->type : real_type(x->type)))
        return "BLAS converts no types";
    start_call(p, p->routine == ROUTINE_NRM2 ? BLAS_NRM2 : BLAS_ASUM, call);
    if (is_dot) call->routine = x->conjugate || y->conjugate ? BLAS_DOTC : BLAS_DOT;
    if (!(routines & BIT(call->routine))) return NO_ROUTINE;

    call->n = p->k;
    call->d = (blas_operand){.address = result->address, .ld = 1, .type = result->type};
    if (!read_vector(x, p->k, x->col_stride, y->conjugate ? &call->b : &call->a)) return UNREADABLE;
    if (!is_dot) {
        call->a.ld = llabs(call->a.ld); // As for scal.
        return NULL;
    }
    if (x->conjugate && y->conjugate) return UNREADABLE;
    return read_vector(y, p->k, y->col_stride, y->conjugate ? &call->a : &call->b) ? NULL : UNREADABLE;
}

const char *blas_call_of(const problem *p, const blas_features *features, blas_call *call) {
    if (!has_only(p, PLAIN_SLOTS) || p->activation || p->gate) return "BLAS has no epilogue";
    if (!has(p, SLOT_A)) return NO_ROUTINE;
    if (kind_of(p) == KIND_MATMUL) return matmul_of(p, features, call);
    if (p->batches > 1 || p->heads > 1 || p->triangle) return "BLAS has batches only for gemm";

    uint32_t type = BIT(p->operands[SLOT_A].type);
    uint32_t routines = type & HALF_TYPES ? features->half_routines : 0;
    if (type & BLAS_TYPES) routines = features->routines;
    return kind_of(p) == KIND_MAP ? map_of(p, routines, call) : reduction_of(p, routines, call);
}
