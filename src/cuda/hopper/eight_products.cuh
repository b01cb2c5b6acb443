// The tile worker's products for fp8 and int8, in tiles of 128 x N.
//
// Bare int8 is summed on the tensor cores. Otherwise a warpgroup adds each step's sums to its own in f32,
// times the step's scales, and meanwhile the other has the tensor cores. A tile of over 192 takes a step in
// two parts, as the registers allow.
#ifndef WEFT_CUDA_HOPPER_EIGHT_PRODUCTS_CUH
#define WEFT_CUDA_HOPPER_EIGHT_PRODUCTS_CUH

#include "cuda/hopper/eight_finish.cuh"
#include "cuda/hopper/eight_steps.cuh"
#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

template <int N> struct EightProducts : StageReader {
    static constexpr bool IN_TURNS = false;
    // Slices need a third set of sums, and a scale for each column needs its place in the stage.
    static constexpr bool IS_NARROW = N <= HOPPER_MAX_SIDE_SCALES;
    static constexpr int BLOCKS = 1, CHUNKS = (N - 1) / HOPPER_CHUNK + 1, COLUMNS = CHUNKS * HOPPER_CHUNK,
                         FIRST_PART = N > 192 ? 128 : N;
    static constexpr int FEEDER_REGISTERS = 40, MULTIPLIER_REGISTERS = 232;
    using Sums = float[BLOCKS][N / 2];

    const hopper_eight &eight;
    const hopper_half_output &output;
    const int32_t &slice_steps;
    mutable ByteFinisher finisher;

    template <class Params>
    __device__ EightProducts(const Params &params, Stages ring, int block)
        : StageReader{ring, block}, eight(params.eight), output(params.output),
          slice_steps(params.slice_steps), finisher{eight, output,
                                                    ((KeptScales *)(ring.memory +
                                                                    eight.kept_scales_offset))[block]} {}

    __device__ static ScaledTile tile_of(const Item &item, const hopper_half_output &output) {
        const int width = output.gate ? N / 2 : N, column = item.corner.tiles[HOPPER_RIGHT] * width;
        return {item.corner, item.row, item.end_row, column, min(column + width, output.columns)};
    }
    // The worker numbers chunks through all tiles.
    __device__ static int in_tile(const Item &item, int chunk) {
        return chunk - item.corner.tiles[HOPPER_RIGHT] * CHUNKS;
    }
    // The rest of a tile, from a warp's first row and a chunk on.
    __device__ ScaledTile rest_from(const Item &item, int row, int chunk) const {
        ScaledTile rest = tile_of(item, output);
        rest.row = row;
        rest.column += in_tile(item, chunk) * chunk_width(output);
        return rest;
    }

    template <class Params>
    __device__ static void feed(Feeder &feeder, const Params &params, const Item &item) {
        const int end = item.first_step + item.steps;
        if (feeds_scales<HOPPER_LEFT>(feeder))
            feed_scales<HOPPER_LEFT, HOPPER_TILE_ROWS, IS_NARROW ? N : N / HOPPER_HALF_CHUNK>(
                feeder, params, tile_of(item, params.output), item.first_step, end, [] {});
        else if (feeder.has_lines())
            stream_boxes<false>(feeder, item.corner, item.first_step, end, [] {});
    }

    template <int WIDTH> __device__ __forceinline__ void add_integer_steps(Sums &sums, int steps) {
        uint32_t integers[BLOCKS][WIDTH / 2] = {};
        pin(integers[0]);
        add_steps(
            integers, steps,
            [](auto &block, uint64_t left, uint64_t right) {
                multiply_bytes<WIDTH, HOPPER_I8_I8, true>(block, left, right);
            },
            [] {});
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++)
            sums[0][i] = __uint_as_float(integers[0][i]);
    }

    // Half a chunk of columns shares a scale. The factors are worked out while the tensor cores run.
    template <int TYPES, bool IS_SCALED, int COLUMN, int PART>
    __device__ __forceinline__ void add_part(float (&sums)[N / 2], const ByteSteps &ring, float2 rows,
                                             const float2 (&runs)[CHUNKS]) const {
        uint32_t part[PART / 2];
        start_step<TYPES>(part, ring.left(at), ring.right(at, COLUMN));
        float factors[2 * PART / HOPPER_HALF_CHUNK]; // By run, then row.
#pragma unroll
        for (int i = 0; i < 2 * PART / HOPPER_HALF_CHUNK; i++) {
            const float2 pair = runs[COLUMN / HOPPER_CHUNK + i / 4];
            factors[i] = IS_SCALED ? __fmul_rn(i & 1 ? rows.y : rows.x, i & 2 ? pair.y : pair.x) : 1;
        }
        if (IS_SCALED) pin(factors);
        wait_for_step(part);
        if (COLUMN + PART == N) ring.release(at, IS_SCALED);
#pragma unroll
        for (int i = 0; i < PART / 2; i++) {
            float &sum = sums[COLUMN / 2 + i];
            sum = fmaf(step_value<TYPES>(part[i]), factors[i / HALF_VALUES * 2 + i / 2 % 2], sum);
        }
        pin(sums);
    }

    template <int TYPES, bool IS_SCALED>
    __device__ __forceinline__ void add_step_by_runs(float (&sums)[N / 2], const ByteSteps &ring) const {
        float2 rows = {1, 1}, runs[CHUNKS];
        if (IS_SCALED) rows = ring.scales_of_rows(at);
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
            runs[i] = IS_SCALED ? ring.scales_of_columns(at, 2 * i) : float2{1, 1};
        add_part<TYPES, IS_SCALED, 0, FIRST_PART>(sums, ring, rows, runs);
        if constexpr (FIRST_PART < N)
            add_part<TYPES, IS_SCALED, FIRST_PART, N - FIRST_PART>(sums, ring, rows, runs);
    }

    template <int TYPES>
    __device__ void add_step_by_columns(float (&sums)[N / 2], const ByteSteps &ring) const {
        uint32_t part[N / 2];
        const float2 rows = ring.scales_of_rows(at);
        start_step<TYPES>(part, ring.left(at), ring.right(at));
        wait_for_step(part);
        ring.add_scaled<TYPES>(sums, part, at, rows);
        ring.release(at, true);
    }

    __device__ __forceinline__ void add_float_steps(float (&sums)[N / 2], int steps) {
        const bool is_by_columns = IS_NARROW && eight.b_run == 1;
        const ByteSteps ring(*this, row_in_block(), is_by_columns ? lane_index() % 4 * 2 : 0);
        const auto for_each_step = [&](auto add_step) {
#pragma unroll 1
            do {
                ring.wait_full(at);
                add_step();
                ring.advance(at);
            } while (--steps > 0);
        };
        with_types(eight.types, [&](auto types) {
            constexpr int TYPES = types.value;
            if constexpr (IS_NARROW)
                if (is_by_columns) return for_each_step([&] { add_step_by_columns<TYPES>(sums, ring); });
            if constexpr (TYPES != HOPPER_I8_I8)
                if (!ring.scale_bytes)
                    return for_each_step([&] { add_step_by_runs<TYPES, false>(sums, ring); });
            for_each_step([&] { add_step_by_runs<TYPES, true>(sums, ring); });
        });
    }

    // Slices are added in order, as the decode kernel adds those of its cluster.
    __device__ __forceinline__ void add_slices(float (&sums)[N / 2], int steps) {
#pragma unroll
        for (float &sum : sums)
            sum = -0.0f;
#pragma unroll 1
        for (int left = steps; left > 0; left -= slice_steps) {
            float slice[N / 2] = {};
            add_float_steps(slice, min(left, slice_steps));
#pragma unroll
            for (int i = 0; i < N / 2; i++)
                sums[i] += slice[i];
        }
    }

    template <class Started> __device__ __forceinline__ void multiply(Sums &sums, const Item &item, Started) {
        finisher.fetch_scales<N>(tile_of(item, output), first_block);
        // A last tile with a few columns would otherwise cost a whole wave.
        if (eight.integer_sums && N > HOPPER_CHUNK && item.width <= HOPPER_CHUNK)
            add_integer_steps<HOPPER_CHUNK>(sums, item.steps);
        else if (eight.integer_sums)
            add_integer_steps<N>(sums, item.steps);
        else if constexpr (IS_NARROW)
            add_slices(sums[0], item.steps);
        else
            add_float_steps(sums[0], item.steps);
        finisher.start(first_block);
    }

    // The assembly keeps each chunk's moves in that chunk's branch.
    __device__ static float value(const Sums &sums, int block, int i) {
        float sum = 0;
        if (i < N / 2) asm volatile("mov.f32 %0, %1;" : "=f"(sum) : "f"(sums[block][i]));
        return sum;
    }
    __device__ void scale(float (&z)[CHUNK_VALUES], const Item &item, int, int chunk) const {
        finisher.scale(z, in_tile(item, chunk));
    }
    __device__ bool quantise(float (&y)[CHUNK_VALUES], const Item &item, int row, int chunk) const {
        return finisher.quantise(y, rest_from(item, row, chunk));
    }
};

} // namespace hopper

#endif
