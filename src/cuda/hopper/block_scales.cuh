// Scales that change along k travel through the ring with their step. A stage has one for each of the tile's
// lines of the left side, and then those of the right. A side with none in the problem gets ones.
#ifndef WEFT_CUDA_HOPPER_BLOCK_SCALES_CUH
#define WEFT_CUDA_HOPPER_BLOCK_SCALES_CUH

#include "cuda/hopper/box_stream.cuh"
#include "cuda/hopper/eight_element.cuh"

namespace hopper {

// The shared address of a side's scales in the first stage.
__device__ inline uint32_t first_scales(const Stages &stages, int side) {
    const hopper_stages &layout = stages.layout;
    return shared_address(stages.memory + layout.scales_offset) +
           (side == HOPPER_LEFT ? 0 : layout.sides[HOPPER_LEFT].scales * (uint32_t)sizeof(float));
}

__device__ inline void copy_scale(uint32_t to, const float *from, bool is_wanted = true) {
    asm volatile(
        "{.reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], 4;}" ::"r"(to),
        "l"(from), "r"((uint32_t)is_wanted)
        : "memory");
}

// A lane's share of one side's scales in one tile, of which there are MOST at most. `line_at(i)` is the line
// that has the i-th.
template <int MOST> struct LaneScales {
    static constexpr int COPIES = (MOST + WARP - 1) / WARP;
    const int64_t &k_stride;
    const float *from;
    const uint32_t to;
    const int count; // From the lane's first on.
    int32_t offsets[COPIES];

    template <class LineAt>
    __device__ LaneScales(const Stages &stages, int side, const hopper_scales &scales, Corner corner,
                          int step, LineAt line_at)
        : k_stride(scales.k_stride),
          from((const float *)kept(
              (uint64_t)(first_scale(scales, corner.batch, corner.head) + step * k_stride))),
          to(held(first_scales(stages, side) + lane_index() * sizeof(float))),
          count(held(stages.layout.sides[side].scales - lane_index())) {
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            offsets[i] = held(scale_offset(scales, line_at(i * WARP + lane_index())));
    }

    __device__ void copy(uint32_t stage_offset) {
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            copy_scale(to + stage_offset + i * WARP * sizeof(float), from + offsets[i], i * WARP < count);
        from += k_stride;
    }
};

// The second warp of A's side brings them, since it has no lines and waits for the previous kernel.
template <int A_SIDE> __device__ inline bool feeds_scales(const Feeder &feeder) {
    return feeder.warp == 2 * A_SIDE + 1 && feeder.stages.layout.scale_bytes;
}

// Where a tile is in z. Its lines past the edges are negative.
struct ScaledTile {
    Corner corner;
    int row, end_row, column, end_column; // Columns are D's.

    __device__ int row_at(int place) const {
        return row + place < end_row ? row + place : -1;
    }
    __device__ int column_at(const hopper_half_output &output, int place) const {
        return column_of_z_from(output, column + place / HOPPER_CHUNK * chunk_width(output),
                                place % HOPPER_CHUNK);
    }
};

// The tile has ROWS at most, and B_SCALES of B's in a stage. `ready` is called just before the first load.
template <int A_SIDE, int ROWS, int B_SCALES, class Params, class Ready>
__device__ inline void feed_scales(Feeder &feeder, const Params &params, ScaledTile tile, int step, int end,
                                   Ready ready) {
    const hopper_eight &eight = params.eight;
    const Stages &stages = feeder.stages;
    LaneScales<ROWS> a(stages, A_SIDE, eight.a_along_k, tile.corner, step,
                       [&](int i) { return tile.row_at(i); });
    LaneScales<B_SCALES> b(stages, A_SIDE ^ 1, eight.b_along_k, tile.corner, step,
                           [&](int i) { return tile.column_at(params.output, i * eight.b_run); });
    const RingWalk ring(stages);
    const uint32_t scale_bytes = kept(stages.layout.scale_bytes);
    int steps = kept(end - step);
    ready();
#pragma unroll 1
    do {
        ring.wait_empty(feeder.at);
        a.copy(feeder.at.slot * scale_bytes);
        b.copy(feeder.at.slot * scale_bytes);
        arrive_after_copies((uint64_t *)__cvta_shared_to_generic(ring.full(feeder.at)));
        ring.advance(feeder.at);
    } while (--steps);
}

} // namespace hopper

#endif
