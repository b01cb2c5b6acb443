// What the 8-bit kernels do to one sum, before and after the steps that they share with the 16-bit ones. Both
// kernels round at the same points, so they give the same bits.
#ifndef WEFT_CUDA_HOPPER_EIGHT_ELEMENT_CUH
#define WEFT_CUDA_HOPPER_EIGHT_ELEMENT_CUH

#include "cuda/hopper/eight_params.h"
#include "cuda/hopper/half_element.cuh"

namespace hopper {

// A kernel's parameters, followed by those for 8 bits.
template <class Params> struct WithEight : Params { hopper_eight eight; };

__device__ const float NO_SCALE = 1;

__device__ inline const float *first_scale(const hopper_scales &scales, int batch, int head) {
    return scales.address
               ? (const float *)scales.address + batch * scales.batch_stride + head * scales.head_stride
               : &NO_SCALE;
}

// A line past the operand's edge is negative, and gets the first one's scale.
__device__ inline int64_t scale_offset(const hopper_scales &scales, int line) {
    uint32_t inside = max(line, 0);
    return hopper_divide(&inside, scales.lines) * scales.line_stride;
}

__device__ inline const float *scale_at(const hopper_scales &scales, int batch, int head, int line) {
    return first_scale(scales, batch, head) + scale_offset(scales, line);
}

// Adding it changes no sum.
__device__ inline float empty_sum(const hopper_eight &eight) {
    return eight.integer_sums ? 0.0f : -0.0f;
}

__device__ inline float add_integers(float first, float second) {
    return __uint_as_float(__float_as_uint(first) + __float_as_uint(second));
}

__device__ inline float add_floats(float first, float second) {
    return __fadd_rn(first, second);
}

__device__ inline float add_sums(const hopper_eight &eight, float first, float second) {
    return eight.integer_sums ? add_integers(first, second) : add_floats(first, second);
}

__device__ inline float from_integer(float sum) {
    return __int2float_rn(__float_as_int(sum));
}

// No product of three such factors leaves f32's range.
__device__ inline bool is_tame(float factor) {
    return factor == 0 || (fabsf(factor) >= 0x1p-42f && fabsf(factor) <= 0x1p42f);
}

__device__ inline float tamely_scaled(float sum, float alpha, float scale_a, float scale_b) {
    return __fmul_rn(sum, __fmul_rn(__fmul_rn(alpha, scale_a), scale_b));
}

// Extreme scales may leave f32's range on the way to a result within it.
__device__ inline float scaled(float sum, float alpha, float scale_a, float scale_b) {
    return is_tame(alpha) && is_tame(scale_a) && is_tame(scale_b)
               ? tamely_scaled(sum, alpha, scale_a, scale_b)
               : (float)(sum * ((double)alpha * scale_a * scale_b));
}

// Divides many values by one scale, with no branch. One step of Newton's method repairs the reciprocal's
// error.
struct Divisor {
    float lift, scale, reciprocal; // The lift keeps the reciprocal of an extreme scale in range.

    __device__ explicit Divisor(float given)
        : lift(fabsf(given) < 0x1p-64f  ? 0x1p64f
               : fabsf(given) > 0x1p64f ? 0x1p-64f
                                        : 1),
          scale(given * lift) {
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(scale));
    }
    __device__ float divide(float y) const {
        const float lifted = __fmul_rn(y, lift), rough = __fmul_rn(lifted, reciprocal);
        const float fine = fmaf(fmaf(-rough, scale, lifted), reciprocal, rough);
        return fabsf(fine) < INFINITY ? fine : rough;
    }
};

// The bits of |y| are ordered as its values are, with NaN above infinity.
__device__ inline uint32_t magnitude_bits(float y) {
    return __float_as_uint(y) & F32_MAGNITUDE;
}

__device__ inline void raise_amax(const operand &amax, int batch, int head, int row, uint32_t peak) {
    if (peak)
        atomicMax((uint32_t *)amax.address + matrix_start(amax, batch, head) + row * amax.row_stride, peak);
}

// Two bytes, rounded to nearest even and saturated.
template <int TYPE> __device__ inline uint32_t to_bytes(float first, float second) {
    uint16_t pair;
    if (TYPE == WEFT_E4M3)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(second), "f"(first));
    if (TYPE == WEFT_E5M2)
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(second), "f"(first));
    if (TYPE != WEFT_I8) return pair;
    uint32_t packed;
    asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0;"
        : "=r"(packed)
        : "r"(__float2int_rn(second)), "r"(__float2int_rn(first)));
    return packed;
}

__device__ inline uint32_t to_bytes(int type, float first, float second) {
    return type == WEFT_E4M3   ? to_bytes<WEFT_E4M3>(first, second)
           : type == WEFT_E5M2 ? to_bytes<WEFT_E5M2>(first, second)
                               : to_bytes<WEFT_I8>(first, second);
}

} // namespace hopper

#endif
