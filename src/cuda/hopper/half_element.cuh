// What the 16-bit kernels do to one sum. Both kernels round at the same points, so they give the same bits.
#ifndef WEFT_CUDA_HOPPER_HALF_ELEMENT_CUH
#define WEFT_CUDA_HOPPER_HALF_ELEMENT_CUH

#include "core/element/formats.h"
#include "cuda/hopper/half_params.h"
#include "cuda/hopper/prefetch.cuh"

namespace hopper {

__device__ inline bool gates_alternate(const hopper_half_output &output) {
    return output.gate >= WEFT_GATE_EVEN;
}

// The columns of D that a chunk gives.
__device__ inline int chunk_width(const hopper_half_output &output) {
    return output.gate ? HOPPER_HALF_CHUNK : HOPPER_CHUNK;
}

// The column of z in a place of the chunk that starts on a column of D, or -1 past the edge.
__device__ inline int column_of_z_from(const hopper_half_output &output, int column, int place) {
    const int half = place / HOPPER_HALF_CHUNK;
    column = (column << gates_alternate(output)) + (half ? output.half_offsets[1] : output.half_offsets[0]) +
             place % HOPPER_HALF_CHUNK;
    return column < (half ? output.half_limits[1] : output.half_limits[0]) ? column : -1;
}

__device__ inline int column_of_z(const hopper_half_output &output, int chunk, int place) {
    return column_of_z_from(output, chunk * chunk_width(output), place);
}

__device__ inline int64_t matrix_start(const operand &o, int batch, int head) {
    return batch * o.batch_stride + head * o.head_stride;
}

__device__ inline float from_half(int type, uint32_t code) {
    return type == WEFT_BF16 ? from_bf16(code) : from_f16(code);
}

template <int TYPE> __device__ inline uint32_t to_pair(float first, float second) {
    uint32_t pair;
    if (TYPE == WEFT_BF16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

__device__ inline uint32_t to_pair(int type, float first, float second) {
    return type == WEFT_BF16 ? to_pair<WEFT_BF16>(first, second) : to_pair<WEFT_F16>(first, second);
}

__device__ inline uint64_t address_of(const operand &o, int64_t index) {
    return o.address + (index << (o.type == WEFT_F32 ? 2 : 1));
}

// Loading and converting are apart, so that nothing waits for the load until the value is needed.
__device__ inline uint32_t load_code(const operand &o, int64_t index, bool is_inside) {
    uint32_t code = 0;
    asm volatile("{.reg .pred inside, wide, narrow; setp.ne.u32 inside, %2, 0; setp.eq.and.u32 wide|narrow, "
                 "%3, %4, inside;"
                 "@wide ld.global.u32 %0, [%1]; @narrow ld.global.u16 %0, [%1];}"
                 : "+r"(code)
                 : "l"(address_of(o, index)), "r"((uint32_t)is_inside), "r"((uint32_t)o.type),
                   "n"((int)WEFT_F32)
                 : "memory");
    return code;
}

__device__ inline void prefetch_value(const operand &o, int64_t index) {
    prefetch_byte(address_of(o, index));
}

__device__ inline float from_code(int type, uint32_t code) {
    // All three are worked out, as a branch takes longer.
    const float of_f16 = from_f16(code), of_others = __uint_as_float(code << (type == WEFT_BF16 ? 16 : 0));
    return type == WEFT_F16 ? of_f16 : of_others;
}

__device__ inline void store_value(const operand &o, int64_t index, float value) {
    if (o.type == WEFT_F32)
        __stwb((float *)o.address + index, value);
    else
        __stwb((uint16_t *)o.address + index, (uint16_t)to_pair(o.type, value, 0));
}

// The smooth activations are within 3e-4 |z| of the truth, which suits only 16-bit outputs. They take one
// special-function instruction, which is what bounds their speed.
template <int COUNT, int TERMS>
__device__ inline void activate_smoothly(const hopper_half_output &output, float *z) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        // Only a fitted polynomial turns back outside its range.
        const float square =
            TERMS == HOPPER_WEIGHT_TERMS ? fminf(z[i] * z[i], output.weight_cap) : z[i] * z[i];
        float weight = output.weight_terms[HOPPER_WEIGHT_TERMS - TERMS];
#pragma unroll
        for (int term = HOPPER_WEIGHT_TERMS - TERMS + 1; term < HOPPER_WEIGHT_TERMS; term++)
            weight = fmaf(weight, square, output.weight_terms[term]);
        asm("tanh.approx.f32 %0, %1;" : "=f"(weight) : "f"(weight * z[i]));
        const float half = z[i] * 0.5f;
        z[i] = fmaf(half, weight, half);
    }
}

template <int COUNT> __device__ inline void activate_half(const hopper_half_output &output, float *z) {
    if (output.activation == WEFT_SILU) return activate_smoothly<COUNT, 1>(output, z);
    if (output.activation == WEFT_GELU_TANH) return activate_smoothly<COUNT, 2>(output, z);
    if (output.activation == WEFT_GELU_ERF) return activate_smoothly<COUNT, HOPPER_WEIGHT_TERMS>(output, z);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(z[i]));
}

} // namespace hopper

#endif
