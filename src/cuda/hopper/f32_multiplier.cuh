// A multiplier warpgroup: 64 rows of the tile. It splits its rows of A in registers, runs the products,
// moves their sums to ordinary f32, and stages the result as a block of D.
#ifndef WEFT_CUDA_HOPPER_F32_MULTIPLIER_CUH
#define WEFT_CUDA_HOPPER_F32_MULTIPLIER_CUH

#include "cuda/hopper/f32_block.cuh"

namespace hopper {

template <class Products, bool PRESPLIT, bool FOLDS> struct Multiplier {
    using Memory = Shared<Products, PRESPLIT>;
    static constexpr int N = Memory::N;
    const hopper_f32_params &params;
    Memory &shared;
    const int half, warp; // Which warpgroup, and which warp of it.
    RingCursor<Memory::SLOTS> at;

    // An arrival can overtake loads that the tensor cores hold up, and so can the copy that it lets in. A
    // fence prevents that. Products that vote on what they split have used their loads by then, and release
    // later.
    __device__ void release() {
        if (!Products::VOTES) ptx::fence_proxy_async(ptx::space_shared);
        shared.ring.mark_empty(at);
        at.advance();
    }

    // While the tensor cores run, the SM issues only about one other instruction in three cycles, so every
    // one in this loop counts. Loads are slow then too, and so start a step early. It keeps the last slot.
    template <class Rows>
    __device__ void multiply(Products &products, const Rows &own_rows, uint32_t all_steps) {
        const Description first_b = describe(shared.slots[0].b);
        typename Rows::Loaded loaded[LANE_ROWS];
        const auto load_a = [&] {
            if (!PRESPLIT) shared.a_ring.wait_full(at);
            own_rows.load(loaded, shared.slots[at.slot].a);
        };
        uint32_t steps = all_steps;
        if (!steps) return;
        shared.ring.wait_full(at);
        load_a();
        if (!Products::VOTES) release();
#pragma unroll 1
        do {
            typename Products::Step step;
            products.split(step, own_rows, loaded, params.a.conjugate, steps == all_steps);
            if (Products::VOTES) release();
            shared.ring.wait_full(at);
            const uint32_t into_ring = at.slot * uint32_t{sizeof shared.slots[0] / 16};
            products.start(step, {first_b.low + into_ring, first_b.high}, steps);
            load_a(); // After the last step, for nothing.
            products.wait(step);
            products.add(step, --steps);
            if (!Products::VOTES && steps) release();
        } while (steps);
    }

    __device__ void stage(const float (&sums)[N / 2], LaneRows rows) {
#pragma unroll
        for (int strip = 0; strip < N / 16; strip++)
#pragma unroll
            for (int h = 0; h < 2; h++) {
                const auto sum = [&](int row, int j) { return sums[sum_index(row, strip, j)]; };
                const uint32_t column = strip_column(strip) * VALUES;
                if constexpr (IS_COMPLEX)
                    *(float4 *)(shared.reused.staged +
                                staged_offset(half * HALF_ROWS + rows[0] + column / N, N) + column % N +
                                h * STRIP) = {sum(0, 2 * h), sum(1, 2 * h), sum(0, 2 * h + 1),
                                              sum(1, 2 * h + 1)};
                else
                    *(float4 *)(shared.reused.staged + staged_offset(half * HALF_ROWS + rows[h], N) +
                                column) = {sum(h, 0), sum(h, 1), sum(h, 2), sum(h, 3)};
            }
    }

    __device__ void stage_transposed(const float (&sums)[N / 2], LaneRows rows) {
        float *first = shared.reused.staged + staged_offset(strip_column(0), BLOCK_ROWS) + half * HALF_ROWS;
#pragma unroll
        for (int i = 0; i < N / 4; i++) {
            const int j = i % 4, strip = i / 4;
            float *row = first + staged_offset(strip / 2 * 32 + strip % 2 * 4 + j, BLOCK_ROWS);
            const float2 both = {sums[sum_index(0, strip, j)], sums[sum_index(1, strip, j)]};
            if constexpr (IS_COMPLEX)
                *(float2 *)(row + rows[0]) = both;
            else
                row[rows[0]] = both.x, row[rows[1]] = both.y;
        }
    }

    __device__ void sum_in_cluster(hopper_item item) {
        const Block block(params.output, {}, BLOCK_ROWS, N);
        ClusterSum(params.schedule, item, block)
            .run(shared.reused.staged, shared.inbox, shared.inbox_ring,
                 NamedBarrier<MULTIPLIER_WARPS * WARP>{MULTIPLIERS_BARRIER});
        arrive_in_every_lane(shared.staged_ring.full);
        ClusterSum::leave();
    }

    __device__ void sum_item(float (&sums)[N / 2], hopper_item item, bool is_last_fold = true) {
        const NamedBarrier<WARPGROUP> warpgroup = {GUARD_BARRIER + half};
        auto &of_products = shared.of_products[half * GROUP_WARPS + warp];
        Products products(params, item, of_products);
        if (!params.a.k_major)
            multiply(products, RowsAcrossK(params.a, half, warp), item.steps);
        else if (has_shifts(params.a))
            multiply(products, RowsAlongK<true>(params.a, half, warp), item.steps);
        else
            multiply(products, RowsAlongK<false>(params.a, half, warp), item.steps);
        if (!PRESPLIT && item.steps && is_last_fold) release(); // Otherwise the slot has the next step's A.
        products.unscale(of_products);
        memcpy(sums, products.sums, sizeof sums);
        if (__builtin_expect(warpgroup.sync_any(any_suspect(sums)), false))
            recompute_suspects<N>(sums, params, item, half, LaneRows(params.a.k_major, warp),
                                  shared.plain[half], warpgroup);
    }

    // For batch invariance, a whole tile is summed in the slices that it would have in a smaller problem.
    // Their total waits where the tile will be staged, or in local memory if that holds raw B.
    __device__ void sum_folds(float (&sums)[N / 2], hopper_item item, RingCursor<1> staged_at) {
        constexpr int THREADS = MULTIPLIER_WARPS * WARP, APART = PRESPLIT ? THREADS : 1;
        const bool is_folded = item.steps == params.folds.steps;
        float4 local_total[N / 8];
        for (uint32_t fold = 0;; fold++) {
            if (is_folded) {
                const hopper_item slice = hopper_item_at(&params.folds, fold);
                item.first_step = slice.first_step, item.steps = slice.steps;
            }
            sum_item(sums, item, !is_folded || fold + 1 == params.folds.items);
            if (!is_folded) return;
            float4 *total = PRESPLIT ? (float4 *)shared.reused.staged + threadIdx.x : local_total;
            if (PRESPLIT)
                shared.staged_ring.wait_empty(staged_at);
            else
                move_on(total, 0);
#pragma unroll
            for (int i = 0; i < N / 8; i++) {
                float4 four = fold ? total[i * APART] : float4{};
#pragma unroll
                for (int j = 0; j < STRIP; j++) {
                    float &sum = sums[sum_index(i % 2, i / 2, j)];
                    (&four.x)[j] = sum += (&four.x)[j];
                }
                if (fold + 1 < params.folds.items) total[i * APART] = four;
            }
            if (fold + 1 == params.folds.items) return NamedBarrier<THREADS>{MULTIPLIERS_BARRIER}.sync();
        }
    }

    __device__ void run() {
        RingCursor<1> staged_at;
        for (uint32_t index = blockIdx.x; index < params.schedule.items; index += gridDim.x) {
            const hopper_item item = item_at(params, index, N);
            float sums[N / 2];
            if constexpr (FOLDS)
                sum_folds(sums, item, staged_at);
            else
                sum_item(sums, item);
            shared.staged_ring.wait_empty(staged_at);
            const LaneRows rows(params.a.k_major, warp);
            params.output.transposed ? stage_transposed(sums, rows) : stage(sums, rows);
            if (sums_in_cluster(params.schedule)) return sum_in_cluster(item);
            arrive_in_every_lane(shared.staged_ring.full);
            staged_at.advance();
        }
    }
};

} // namespace hopper

#endif
