// What the warpgroups of an f32 block share: its memory, and its items of work.
#ifndef WEFT_CUDA_HOPPER_F32_BLOCK_CUH
#define WEFT_CUDA_HOPPER_F32_BLOCK_CUH

#include "cuda/hopper/cluster_sum.cuh"
#include "cuda/hopper/f32_guard.cuh"

namespace hopper {

constexpr int MULTIPLIER_WARPS = 2 * GROUP_WARPS, HELPER_WARPS = 2 * GROUP_WARPS;

// The guard has one for each multiplier.
enum Barrier { MULTIPLIERS_BARRIER = 1, HELPERS_BARRIER, GUARD_BARRIER };

// For the staged tile's barriers. One arrival for the warp would do, but compute-sanitizer does not credit it
// with the other lanes' accesses.
__device__ inline void arrive_in_every_lane(uint64_t *barrier) {
    ptx::mbarrier_arrive(barrier);
    is_elected(); // Else ptxas takes the loop around this for divergent, and spills its uniform registers.
    __syncwarp();
}

// PRESPLIT says that an earlier kernel has split B.
template <class Products, bool PRESPLIT> struct Shared {
    static constexpr int N = Products::COLUMNS;
    using Parts = PartsOfB<N, Products::PARTS>;
    // A is a step ahead of B, since it is loaded while the step before is multiplied.
    struct Slot {
        RawTile<A_ROWS> a;
        Parts b;
    };
    // Helpers that split B finish an item before they start the next. Each warpgroup has every other slot.
    static constexpr int RAW_B_SLOTS = PRESPLIT ? 1 : 4;
    union RawOrStaged {
        RawTile<N> raw_b[RAW_B_SLOTS];
        float staged[staged_offset(BLOCK_ROWS, N)];
    };
    static constexpr int ROOM = HOPPER_F32_SHARED_BYTES - sizeof(RawOrStaged) - 2 * sizeof(PlainTerms<N>) -
                                MULTIPLIER_WARPS * sizeof(typename Products::Memory) - 1024;
    static constexpr int SLOTS = ROOM / sizeof(Slot) < 8 ? ROOM / sizeof(Slot) : 8;

    union {
        Slot slots[SLOTS];
        // What the cluster's other blocks send, once all are done.
        float inbox[2 * staged_offset(BLOCK_ROWS, N)];
    };
    RawOrStaged reused;
    PlainTerms<N> plain[2];
    typename Products::Memory of_products[MULTIPLIER_WARPS];
    Ring<SLOTS> ring, a_ring;     // Helpers that split B start A's copy late, so it has a barrier of its own.
    Ring<RAW_B_SLOTS> raw_b_ring; // Never marked empty: a warp refills only the plane that it has just read.
    Ring<1> staged_ring, inbox_ring;

    __device__ void init() {
        ring.init(GROUP_WARPS, MULTIPLIER_WARPS);
        if (!PRESPLIT) a_ring.init(GROUP_WARPS, 1);
        raw_b_ring.init(GROUP_WARPS, 1);
        staged_ring.init(MULTIPLIER_WARPS * WARP, (PRESPLIT ? GROUP_WARPS : HELPER_WARPS) * WARP);
        inbox_ring.init(1, 1);
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
    }
};

// An item whose tile lies outside the output's triangle, or has no rows of its group, has no steps.
__device__ inline hopper_item item_at(const hopper_f32_params &params, uint32_t index, int n) {
    hopper_item item = hopper_item_at(&params.schedule, index);
    if (HAS_GROUPS && !group_tile_at(params, item.tile).end) item.steps = 0;
    if (!HAS_GROUPS && __builtin_expect(params.output.problem.triangle, false) &&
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

__device__ inline int64_t strip_of(const hopper_f32_parts &parts, hopper_tile tile) {
    return tile.batch * parts.batch_stride + tile.head * parts.head_stride + tile.column;
}

} // namespace hopper

#endif
