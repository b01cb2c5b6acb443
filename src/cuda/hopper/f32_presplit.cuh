// Splits B ahead, into scratch. Blocks fill an SM: they start while the kernel before still holds most SMs,
// and smaller ones would pile up on the first few that come free.
#ifndef WEFT_CUDA_HOPPER_F32_PRESPLIT_CUH
#define WEFT_CUDA_HOPPER_F32_PRESPLIT_CUH

#include "cuda/hopper/f32_exact.cuh"
#include "cuda/hopper/f32_fast.cuh"
#include <cooperative_groups.h>

namespace hopper {

constexpr int PIECE_STEPS = HOPPER_F32_PRESPLIT_STEPS;
constexpr int PRESPLIT_WARPGROUPS = HOPPER_F32_PRESPLIT_THREADS / WARPGROUP;

// A warpgroup's group of 32 columns, which it takes in pieces along k. A warp makes the core matrices of
// eight columns, and a lane one row of one of them.
template <class Split> struct ColumnSplitter {
    const hopper_f32_presplit_params &params;
    const Element *from;
    uint4 *to;
    float *root;
    int elements; // From `from` on.

    __device__ static int column_in_group() {
        return lane_index() % 8 * 4 + warp_index() % GROUP_WARPS;
    }

    __device__ ColumnSplitter(const hopper_f32_presplit_params &params, uint32_t group) : params(params) {
        const hopper_f32_operand &b = params.b;
        hopper_tile tile;
        tile.head = hopper_divide(&group, params.groups_in_matrix);
        tile.batch = hopper_divide(&tile.head, params.heads);
        const int column = group * 32 + column_in_group(), first = lane_index() / 8;
        tile.column = hopper_divide(&group, params.groups_in_tile);
        from =
            (const Element *)(matrix_of(b, tile) + column * row_stride_of(b) + first * element_stride_of(b));
        elements = column < b.extent ? params.k / VALUES - first : 0;
        const int64_t strip = strip_of(params.parts, tile);
        to = (uint4 *)params.parts.address + strip * steps() * Split::PARTS * part_rows() +
             group * WARPGROUP + threadIdx.x % WARPGROUP;
        root = (float *)params.parts.roots_address + (strip * params.groups_in_tile.value + group) * 32 +
               column_in_group();
    }

    __device__ uint32_t steps() const {
        return (params.k + STEP - 1) / STEP;
    }

    __device__ uint32_t part_rows() const {
        return params.groups_in_tile.value * WARPGROUP;
    }

    __device__ void load(Octet (&octets)[PIECE_STEPS], uint32_t piece, float scale) const {
        constexpr int IN_OCTET = 8 / VALUES;
        const int64_t stride = element_stride_of(params.b) / VALUES;
        const int first = piece * PIECE_STEPS * STEP / VALUES;
        const Element *next = from + first * stride;
#pragma unroll
        for (int i = 0; i < PIECE_STEPS * IN_OCTET; i++, next += PLANES * stride) {
            const Element loaded = i * PLANES < elements - first ? __ldca(next) : Element{};
            octets[i / IN_OCTET].scale_by(scale, params.b.conjugate);
#pragma unroll
            for (int v = 0; v < VALUES; v++)
                octets[i / IN_OCTET].set_in_order(i % IN_OCTET * VALUES + v, value_of(loaded, v));
        }
    }

    __device__ void split(uint32_t piece, float scale) const {
        Octet octets[PIECE_STEPS];
        load(octets, piece, scale);
        uint4 *next = to + (int64_t)piece * PIECE_STEPS * Split::PARTS * part_rows();
#pragma unroll
        for (int step = 0; step < PIECE_STEPS; step++) {
            if (piece * PIECE_STEPS + step >= steps()) break;
            uint32_t pairs[Split::PARTS][4];
            Split::split_b(octets[step], pairs);
#pragma unroll
            for (const auto &four : pairs) {
                __stwb(next, as_row(four));
                next += part_rows();
            }
        }
    }
};

__device__ inline void split_exactly(const hopper_f32_presplit_params &params) {
    for (uint32_t index = blockIdx.x + warp_index() / GROUP_WARPS * gridDim.x; index < params.pieces;
         index += PRESPLIT_WARPGROUPS * gridDim.x) {
        uint32_t piece = index;
        const ColumnSplitter<ExactSplit<false>> columns(params,
                                                        hopper_divide(&piece, params.pieces_in_group));
        follow_previous_kernel();
        columns.split(piece, ExactSplit<false>::INPUT_SCALE);
    }
}

// A cluster takes one group. It reads it once for each column's largest value, and then again backwards, so
// that the caches still hold as much of it as they can.
__device__ inline void scale_and_split(const hopper_f32_presplit_params &params) {
    __shared__ uint32_t largest_bits[32];
    const auto cluster = cooperative_groups::this_cluster();
    const int blocks = cluster.num_blocks(), apart = blocks * PRESPLIT_WARPGROUPS;
    const int first = cluster.block_rank() * PRESPLIT_WARPGROUPS + warp_index() / GROUP_WARPS;
    const ColumnSplitter<FastSplit> columns(params, __clusterIdx().x);
    uint32_t *own_bits = &largest_bits[columns.column_in_group()];
    if (threadIdx.x < 32) largest_bits[threadIdx.x] = 0;
    cluster.sync();
    follow_previous_kernel();

    float largest = 0;
    int piece = first;
#pragma unroll 2
    for (; piece < params.pieces_in_group.value; piece += apart) {
        Octet octets[PIECE_STEPS];
        columns.load(octets, piece, 1);
#pragma unroll
        for (const Octet &octet : octets)
            largest = FastSplit::largest_of(octet, largest);
    }
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 8));
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, 16));
    for (int rank = lane_index() / 8; rank < blocks; rank += 4)
        atomicMax(cluster.map_shared_rank(own_bits, rank), __float_as_uint(largest));
    cluster.sync();

    const float scale = FastSplit::scale_for(__uint_as_float(*own_bits), FastSplit::EXPONENT_OF_B);
    if (first == 0 && lane_index() < 8) *columns.root = FastSplit::inverse_root(scale);
    for (piece -= apart; piece >= 0; piece -= apart)
        columns.split(piece, scale);
}

} // namespace hopper

#endif
