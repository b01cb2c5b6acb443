// A warpgroup's way through the stages, whatever their type. wgmma.cuh has the sums' layout.
#ifndef WEFT_CUDA_HOPPER_MULTIPLIER_CUH
#define WEFT_CUDA_HOPPER_MULTIPLIER_CUH

#include "cuda/hopper/stages.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace hopper {

constexpr int PRODUCT_ROWS = 64, STEP_PRODUCTS = 4;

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
    uint32_t shift = 0; // How far the lane's line starts into a piece.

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

    // Meanwhile the other multiplier has the tensor cores. The feeder can't do this: its fence would wait for
    // all its copies, and alone it took a microsecond a step.
    __device__ void shift_lines() const {
        constexpr int PIECES = LINE_PIECES / 2;
        const int line = own_line(), first = lane_index() / 16 * PIECES;
        uint4 *start = (uint4 *)stages.side_at(at, HOPPER_LEFT) + line * LINE_PIECES;
        const auto piece_at = [&](int i) { return start + ((first + i) ^ line % LINE_PIECES); };
        uint4 pieces[PIECES + 1];
#pragma unroll
        for (int i = 0; i < PIECES; i++)
            pieces[i] = *piece_at(i);
        pieces[PIECES] = *(first ? stages.spill_at(at, line) : piece_at(PIECES));
        __syncwarp();
#pragma unroll
        for (int i = 0; i < PIECES; i++)
            *piece_at(i) = shifted_piece(pieces[i], pieces[i + 1], shift);
        fence_for_async_reads();
        NamedBarrier<WARPGROUP>{SHIFT_BARRIER + first_block}.sync();
    }

    __device__ uint64_t describe(int which, int block, int terms) const {
        const hopper_side &side = stages.layout.sides[which];
        const uint32_t start = shared_address(stages.side_at(at, which)) & 0x3ffff;
        const uint32_t low = side.description_low + start / 16 +
                             block * (PRODUCT_ROWS * HOPPER_LINE_BYTES / 16) + terms * side.terms_stride;
        return (uint64_t)side.description_high << 32 | low;
    }

    // Has the tensor cores add one step or more to the sums, with `product(sums, left, right)` as the
    // instruction. `started` is called once the last products are under way. Only with one block can it shift
    // the left side.
    template <class Sum, int BLOCKS, int COUNT, class Product, class Started>
    __device__ void add_steps(Sum (&sums)[BLOCKS][COUNT], int steps, Product product, Started started) {
        int step = 0, previous = 0;
#pragma unroll 1
        do {
            stages.wait_full(at);
            if (BLOCKS == 1 && stages.layout.shifted_lines) shift_lines();
            begin_products();
#pragma unroll
            for (int terms = 0; terms < STEP_PRODUCTS; terms++)
#pragma unroll
                for (int block = 0; block < BLOCKS; block++)
                    product(sums[block], describe(HOPPER_LEFT, first_block + block, terms),
                            describe(HOPPER_RIGHT, 0, terms));
            commit_products();
            asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
            if (step) stages.mark_empty(first_empty, previous);
            previous = at.slot;
            stages.advance(at);
        } while (++step < steps);
        started();
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
        for (auto &block : sums)
            pin(block);
        stages.mark_empty(first_empty, previous);
    }
};

} // namespace hopper

#endif
