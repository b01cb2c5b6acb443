// The tile worker's schedule for groups. One feeder warp of a block or pair deals the tiles, and passes them
// to all warps through a queue.
#ifndef WEFT_CUDA_HOPPER_GROUPS_SCHEDULE_CUH
#define WEFT_CUDA_HOPPER_GROUPS_SCHEDULE_CUH

#include "cuda/hopper/groups_dealer.cuh"
#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

struct GroupParams {
    hopper_groups groups;
};

// Of the dense kernel's schedule, only the steps count.
template <class Dense> struct WithGroups : GroupParams, Dense {};

struct GroupQueue {
    static constexpr int SLOTS = 4;
    int4 tiles[SLOTS];
    Ring<SLOTS> ring; // In a pair, only the first block's slots are marked empty.
};

struct GroupMemory {
    TileMemory tile;
    GroupQueue queue;
};

static_assert(sizeof(GroupMemory) <= HOPPER_TILE_FIXED_BYTES);

struct GroupSchedule {
    const hopper_stages &stages;
    const hopper_groups &groups;
    const uint32_t &steps;
    GroupQueue &queue = shared_memory<GroupMemory>().queue;
    RingCursor<GroupQueue::SLOTS> at = {};

    template <class Params>
    __device__ explicit GroupSchedule(const Params &params)
        : stages(params.stages), groups(params.groups), steps(params.schedule.steps) {}

    // The cluster's barrier follows.
    __device__ void init() const {
        if (warp_index() == GROUP_WARPS) GroupWindow{groups}.prefetch();
        if (warp_index() != 1 || lane_index()) return;
        queue.ring.init(1, blockDim.x / WARP << stages.sharing);
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
    }

    // No item is known before the previous kernel has ended.
    __device__ static void prefetch(int) {}

    // The shuffles tell the compiler that all lanes have the same.
    __device__ bool has_item() const {
        queue.ring.wait_full(at);
        return __shfl_sync(ALL_LANES, lane_index() ? 0 : queue.tiles[at.slot].x, 0) >= 0;
    }

    __device__ Item take() {
        const int4 tile = lane_index() ? int4{} : queue.tiles[at.slot];
        const int group = __shfl_sync(ALL_LANES, tile.x, 0), row = __shfl_sync(ALL_LANES, tile.y, 0);
        const int end_row = __shfl_sync(ALL_LANES, tile.z, 0), column = __shfl_sync(ALL_LANES, tile.w, 0);
        Stages::mark_empty(lane_index() ? 0 : in_block(shared_address(queue.ring.empty), 0), at.slot);
        at.advance();
        const bool swaps = stages.is_swapped;
        return {{{swaps ? column : row, swaps ? row : column}, group, 0}, row, end_row, 0, (int)steps};
    }

    // The blocks of a pair differ in the side that they don't share.
    __device__ void put_for_pair(GroupTile tile, int rank) const {
        if (stages.sides[stages.is_swapped].sharing) {
            tile.column = 2 * tile.column + rank;
        } else {
            const int of_first =
                min(tile.rows, (tile.rows + 2 * PRODUCT_ROWS - 1) / (2 * PRODUCT_ROWS) * PRODUCT_ROWS);
            tile.row += rank * of_first;
            tile.rows = rank ? tile.rows - of_first : of_first;
        }
        asm volatile("mbarrier.arrive.expect_tx.shared::cluster.b64 _, [%1], 16;"
                     "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, "
                     "%5}, [%1];" ::"r"(in_block(shared_address(&queue.tiles[at.slot]), rank)),
                     "r"(in_block(shared_address(&queue.ring.full[at.slot]), rank)), "r"(tile.group),
                     "r"(tile.row), "r"(tile.row + tile.rows), "r"(tile.column)
                     : "memory");
    }

    __device__ void put(GroupTile tile) const {
        queue.ring.wait_empty(at);
        if (stages.sharing) {
            if (lane_index() < 2) put_for_pair(tile, lane_index());
        } else if (lane_index() == 0) {
            queue.tiles[at.slot] = {tile.group, tile.row, tile.row + tile.rows, tile.column};
            ptx::mbarrier_arrive(&queue.ring.full[at.slot]);
        }
        __syncwarp();
    }

    // The pair's other block marks this one's slots empty, so the dealer stays until every warp has taken the
    // last tiles. They are in all slots but the one at hand, whose mark of the end is never taken.
    __device__ void outlast_partner() {
        for (int left = GroupQueue::SLOTS - 1; left > 0; left--) {
            at.advance();
            queue.ring.wait_empty(at);
        }
    }

    // The counter is asked only once a tile's loads are all under way, by a warp that makes some. Without it,
    // a warp that makes none works ahead.
    template <class Products, class Params> __device__ void feed(Feeder &feeder, const Params &params) {
        const bool deals = feeder.warp == (groups.counter ? 0 : 1) && !sharing_rank(stages);
        GroupDealer dealer{groups};
        start_work();
        if (deals) dealer.start(blockIdx.x >> stages.sharing, gridDim.x >> stages.sharing);
#pragma unroll 1
        for (;;) {
            if (deals) put(dealer.current());
            if (!has_item()) break;
            const Item item = take();
            feeder.ragged_lines = item.end_row - item.row;
            if (feeder.has_work()) Products::feed(feeder, params, item);
            if (deals) dealer.advance();
        }
        feeder.finish();
        if (deals && stages.sharing) outlast_partner();
    }
};

} // namespace hopper

#define HOPPER_GROUPS_KERNEL(name, Dense, ...)                                                               \
    extern "C" __global__ __launch_bounds__(HOPPER_TILE_THREADS, 1) void name(                               \
        const __grid_constant__ hopper::WithGroups<Dense> params,                                            \
        const __grid_constant__ hopper_maps maps) {                                                          \
        hopper::GroupSchedule(params).init();                                                                \
        hopper::take_tiles<hopper::GroupSchedule, __VA_ARGS__>(params, maps);                                \
    }

#endif
