// The two helper warpgroups bring the operands and store the results. A warp brings one plane.
//
// Where B was split ahead, one of them copies and the other stores each tile while the next is multiplied.
// Otherwise they take turns at the steps, each copying its own and splitting their B, and store together.
#ifndef WEFT_CUDA_HOPPER_F32_HELPER_CUH
#define WEFT_CUDA_HOPPER_F32_HELPER_CUH

#include "cuda/hopper/f32_block.cuh"

namespace hopper {

template <class Products, bool PRESPLIT> struct Helper {
    using Memory = Shared<Products, PRESPLIT>;
    using Parts = typename Memory::Parts;
    static constexpr int N = Memory::N;
    const hopper_f32_params &params;
    const hopper_f32_maps &maps;
    Memory &shared;
    const int group, plane;                      // Which warpgroup, and which warp of it.
    uint32_t steps_before = 0, slots_before = 0; // Of the block's earlier items.

    // The items' steps make one series, in which each slot has a step's A and the B of the step before.
    // Returns the number of items before the last.
    __device__ uint32_t copy_items() {
        constexpr uint32_t BYTES = sizeof(Parts) / GROUP_WARPS;
        RingCursor<Memory::SLOTS> at;
        const char *owed_b = nullptr;
        const auto fill = [&](uint32_t a_bytes, auto copy_a) {
            shared.ring.wait_empty(at);
            if (is_elected()) {
                auto &slot = shared.slots[at.slot];
                uint64_t *barrier = shared.ring.expect(at, a_bytes + (owed_b ? BYTES : 0));
                copy_a(slot.a, barrier);
                if (owed_b)
                    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, (char *)&slot.b + plane * BYTES,
                                       owed_b, BYTES, barrier);
            }
            __syncwarp();
            at.advance();
        };
        uint32_t items_before = 0;
        for (uint32_t index = blockIdx.x;; index += gridDim.x, items_before++) {
            const hopper_item item = item_at(params, index, N);
            const hopper_tile tile = tile_at(params, item.tile);
            const PlaneCopier<A_ROWS> a(params.a, maps.a, plane, tile, tile.row * A_ROWS);
            const Parts *strip =
                (const Parts *)params.parts.address + strip_of(params.parts, tile) * params.schedule.steps;
            const char *b = (const char *)(strip + item.first_step) + plane * BYTES;
            follow_previous_kernel();
#pragma unroll 1
            for (uint32_t step = item.first_step; step < item.first_step + item.steps;
                 step++, b += sizeof(Parts)) {
                fill(a.bytes, [&](auto &to, uint64_t *barrier) { a.copy(step, to, barrier); });
                owed_b = b;
            }
            if (is_last(index)) break;
        }
        if (owed_b) fill(0, [](auto &, uint64_t *) {});
        return items_before;
    }

    __device__ RingCursor<Memory::RAW_B_SLOTS> raw_slot_of(uint32_t step) const {
        return RingCursor<Memory::RAW_B_SLOTS>::after(steps_before + step);
    }

    __device__ void split_b(uint32_t step, Parts &to) {
        const auto from = raw_slot_of(step);
        const RawTile<N> &raw = shared.reused.raw_b[from.slot];
        shared.raw_b_ring.wait_full(from);
        if (!params.b.k_major)
            split_plane_of_b<N, false>(to, raw, params.b, plane);
        else if (has_shifts(params.b))
            split_plane_of_b<N, true>(to, raw, params.b, plane);
        else
            split_plane_of_b<N, true, false>(to, raw, params.b, plane);
        ptx::fence_proxy_async(ptx::space_shared);
    }

    // The warpgroups take turns at the item's slots, of which there is one more than steps. Raw B is copied
    // two of a warpgroup's turns ahead of its split.
    __device__ void copy_and_split_item(hopper_item item, hopper_tile tile) {
        const PlaneCopier<A_ROWS> a(params.a, maps.a, plane, tile, tile.row * A_ROWS);
        const PlaneCopier<N> b(params.b, maps.b, plane, tile, tile.column * N);
        const int steps = item.steps;
        follow_previous_kernel();
        if (!steps) return;
#pragma unroll 1
        for (int turn = group - 4; turn <= steps; turn += 2) {
            if (turn >= 0) {
                const auto at = RingCursor<Memory::SLOTS>::after(slots_before + turn);
                shared.ring.wait_empty(at);
                if (is_elected()) {
                    uint64_t *barrier = shared.a_ring.expect(at, turn < steps ? a.bytes : 0);
                    if (turn < steps) a.copy(item.first_step + turn, shared.slots[at.slot].a, barrier);
                }
                __syncwarp();
                if (turn > 0) split_b(turn - 1, shared.slots[at.slot].b);
                shared.ring.mark_full(at);
            }
            if (const uint32_t of_b = turn + 3; of_b < item.steps) {
                const auto at = raw_slot_of(of_b);
                if (is_elected())
                    b.copy(item.first_step + of_b, shared.reused.raw_b[at.slot],
                           shared.raw_b_ring.expect(at, b.bytes));
                __syncwarp();
            }
        }
        steps_before += steps, slots_before += steps + 1;
    }

    // Sends a staged item to D, or to scratch.
    __device__ void finish_item(hopper_item item, hopper_tile tile, RingCursor<1> staged_at, bool together) {
        const hopper_schedule &schedule = params.schedule;
        const problem &p = params.output.problem;
        const Block block(params.output, tile, BLOCK_ROWS, N);
        StagedRows rows = {shared.reused.staged, block.columns, group * GROUP_WARPS + plane,
                           together ? HELPER_WARPS : GROUP_WARPS, block.rows_inside(p)};
        if (sums_in_cluster(schedule)) ClusterSum(schedule, item, block).narrow_to_share(rows);
        if (HAS_GROUPS) {
            const hopper_f32_group_tile listed = group_tile_at(params, item.tile);
            rows.first += listed.first, rows.end = listed.end;
        }
        const bool to_scratch = item.tile >= schedule.whole_tiles && schedule.sum == HOPPER_SUM_IN_SCRATCH;
        follow_previous_kernel();
        TileStore store(params.output, block, rows, to_scratch,
                        slice_in_scratch(params, item.tile, item.slice, N));
        if (sums_in_cluster(schedule)) ClusterSum::stand_by();
        shared.staged_ring.wait_full(staged_at);
        store.run(params.output, block, rows);
        __syncwarp();
    }

    __device__ bool is_last(uint32_t index) const {
        return index + gridDim.x >= params.schedule.items;
    }

    __device__ void run() {
        const NamedBarrier<2 *WARPGROUP> both_groups = {HELPERS_BARRIER};
        prefetch_tensor_map(&maps.a[plane]);
        if (!PRESPLIT) prefetch_tensor_map(&maps.b[plane]);
        // The group that copies goes through all the items, and then helps to finish the last.
        uint32_t items_before = PRESPLIT && group == 1 ? copy_items() : 0;
        for (uint32_t index = blockIdx.x + items_before * gridDim.x;; index += gridDim.x, items_before++) {
            const hopper_item item =
                PRESPLIT ? hopper_item_at(&params.schedule, index) : item_at(params, index, N);
            const hopper_tile tile = tile_at(params, item.tile);
            const bool together = !PRESPLIT || is_last(index);
            // Until both groups are here, the item before may still be on its way out.
            if (together && items_before) both_groups.sync();
            if constexpr (!PRESPLIT) copy_and_split_item(item, tile);
            finish_item(item, tile, RingCursor<1>::after(items_before), together);
            if (is_last(index)) break;
            // The next copies overwrite the staged tile.
            if (!PRESPLIT) ptx::fence_proxy_async(ptx::space_shared);
            arrive_in_every_lane(shared.staged_ring.empty);
        }
        if (sums_in_cluster(params.schedule)) ClusterSum::leave();
    }
};

} // namespace hopper

#endif
