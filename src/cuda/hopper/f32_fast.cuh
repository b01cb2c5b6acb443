// With the permission `fast`: an f32 value as two f16 values that keep 22 bits, and three products.
//
// Each row of A and column of B is scaled into f16's range by a power of four. B's scales are found when it
// is split ahead. A is read only once, so a row's scale follows the largest value so far: when one nears
// f16's limit, the scale drops, and the row's sums shrink with it.
#ifndef WEFT_CUDA_HOPPER_F32_FAST_CUH
#define WEFT_CUDA_HOPPER_F32_FAST_CUH

#include "cuda/hopper/f32_block.cuh"
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>

namespace hopper {

struct FastSplit {
    enum Part { HIGH, LOW, PARTS };

    // Where scaling puts the largest value, or up to two binades above. A's leaves room for larger ones.
    // The low parts go down to 2^-24, so either keeps 30 bits or more below the largest.
    static constexpr int EXPONENT_OF_A = 5, EXPONENT_OF_B = 13;
    static constexpr float LARGEST_SCALE = 0x1p126f; // It takes every subnormal into f16's range.

    __device__ static float scale_for(float largest, int exponent) {
        const int root_exponent = (exponent + 128 - (int)(__float_as_uint(largest) >> 23)) >> 1;
        return __uint_as_float((127 + 2 * min(root_exponent, 63)) << 23);
    }

    // 1 / sqrt(scale). The product of two is within f32's range, which that of two scales need not be.
    __device__ static float inverse_root(float scale) {
        return __uint_as_float(0x5f400000 - __float_as_uint(scale) / 2);
    }

    __device__ static float largest_of(const Octet &values, float largest) {
#pragma unroll
        for (float value : values.scaled)
            largest = fmaxf(largest, fabsf(value));
        return largest;
    }

    __device__ static void split_b(const Octet &values, uint32_t (&pairs)[PARTS][4]) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float first = values.scaled[i], second = values.scaled[i + 4];
            const __half2 high = __floats2half2_rn(first, second);
            const __half2 low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
            memcpy(&pairs[HIGH][i], &high, sizeof high);
            memcpy(&pairs[LOW][i], &low, sizeof low);
        }
    }
};

// A lane's sums of one item.
template <int N> struct FastProducts : FastSplit {
    static constexpr int COLUMNS = N;
    static constexpr bool VOTES = true;                  // `split` branches on every value of A.
    static constexpr uint32_t STEPS_IN_TENSOR_CORES = 4; // Their truncation adds up, so sums then move on.
    struct alignas(16) Memory {
        float column_roots[N]; // Each warp has its own.
    };
    struct Step {
        PartsOfA<PARTS> a;
    };
    float sums[N / 2] = {}, recent[N / 2] = {}, scales[LANE_ROWS];

    __device__ FastProducts(const hopper_f32_params &params, hopper_item item, Memory &memory) {
        const float *roots = (const float *)params.parts.roots_address +
                             strip_of(params.parts, hopper_tile_at(&params.schedule, item.tile)) * N;
        const int column = lane_index() * STRIP;
        if (column < N) __pipeline_memcpy_async(memory.column_roots + column, roots + column, sizeof(float4));
        __pipeline_commit();
#pragma unroll
        for (float &scale : scales)
            scale = LARGEST_SCALE;
    }

    template <class Rows>
    __device__ void split(Step &step, const Rows &own_rows, const typename Rows::Loaded (&loaded)[LANE_ROWS],
                          bool conjugate, bool is_first) {
        Octet rows[LANE_ROWS];
        uint32_t pairs[LANE_ROWS][PARTS][4];
#pragma unroll
        for (int h = 0; h < LANE_ROWS; h++)
            rows[h].scale_by(scales[h], conjugate);
        own_rows.take(rows, loaded);
        if (__builtin_expect(__any_sync(~0u, split_is_too_large(rows, pairs)), false)) {
#pragma unroll
            for (Octet &row : rows)
                row.scale_by(1, conjugate);
            own_rows.take(rows, loaded);
            rescale(rows, !is_first);
            split_is_too_large(rows, pairs); // Now only infinities and NaN are, which are the guard's.
        }
        step.a.set(pairs);
    }

    __device__ void start(Step &step, Description b, uint32_t steps_left) {
        pin(recent);
        begin_products();
        multiply_parts<N>(recent, step.a, LOW, b, HIGH, steps_left % STEPS_IN_TENSOR_CORES != 0);
        multiply_parts<N>(recent, step.a, HIGH, b, LOW);
        multiply_parts<N>(recent, step.a, HIGH, b, HIGH);
        commit_products();
    }

    __device__ void wait(Step &) {
        wait_for_products(recent);
    }

    __device__ void add(const Step &, uint32_t steps_left) {
        if (steps_left % STEPS_IN_TENSOR_CORES) return;
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            sums[i] += recent[i];
    }

    __device__ void unscale(const Memory &memory) {
        __pipeline_wait_prior(0);
        __syncwarp();
#pragma unroll
        for (int strip = 0; strip < N / 16; strip++) {
            const float4 columns = *(const float4 *)&memory.column_roots[strip_column(strip)];
#pragma unroll
            for (int i = 0; i < 8; i++) {
                const float root = inverse_root(scales[i / 4 % LANE_ROWS]) * (&columns.x)[i % 4];
                float &sum = sums[sum_index(i / 4, strip, i % 4)];
                sum = sum * root * root;
            }
        }
    }

  private:
    // One bit shows a low part that is 2 or more, or not finite. The value is then at least 2^12.
    __device__ static bool split_is_too_large(const Octet (&rows)[LANE_ROWS],
                                              uint32_t (&pairs)[LANE_ROWS][PARTS][4]) {
        uint32_t bits = 0;
#pragma unroll
        for (int h = 0; h < LANE_ROWS; h++) {
            split_b(rows[h], pairs[h]);
#pragma unroll
            for (uint32_t low : pairs[h][LOW])
                bits |= low;
        }
        return bits & 0x40004000;
    }

    // Takes the rows unscaled, and scales them.
    __device__ void rescale(Octet (&rows)[LANE_ROWS], bool has_sums) {
        float ratios[LANE_ROWS];
#pragma unroll
        for (int h = 0; h < LANE_ROWS; h++) {
            float largest = largest_of(rows[h], 0);
            largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 1));
            largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 2));
            const float old_root = inverse_root(scales[h]);
            scales[h] = fminf(scales[h], scale_for(largest, EXPONENT_OF_A));
            ratios[h] = scales[h] * old_root * old_root;
#pragma unroll
            for (float &value : rows[h].scaled)
                value *= scales[h];
        }
        if (!has_sums) return;
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            sums[i] *= ratios[i / 2 % LANE_ROWS], recent[i] *= ratios[i / 2 % LANE_ROWS];
    }
};

} // namespace hopper

#endif
