// Copies the sides of a product to scratch with their lines aligned, both in one launch that overlaps its
// neighbours.
#include "cuda/hopper/stages.cuh"

namespace hopper {

// The values of a line from the first of a piece on. Those from `left` on are zeros.
__device__ inline uint4 load_piece(const uint16_t *from, int left) {
    constexpr int VALUES = HOPPER_PIECE_BYTES / sizeof *from;
    const uint32_t shift = (uintptr_t)from % HOPPER_PIECE_BYTES;
    if (left >= 2 * VALUES) {
        const uint4 *aligned = (const uint4 *)((uintptr_t)from - shift);
        return shifted_piece(__ldca(aligned), __ldca(aligned + 1), shift);
    }
    uint32_t pairs[VALUES / 2] = {};
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        pairs[i / 2] |= (i < left ? (uint32_t)__ldca(from + i) : 0) << i % 2 * 16;
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

} // namespace hopper

extern "C" __global__
__launch_bounds__(HOPPER_PACK_THREADS,
                  2) void weft_hopper_pack(const __grid_constant__ hopper_pack_params params) {
    using namespace hopper;
    follow_previous_kernel();
    const uint32_t of_left = params.sides[HOPPER_LEFT].pieces,
                   all = of_left + params.sides[HOPPER_RIGHT].pieces;
#pragma unroll 1
    for (uint32_t index = blockIdx.x * blockDim.x + threadIdx.x; index < all;
         index += gridDim.x * blockDim.x) {
        const hopper_packed_side &side = params.sides[index >= of_left];
        const uint32_t own = index < of_left ? index : index - of_left;
        uint32_t piece = own, line = hopper_divide(&piece, side.line_pieces),
                 head = hopper_divide(&line, side.lines);
        const uint32_t batch = hopper_divide(&head, side.heads);
        const int first = piece * (HOPPER_PIECE_BYTES / sizeof(uint16_t));
        const uint64_t start =
            side.from + batch * side.batch_stride + head * side.head_stride + line * side.line_stride;
        __stwb((uint4 *)side.to + own, load_piece((const uint16_t *)start + first, side.length - first));
    }
}
