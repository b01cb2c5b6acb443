// Scales that change along k travel through the ring with their step. A stage has one for each of the tile's
// lines of the left side, and then those of the right. A side with none in the problem gets ones.
#ifndef WEFT_CUDA_HOPPER_BLOCK_SCALES_CUH
#define WEFT_CUDA_HOPPER_BLOCK_SCALES_CUH

#include "cuda/hopper/eight_element.cuh"
#include "cuda/hopper/eight_wgmma.cuh"
#include "cuda/hopper/feeder.cuh"

namespace hopper {

__device__ inline const float *scales_at(const Stages &stages, StageCursor at, int side) {
    const hopper_stages &layout = stages.layout;
    return (const float *)(stages.memory + layout.scales_offset + at.slot * layout.scale_bytes) +
           (side == HOPPER_LEFT ? 0 : layout.sides[HOPPER_LEFT].scales);
}

__device__ inline void copy_scale(const float *to, const float *from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

// A lane's share of one side's scales in one tile. `line_at(i)` is the line that has the i-th.
struct LaneScales {
    const hopper_scales &scales;
    const int side;
    const float *first;
    int32_t offsets[HOPPER_MAX_SIDE_SCALES / WARP];

    template <class LineAt>
    __device__ LaneScales(const hopper_scales &given, int which, Corner corner, LineAt line_at)
        : scales(given), side(which), first(first_scale(given, corner.batch, corner.head)) {
#pragma unroll
        for (int i = 0; i < HOPPER_MAX_SIDE_SCALES / WARP; i++)
            offsets[i] = (int32_t)scale_offset(scales, line_at(i * WARP + lane_index()));
    }

    __device__ void copy(const Stages &stages, StageCursor at, uint32_t step) const {
        const float *from = first + hopper_divide(&step, scales.steps) * scales.k_stride;
        const float *to = scales_at(stages, at, side) + lane_index();
#pragma unroll
        for (int i = 0; i < HOPPER_MAX_SIDE_SCALES / WARP; i++)
            if (i * WARP + lane_index() < stages.layout.sides[side].scales)
                copy_scale(to + i * WARP, from + offsets[i]);
    }
};

// The second warp of A's side brings them, since it has no lines and waits for the previous kernel.
template <int A_SIDE> __device__ inline bool feeds_scales(const Feeder &feeder) {
    return feeder.warp == 2 * A_SIDE + 1 && feeder.stages.layout.scale_bytes;
}

// Where a tile is in z. Its lines past the edges are negative.
struct ScaledTile {
    Corner corner;
    int row, end_row, first_chunk;

    __device__ int row_at(int place) const {
        return row + place < end_row ? row + place : -1;
    }
    __device__ int column_at(const hopper_half_output &output, int place) const {
        return column_of_z(output, first_chunk + place / HOPPER_CHUNK, place % HOPPER_CHUNK);
    }
};

template <int A_SIDE, class Params>
__device__ inline void feed_scales(Feeder &feeder, const Params &params, ScaledTile tile, int step, int end) {
    const hopper_eight &eight = params.eight;
    const Stages &stages = feeder.stages;
    const LaneScales a(eight.a_along_k, A_SIDE, tile.corner, [&](int i) { return tile.row_at(i); });
    const LaneScales b(eight.b_along_k, A_SIDE ^ 1, tile.corner,
                       [&](int i) { return tile.column_at(params.output, i * eight.b_run); });
#pragma unroll 1
    for (; step < end; step++, stages.advance(feeder.at)) {
        stages.wait_empty(feeder.at);
        a.copy(stages, feeder.at, step);
        b.copy(stages, feeder.at, step);
        arrive_after_copies(&stages.barriers().full[feeder.at.slot]);
    }
}

// Adds a step's sums, times the scales of the lane's two rows and of each column.
template <int TYPES, int COUNT>
__device__ inline void add_scaled_step(float *sums, const uint32_t (&step)[COUNT], float2 rows,
                                       const float *columns) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const float2 pair = ((const float2 *)columns)[i / 4 * 4 + lane_index() % 4];
        sums[i] = fmaf(step_value<TYPES>(step[i]),
                       __fmul_rn(i & 2 ? rows.y : rows.x, i & 1 ? pair.y : pair.x), sums[i]);
    }
}

} // namespace hopper

#endif
