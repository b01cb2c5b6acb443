// f32 and c32 matmul on Hopper's tensor cores, as products of 16-bit parts (f32_parts.cuh).
//
// Blocks are persistent, one to an SM, and none waits for another outside its cluster. A tile is 128 x N,
// and a step is 32 terms. Two warpgroups multiply (f32_multiplier.cuh), and two bring the operands and
// store the results (f32_helper.cuh). A is always split in the multipliers' registers. B is split by the
// helpers, or, where many tiles share it, once by a kernel of its own (f32_presplit.cuh).
#ifndef WEFT_CUDA_HOPPER_F32_KERNELS_CUH
#define WEFT_CUDA_HOPPER_F32_KERNELS_CUH

#include "cuda/hopper/f32_helper.cuh"
#include "cuda/hopper/f32_multiplier.cuh"
#include "cuda/hopper/f32_presplit.cuh"
#include <type_traits>

namespace hopper {

// One multiplier asks L2 for the start of the first item's A, and the other for that of B.
template <int N, bool PRESPLIT> __device__ inline void prefetch_first_item(const hopper_f32_params &params) {
    const bool is_b = warp_index() / GROUP_WARPS;
    if (HAS_GROUPS || (PRESPLIT && is_b)) return;
    const hopper_item item = hopper_item_at(&params.schedule, blockIdx.x);
    const hopper_tile tile = hopper_tile_at(&params.schedule, item.tile);
    const hopper_f32_operand &input = is_b ? params.b : params.a;
    const int rows = is_b ? N : A_ROWS, first = (is_b ? tile.column : tile.row) * rows;
    const Range steps = steps_in_turn(item.first_step, is_b ? tile.row : tile.column);
    const PrefetchedMatrix matrix = {(uint64_t)matrix_of(input, tile),
                                     input.line_stride * (int64_t)sizeof(float), __ffs(sizeof(Element)) - 1,
                                     input.k_major != 0};
    matrix.prefetch({first, min(first + rows, input.extent)},
                    {steps.first * STEP / VALUES, min(steps.end * STEP, params.k) / VALUES});
}

template <int N, bool PRESPLIT, hopper_f32_kind KIND>
__device__ inline void matmul(const hopper_f32_params &params, const hopper_f32_maps &maps) {
    using Products = std::conditional_t<KIND == HOPPER_F32_FAST, FastProducts<N>, ExactProducts<N>>;
    using Memory = Shared<Products, PRESPLIT>;
    constexpr int HELPER_REGISTERS = PRESPLIT ? 64 : 72, MULTIPLIER_REGISTERS = 256 - HELPER_REGISTERS;
    static_assert(sizeof(Memory) <= HOPPER_F32_SHARED_BYTES);
    Memory &shared = shared_memory<Memory>();
    if (threadIdx.x == 0) shared.init();
    __syncthreads();
    // Each role asks for its own indices and memory, so that ptxas keeps no register for both.
    if (warp_index() < MULTIPLIER_WARPS) {
        grow_registers<MULTIPLIER_REGISTERS>();
        prefetch_first_item<N, PRESPLIT>(params);
        follow_previous_kernel();
        const int warp = warp_index();
        Multiplier<Products, PRESPLIT, KIND == HOPPER_F32_FOLDING>{params, shared_memory<Memory>(),
                                                                   warp / GROUP_WARPS, warp % GROUP_WARPS}
            .run();
    } else {
        shrink_registers<HELPER_REGISTERS>();
        const int warp = warp_index() % HELPER_WARPS;
        Helper<Products, PRESPLIT>{params, maps, shared_memory<Memory>(), warp / GROUP_WARPS,
                                   warp % GROUP_WARPS}
            .run();
    }
}

// Sums the slices that went to scratch, and finishes their tiles. The grid is tiles by shares of their rows,
// and a block fills an SM.
__device__ inline void finish_slices(const hopper_f32_params &params) {
    constexpr int WARPS = HOPPER_F32_THREADS / WARP;
    const problem &p = params.output.problem;
    const int n = params.tile_columns, slices = params.schedule.slices.value;
    const uint32_t index = params.schedule.whole_tiles + blockIdx.x;
    const Block block(params.output, hopper_tile_at(&params.schedule, index), BLOCK_ROWS, n);
    const StagedRows rows = {&shared_memory<float>(), block.columns, (int)blockIdx.y * WARPS + warp_index(),
                             (int)gridDim.y * WARPS, block.rows_inside(p)};
    const float *first_slice = slice_in_scratch(params, index, 0, n);
    const auto strip_at = [&](int row, int slice, int column) {
        return __ldcg((const float4 *)(first_slice +
                                       (uint32_t)(slice * BLOCK_ROWS * n + row * block.columns + column)));
    };
    // This reads the bias early, which is safe: the matmul lets this kernel start only after its own wait.
    TileStore store(params.output, block, rows);
    follow_previous_kernel();
    if (rows.first + rows.step < rows.end)
        sum_slices<4, 4>(rows, slices, strip_at);
    else
        sum_slices<1, 16>(rows, slices, strip_at);
    __syncthreads(); // Lanes past the end of a row read on into other warps' rows.
    store.run(params.output, block, rows);
}

} // namespace hopper

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 1)

#define MATMUL_KERNEL(name, columns, presplit, kind)                                                         \
    KERNEL(HOPPER_F32_THREADS)                                                                               \
    void name(const __grid_constant__ hopper_f32_params params,                                              \
              const __grid_constant__ hopper_f32_maps maps) {                                                \
        hopper::matmul<columns, presplit, kind>(params, maps);                                               \
    }

#define PRESPLIT_KERNEL(name, function)                                                                      \
    KERNEL(HOPPER_F32_PRESPLIT_THREADS)                                                                      \
    void name(const __grid_constant__ hopper_f32_presplit_params params) {                                   \
        hopper::function(params);                                                                            \
    }

#define SLICES_KERNEL(name)                                                                                  \
    KERNEL(HOPPER_F32_THREADS) void name(const __grid_constant__ hopper_f32_params params) {                 \
        hopper::finish_slices(params);                                                                       \
    }

#endif
