// Copies 8-bit sides to scratch with aligned lines along k, transposing those that run the other way.
//
// A group of threads takes squares of 128 lines by 128 bytes. The aligned pieces that cover a square's lines
// go to shared memory while the square before is written, so both ways move whole cache lines.
#include "cuda/hopper/eight_params.h"
#include "cuda/hopper/stages.cuh"

namespace hopper {

constexpr int SQUARE = HOPPER_LINE_BYTES, GROUP_THREADS = HOPPER_PACK_THREADS / HOPPER_BYTE_PACK_GROUPS;
constexpr int LINES_AT_ONCE = GROUP_THREADS / LINE_PIECES;

// In a buffer, a line has room for a ninth piece. One more after every 16 puts lines 16 apart in different
// banks.
__device__ constexpr uint32_t place_of_line(uint32_t line) {
    return (line * (LINE_PIECES + 1) + line / HOPPER_PIECE_BYTES) * HOPPER_PIECE_BYTES;
}

// A thread's part in one square. Lines 16 apart start equally far into their pieces.
struct Square {
    uint64_t from, to;
    int64_t line_stride, packed_line_stride;
    int lines, length; // To the operand's edges.
    bool transposes;

    __device__ Square(const hopper_byte_pack_params &params, uint32_t index) {
        const bool is_right = index >= params.sides[HOPPER_LEFT].squares;
        const hopper_byte_side &side = params.sides[is_right];
        uint32_t across = index - (is_right ? params.sides[HOPPER_LEFT].squares : 0);
        uint32_t down = hopper_divide(&across, side.across), matrix = hopper_divide(&down, side.down),
                 head = matrix;
        const uint32_t batch = hopper_divide(&head, side.heads);
        const int line = down * SQUARE, byte = across * SQUARE;
        transposes = side.transposes;
        line_stride = side.line_stride, packed_line_stride = side.packed_line_stride;
        from = side.from + batch * side.batch_stride + head * side.head_stride + line * line_stride + byte;
        to = side.to + matrix * side.packed_matrix_bytes + (transposes ? byte : line) * packed_line_stride +
             (transposes ? line : byte);
        lines = matrix < side.matrices ? side.lines - line : 0;
        length = min(side.length - byte, SQUARE);
    }

    __device__ static int thread() {
        return threadIdx.x % GROUP_THREADS;
    }
    __device__ uint32_t shift_of(int line) const {
        return ((uint32_t)from + line * (uint32_t)line_stride) % HOPPER_PIECE_BYTES;
    }
    __device__ bool is_aligned() const {
        return (from | line_stride) % HOPPER_PIECE_BYTES == 0;
    }

    __device__ void prefetch() const {
        if (thread() < min(lines, SQUARE)) prefetch_byte(from + thread() * line_stride);
    }

    // The same piece of COUNT lines.
    template <int COUNT> __device__ void load_pieces(char *buffer, int line, int piece) const {
        const int offset = piece * HOPPER_PIECE_BYTES - (int)shift_of(line);
        const int wanted = offset < length ? lines - line : 0,
                  bytes = min(length - offset, HOPPER_PIECE_BYTES);
        const uint32_t first = shared_address(buffer) + place_of_line(line) + piece * HOPPER_PIECE_BYTES;
        uint64_t source = from + line * line_stride + offset;
#pragma unroll
        for (int down = 0; down < COUNT * LINES_AT_ONCE;
             down += LINES_AT_ONCE, source += LINES_AT_ONCE * line_stride)
            asm volatile("{.reg .pred p; setp.gt.s32 p, %3, %4; @p cp.async.cg.shared.global.L2::128B [%0], "
                         "[%1], 16, %2;}" ::"r"(first + place_of_line(down)),
                         "l"(source), "r"(bytes), "r"(wanted), "r"(down)
                         : "memory");
    }

    __device__ void load(char *buffer) const {
        load_pieces<SQUARE / LINES_AT_ONCE>(buffer, thread() / LINE_PIECES, thread() % LINE_PIECES);
        if (!is_aligned() && thread() < SQUARE) load_pieces<1>(buffer, thread(), LINE_PIECES);
    }

    // Stores the thread's piece of four lines. What is past an edge within a piece is whatever the buffer
    // held, which the copy engine never reads.
    __device__ void store_pieces(const uint4 (&pieces)[4], int line, int apart) const {
        const int byte = thread() % LINE_PIECES * HOPPER_PIECE_BYTES;
        const int wanted = byte < (transposes ? lines : length) ? (transposes ? length : lines) - line : 0;
        uint64_t target = to + line * packed_line_stride + byte;
#pragma unroll
        for (int i = 0; i < 4; i++, target += apart * packed_line_stride)
            if (i * apart < wanted) __stwb((uint4 *)target, pieces[i]);
    }

    __device__ void store_shifted(const char *buffer) const {
        const int line = thread() / LINE_PIECES;
        const char *first = buffer + place_of_line(line) + thread() % LINE_PIECES * HOPPER_PIECE_BYTES;
        uint4 pieces[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const uint4 *at = (const uint4 *)(first + place_of_line(i * LINES_AT_ONCE));
            pieces[i] = shifted_piece(at[0], at[1], shift_of(line));
        }
        store_pieces(pieces, line, LINES_AT_ONCE);
    }

    // A thread takes one word of 16 lines, which makes one piece of four lines.
    template <bool IS_ALIGNED> __device__ void store_transposed(const char *buffer) const {
        const int word = thread() / LINE_PIECES;
        const char *first = buffer + place_of_line(thread() % LINE_PIECES * HOPPER_PIECE_BYTES) + 4 * word;
        uint32_t words[HOPPER_PIECE_BYTES];
#pragma unroll
        for (int line = 0; line < HOPPER_PIECE_BYTES; line++) {
            const uint32_t shift = IS_ALIGNED ? 0 : shift_of(line);
            const uint32_t *at = (const uint32_t *)(first + place_of_line(line)) + shift / 4;
            words[line] = IS_ALIGNED ? at[0] : __funnelshift_r(at[0], at[1], 8 * shift);
        }
        uint4 pieces[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const auto column_of = [&](const uint32_t *four) {
                const uint32_t interleave = i / 2 ? 0x7362 : 0x5140;
                return __byte_perm(__byte_perm(four[0], four[1], interleave),
                                   __byte_perm(four[2], four[3], interleave), i % 2 ? 0x7632 : 0x5410);
            };
            pieces[i] = {column_of(words), column_of(words + 4), column_of(words + 8), column_of(words + 12)};
        }
        store_pieces(pieces, 4 * word, 1);
    }

    __device__ void store(const char *buffer) const {
        if (!transposes) return store_shifted(buffer);
        is_aligned() ? store_transposed<true>(buffer) : store_transposed<false>(buffer);
    }
};

} // namespace hopper

extern "C" __global__
__launch_bounds__(HOPPER_PACK_THREADS,
                  1) void weft_hopper_pack_bytes(const __grid_constant__ hopper_byte_pack_params params) {
    using namespace hopper;
    const int group = warp_index() / (GROUP_THREADS / WARP), groups = blockDim.x / GROUP_THREADS;
    char *own = &shared_memory<char>() + group * HOPPER_BYTE_PACK_BUFFER,
         *other = own + groups * HOPPER_BYTE_PACK_BUFFER;
    uint32_t index = group * gridDim.x + blockIdx.x;
    Square square(params, index);
    square.prefetch();
    follow_previous_kernel();
    square.load(own);
#pragma unroll 1
    while (square.lines > 0) {
        const Square next(params, index += gridDim.x * groups);
        asm volatile("cp.async.wait_all;" ::: "memory");
        NamedBarrier<GROUP_THREADS>{1 + group}.sync();
        next.load(other);
        square.store(own);
        square = next;
        char *const emptied = own;
        own = other, other = emptied;
    }
}
