// f16 and bf16 matmul for few rows or few tiles.
#include "cuda/hopper/decode_block.cuh"
#include "cuda/hopper/half_multiplier.cuh"

namespace hopper {

template <int N> struct HalfDecode {
    using Params = hopper_decode_params;
    const Params &params;

    template <class Block, class Ready>
    __device__ static void feed(Feeder &feeder, const Block &block, Ready ready) {
        block.feed_lines(feeder, ready);
    }

    template <class Block>
    __device__ static void multiply(float (&sums)[1][N / 2], const Block &block, int chunk) {
        Multiplier<1, N> multiplier{block.stages, chunk};
        multiplier.enter_matrix(block.corner);
        multiplier.multiply(sums, block.end_step - block.first_step, [] {});
    }

    __device__ static int first_weight() {
        return lane_index() / 4;
    }
    __device__ static int weights_apart() {
        return 8;
    }
    __device__ static float empty_sum() {
        return -0.0f;
    }
    __device__ static float add(float first, float second) {
        return first + second;
    }

    __device__ void scale(float (&z)[4]) const {
#pragma unroll
        for (float &value : z)
            value = __fmul_rn(value, params.output.alpha);
    }

    __device__ static void settle() {}
    __device__ static bool quantises() {
        return false;
    }
    __device__ static bool has_loads() {
        return false;
    }
    template <class... Unused> __device__ static void start(const Unused &...) {}
    template <class... Unused> __device__ static bool quantise(const Unused &...) {
        return false;
    }
};

} // namespace hopper

HOPPER_DECODE_KERNEL(weft_hopper_decode_8, HalfDecode, 8, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_16, HalfDecode, 16, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_32, HalfDecode, 32, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_64, HalfDecode, 64, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_128, HalfDecode, 128, 128)
