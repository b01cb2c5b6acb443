// A warpgroup's way through the stages, whatever their type. wgmma.cuh has the sums' layout.
#ifndef WEFT_CUDA_HOPPER_MULTIPLIER_CUH
#define WEFT_CUDA_HOPPER_MULTIPLIER_CUH

#include "cuda/hopper/stages.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace hopper {

constexpr int PRODUCT_ROWS = 64, STEP_PRODUCTS = 4;
constexpr int BLOCK_PIECES = PRODUCT_ROWS * LINE_PIECES;

// A call that was left as one would serialise the products.
#define INLINED __attribute__((always_inline))

// clang-format off
#define WGMMA_NAMES_192 WGMMA_NAMES_128 \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
    ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define WGMMA_NAMES_256 WGMMA_NAMES_192 \
    ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
// clang-format on

// Hardware barriers from this one on belong to the blocks of a left side that is shifted.
constexpr int SHIFT_BARRIER = 1;

struct StageReader {
    const Stages stages;
    const int first_block;
    const uint32_t first_empty = stages.first_empty_for_lane();
    StageCursor at = {};
    uint32_t shift = 0;      // How far the lane's line starts into a piece.
    uint32_t held_stage = 0; // Where the lane marks the stage empty whose products are under way, or 0.

    // Two lanes take a line, and eight neighbours have different swizzles.
    __device__ int own_line() const {
        return first_block * PRODUCT_ROWS + threadIdx.x % WARPGROUP / WARP * 16 + lane_index() % 16;
    }

    // Steps start on a multiple of eight lines and of a piece, which leaves shifts as they are.
    __device__ void enter_matrix(Corner corner) {
        const hopper_side &side = stages.layout.sides[HOPPER_LEFT];
        const uint32_t across = side.k_major ? side.line_stride : 1 << stages.layout.value_shift;
        shift = (uint32_t)side.address + corner.tiles[HOPPER_LEFT] * side.tile_stride * across +
                corner.batch * (uint32_t)side.batch_stride + corner.head * (uint32_t)side.head_stride +
                own_line() * (uint32_t)side.line_stride;
    }

    // Where a lane's half of a line is in the first stage, and the piece after it.
    struct HalfLine {
        static constexpr int PIECES = LINE_PIECES / 2;
        char *pieces[PIECES + 1];
        uint32_t last_stride; // From stage to stage.
    };

    __device__ HalfLine own_half_line() const {
        const int line = own_line(), first = lane_index() / 16 * HalfLine::PIECES;
        HalfLine half;
#pragma unroll
        for (int i = 0; i <= HalfLine::PIECES; i++)
            half.pieces[i] = stages.side_at({}, HOPPER_LEFT) +
                             (line * LINE_PIECES + ((first + i) ^ line % LINE_PIECES)) * HOPPER_PIECE_BYTES;
        if (first) half.pieces[HalfLine::PIECES] = (char *)stages.spill_at({}, line);
        half.last_stride =
            first ? stages.layout.shifted_lines * HOPPER_PIECE_BYTES : stages.layout.stage_bytes;
        return half;
    }

    // Shifts the stage at hand, while the other multiplier has the tensor cores. The feeder can't do this:
    // its fence would wait for all its copies, and alone it took a microsecond a step.
    template <class Loaded>
    __device__ __forceinline__ void shift_lines(const HalfLine &half, Loaded loaded) const {
        const uint32_t offset = at.slot * stages.layout.stage_bytes;
        uint4 pieces[HalfLine::PIECES + 1];
#pragma unroll
        for (int i = 0; i <= HalfLine::PIECES; i++)
            pieces[i] =
                *(uint4 *)(half.pieces[i] + (i < HalfLine::PIECES ? offset : at.slot * half.last_stride));
        loaded();
        __syncwarp();
#pragma unroll
        for (int i = 0; i < HalfLine::PIECES; i++)
            *(uint4 *)(half.pieces[i] + offset) = shifted_piece(pieces[i], pieces[i + 1], shift);
        fence_for_async_reads();
        NamedBarrier<WARPGROUP>{SHIFT_BARRIER + first_block}.sync();
    }
    __device__ void shift_lines() const {
        shift_lines(own_half_line(), [] {});
    }

    __device__ uint32_t own_empty() const {
        return first_empty ? first_empty + at.slot * (uint32_t)sizeof(uint64_t) : 0;
    }

    // Of the description of the stage at hand.
    __device__ uint32_t low_word(int which, int block) const {
        const uint32_t start = shared_address(stages.side_at(at, which)) & 0x3ffff;
        return stages.layout.sides[which].description_low + start / HOPPER_PIECE_BYTES + block * BLOCK_PIECES;
    }
    __device__ static uint64_t description(const hopper_side &side, uint32_t low) {
        return (uint64_t)side.description_high << 32 | low;
    }
    __device__ uint64_t describe(int which, int block, int terms) const {
        const hopper_side &side = stages.layout.sides[which];
        return description(side, low_word(which, block) + terms * side.terms_stride);
    }

    // Has the tensor cores add one step or more to the sums, with `product(sums, left, right)` as the
    // instruction, and leaves the last under way.
    //
    // A warp gets past a product only when the one before is nearly done, so the tensor cores may idle from a
    // step's last product to the next one's first. All that can be is therefore done between the others.
    template <class Sum, int BLOCKS, int COUNT, class Product>
    __device__ __forceinline__ void start_steps(Sum (&sums)[BLOCKS][COUNT], int steps, Product product) {
        const hopper_side &left_side = stages.layout.sides[HOPPER_LEFT],
                          &right_side = stages.layout.sides[HOPPER_RIGHT];
        uint32_t left = low_word(HOPPER_LEFT, first_block), right = low_word(HOPPER_RIGHT, 0);
        const auto start = [&](int terms) INLINED {
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                product(sums[block],
                        description(left_side, left + block * BLOCK_PIECES + terms * left_side.terms_stride),
                        description(right_side, right + terms * right_side.terms_stride));
        };
        bool is_full = false;
#pragma unroll 1
        do {
            if (!is_full) stages.wait_full(at);
            begin_products();
            start(0);
            start(1);
            const uint32_t empty = own_empty();
            const int slot = at.slot;
            stages.advance(at);
            const uint32_t to_next = (at.slot - slot) * (stages.layout.stage_bytes / HOPPER_PIECE_BYTES);
            start(2);
            is_full = ptx::mbarrier_test_wait_parity(&stages.barriers().full[at.slot], at.lap);
            start(3);
            commit_products();
            left += to_next, right += to_next;
            asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
            stages.mark_empty(held_stage, 0);
            held_stage = empty;
        } while (--steps > 0);
    }

    // The same with a shift before each step. A shift takes long, so the stage before is given back first.
    template <class Sum, int COUNT, class Product>
    __device__ __forceinline__ void start_shifted_steps(Sum (&sums)[1][COUNT], int steps,
                                                        const HalfLine &half, Product product) {
#pragma unroll 1
        do {
            stages.wait_full(at);
            shift_lines(half, [&]() INLINED {
                asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
                stages.mark_empty(held_stage, 0);
            });
            begin_products();
#pragma unroll
            for (int terms = 0; terms < STEP_PRODUCTS; terms++)
                product(sums[0], describe(HOPPER_LEFT, first_block, terms), describe(HOPPER_RIGHT, 0, terms));
            commit_products();
            held_stage = own_empty();
            stages.advance(at);
        } while (--steps > 0);
    }

    // Follows either of those. `started` is called first.
    template <class Sums, class Started>
    __device__ __forceinline__ void end_steps(Sums &sums, Started started) {
        started();
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
        for (auto &block : sums)
            pin(block);
        stages.mark_empty(held_stage, 0);
        held_stage = 0;
    }

    template <class Sums, class Product, class Started>
    __device__ void add_steps(Sums &sums, int steps, Product product, Started started) {
        start_steps(sums, steps, product);
        end_steps(sums, started);
    }
};

} // namespace hopper

#endif
