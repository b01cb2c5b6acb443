// What the warpgroups of an f32 block share: its memory, and its items of work.
#ifndef WEFT_CUDA_HOPPER_F32_BLOCK_CUH
#define WEFT_CUDA_HOPPER_F32_BLOCK_CUH

#include "cuda/hopper/cluster_sum.cuh"
#include "cuda/hopper/f32_guard.cuh"

namespace hopper {

constexpr int MULTIPLIER_WARPS = 2 * GROUP_WARPS, HELPER_WARPS = 2 * GROUP_WARPS;

// The guard has one for each multiplier.
enum Barrier { MULTIPLIERS_BARRIER = 1, HELPERS_BARRIER, GUARD_BARRIER };

// N is the tile's width, and PRESPLIT says that an earlier kernel has split B.
template <int N, bool PRESPLIT> struct Shared {
    // As many slots as fit. Each helper warpgroup has every other slot of raw B.
    static constexpr int A_SLOTS = (N == 128 ? 3 : N == 96 ? 4 : 5) + PRESPLIT;
    static constexpr int B_SLOTS = N == 128 ? 3 : N == 96 ? 4 : 5, RAW_B_SLOTS = PRESPLIT ? 1 : 4;

    union {
        struct {
            RawTile<BLOCK_ROWS> a[A_SLOTS];
            PartsOfB<N> b[B_SLOTS];
        };
        // What the cluster's other blocks send, once all are done.
        float inbox[2 * staged_offset(BLOCK_ROWS, N)];
    };
    union {
        RawTile<N> raw_b[RAW_B_SLOTS]; // Helpers that split B finish an item before they start the next.
        float staged[staged_offset(BLOCK_ROWS, N)];
    };
    PlainTerms<N> plain[2];
    Ring<A_SLOTS> a_ring;
    Ring<B_SLOTS> b_ring;
    Ring<RAW_B_SLOTS> raw_b_ring; // Never marked empty: a warp refills only the plane that it has just read.
    Ring<1> staged_ring, inbox_ring;

    __device__ void init() {
        a_ring.init(GROUP_WARPS, MULTIPLIER_WARPS);
        b_ring.init(GROUP_WARPS, MULTIPLIER_WARPS);
        raw_b_ring.init(GROUP_WARPS, 1);
        staged_ring.init(MULTIPLIER_WARPS, PRESPLIT ? GROUP_WARPS : HELPER_WARPS);
        inbox_ring.init(1, 1);
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
    }
};

// An item whose tile lies outside the output's triangle has no steps.
__device__ inline hopper_item item_at(const hopper_f32_params &params, uint32_t index, int n) {
    hopper_item item = hopper_item_at(&params.schedule, index);
    if (__builtin_expect(params.output.problem.triangle, false) &&
        Block(params.output, hopper_tile_at(&params.schedule, item.tile), BLOCK_ROWS, n)
            .is_outside_triangle(params.output.problem))
        item.steps = 0;
    return item;
}

__device__ inline float *slice_in_scratch(const hopper_f32_params &params, uint32_t tile, uint32_t slice,
                                          int n) {
    const hopper_schedule &schedule = params.schedule;
    return (float *)params.slices_address +
           ((size_t)(tile - schedule.whole_tiles) * schedule.slices.value + slice) * BLOCK_ROWS * n;
}

// Where the parts of a column of tiles start, in steps.
__device__ inline int64_t first_step_of(const hopper_f32_parts &parts, hopper_tile tile, uint32_t steps) {
    return tile.batch * parts.batch_stride + tile.head * parts.head_stride + (int64_t)tile.column * steps;
}

} // namespace hopper

#endif
