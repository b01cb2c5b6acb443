// Products of groups, for the types and cards that have no kernel of their own.
//
// Group g's tiles of rows take the slots from start / tile_rows + g on. That leaves room for any sizes, and
// a block finds its group with no sum over the others.
#ifndef WEFT_GPU_BANDWIDTH_GROUPS_H
#define WEFT_GPU_BANDWIDTH_GROUPS_H

#include "core/element/grid.h"
#include "core/element/groups.h"
#include "gpu/bandwidth/group_tensor_tiles.h"
#include "gpu/bandwidth/group_tiles.h"

template <int ROWS> INLINE int64_t first_slot_of(const problem *p, int64_t group) {
    return group_start(p, group) / ROWS + group;
}

// Whatever the offsets hold, a tile lies within the operands. Tiles go in bands of slots, column by column,
// so that running blocks share both operands in the cache.
template <int SIZE, bool ON_TENSOR_CORES>
INLINE void multiply_groups(const problem *p, const group_job *job) {
    constexpr int ROWS = ON_TENSOR_CORES ? GROUP_TENSOR_ROWS(ELEMENT, SIZE) : SIZE;
    wait_for_earlier_kernels<sizeof *job>(p, &job->slicing);
    ROLLED for (int64_t tile = blockIdx.x; tile < job->slots * job->tile_columns; tile += gridDim.x) {
        int64_t band = quotient(tile / GROUP_BAND_SLOTS, job->tile_columns) * GROUP_BAND_SLOTS;
        int64_t column = tile - band * job->tile_columns;
        int64_t own_slot = band + take_digit(&column, smaller(job->slots - band, GROUP_BAND_SLOTS));
        if (!column && !threadIdx.x && own_slot < p->groups && !group_is_valid(p, own_slot))
            *(volatile int32_t *)job->fault_address = 1;
        int64_t group = 0;
        for (int64_t after = p->groups; after - group > 1;) {
            int64_t middle = (group + after) / 2;
            (first_slot_of<ROWS>(p, middle) <= own_slot ? group : after) = middle;
        }
        int64_t down = own_slot - first_slot_of<ROWS>(p, group);
        place corner = {group, 0, group_start(p, group) + down * ROWS, column * SIZE, 1, 1};
        int64_t rows = smaller(group_start(p, group + 1) - corner.row, ROWS);
        int cols = (int)smaller(p->n - corner.col, SIZE);
        if (down < 0 || rows <= 0) continue;
        if constexpr (ON_TENSOR_CORES)
            multiply_tensor_tile<SIZE>(p, job, corner, (int)rows, cols);
        else
            multiply_group_tile(p, corner, (int)rows, cols);
    }
}

#endif
