#include "gpu/vendor.h"

const setting_choice COMPUTE_CHOICES[] = {
    {"f32", COMPUTE_F32},
    {"f64", COMPUTE_F64},
    {"i32", COMPUTE_I32},
    {"tf32", COMPUTE_TF32},
    {"bf16", COMPUTE_BF16},
    {"f16", COMPUTE_F16},
    {"f16-sums", COMPUTE_F16_SUMS},
    {"bf16x9", COMPUTE_BF16X9},
    {"fixed-point", COMPUTE_FIXED_POINT},
    {NULL, 0},
};

enum { FP8_TYPES = BIT(WEFT_E4M3) | BIT(WEFT_E5M2) | BIT(WEFT_E4M3_FNUZ) | BIT(WEFT_E5M2_FNUZ) };

static const struct {
    uint32_t inputs;
    uint32_t permission;
    const char *unpermitted;
} MODES[COMPUTE_COUNT] = {
    [COMPUTE_F32] = {SINGLE_TYPES | HALF_TYPES | FP8_TYPES, 0, NULL},
    [COMPUTE_F64] = {DOUBLE_TYPES, 0, NULL},
    [COMPUTE_I32] = {BIT(WEFT_I8), 0, NULL},
    [COMPUTE_TF32] = {SINGLE_TYPES, WEFT_ALLOW_TF32, "compute=tf32 needs the permission tf32"},
    [COMPUTE_BF16] = {SINGLE_TYPES, WEFT_ALLOW_BF16, "compute=bf16 needs the permission bf16"},
    [COMPUTE_F16] = {SINGLE_TYPES, WEFT_ALLOW_F16, "compute=f16 needs the permission f16"},
    [COMPUTE_F16_SUMS] = {BIT(WEFT_F16), WEFT_ALLOW_F16_SUMS,
                          "compute=f16-sums needs the permission f16-sums"},
    [COMPUTE_BF16X9] = {SINGLE_TYPES, WEFT_ALLOW_EMULATION, "compute=bf16x9 needs the permission emulation"},
    [COMPUTE_FIXED_POINT] = {DOUBLE_TYPES, WEFT_ALLOW_EMULATION,
                             "compute=fixed-point needs the permission emulation"},
};

const char *compute_mode_why_not(const problem *core, uint32_t optional_modes, compute_mode mode) {
    if (!(MODES[mode].inputs & BIT(core->operands[SLOT_A].type)))
        return "that compute mode is for other types";
    if (!MODES[mode].permission) return NULL;
    if (!(core->precision & MODES[mode].permission)) return MODES[mode].unpermitted;
    if (MODES[mode].permission == WEFT_ALLOW_EMULATION && (core->precision & WEFT_NATIVE))
        return "the precision native forbids emulation";
    if (!(optional_modes & BIT(mode))) return "this card lacks that compute mode";
    // Its scalars are f16 too, and nothing permits rounding those.
    bool has_exact_scalars = is_one(core->alpha) && (!has(core, SLOT_C) || is_one(core->beta));
    if (mode == COMPUTE_F16_SUMS && (core->operands[SLOT_D].type != WEFT_F16 || !has_exact_scalars))
        return "compute=f16-sums needs an f16 output, and scalars of 0 or 1";
    return NULL;
}

// bf16 and f16 are faster as a conversion ahead of the 16-bit kernels, which FIT_WIDE offers.
compute_mode compute_mode_for(const problem *core, uint32_t optional_modes) {
    static const compute_mode fastest_first[] = {COMPUTE_TF32, COMPUTE_F16_SUMS, COMPUTE_F64, COMPUTE_I32};
    for (size_t i = 0; i < COUNT_OF(fastest_first); i++)
        if (!compute_mode_why_not(core, optional_modes, fastest_first[i])) return fastest_first[i];
    return COMPUTE_F32;
}

weft_type compute_scalar_type(compute_mode mode, weft_type input) {
    return mode == COMPUTE_F16_SUMS ? WEFT_F16 : blas_sums_type(input);
}

const char *vendor_why_not_aligned(const problem *p) {
    for (slot which = SLOT_A; which <= SLOT_D; which++) {
        const operand *o = &p->operands[which];
        if (is_complex(o->type) && o->address & (uint64_t)(bytes_of(o->type, 1) - 1))
            return "complex elements must be aligned to their size";
    }
    return NULL;
}

void vendor_limits(needs *n) {
    // Past these, kernels have dropped stores, faulted, or failed to launch.
    n->max_matrix_bytes = INT32_MAX;
    n->max_batches = UINT16_MAX;
}
