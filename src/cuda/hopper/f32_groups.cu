// Grouped f32 matmul. The kernel's A is a group's weights, and its B all groups' rows, split once.
//
// Rows keep the tiles that they have without groups. A tile is multiplied once for each group that has rows
// in it, and stores only those.
#define HAS_GROUPS 1
#include "cuda/hopper/f32_kernels.cuh"
#include "cuda/hopper/groups_dealer.cuh"

HOPPER_F32_GROUPS_KERNELS(MATMUL_KERNEL)

// One warp fills the list, which has room for any offsets.
extern "C" __global__ void weft_hopper_f32_list_tiles(const __grid_constant__ hopper_groups groups,
                                                      hopper_f32_group_tile *list, int places) {
    using namespace hopper;
    follow_previous_kernel();
    GroupWindow window{groups};
    const int height = groups.height.value, groups_to_list = window.count_tiles() ? groups.count : 0;
    int listed = 0;
    while (window.first_group + WARP < groups_to_list) {
        window.move();
        const int start = window.row, end = start + window.rows;
        const int first_tile = start / height, tiles = window.rows ? (end - 1) / height - first_tile + 1 : 0;
        listed += sum_through_lane(tiles);
        for (int i = 0, row = first_tile * height; i < tiles; i++, row += height)
            list[listed - tiles + i] = {window.first_group + lane_index(), first_tile + i,
                                        max(start - row, 0), min(end - row, height)};
        listed = __shfl_sync(ALL_LANES, listed, WARP - 1);
    }
    for (int place = listed + lane_index(); place < places; place += WARP)
        list[place] = {};
}
