// An f32 value as the exact sum of three bf16 values, and the six products between them that matter.
#ifndef WEFT_CUDA_HOPPER_F32_EXACT_CUH
#define WEFT_CUDA_HOPPER_F32_EXACT_CUH

#include "cuda/hopper/f32_params.h"
#include "cuda/hopper/f32_parts.cuh"

namespace hopper {

// A kernel that is MIRRORED treats A as the others do B, so it gives their bits when it computes B'A'.
template <bool MIRRORED> struct ExactSplit {
    enum Part { HIGH, MIDDLE, LOW, PARTS };

    // Values are scaled up before they are split. Then every part of every f32, subnormals too, is a normal
    // bf16, and nothing that f32 could hold underflows. All that can go wrong is overflow, which leaves a sum
    // that is not finite.
    static constexpr float INPUT_SCALE = 0x1p23f, SUM_SCALE = 0x1p-46f;

    // A's parts are cut off, and so have its sign. B's high part is rounded away from zero, so its other two
    // have the opposite sign. Leaving out the three smallest products then makes each term about half a unit
    // in the last place too large, which offsets what the tensor cores' truncation loses.
    __device__ static void split_a(const Octet &values, uint32_t (&pairs)[PARTS][4]) {
        split<MIRRORED ? AWAY : 0>(values, pairs);
    }
    __device__ static void split_b(const Octet &values, uint32_t (&pairs)[PARTS][4]) {
        split<MIRRORED ? 0 : AWAY>(values, pairs);
    }

  private:
    static constexpr uint32_t AWAY = 0xffff;

    // Cuts two values to a pair of bf16 after adding to their bits, and leaves what that lost.
    __device__ static uint32_t take_part(float &first, float &second, uint32_t added) {
        const uint32_t pair =
            __byte_perm(__float_as_uint(first) + added, __float_as_uint(second) + added, 0x7632);
        first -= __uint_as_float(pair << 16);
        second -= __uint_as_float(pair & 0xffff0000);
        return pair;
    }

    template <uint32_t ROUNDING> __device__ static void split(Octet values, uint32_t (&pairs)[PARTS][4]) {
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int part = HIGH; part <= LOW; part++)
                pairs[part][i] =
                    take_part(values.scaled[i], values.scaled[i + 4], part == HIGH ? ROUNDING : 0);
    }
};

// A lane's sums of one item.
template <int N> struct ExactProducts : ExactSplit<N == HOPPER_F32_MIRRORED_COLUMNS> {
    static constexpr bool MIRRORED = N == HOPPER_F32_MIRRORED_COLUMNS;
    using Split = ExactSplit<MIRRORED>;
    using Split::HIGH, Split::MIDDLE, Split::LOW, Split::PARTS, Split::INPUT_SCALE, Split::SUM_SCALE;
    static constexpr int COLUMNS = N;
    static constexpr bool VOTES = false;
    struct Memory {};
    struct Step {
        PartsOfA<PARTS> a;
        float sums[N / 2];
    };
    float sums[N / 2] = {};

    __device__ ExactProducts(const hopper_f32_params &, hopper_item, Memory &) {}

    template <class Rows>
    __device__ void split(Step &step, const Rows &own_rows, const typename Rows::Loaded (&loaded)[LANE_ROWS],
                          bool conjugate, bool) {
        Octet rows[LANE_ROWS];
        uint32_t pairs[LANE_ROWS][PARTS][4];
#pragma unroll
        for (Octet &row : rows)
            row.scale_by(INPUT_SCALE, conjugate);
        own_rows.take(rows, loaded);
#pragma unroll
        for (int h = 0; h < LANE_ROWS; h++)
            Split::split_a(rows[h], pairs[h]);
        step.a.set(pairs);
    }

    // The tensor cores truncate their sums, so the smallest products go first.
    __device__ void start(Step &step, Description b, uint32_t) {
        constexpr int ORDER[][2] = {{LOW, HIGH},    {HIGH, LOW},    {MIDDLE, MIDDLE},
                                    {MIDDLE, HIGH}, {HIGH, MIDDLE}, {HIGH, HIGH}};
        begin_products();
#pragma unroll
        for (int i = 0; i < 6; i++)
            multiply_parts<N>(step.sums, step.a, ORDER[i][MIRRORED], b, ORDER[i][!MIRRORED], i > 0);
        commit_products();
    }

    __device__ void wait(Step &step) {
        wait_for_products(step.sums);
    }

    __device__ void add(const Step &step, uint32_t) {
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            sums[i] = fmaf(step.sums[i], SUM_SCALE, sums[i]);
    }

    __device__ void unscale(const Memory &) {}
};

} // namespace hopper

#endif
