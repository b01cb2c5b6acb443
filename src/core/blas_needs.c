// What a vendor's gemm needs of a problem, and which of its types stands in for one that it lacks.
#include "core/blas_call.h"

const char *const BLAS_FITS[] = {"least", "aligned", "bare", "wide", NULL};

enum {
    FAST_ALIGNMENT = 16,
    WORD_BYTES = 4,
    // No sum of this many i8 products leaves i32. Past it, a tensor core may saturate where weft wraps.
    MAX_INTEGER_TERMS = (1 << 17) - 1,
};

// Whether `wide` holds each value of A or B exactly, times its scale if that is part of the sum.
static bool holds_exactly(weft_type wide, const problem *p, slot input) {
    slot scale = input == SLOT_A ? SLOT_SCALE_A : SLOT_SCALE_B;
    weft_type type = p->operands[input].type;
    if (!scale_runs_along_k(p, scale)) return type == wide || type_bits(type) <= 8;
    // Only bf16 has the range of a scale.
    if (wide != WEFT_BF16 || type_bits(type) > 8) return false;
    weft_type scale_type = p->operands[scale].type;
    if (scale_type == WEFT_UE8M0) return true;
    return scale_type == WEFT_UE4M3 && TYPES[type].digits + TYPES[scale_type].digits <= TYPES[wide].digits;
}

static bool may_become(weft_type wide, const problem *p, uint32_t gemm_types) {
    if (!(BIT(wide) & gemm_types)) return false;
    bool is_f32 = p->operands[SLOT_A].type == WEFT_F32 && p->operands[SLOT_B].type == WEFT_F32;
    if (is_f32) return p->precision & (wide == WEFT_BF16 ? WEFT_ALLOW_BF16 : WEFT_ALLOW_F16);
    return holds_exactly(wide, p, SLOT_A) && holds_exactly(wide, p, SLOT_B);
}

static weft_type converted_type(const problem *p, uint32_t gemm_types) {
    if (has_integer_sums(p)) return WEFT_F64; // Exact up to 2^39 terms.
    if (p->arithmetic == ARITHMETIC_F32 && may_become(WEFT_BF16, p, gemm_types)) return WEFT_BF16;
    if (p->arithmetic == ARITHMETIC_F32 && may_become(WEFT_F16, p, gemm_types)) return WEFT_F16;
    return arithmetic_type(p->arithmetic);
}

static bool keeps_its_types(const problem *p, uint32_t gemm_types, bool block_scales) {
    weft_type a = p->operands[SLOT_A].type;
    if (!blas_takes_inputs(gemm_types, a, p->operands[SLOT_B].type)) return false;
    if (!block_scales && (scale_runs_along_k(p, SLOT_SCALE_A) || scale_runs_along_k(p, SLOT_SCALE_B)))
        return false;
    return a == WEFT_I8 ? p->k <= MAX_INTEGER_TERMS : blas_sums_type(a) == arithmetic_type(p->arithmetic);
}

// cuBLAS rounds the product to D's type, and has the memory system add that to what D holds.
static bool rounds_twice_in_place(const problem *p) {
    return has(p, SLOT_C) && (BIT(p->operands[SLOT_D].type) & HALF_TYPES);
}

// A device scalar is left to the finish pass, since the vendors let NaNs through a zero that they can't see.
static bool has_direct_result(const problem *p, weft_type input) {
    if (!blas_writes(input, p->operands[SLOT_D].type) || has_device_scalars(p)) return false;
    if (has_integer_sums(p)) return input == WEFT_I8 && has_no_epilogue(p);
    if (p->c_is_d && rounds_twice_in_place(p)) return false;
    return !has(p, SLOT_C) || p->operands[SLOT_C].type == p->operands[SLOT_D].type;
}

// The tensor cores' fast kernels also need each line's length to be a multiple of 16 bytes.
static void pad_lines(const problem *p, weft_type input, needs *n) {
    int multiple = FAST_ALIGNMENT / (int)bytes_of(input, 1);
    const operand *a = &p->operands[SLOT_A];
    const operand *b = &p->operands[SLOT_B];
    if (p->m % multiple) n->operands[SLOT_A].order = ORDER_ROWS; // m is never padded.
    bool has_no_lines_along_k = p->m % multiple == 0 && a->row_stride == 1 && b->col_stride == 1;
    n->k_multiple = has_no_lines_along_k ? 0 : multiple;
    n->n_multiple = multiple;
}

static bool has_lines_of_words(const problem *p) {
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B];
    return a->col_stride == 1 && b->row_stride == 1 && p->k % WORD_BYTES == 0 &&
           smaller(operand_alignment(a), operand_alignment(b)) >= WORD_BYTES;
}

static void set_limits(needs *n) {
    n->max_size = 1 << 30;
    n->max_batches = INT32_MAX;
    n->max_ld_bytes = INT32_MAX;
}

const char *blas_gemm_needs(const problem *p, uint32_t gemm_types, blas_fit fit, bool block_scales,
                            needs *n) {
    weft_type a = p->operands[SLOT_A].type;
    weft_type b = p->operands[SLOT_B].type;
    if (fit == FIT_WIDE || !keeps_its_types(p, gemm_types, block_scales))
        a = b = converted_type(p, gemm_types);
    if (!blas_takes_inputs(gemm_types, a, b)) return "the library has no type that holds these inputs";

    // The kernels for 8 bits read along k, in whole units of 16 bytes.
    bool is_narrow = type_bits(a) == 8;
    int alignment = fit != FIT_LEAST || is_narrow ? FAST_ALIGNMENT : 0;
    operand_need input = {.conjugate = CONJUGATE_BY_COLUMNS, .alignment = alignment, .no_broadcast = true};
    operand_need output = {.order = ORDER_ROWS, .alignment = alignment, .no_broadcast = true};
    *n = (needs){.operands = {[SLOT_A] = input, [SLOT_B] = input, [SLOT_C] = output, [SLOT_D] = output},
                 .epilogue = fit != FIT_BARE && has_direct_result(p, a),
                 .sums_type = blas_sums_type(a)};
    n->operands[SLOT_A].type = a;
    n->operands[SLOT_B].type = b;
    n->operands[SLOT_A].order = is_narrow ? ORDER_ROWS : ORDER_EITHER;
    n->operands[SLOT_B].order = is_narrow ? ORDER_COLUMNS : ORDER_EITHER;
    if (is_narrow) {
        // i8 also has slower kernels, for units of 4 bytes. A small product is done before it could be
        // staged.
        int unit = fit == FIT_LEAST && a == WEFT_I8 && has_lines_of_words(p) ? WORD_BYTES : FAST_ALIGNMENT;
        n->k_multiple = n->operands[SLOT_A].alignment = n->operands[SLOT_B].alignment = unit;
        n->n_multiple =
            FAST_ALIGNMENT / (int)bytes_of(n->epilogue ? p->operands[SLOT_D].type : n->sums_type, 1);
    }
    bool uses_tf32 = a == WEFT_F32 && (p->precision & WEFT_ALLOW_TF32);
    if (alignment && (type_bits(a) == 16 || uses_tf32)) pad_lines(p, a, n);
    set_limits(n);
    return NULL;
}

// gemv, ger and syrk take what a gemm would need staged or finished: any increment, or a triangle.
static bool is_special_call(const problem *p, const blas_features *features) {
    blas_call call;
    return !blas_call_of(p, features, &call) && call.routine != BLAS_GEMM;
}

const char *blas_needs(const problem *p, const blas_features *features, blas_fit fit, needs *n) {
    if (kind_of(p) != KIND_MATMUL) {
        blas_call call;
        const char *why = blas_call_of(p, features, &call);
        *n = (needs){.epilogue = true};
        if (!why && p->routine == ROUTINE_COPY && call.routine == BLAS_GEAM)
            return "geam may change a copy's bits";
        return why;
    }
    if (fit == FIT_LEAST && is_special_call(p, features)) {
        *n = (needs){.epilogue = true, .sums_type = p->operands[SLOT_D].type};
        n->operands[SLOT_A].conjugate = n->operands[SLOT_B].conjugate = CONJUGATE_ANY;
        return NULL;
    }
    const char *why = blas_gemm_needs(p, features->gemm_types, fit, false, n);
    if (why) return why;
    n->epilogue = n->epilogue && has_only(p, PLAIN_SLOTS) && !p->activation && !p->gate && !p->triangle &&
                  !rounds_twice_in_place(p);
    n->c_in_d = true;
    return NULL;
}
