// What the GPU vendors' classic and Lt libraries have in common: compute modes, and how fast they run.
#ifndef WEFT_GPU_VENDOR_H
#define WEFT_GPU_VENDOR_H

#include "core/blas_call.h"

typedef enum compute_mode {
    COMPUTE_F32,
    COMPUTE_F64,
    COMPUTE_I32,
    // Each of the rest needs a permission.
    COMPUTE_TF32,
    COMPUTE_BF16,
    COMPUTE_F16,
    COMPUTE_F16_SUMS,
    COMPUTE_BF16X9,
    COMPUTE_FIXED_POINT,
    COMPUTE_COUNT
} compute_mode;

// The names that the setting `compute` takes.
extern const setting_choice COMPUTE_CHOICES[];

static inline bool may_emulate(const problem *p) {
    return (p->precision & WEFT_ALLOW_EMULATION) && !(p->precision & WEFT_NATIVE);
}

// The fastest mode that the problem permits. `optional_modes` has a BIT() for each that the library has
// from COMPUTE_TF32 on.
compute_mode compute_mode_for(const problem *core, uint32_t optional_modes);
const char *compute_mode_why_not(const problem *core, uint32_t optional_modes, compute_mode mode);
// The type of alpha and beta.
weft_type compute_scalar_type(compute_mode mode, weft_type input);

// The largest power of two, up to MAX_ALIGNMENT, that divides the address of each column.
static inline int vendor_alignment(const blas_operand *o) {
    uint64_t bits =
        o->address | (uint64_t)bytes_of(o->type, o->ld) | (uint64_t)bytes_of(o->type, o->batch_stride);
    return 1 << __builtin_ctzll(bits | MAX_ALIGNMENT);
}

// A reason or NULL. Their kernels load a complex number whole, and fault on one aligned only to a part.
const char *vendor_why_not_aligned(const problem *p);
// Adds the sizes past which the libraries' kernels are not to be trusted.
void vendor_limits(needs *n);
// Their solvers' `least_us`.
double vendor_least_us(const problem *p, const device_model *model);
// The time of the vendor's default kernel for a call that was made from `core`.
double vendor_us(const problem *core, const blas_call *call, compute_mode mode, const device_model *model);

#endif
