// Copies 8-bit sides to scratch with aligned lines along k, transposing those that run the other way.
//
// A group of threads takes squares of 128 lines by 128 bytes. The aligned pieces that cover a square's lines
// go to shared memory while the square before is written, so both ways move whole cache lines.
#include "cuda/hopper/eight_params.h"
#include "cuda/hopper/stages.cuh"

namespace hopper {

constexpr int SQUARE = HOPPER_LINE_BYTES, GROUP_THREADS = HOPPER_PACK_THREADS / HOPPER_BYTE_PACK_GROUPS;
constexpr int LINES_AT_ONCE = GROUP_THREADS / LINE_PIECES;

struct Square {
    const hopper_byte_side &side;
    uint64_t from, to;
    int lines, length; // To the operand's edges.

    __device__ Square(const hopper_byte_pack_params &params, uint32_t index)
        : side(params.sides[index >= params.sides[HOPPER_LEFT].squares]) {
        uint32_t across = index - (&side == params.sides ? 0 : params.sides[HOPPER_LEFT].squares);
        uint32_t down = hopper_divide(&across, side.across), matrix = hopper_divide(&down, side.down),
                 head = matrix;
        const uint32_t batch = hopper_divide(&head, side.heads);
        const int line = down * SQUARE, byte = across * SQUARE;
        from =
            side.from + batch * side.batch_stride + head * side.head_stride + line * side.line_stride + byte;
        to =
            side.to + matrix * side.packed_matrix_bytes +
            (side.transposes ? byte * side.packed_line_stride + line : line * side.packed_line_stride + byte);
        lines = side.lines - line;
        length = min(side.length - byte, SQUARE);
    }

    // A line has room for a ninth piece. One more after every 16 puts lines 16 apart in different banks.
    __device__ static uint32_t place_of(int line) {
        return (line * (LINE_PIECES + 1) + line / HOPPER_PIECE_BYTES) * HOPPER_PIECE_BYTES;
    }
    __device__ uint32_t shift_of(int line) const {
        return ((uint32_t)from + line * (uint32_t)side.line_stride) % HOPPER_PIECE_BYTES;
    }

    __device__ void load_piece(char *buffer, int line, int piece) const {
        const int offset = piece * HOPPER_PIECE_BYTES - (int)shift_of(line);
        if (line < lines && offset < length)
            asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                             shared_address(buffer) + place_of(line) + piece * HOPPER_PIECE_BYTES),
                         "l"(from + line * side.line_stride + offset),
                         "r"(min(length - offset, HOPPER_PIECE_BYTES))
                         : "memory");
    }

    __device__ void load(char *buffer, int thread) const {
#pragma unroll
        for (int line = 0; line < SQUARE; line += LINES_AT_ONCE)
            load_piece(buffer, line + thread / LINE_PIECES, thread % LINE_PIECES);
        if (thread < SQUARE) load_piece(buffer, thread, LINE_PIECES);
    }

    // What is past an edge is whatever the buffer holds. The copy engine never reads it.
    __device__ void store_piece(int line, int piece, uint4 value) const {
        const int all_lines = side.transposes ? length : lines, bytes = side.transposes ? lines : length;
        if (line < all_lines && piece * HOPPER_PIECE_BYTES < bytes)
            __stwb((uint4 *)(to + line * side.packed_line_stride) + piece, value);
    }

    __device__ void store_aligned(const char *buffer, int thread) const {
#pragma unroll
        for (int first = 0; first < SQUARE; first += LINES_AT_ONCE) {
            const int line = first + thread / LINE_PIECES, piece = thread % LINE_PIECES;
            const uint4 *pieces = (const uint4 *)(buffer + place_of(line)) + piece;
            store_piece(line, piece, shifted_piece(pieces[0], pieces[1], shift_of(line)));
        }
    }

    // A thread takes one word of 16 lines, which makes one piece of four lines.
    __device__ void store_transposed(const char *buffer, int thread) const {
        const int piece = thread % LINE_PIECES, word = thread / LINE_PIECES;
        const char *first = buffer + place_of(piece * HOPPER_PIECE_BYTES) + 4 * word;
        const bool is_aligned = ((uint32_t)from | (uint32_t)side.line_stride) % 4 == 0;
        uint32_t words[HOPPER_PIECE_BYTES], columns[4][4];
#pragma unroll
        for (int line = 0; line < HOPPER_PIECE_BYTES; line++) {
            const uint32_t shift = shift_of(line),
                           *at = (const uint32_t *)(first + place_of(line)) + shift / 4;
            words[line] = __funnelshift_r(at[0], is_aligned ? 0 : at[1], 8 * shift);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const uint32_t *four = words + 4 * i, interleave = half ? 0x7362 : 0x5140;
                const uint32_t upper = __byte_perm(four[0], four[1], interleave),
                               lower = __byte_perm(four[2], four[3], interleave);
                columns[2 * half][i] = __byte_perm(upper, lower, 0x5410);
                columns[2 * half + 1][i] = __byte_perm(upper, lower, 0x7632);
            }
#pragma unroll
        for (int i = 0; i < 4; i++)
            store_piece(4 * word + i, piece, {columns[i][0], columns[i][1], columns[i][2], columns[i][3]});
    }
};

} // namespace hopper

extern "C" __global__
__launch_bounds__(HOPPER_PACK_THREADS,
                  1) void weft_hopper_pack_bytes(const __grid_constant__ hopper_byte_pack_params params) {
    using namespace hopper;
    const int group = warp_index() / (GROUP_THREADS / WARP), thread = threadIdx.x % GROUP_THREADS;
    const int groups = blockDim.x / GROUP_THREADS;
    const uint32_t all = params.sides[HOPPER_LEFT].squares + params.sides[HOPPER_RIGHT].squares,
                   stride = gridDim.x * groups;
    char *const buffers = &shared_memory<char>() + group * HOPPER_BYTE_PACK_BUFFER;
    uint32_t index = group * gridDim.x + blockIdx.x;
    follow_previous_kernel();
    if (index < all) Square(params, index).load(buffers, thread);
#pragma unroll 1
    for (int own = 0; index < all; index += stride, own ^= 1) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        NamedBarrier<GROUP_THREADS>{1 + group}.sync();
        if (index + stride < all)
            Square(params, index + stride)
                .load(buffers + (own ^ 1) * groups * HOPPER_BYTE_PACK_BUFFER, thread);
        const Square square(params, index);
        const char *buffer = buffers + own * groups * HOPPER_BYTE_PACK_BUFFER;
        square.side.transposes ? square.store_transposed(buffer, thread)
                               : square.store_aligned(buffer, thread);
    }
}
