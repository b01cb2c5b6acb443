// The tile worker's schedule for whole matrices: block b takes items b, b + blocks, and so on.
// The last may be slices, whose sums a second kernel adds up (half_sum.cu).
#ifndef WEFT_CUDA_HOPPER_DENSE_SCHEDULE_CUH
#define WEFT_CUDA_HOPPER_DENSE_SCHEDULE_CUH

#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

struct DenseSchedule {
    const hopper_stages &stages;
    const hopper_schedule &schedule;
    const int32_t &rows;
    const uint64_t &partials;
    uint32_t index = blockIdx.x >> stages.sharing;

    template <class Params>
    __device__ explicit DenseSchedule(const Params &params)
        : stages(params.stages), schedule(params.schedule), rows(params.output.m), partials(params.partials) {
    }

    __device__ bool has_item() const {
        return index < schedule.items;
    }

    // The quads of sums in a slice of one block's tile.
    __device__ uint32_t partial_quads() const {
        return stages.width * (HOPPER_TILE_ROWS / 4);
    }

    // All of an item that takes long to work out.
    struct Start {
        Corner corner;
        int first_step;

        __device__ Start of_lane(int lane) const {
            const auto of = [&](int value) { return __shfl_sync(~0u, value, lane); };
            return {{{of(corner.tiles[HOPPER_LEFT]), of(corner.tiles[HOPPER_RIGHT])},
                     of(corner.batch),
                     of(corner.head)},
                    of(first_step)};
        }
    };

    __device__ Start start_of(uint32_t number, int rank) const {
        const hopper_item part = hopper_item_at(&schedule, number);
        const hopper_tile tile = hopper_tile_at(&schedule, part.tile);
        // Blocks that share one side differ in the other.
        const auto tile_of = [&](uint32_t of_cluster, const hopper_side &other) {
            return (int)(of_cluster << other.sharing) + place_among_sharers(other, rank);
        };
        const int left = tile_of(tile.row, stages.sides[HOPPER_RIGHT]),
                  right = tile_of(tile.column, stages.sides[HOPPER_LEFT]);
        return {{{left, right}, (int)tile.batch, (int)tile.head}, (int)part.first_step};
    }

    // Only a tile's last slice is short.
    __device__ int steps_of(uint32_t number, int first_step) const {
        return number < schedule.whole_tiles ? schedule.steps
                                             : min(schedule.short_slice_steps, schedule.steps - first_step);
    }

    __device__ Item item_from(Start from, uint32_t number, int rank) const {
        const int height = stages.is_swapped ? stages.width : stages.sides[HOPPER_LEFT].tile_stride;
        const int row =
            (stages.is_swapped ? from.corner.tiles[HOPPER_RIGHT] : from.corner.tiles[HOPPER_LEFT]) * height;
        const uint32_t partial = ((number - schedule.whole_tiles) << stages.sharing) + rank;
        return {from.corner,
                row,
                min(row + height, rows),
                from.first_step,
                steps_of(number, from.first_step),
                number < schedule.whole_tiles ? nullptr
                                              : (float4 *)partials + (uint64_t)partial * partial_quads()};
    }

    __device__ Item item_at(uint32_t number, int rank) const {
        return item_from(start_of(number, rank), number, rank);
    }

    __device__ void prefetch(int side) const {
        const Start from = start_of(index, sharing_rank(stages));
        prefetch_in_turn(stages, side, from.corner, from.first_step);
    }

    __device__ Item take() {
        const Item item = item_at(index, sharing_rank(stages));
        index += gridDim.x >> stages.sharing;
        return item;
    }

    template <class Products, class Params> __device__ void feed(Feeder &feeder, const Params &params) {
        if (!feeder.has_work()) return start_work();
        Item item = take();
        start_work();
        for (;;) {
            Products::feed(feeder, params, item);
            if (!has_item()) return feeder.finish();
            item = take();
        }
    }
};

// The same, but each lane works out one of the next 32 items. A warp takes over a microsecond for one alone,
// which is longer than a small tile's products. IS_ROOMY says that the multipliers have the registers for it.
template <bool IS_ROOMY> struct LookaheadSchedule : DenseSchedule {
    using DenseSchedule::DenseSchedule;
    const uint32_t stride = gridDim.x >> stages.sharing, rank = sharing_rank(stages);
    Start ahead = look_ahead();
    int lane = 0;

    // Past the last item, it gives ones that are never taken.
    __device__ Start look_ahead() const {
        return start_of(index + lane_index() * stride, rank);
    }

    __device__ Item take() {
        if (!IS_ROOMY) return DenseSchedule::take();
        if (lane == WARP) ahead = look_ahead(), lane = 0;
        const Item item = item_from(ahead.of_lane(lane++), index, rank);
        index += stride;
        return item;
    }

    template <class Products, class Params> __device__ void feed(Feeder &feeder, const Params &) {
        if (!feeder.has_work()) return start_work();
        for (bool is_first = true;; ahead = look_ahead()) {
            const Series series = feeder.series_at(ahead.corner);
#pragma unroll 1
            for (lane = 0; lane < WARP; lane++, is_first = false) {
                const Start from = ahead.of_lane(lane);
                feeder.feed<Products::MAY_SHIFT>(series.of_lane(lane), from.corner, from.first_step,
                                                 from.first_step + steps_of(index, from.first_step), [&] {
                                                     if (is_first) start_work();
                                                 });
                index += stride;
                if (!has_item()) return feeder.finish();
            }
        }
    }
};

} // namespace hopper

#endif
