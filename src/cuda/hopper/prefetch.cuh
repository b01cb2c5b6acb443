// What a block asks L2 for before it waits for the previous kernel, since memory is idle from that one's last
// load to this one's first. L2 is coherent, so this is safe while the operand may still be written. The copy
// engine could ask too, but it would hold up the previous kernel's blocks on the same SM.
#ifndef WEFT_CUDA_HOPPER_PREFETCH_CUH
#define WEFT_CUDA_HOPPER_PREFETCH_CUH

#include "cuda/hopper/sync.cuh"

namespace hopper {

__device__ inline void prefetch_byte(uint64_t address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

struct Range {
    int first, end;
};

// A matrix of A, or of B transposed.
struct PrefetchedMatrix {
    uint64_t address;
    int64_t line_bytes; // From one line to the next.
    int value_shift;
    bool k_major;

    // For a warpgroup.
    __device__ void prefetch(Range rows, Range terms) const {
        constexpr int REQUEST_BYTES = 128;
        const Range lines = k_major ? rows : terms, values = k_major ? terms : rows;
#pragma unroll 1
        for (int line = lines.first + threadIdx.x % WARPGROUP; line < lines.end; line += WARPGROUP)
#pragma unroll 1
            for (int value = values.first; value < values.end; value += REQUEST_BYTES >> value_shift)
                prefetch_byte(address + line * line_bytes + ((int64_t)value << value_shift));
        __syncwarp();
    }
};

// The blocks that read the same rows differ in their tile of the other side, and ask for a step each. More
// than the first few steps would only delay those.
__device__ inline Range steps_in_turn(int first_step, uint32_t other_tile) {
    constexpr int TURNS = 8, STEPS = 3;
    const int turn = other_tile % TURNS;
    return {first_step + turn, first_step + turn + (turn < STEPS)};
}

} // namespace hopper

#endif
