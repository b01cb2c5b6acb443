// The ring of stages that a feeder warpgroup fills and multiplier warpgroups empty (stages_params.h).
// The blocks of a cluster may share sides. A stage is then empty once all that share one with its block have
// emptied it.
#ifndef WEFT_CUDA_HOPPER_STAGES_CUH
#define WEFT_CUDA_HOPPER_STAGES_CUH

#include "cuda/hopper/prefetch.cuh"
#include "cuda/hopper/stages_params.h"

namespace hopper {

constexpr int LINE_PIECES = HOPPER_LINE_BYTES / HOPPER_PIECE_BYTES;

// Which tile of each side, in which matrix.
struct Corner {
    int tiles[HOPPER_SIDES], batch, head;
};

// The block's rank in its cluster, where sides are shared, and its place among those that share one.
__device__ inline int sharing_rank(const hopper_stages &stages) {
    return blockIdx.x & ((1 << stages.sharing) - 1);
}

__device__ inline int place_among_sharers(const hopper_side &side, int rank) {
    return rank >> side.rank_shift & ((1 << side.sharing) - 1);
}

// Where the chunks have a line of a side with long gates. The second and third of each four runs trade
// places.
__device__ constexpr int place_of_long_gate(int line) {
    return line & ~96 | line >> 1 & 32 | line << 1 & 64;
}

struct StageBarriers {
    uint64_t full[HOPPER_MAX_STAGES], empty[HOPPER_MAX_STAGES];
};

struct StageCursor {
    int slot = 0;
    uint32_t lap = 0;
};

// The address, in the cluster's shared memory, of another block's copy of something.
__device__ inline uint32_t in_block(uint32_t address, uint32_t rank) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
    return mapped;
}

// The cluster's barrier, for whole warps. With no cluster it is the block's. It orders nothing but the start
// of barriers that were fenced.
__device__ inline void arrive_at_cluster() {
    __syncwarp();
    ptx::barrier_cluster_arrive(ptx::sem_relaxed);
}

__device__ inline void wait_for_cluster() {
    ptx::barrier_cluster_wait();
}

__device__ inline void fence_for_async_reads() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Sixteen bytes that start some bytes into one piece, and go on into the next.
__device__ inline uint4 shifted_piece(uint4 low, uint4 high, uint32_t bytes) {
    uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        words[i] = bytes & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        words[i] = bytes & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; i++)
        words[i] = __funnelshift_r(words[i], words[i + 1], bytes * 8);
    return {words[0], words[1], words[2], words[3]};
}

// A warpgroup asks L2 for some steps of a tile's side. A packed one is on its way there already.
__device__ inline void prefetch_steps(const hopper_stages &stages, int which, const Corner &corner,
                                      Range steps) {
    const hopper_side &side = stages.sides[which];
    if (side.is_packed) return;
    const PrefetchedMatrix matrix = {side.address + corner.batch * side.batch_stride +
                                         corner.head * side.head_stride,
                                     side.line_stride, stages.value_shift, side.k_major != 0};
    const int half = side.extent >> side.has_halves,
              first = (which ? corner.tiles[HOPPER_RIGHT] : corner.tiles[HOPPER_LEFT]) * side.tile_stride;
#pragma unroll 1
    for (int start = 0; start < side.extent; start += half)
        matrix.prefetch({start + first, start + min(first + side.tile_stride, half)},
                        {steps.first * stages.step_terms, min(steps.end * stages.step_terms, stages.k)});
}

__device__ inline void prefetch_in_turn(const hopper_stages &stages, int which, const Corner &corner,
                                        int first_step) {
    prefetch_steps(stages, which, corner,
                   steps_in_turn(first_step, which ? corner.tiles[HOPPER_LEFT] : corner.tiles[HOPPER_RIGHT]));
}

struct Stages {
    const hopper_stages &layout;
    char *memory; // The block's shared memory.

    __device__ StageBarriers &barriers() const {
        return *(StageBarriers *)memory;
    }
    __device__ char *side_at(StageCursor at, int side) const {
        return memory + layout.offset + at.slot * layout.stage_bytes + layout.sides[side].offset;
    }
    __device__ uint4 *spill_at(StageCursor at, int line) const {
        return (uint4 *)(memory + layout.spills_offset) + at.slot * layout.shifted_lines + line;
    }

    // The block's first warp calls this, and a barrier of the block or cluster follows.
    __device__ void init(int warps_that_empty) const {
        if (lane_index()) return;
        const int scale_readers = layout.scale_bytes ? warps_that_empty * WARP : 0;
#pragma unroll 1
        for (int slot = 0; slot < layout.count; slot++) {
            ptx::mbarrier_init(&barriers().full[slot], layout.arrivals);
            ptx::mbarrier_init(&barriers().empty[slot],
                               warps_that_empty * (1 + layout.neighbours) + scale_readers);
        }
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
    }
    __device__ void advance(StageCursor &at, int slots = 1) const {
        at.slot += slots;
        if (at.slot >= layout.count) {
            at.slot -= layout.count;
            at.lap ^= 1;
        }
    }
    __device__ void wait_empty(StageCursor at) const {
        while (!ptx::mbarrier_try_wait_parity(&barriers().empty[at.slot], at.lap ^ 1)) {
        }
    }
    __device__ void wait_full(StageCursor at) const {
        while (!ptx::mbarrier_try_wait_parity(&barriers().full[at.slot], at.lap)) {
        }
    }
    // Where a lane tells a block that the warp has emptied the first stage, or 0 if it tells none.
    __device__ uint32_t first_empty_for_lane() const {
        // First come those that share the left side, from the block itself on.
        const int shift = layout.sides[HOPPER_LEFT].sharing, past_those = lane_index() + 1 - (1 << shift);
        const uint32_t rank =
            __clusterRelativeBlockRank() ^ (past_those > 0 ? past_those << shift : lane_index());
        return lane_index() <= layout.neighbours ? in_block(shared_address(barriers().empty), rank) : 0;
    }
    // Each lane reads a stage's scales itself, and so also says itself that it is done with them.
    __device__ static void mark_scales_read(uint32_t empty) {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(empty) : "memory");
    }
    __device__ static void mark_empty(uint32_t first_empty, int slot) {
        asm volatile(
            "{.reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0];}" ::"r"(
                first_empty + slot * (uint32_t)sizeof(uint64_t)),
            "r"(first_empty)
            : "memory");
    }
};

} // namespace hopper

#endif
