#include "core/spelling_form.h"

#include <stdlib.h>

const char *const ROUTINE_WORDS[] = {"matmul", "gemv", "ger", "transform", "copy", "fill",  "axpy", "axpby",
                                     "scal",   "swap", "dot", "nrm2",      "asum", "iamax", "sum",  NULL};
const char *const SLOT_WORDS[] = {"a",          "b",         "c",       "d",           "bias",
                                  "scale_a",    "scale_b",   "scale_c", "scale_d",     "z",
                                  "amax",       "gradient",  "offsets", "alpha_times", "alpha_over",
                                  "beta_times", "beta_over", "kept_y",  NULL};
const char *const ACTIVATION_WORDS[] = {"none", "relu", "gelu_erf", "gelu_tanh", "silu", NULL};
const char *const GATED_WORDS[] = {"none", "reglu", "geglu_erf", "geglu_tanh", "swiglu", NULL};
const char *const GATE_WORDS[] = {"none", "first", "second", "even", "odd", NULL};
const char *const TRIANGLE_WORDS[] = {"full", "lower", "upper", NULL};
const char *const GRADIENT_WORDS[] = {"none", "cols", "rows", "a", "b", NULL};
const char *const SCALES_WORDS[] = {"none", "tensor", "row", "block", "mx", "nvfp4", NULL};
const char *const PRECISION_WORDS[] = {"exact", "native",   "fast",     "tf32",      "bf16",
                                       "f16",   "fp8-fast", "f16-sums", "emulation", NULL};
const char *const AXIS_WORDS[] = {"batch", "head", "rows", "cols", NULL};

_Static_assert(COUNT_OF(ROUTINE_WORDS) == ROUTINE_COUNT + 1, "each routine needs a word");
_Static_assert(COUNT_OF(SLOT_WORDS) == SLOT_COUNT + 1, "each slot needs a word");

problem plain_problem(routine which) {
    bool scales_x = which == ROUTINE_AXPY || which == ROUTINE_AXPBY || which == ROUTINE_SCAL;
    bool adds = which == ROUTINE_GER || which == ROUTINE_AXPY;
    return (problem){.routine = which,
                     .batches = 1,
                     .heads = 1,
                     .alpha.real = scales_x ? 2 : 1,
                     .beta.real = which == ROUTINE_AXPBY ? 2 : adds,
                     .c_is_d = adds || which == ROUTINE_AXPBY || which == ROUTINE_GEMV,
                     .a_is_d = which == ROUTINE_SCAL};
}

bool slot_is_implied(const problem *p, slot which) {
    switch (which) {
    case SLOT_A: return p->routine != ROUTINE_FILL;
    case SLOT_B: return kind_of(p) == KIND_MATMUL || p->routine == ROUTINE_DOT;
    case SLOT_C: return !is_zero(p->beta);
    case SLOT_D: return true;
    case SLOT_SCALE_D: return p->computes_scale_d;
    case SLOT_Z: return p->backward;
    case SLOT_GRADIENT: return p->gradient != GRADIENT_NONE;
    case SLOT_OFFSETS: return p->groups != 0;
    default: return false;
    }
}

slot slot_source(const problem *p, slot which) {
    if ((which == SLOT_C && p->c_is_d) || (which == SLOT_A && p->a_is_d)) return SLOT_D;
    return which == SLOT_B && p->b_is_a ? SLOT_A : which;
}

operand aliased_operand(const problem *p, slot which, bool conjugate) {
    operand same = p->operands[slot_source(p, which)];
    if (which == SLOT_B && kind_of(p) == KIND_MATMUL) same = transposed_operand(same);
    same.conjugate = conjugate && is_complex(same.type);
    return same;
}

weft_type usual_output_type(routine which, weft_type input) {
    if (which == ROUTINE_IAMAX) return WEFT_I64;
    return which == ROUTINE_NRM2 || which == ROUTINE_ASUM ? real_type(input) : input;
}

static weft_type usual_type(const problem *p, slot which, weft_type input) {
    weft_type output = p->operands[SLOT_D].type;
    weft_type wide = input == WEFT_F64 || is_complex(input) ? input : WEFT_F32;
    switch (which) {
    case SLOT_A:
    case SLOT_B: return input;
    case SLOT_D: return output;
    case SLOT_C:
    case SLOT_BIAS:
    case SLOT_Z:
    case SLOT_GRADIENT: return type_bits(output) >= 16 ? output : WEFT_F32;
    case SLOT_SCALE_A:
    case SLOT_SCALE_B:
    case SLOT_SCALE_C:
    case SLOT_SCALE_D: return WEFT_F32;
    case SLOT_AMAX: return real_type(wide);
    case SLOT_OFFSETS: return WEFT_I32;
    default: return input == WEFT_I8 && output == WEFT_I32 ? WEFT_I32 : wide;
    }
}

static void apply_preset(operand_form *form, bool of_a, scales_preset scales) {
    int64_t *along_k = of_a ? &form->block_cols : &form->block_rows;
    if (scales == SCALES_ROW) {
        form->axes = AXIS_BATCH | AXIS_HEAD | (of_a ? AXIS_ROWS : AXIS_COLS);
    } else if (scales == SCALES_BLOCK) { // As cuBLASLt reads them.
        *along_k = 128;
        if (!of_a) form->block_cols = 128;
        form->by_columns = true;
        form->ld_multiple = 4;
    } else if (scales == SCALES_MX || scales == SCALES_NVFP4) {
        *along_k = scales == SCALES_MX ? 32 : 16;
        form->type = scales == SCALES_MX ? WEFT_UE8M0 : WEFT_UE4M3;
        form->by_columns = !of_a;
    }
}

operand_form usual_form(const problem *p, slot which, weft_type type, scales_preset scales) {
    operand_form form = {.type = usual_type(p, which, type),
                         .axes = USUAL_AXES,
                         .inc = 1,
                         .ld_multiple = 1,
                         .block_rows = 1,
                         .block_cols = 1,
                         .alignment = MAX_ALIGNMENT};
    if (which == SLOT_SCALE_A || which == SLOT_SCALE_B) apply_preset(&form, which == SLOT_SCALE_A, scales);
    return form;
}

static int usual_axes(slot which, const operand_form *form) {
    if (which == SLOT_BIAS || which == SLOT_OFFSETS) return AXIS_COLS;
    bool is_matrix = which <= SLOT_D || which == SLOT_Z || which == SLOT_GRADIENT || which == SLOT_KEPT_Y;
    return is_matrix || form->block_rows > 1 || form->block_cols > 1 ? ALL_AXES : 0;
}

static extents blocks_of(const problem *p, slot which, const operand_form *form) {
    extents size = problem_extents(p, which);
    size.rows = divide_up(size.rows, form->block_rows);
    size.cols = divide_up(size.cols, form->block_cols);
    return size;
}

int stored_axes(const problem *p, slot which, const operand_form *form) {
    int wanted = form->axes == USUAL_AXES ? usual_axes(which, form) : form->axes;
    // The groups already divide the rows of such an operand among them.
    if (p->groups && slot_axes(p, which).rows == DIM_M && (wanted & AXIS_ROWS)) wanted &= ~AXIS_BATCH;
    extents size = blocks_of(p, which, form);
    return wanted & ((size.batches > 1 ? AXIS_BATCH : 0) | (size.heads > 1 ? AXIS_HEAD : 0) |
                     (size.rows > 1 ? AXIS_ROWS : 0) | (size.cols > 1 ? AXIS_COLS : 0));
}

// Gives an axis its stride, and moves `span` past it.
static int64_t lay_axis(bool stored, int64_t extent, int64_t given, int64_t *span) {
    if (!stored) return 0;
    int64_t stride = given ? given : *span;
    if (__builtin_mul_overflow(llabs(stride), extent, span)) *span = STRIDE_OVERFLOW;
    return stride;
}

operand form_operand(const problem *p, slot which, const operand_form *form) {
    operand o = {.address = (uint64_t)form->alignment,
                 .block_rows = (int32_t)form->block_rows,
                 .block_cols = (int32_t)form->block_cols,
                 .type = form->type,
                 .conjugate = form->conjugate && is_complex(form->type),
                 .nibble = form->nibble};
    extents size = blocks_of(p, which, form);
    int stored = stored_axes(p, which, form);
    bool is_matrix = (stored & AXIS_ROWS) && (stored & AXIS_COLS);
    int64_t span = 1;
    if (is_matrix) {
        int64_t inner = lay_axis(true, form->by_columns ? size.rows : size.cols, form->inc, &span);
        if (span < STRIDE_OVERFLOW - form->ld_multiple) span = round_up(span, form->ld_multiple);
        int64_t outer = lay_axis(true, form->by_columns ? size.cols : size.rows, form->ld, &span);
        o.row_stride = form->by_columns ? inner : outer;
        o.col_stride = form->by_columns ? outer : inner;
    } else {
        // A single line that crosses the order's lines steps by the leading dimension.
        o.row_stride = lay_axis(stored & AXIS_ROWS, size.rows,
                                form->ld && !form->by_columns ? form->ld : form->inc, &span);
        o.col_stride = lay_axis(stored & AXIS_COLS, size.cols,
                                form->ld && form->by_columns ? form->ld : form->inc, &span);
    }
    o.head_stride = lay_axis(stored & AXIS_HEAD, size.heads, form->head_stride, &span);
    o.batch_stride = lay_axis(stored & AXIS_BATCH, size.batches, form->batch_stride, &span);
    return o;
}
