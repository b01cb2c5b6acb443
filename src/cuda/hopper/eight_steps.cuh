// A multiplier's way through 8-bit stages whose sums it adds up itself. All that a step needs is worked out
// beforehand, since the tensor cores may be waiting.
#ifndef WEFT_CUDA_HOPPER_EIGHT_STEPS_CUH
#define WEFT_CUDA_HOPPER_EIGHT_STEPS_CUH

#include "cuda/hopper/block_scales.cuh"
#include "cuda/hopper/eight_wgmma.cuh"

namespace hopper {

__device__ inline float load_shared(uint32_t address) {
    float value;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address) : "memory");
    return value;
}

__device__ inline float2 load_shared_pair(uint32_t address) {
    float2 pair;
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];" : "=f"(pair.x), "=f"(pair.y) : "r"(address) : "memory");
    return pair;
}

struct ByteSteps : RingWalk {
    // Lines along k, swizzled over their 128 bytes: see describe_to_wgmma.
    static constexpr uint64_t ALONG_K = (uint64_t)(HOPPER_SWIZZLE_BYTES / HOPPER_PIECE_BYTES | 1 << 30) << 32;

    const uint32_t first_left, first_right, stage_pieces, scale_bytes, first_empty;
    const uint32_t row_scales, column_scales; // The lane's first, in the first stage.

    // `row` is the lane's first in the warpgroup's sums, and `column` the first whose scale it needs.
    __device__ ByteSteps(StageReader reader, int row, int column)
        : RingWalk(reader.stages), first_left(described(reader, HOPPER_LEFT, reader.first_block)),
          first_right(described(reader, HOPPER_RIGHT, 0)),
          stage_pieces(kept(reader.stages.layout.stage_bytes / HOPPER_PIECE_BYTES)),
          scale_bytes(kept(reader.stages.layout.scale_bytes)), first_empty(reader.first_empty),
          row_scales(held(first_scales(reader.stages, HOPPER_LEFT) +
                          (reader.first_block * PRODUCT_ROWS + row) * sizeof(float))),
          column_scales(held(first_scales(reader.stages, HOPPER_RIGHT) + column * sizeof(float))) {}

    __device__ static uint32_t described(StageReader &reader, int side, int block) {
        reader.at = {};
        return kept((uint32_t)reader.describe(side, block, 0));
    }

    __device__ uint64_t left(StageCursor at) const {
        return ALONG_K | first_left + at.slot * stage_pieces;
    }
    __device__ uint64_t right(StageCursor at, int column = 0) const {
        return ALONG_K | first_right + at.slot * stage_pieces + column * LINE_PIECES;
    }
    __device__ void release(StageCursor at, bool has_scales) const {
        if (has_scales) Stages::mark_scales_read(empty(at));
        Stages::mark_empty(first_empty, at.slot);
    }

    // Of the lane's two rows.
    __device__ float2 scales_of_rows(StageCursor at, int apart = 8) const {
        const uint32_t first = row_scales + at.slot * scale_bytes;
        return {load_shared(first), load_shared(first + apart * sizeof(float))};
    }
    __device__ float2 scales_of_columns(StageCursor at, int first) const {
        return load_shared_pair(column_scales + at.slot * scale_bytes + first * sizeof(float));
    }

    // Adds a step's sums from a column on, times the scales of the lane's rows and of each column.
    template <int TYPES, int COUNT>
    __device__ void add_scaled(float *sums, const uint32_t (&step)[COUNT], StageCursor at, float2 rows,
                               int column = 0) const {
#pragma unroll
        for (int first = 0; first < COUNT; first += 4) {
            const float2 pair = scales_of_columns(at, column + 2 * first);
#pragma unroll
            for (int i = first; i < first + 4; i++)
                sums[i] = fmaf(step_value<TYPES>(step[i]),
                               __fmul_rn(i & 2 ? rows.y : rows.x, i & 1 ? pair.y : pair.x), sums[i]);
        }
    }
};

} // namespace hopper

#endif
