// A feeder warp's loop for a series of one box, which is what a side along k is.
//
// One warp's instructions take some ten cycles each, and left alone the compiler works out all of a series
// again in each step. That took 0.24 us, longer than a narrow tile's products.
#ifndef WEFT_CUDA_HOPPER_BOX_STREAM_CUH
#define WEFT_CUDA_HOPPER_BOX_STREAM_CUH

#include "cuda/hopper/feeder.cuh"

namespace hopper {

// A value that is the same in all lanes, and that the compiler must now keep instead of working it out again.
template <class Value> __device__ inline Value kept(Value value) {
    return __shfl_sync(~0u, value, 0);
}

__device__ inline void wait_for_phase(uint32_t barrier, uint32_t parity) {
    while (!ptx::mbarrier_try_wait_parity((uint64_t *)__cvta_shared_to_generic(barrier), parity)) {
    }
}

// What a loop needs to go round the ring.
struct RingWalk {
    const uint32_t barriers;
    const int count;

    __device__ explicit RingWalk(const Stages &stages)
        : barriers(kept(shared_address(stages.barriers().full))), count(kept(stages.layout.count)) {}

    __device__ uint32_t full(StageCursor at) const {
        return barriers + at.slot * (uint32_t)sizeof(uint64_t);
    }
    __device__ uint32_t empty(StageCursor at) const {
        return full(at) + offsetof(StageBarriers, empty);
    }
    __device__ void wait_full(StageCursor at) const {
        wait_for_phase(full(at), at.lap);
    }
    __device__ void wait_empty(StageCursor at) const {
        wait_for_phase(empty(at), at.lap ^ 1);
    }
    __device__ void advance(StageCursor &at) const {
        const bool wraps = ++at.slot == count;
        at = {wraps ? 0 : at.slot, at.lap ^ wraps};
    }
};

// As Feeder::feed. It calls `ready` just before the first load, with all else worked out.
template <bool MAY_SHIFT, class Ready>
__device__ inline void stream_boxes(Feeder &feeder, Corner corner, int step, int end, Ready ready) {
    const Series series = feeder.series_at(corner);
    if (series.boxes != 1 || series.left_out >= 0 || (MAY_SHIFT && feeder.has_run()))
        return feeder.feed<MAY_SHIFT>(series.of_lane(0), corner, step, end, ready);
    const RingWalk ring(feeder.stages);
    const uint64_t map = kept((uint64_t)series.map_of(0)), cache_policy = kept(series.cache_policy);
    const int32_t step_x = kept(series.step_x), step_y = kept(series.step_y), head = kept(series.first[2]),
                  batch = kept(series.first[3]);
    const uint32_t to = kept(series.to), stage_bytes = kept(feeder.stages.layout.stage_bytes),
                   bytes = kept(series.bytes), receivers = kept<uint32_t>(series.receivers);
    int32_t x = kept(series.first[0] + step * step_x), y = kept(series.first[1] + step * step_y);
    int steps = kept(end - step);
    ready();
#pragma unroll 1
    do {
        const uint32_t full = ring.full(feeder.at), box = to + feeder.at.slot * stage_bytes;
        ring.wait_empty(feeder.at);
        if (is_elected()) {
            if (receivers)
                asm volatile(
                    HOPPER_COPY_BOX
                    ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7, %8;" ::"r"(
                        box),
                    "l"(map), "r"(x), "r"(y), "r"(head), "r"(batch), "r"(full), "h"((uint16_t)receivers),
                    "l"(cache_policy)
                    : "memory");
            else
                asm volatile(HOPPER_COPY_BOX
                             ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(box),
                             "l"(map), "r"(x), "r"(y), "r"(head), "r"(batch), "r"(full), "l"(cache_policy)
                             : "memory");
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full), "r"(bytes)
                         : "memory");
        }
        __syncwarp();
        x += step_x, y += step_y;
        ring.advance(feeder.at);
    } while (--steps);
}

} // namespace hopper

#endif
