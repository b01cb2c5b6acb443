// Copies the sides of a product to scratch with their lines aligned, both in one launch that overlaps its
// neighbours.
#include "cuda/hopper/stages.cuh"

namespace hopper {

constexpr int PIECE_CODES = HOPPER_PIECE_BYTES / sizeof(uint16_t),
              PIECES_AT_ONCE = HOPPER_RUN_PIECES / HOPPER_RUN_THREADS;

// The original is read once, and should leave L2 to its copy.
__device__ inline uint4 load_once(uint64_t from, bool is_needed) {
    uint4 piece = {};
    asm volatile("{.reg .pred p; .reg .b64 once; setp.ne.u32 p, %5, 0; "
                 "createpolicy.fractional.L2::evict_first.b64 once;"
                 "@p ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], once;}"
                 : "+r"(piece.x), "+r"(piece.y), "+r"(piece.z), "+r"(piece.w)
                 : "l"(from), "r"((uint32_t)is_needed)
                 : "memory");
    return piece;
}

// One piece of the copy, on its way.
struct PackedPiece {
    uint64_t from;
    int left; // The line's values from here on.
    bool is_at_end;
    uint4 low, high;

    __device__ void locate(const hopper_packed_side &side, uint32_t index) {
        uint32_t piece = index, line = hopper_divide(&piece, side.line_pieces),
                 head = hopper_divide(&line, side.lines);
        const uint32_t batch = hopper_divide(&head, side.heads);
        from = side.from + batch * side.batch_stride + head * side.head_stride + line * side.line_stride +
               piece * HOPPER_PIECE_BYTES;
        left = index < side.pieces ? side.length - (int)piece * PIECE_CODES : 0;
    }

    __device__ void load(const hopper_packed_side &side, uint32_t index) {
        locate(side, index);
        const uint64_t aligned = from & -(uint64_t)HOPPER_PIECE_BYTES;
        is_at_end = aligned + 2 * HOPPER_PIECE_BYTES > side.end;
        low = load_once(aligned, left > 0 && !is_at_end);
        high = load_once(aligned + HOPPER_PIECE_BYTES, left > 0 && !is_at_end);
    }

    // Past the line's end, it has zeros.
    __device__ uint4 value() const {
        uint4 piece = shifted_piece(low, high, from);
        uint32_t *pairs = &piece.x;
        if (is_at_end)
#pragma unroll
            for (int i = 0; i < PIECE_CODES; i++)
                if (i < left) pairs[i / 2] |= (uint32_t)((const uint16_t *)from)[i] << i % 2 * 16;
        if (left < PIECE_CODES)
#pragma unroll
            for (int i = 0; i < PIECE_CODES / 2; i++)
                pairs[i] &= left > 2 * i + 1 ? ~0u : left > 2 * i ? 0xffffu : 0;
        return piece;
    }
};

} // namespace hopper

// A block takes runs of a side's pieces.
extern "C" __global__ __launch_bounds__(HOPPER_RUN_THREADS, HOPPER_RUN_BLOCKS) void weft_hopper_pack(
    const __grid_constant__ hopper_pack_params params) {
    using namespace hopper;
    constexpr uint32_t RUN = HOPPER_RUN_PIECES;
    const uint32_t of_left = (params.sides[HOPPER_LEFT].pieces + RUN - 1) / RUN,
                   all = of_left + (params.sides[HOPPER_RIGHT].pieces + RUN - 1) / RUN;
    const auto side_of = [&](uint32_t run) -> auto & {
        return params.sides[run >= of_left];
    };
    const auto first_of = [&](uint32_t run) {
        return (run < of_left ? run : run - of_left) * RUN + threadIdx.x;
    };
    // The first pieces of all blocks are about as much as memory brings before they may be read.
    PackedPiece early;
    early.locate(side_of(blockIdx.x), first_of(blockIdx.x));
    if (early.left > 0) prefetch_byte(early.from);
    follow_previous_kernel();
#pragma unroll 1
    for (uint32_t run = blockIdx.x; run < all; run += gridDim.x) {
        const hopper_packed_side &side = side_of(run);
        const uint32_t first = first_of(run);
        PackedPiece pieces[PIECES_AT_ONCE];
#pragma unroll
        for (int i = 0; i < PIECES_AT_ONCE; i++)
            pieces[i].load(side, first + i * HOPPER_RUN_THREADS);
#pragma unroll
        for (int i = 0; i < PIECES_AT_ONCE; i++)
            if (first + i * HOPPER_RUN_THREADS < side.pieces)
                __stwb((uint4 *)side.to + first + i * HOPPER_RUN_THREADS, pieces[i].value());
    }
}
