// The 8-bit tile kernel's products where it also chooses D's scales, one for each 128 columns of a row. That
// is the form in which the next layer takes A. A block of y waits in the registers that the products have
// left.
#ifndef WEFT_CUDA_HOPPER_EIGHT_COMPUTED_CUH
#define WEFT_CUDA_HOPPER_EIGHT_COMPUTED_CUH

#include "cuda/hopper/eight_products.cuh"

namespace hopper {

// As core/element's fitting_scale, for an f32 scale.
__device__ inline float scale_for_peak(int type, uint32_t peak) {
    const float size = __uint_as_float(peak);
    const float largest =
        type == WEFT_I8 ? 127 : from_minifloat(minifloat_of(type), minifloat_of(type).largest);
    return size == 0 ? 1 : size < INFINITY ? fmaxf(Divisor(largest).divide(size), 0x1p-126f) : NAN;
}

template <int N> struct ComputingProducts : EightProducts<N> {
    using Base = EightProducts<N>;
    static constexpr int BLOCK_VALUES = HOPPER_COMPUTED_BLOCK / HOPPER_CHUNK * CHUNK_VALUES;

    mutable float block[BLOCK_VALUES];

    using Base::Base;

    template <class Started>
    __device__ __forceinline__ void multiply(typename Base::Sums &sums, const Item &item, Started started) {
        Base::multiply(sums, item, started);
#pragma unroll
        for (float &value : block)
            value = 0;
    }

    template <int COUNT> __device__ void gather(const float *y, int place) const {
#pragma unroll
        for (int first = 0; first < BLOCK_VALUES; first += COUNT)
            if (place == 2 * first)
#pragma unroll
                for (int i = 0; i < COUNT; i++)
                    block[first + i] = y[i];
    }

    // The scale of one of the lane's rows, in a block that starts at a column of D.
    __device__ float choose_scale(const ScaledTile &rows, int down, int column) const {
        const int places = this->output.columns - column - lane_index() % 4 * 2;
        uint32_t peak = 0;
#pragma unroll
        for (int i = 0; i < BLOCK_VALUES; i++)
            if (i / 2 % 2 == down && i / 4 * 8 + i % 2 < places) peak = max(peak, magnitude_bits(block[i]));
        peak = max(peak, __shfl_xor_sync(~0u, peak, 1));
        const float scale = scale_for_peak(this->output.d.type, max(peak, __shfl_xor_sync(~0u, peak, 2)));
        const hopper_scales &scales = this->eight.computed;
        const int row = rows.row_at(lane_index() / 4 + 8 * down);
        if (row >= 0 && lane_index() % 4 == 0)
            __stwb((float *)scale_at(scales, rows.corner.batch, rows.corner.head, row) +
                       column / HOPPER_COMPUTED_BLOCK * scales.k_stride,
                   scale);
        return scale;
    }

    __device__ bool quantise(float (&y)[CHUNK_VALUES], const Item &item, int row, int chunk) const {
        ByteFinisher &finisher = this->finisher;
        const ScaledTile rows = Base::rest_from(item, row, chunk);
        if (this->eight.amax.type) finisher.find_peaks(y, rows);
        const int width = chunk_width(this->output), place = rows.column % HOPPER_COMPUTED_BLOCK,
                  column = rows.column - place;
        this->output.gate ? gather<HALF_VALUES>(y, place) : gather<CHUNK_VALUES>(y, place);
        if (place + width < HOPPER_COMPUTED_BLOCK && rows.end_column - rows.column > width) return true;
        const Divisor divisors[] = {Divisor(choose_scale(rows, 0, column)),
                                    Divisor(choose_scale(rows, 1, column))};
#pragma unroll 1
        for (int half = 0; half < 2; half++) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++) {
                y[i] = divisors[i / 2 % 2].divide(block[i]);
                block[i] = block[CHUNK_VALUES + i];
            }
            finisher.store_bytes(y, rows, column + half * HOPPER_CHUNK, HOPPER_CHUNK);
        }
        return true;
    }
};

} // namespace hopper

#endif
