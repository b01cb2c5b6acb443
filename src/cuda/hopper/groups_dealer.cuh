// Turns group offsets into a block's tiles. One warp of each block reads them for itself.
#ifndef WEFT_CUDA_HOPPER_GROUPS_DEALER_CUH
#define WEFT_CUDA_HOPPER_GROUPS_DEALER_CUH

#include "cuda/hopper/groups_params.h"
#include "cuda/hopper/prefetch.cuh"

namespace hopper {

constexpr uint32_t ALL_LANES = ~0u;

__device__ inline uint32_t sum_through_lane(uint32_t value) {
#pragma unroll
    for (int by = 1; by < WARP; by *= 2) {
        const uint32_t below = __shfl_up_sync(ALL_LANES, value, by);
        if (lane_index() >= by) value += below;
    }
    return value;
}

struct GroupTile {
    int group, row, rows, column; // The column counts tiles.
};

// Numbers the tiles group by group. Each lane holds one group of a window, which only moves forward.
struct GroupWindow {
    const hopper_groups &groups;
    int first_group = -WARP;
    int row = 0, rows = 0; // The lane's group.
    uint32_t tiles_to = 0; // Up to its end.

    // Lanes past the last group get empty ones.
    __device__ uint64_t address_of(int index) const {
        return groups.offsets + min(index, groups.count) * groups.offset_stride;
    }
    __device__ int64_t offset_at(int index) const {
        const uint64_t address = address_of(index);
        return groups.offsets_are_wide ? __ldca((const long long *)address) : __ldca((const int *)address);
    }
    __device__ int row_at(int64_t offset) const {
        return min(max(offset, groups.rows_before) - groups.rows_before, (int64_t)groups.rows);
    }
    __device__ uint32_t tile_rows(uint32_t of_rows) const {
        of_rows += groups.height.value - 1;
        return hopper_divide(&of_rows, groups.height);
    }

    __device__ void prefetch() const {
        constexpr int SECTOR_OFFSETS = 8;
        prefetch_byte(address_of(lane_index() * SECTOR_OFFSETS));
    }

    // Bad offsets leave no tiles, since they could give every row to every group.
    __device__ uint32_t count_tiles() const {
        constexpr int AT_ONCE = 4;
        uint32_t tiles = 0;
        bool is_bad = false;
#pragma unroll 1
        for (int first = 0; first < groups.count; first += AT_ONCE * WARP) {
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const int group = first + i * WARP + lane_index();
                const int64_t start = offset_at(group), end = offset_at(group + 1);
                is_bad |= start < 0 || start > end || end > groups.all_rows;
                tiles += tile_rows(row_at(end) - row_at(start));
            }
        }
        if (!__any_sync(ALL_LANES, is_bad)) return __reduce_add_sync(ALL_LANES, tiles) * groups.tile_columns;
        if (blockIdx.x == 0) *(volatile int32_t *)groups.fault_address = 1;
        return 0;
    }

    __device__ void move() {
        first_group += WARP;
        const int group = first_group + lane_index();
        row = row_at(offset_at(group));
        rows = max(0, row_at(offset_at(group + 1)) - row);
        const uint32_t through_lane = sum_through_lane(tile_rows(rows));
        tiles_to = __shfl_sync(ALL_LANES, tiles_to, WARP - 1) + through_lane * groups.tile_columns;
    }

    __device__ GroupTile part_of(GroupTile whole, uint32_t part, uint32_t parts) const {
        const uint32_t grains = ((whole.rows - 1) >> groups.grain_shift) + 1, least = grains / parts,
                       higher = grains % parts;
        const int skipped = (part * least + min(part, higher)) << groups.grain_shift;
        return {whole.group, whole.row + skipped,
                min(whole.rows - skipped, (int)(least + (part < higher)) << groups.grain_shift),
                whole.column};
    }

    // Bands are about equally high, and so are tiles, which then keep pace with others that read their
    // weights.
    __device__ GroupTile cut(GroupTile group, uint32_t index) const {
        const uint32_t high = tile_rows(group.rows), columns = groups.tile_columns;
        if (high == 1) return {group.group, group.row, group.rows, (int)index};
        uint32_t down = 0, band_rows = high;
        if (high > groups.band_rows) {
            band_rows = (high - 1) / ((high - 1) / groups.band_rows + 1) + 1;
            down = index / (band_rows * columns) * band_rows;
            index -= down * columns;
            band_rows = min(band_rows, high - down);
        }
        group.column = index / band_rows;
        return part_of(group, down + index % band_rows, high);
    }

    __device__ GroupTile find(uint32_t index) {
        uint32_t later_groups;
        while (!(later_groups = __ballot_sync(ALL_LANES, index < tiles_to))) {
            if (first_group + WARP >= groups.count) return {-1};
            move();
        }
        const int lane = __ffs(later_groups) - 1;
        const GroupTile group = {first_group + lane, __shfl_sync(ALL_LANES, row, lane),
                                 __shfl_sync(ALL_LANES, rows, lane)};
        return cut(group, index + tile_rows(group.rows) * groups.tile_columns -
                              __shfl_sync(ALL_LANES, tiles_to, lane));
    }
};

struct GroupDealer {
    const hopper_groups &groups;
    GroupWindow window = {groups};
    uint32_t tiles = 0, blocks = 0, index = 0;

    __device__ void start(uint32_t block, uint32_t all_blocks) {
        tiles = window.count_tiles();
        // Fewer blocks with as many tiles each keep the memory busy to the end.
        blocks = groups.counter || tiles <= all_blocks ? all_blocks
                                                       : (tiles - 1) / ((tiles - 1) / all_blocks + 1) + 1;
        index = block < blocks ? block : tiles;
    }

    __device__ void advance() {
        if (groups.counter) {
            if (lane_index() == 0) index = atomicAdd((uint32_t *)groups.counter, 1);
            index = __shfl_sync(ALL_LANES, index, 0);
        }
        index += blocks;
    }

    // Its group is -1 when there is none left.
    __device__ GroupTile current() {
        return index < tiles ? window.find(index) : GroupTile{-1};
    }
};

} // namespace hopper

#endif
