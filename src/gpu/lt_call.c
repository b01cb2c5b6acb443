// What an Lt library needs of a problem, and the translation of one that meets that.
#include "gpu/lt.h"

enum { EPILOGUE_ALIGNMENT = 16, AUX_MULTIPLE = 8 };

static const uint32_t LT_SLOTS =
    PLAIN_SLOTS | BIT(SLOT_BIAS) | BIT(SLOT_SCALE_A) | BIT(SLOT_SCALE_B) | BIT(SLOT_Z);

// False if the library has no such epilogue.
static bool epilogue_of(const problem *p, const lt_features *features, int *epilogue) {
    if (!has_only(p, LT_SLOTS) || p->gate || p->triangle) return false;
    if (p->activation && p->activation != WEFT_RELU && p->activation != WEFT_GELU_TANH) return false;
    *epilogue = has(p, SLOT_BIAS) ? LT_BIAS : 0;
    if (p->activation) *epilogue |= p->activation == WEFT_RELU ? LT_RELU : LT_GELU;
    if (has(p, SLOT_Z)) {
        // For ReLU it keeps a bit mask, not z.
        if (!(*epilogue & LT_GELU) || p->operands[SLOT_Z].type != p->operands[SLOT_D].type) return false;
        *epilogue |= p->backward ? LT_BACKWARD : LT_SAVE;
    }
    if (!*epilogue) return true;
    weft_type input = p->operands[SLOT_A].type;
    return (features->epilogues & BIT(*epilogue)) && !is_complex(input) && input != WEFT_I8;
}

static weft_type bias_type_for(weft_type input, weft_type output) {
    return is_fp8(input) && output == WEFT_F32 ? WEFT_BF16 : output;
}

// Whether fusing the epilogue keeps the accuracy contract.
static bool may_fuse(const problem *p, const lt_features *features, weft_type input, int epilogue) {
    weft_type output = p->operands[SLOT_D].type;
    const operand *c = &p->operands[SLOT_C];
    const operand *bias = &p->operands[SLOT_BIAS];
    if (has(p, SLOT_C) && ((p->batches > 1 && !c->batch_stride) || (p->heads > 1 && !c->head_stride)))
        return false;
    if ((epilogue & LT_RELU) && !features->relu_keeps_nan) return false;
    // Its tanh is good to 11 bits, and the derivative to 9.
    if ((epilogue & LT_GELU) && type_bits(output) > 16) return false;
    if ((epilogue & LT_BACKWARD) && (output != WEFT_BF16 || has(p, SLOT_C))) return false;
    if (!(epilogue & LT_BIAS)) return true;
    weft_type wanted = bias_type_for(input, output);
    bool converts_exactly = bias->type == wanted || (wanted == WEFT_F32 && type_bits(bias->type) < 32);
    return converts_exactly && p->n > 1 && !bias->row_stride && !bias->batch_stride && !bias->head_stride;
}

static bool has_scales_by_batch(const problem *p, const lt_scaling scalings[2]) {
    const operand *a = &p->operands[SLOT_SCALE_A];
    const operand *b = &p->operands[SLOT_SCALE_B];
    return (p->batches > 1 || p->heads > 1) && (scalings[0] != LT_SCALE_TENSOR || a->batch_stride ||
                                                a->head_stride || b->batch_stride || b->head_stride);
}

const char *lt_needs(const lt_vendor *vendor, const problem *p, const device_model *model, int fit,
                     needs *n) {
    if (kind_of(p) != KIND_MATMUL) return "it only multiplies matrices";
    lt_features features = vendor->features(model);
    if (!features.gemm_types) return "the library does not support this card";

    lt_scaling scalings[2];
    bool takes_scales = lt_scalings_of(p, &features, scalings);
    bool takes_blocks = takes_scales && scalings[0] >= LT_SCALE_1X128;
    const char *why = blas_gemm_needs(p, features.gemm_types, fit, takes_blocks, n);
    if (!why && !n->operands[SLOT_A].alignment) why = vendor_why_not_aligned(p);
    if (why) return why;
    vendor_limits(n);
    n->scratch_wish = features.workspace_bytes;

    weft_type input = n->operands[SLOT_A].type;
    n->scales = takes_blocks && is_fp8(input);
    if (n->scales) n->max_batches = 1;
    // Conversion applies the scales that run along k. The others are part of the epilogue.
    bool scales_remain = (has(p, SLOT_SCALE_A) && !scale_runs_along_k(p, SLOT_SCALE_A)) ||
                         (has(p, SLOT_SCALE_B) && !scale_runs_along_k(p, SLOT_SCALE_B));
    if (scales_remain && (!takes_scales || !is_fp8(input) || has_scales_by_batch(p, scalings)))
        n->epilogue = false;
    int epilogue = 0;
    n->epilogue =
        n->epilogue && epilogue_of(p, &features, &epilogue) && may_fuse(p, &features, input, epilogue);

    if (n->scales || (n->epilogue && scales_remain)) {
        n->operands[SLOT_SCALE_A] = lt_scale_need(SLOT_SCALE_A, scalings[0]);
        n->operands[SLOT_SCALE_B] = lt_scale_need(SLOT_SCALE_B, scalings[1]);
    }
    if (!n->epilogue) return NULL;
    operand_need aligned_rows = {.order = ORDER_ROWS, .alignment = EPILOGUE_ALIGNMENT, .no_broadcast = true};
    n->operands[SLOT_Z] = aligned_rows;
    n->operands[SLOT_BIAS] = (operand_need){.type = bias_type_for(input, p->operands[SLOT_D].type),
                                            .order = ORDER_ROWS,
                                            .alignment = EPILOGUE_ALIGNMENT};
    // One value for all columns would have to be stored n times.
    if (has(p, SLOT_BIAS) && !p->operands[SLOT_BIAS].col_stride) n->epilogue = false;
    return NULL;
}

// The bias has one value for each row of the column-major result. cuBLASLt's heuristic lists kernels that
// fault on one that is not aligned.
static bool reads_bias(const problem *p, const lt_call *call) {
    const operand *bias = &p->operands[SLOT_BIAS];
    int64_t along = call->gemm.swapped ? bias->col_stride : bias->row_stride;
    int64_t across = call->gemm.swapped ? bias->row_stride : bias->col_stride;
    return bias->type == call->bias_type && bias->address % EPILOGUE_ALIGNMENT == 0 &&
           (along == 1 || call->gemm.m == 1) && !across && !bias->batch_stride;
}

static bool reads_aux(const problem *p, lt_call *call) {
    const operand *z = &p->operands[SLOT_Z];
    call->aux_ld = leading_dimension(z, p->m, p->n, call->gemm.swapped);
    call->aux_batch_stride = z->batch_stride;
    return z->address % EPILOGUE_ALIGNMENT == 0 && call->aux_ld && call->aux_ld % AUX_MULTIPLE == 0 &&
           z->batch_stride % AUX_MULTIPLE == 0 && (p->batches == 1 || z->batch_stride > 0);
}

static slot if_present(const problem *p, slot which) {
    return has(p, which) ? which : SLOT_COUNT;
}

const char *lt_call_of(const problem *p, const lt_features *features, const device_model *model,
                       lt_call *call) {
    if (kind_of(p) != KIND_MATMUL) return "it only multiplies matrices";
    *call = (lt_call){
        .compute = compute_mode_for(p, features->compute_modes),
        .fast_sums = is_fp8(p->operands[SLOT_A].type) && (p->precision & WEFT_ALLOW_FP8_FAST),
        .bias_type = bias_type_for(p->operands[SLOT_A].type, p->operands[SLOT_D].type),
        .in_place = p->c_is_d || !has(p, SLOT_C),
        .architecture = model->architecture,
        .sm_limit = model->processors < model->all_processors ? model->processors : 0,
    };
    const char *why = blas_why_not_types(p, features->gemm_types);
    if (!why) why = blas_gemm_of(p, &call->gemm);
    if (why) return why;
    if (!epilogue_of(p, features, &call->epilogue)) return "the library lacks this epilogue";
    if (has(p, SLOT_BIAS) && !reads_bias(p, call)) return "the library can't read this bias";
    if (has(p, SLOT_Z) && !reads_aux(p, call)) return "the library can't reach z with these strides";

    lt_scaling scalings[2];
    if (!lt_scalings_of(p, features, scalings) || !lt_reads_scale(p, SLOT_SCALE_A, scalings[0]) ||
        !lt_reads_scale(p, SLOT_SCALE_B, scalings[1]))
        return "the library can't apply these scales";
    int a = call->gemm.swapped;
    call->scaling[a] = scalings[0];
    call->scaling[!a] = scalings[1];
    call->sources[LT_TO_SCALE_A + a] = if_present(p, SLOT_SCALE_A);
    call->sources[LT_TO_SCALE_A + !a] = if_present(p, SLOT_SCALE_B);
    call->sources[LT_TO_BIAS] = if_present(p, SLOT_BIAS);
    call->sources[LT_TO_AUX] = if_present(p, SLOT_Z);
    return NULL;
}
