// The tile worker's schedule for whole matrices: block b takes tiles b, b + blocks, and so on.
#ifndef WEFT_CUDA_HOPPER_DENSE_SCHEDULE_CUH
#define WEFT_CUDA_HOPPER_DENSE_SCHEDULE_CUH

#include "cuda/hopper/tile_worker.cuh"

namespace hopper {

struct DenseSchedule {
    const hopper_stages &stages;
    const hopper_schedule &schedule;
    const int32_t &rows;
    uint32_t index = blockIdx.x >> stages.paired;

    template <class Params>
    __device__ explicit DenseSchedule(const Params &params)
        : stages(params.stages), schedule(params.schedule), rows(params.output.m) {}

    __device__ static void start() {
        follow_previous_kernel();
    }
    __device__ bool has_item() const {
        return index < schedule.items;
    }

    __device__ Item take() {
        const hopper_tile tile = hopper_tile_at(&schedule, index);
        index += gridDim.x >> stages.paired;
        // The blocks of a pair differ in the side that they don't share.
        const int rank = blockIdx.x % 2, shares_right = stages.sides[HOPPER_RIGHT].is_shared;
        const int shares_left = stages.sides[HOPPER_LEFT].is_shared;
        const int tile_row = (int)(tile.row << shares_right) + (rank & shares_right),
                  tile_column = (int)(tile.column << shares_left) + (rank & shares_left);
        return {{{tile_row, tile_column}, (int)tile.batch, (int)tile.head},
                tile_row * stages.sides[HOPPER_LEFT].tile_stride,
                rows,
                0,
                (int)schedule.steps};
    }

    template <class Products, class Params> __device__ void feed(Feeder &feeder, const Params &params) {
        if (!feeder.has_work()) return;
        Item item = take();
        start();
        for (;;) {
            Products::feed(feeder, params, item);
            if (!has_item()) return feeder.finish();
            item = take();
        }
    }
};

} // namespace hopper

#endif
