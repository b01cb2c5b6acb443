// Adds up, in order, the slices that half_tile.cu has left in scratch, and finishes their tiles.
//
// A patch is eight quads of sums for each lane. One warp finishes it, but the more slices there are, the more
// warps share its quads. A block takes patches of one tile.
#include "cuda/hopper/dense_schedule.cuh"

namespace hopper {

constexpr int PATCH_QUADS = CHUNK_VALUES / 4, LOADS_AT_ONCE = 16;

struct SumMemory {
    alignas(HOPPER_SWIZZLE_BYTES) PatchSums patches[HOPPER_FINISHING_WARPS];
    float biases[HOPPER_FINISHING_WARPS][HOPPER_CHUNK];
};

struct SliceAdder {
    const hopper_tile_params &params;
    SumMemory &memory;
    const hopper_stages &stages = params.stages;
    const hopper_half_output &output = params.output;
    const DenseSchedule schedule{params};
    const Item item =
        schedule.item_at(params.schedule.whole_tiles + (blockIdx.x >> stages.sharing), sharing_rank(stages));
    const int shift = __ffs(params.patch_warps) - 1, part = warp_index() & (params.patch_warps - 1);
    const int in_block = warp_index() >> shift,
              patch = (blockIdx.y * HOPPER_FINISHING_WARPS >> shift) + in_block;
    // A swapped tile's patches go by 16 rows and then by warpgroup. Any other's go by chunk and then by warp.
    const int group = stages.is_swapped ? patch % 2 : patch / GROUP_WARPS % 2;
    const int down = stages.is_swapped ? patch / 2 : patch % GROUP_WARPS;
    const int chunk = stages.is_swapped ? 0 : patch / HOPPER_FINISHING_WARPS;

    // Where a quad is among a slice's, or negative if it has not been written.
    __device__ int place_of(int quad, int width) const {
        const int eighth = stages.is_swapped ? 2 * down + quad % 2 : chunk * PATCH_QUADS + quad;
        const int warp = group * GROUP_WARPS + (stages.is_swapped ? quad / 2 : down);
        return eighth * 8 < width ? (eighth * HOPPER_FINISHING_WARPS + warp) * WARP + lane_index() : -1;
    }

    template <int QUADS> __device__ void add_up(int width) const {
        constexpr int AT_ONCE = LOADS_AT_ONCE / QUADS;
        const uint64_t stride = (uint64_t)gridDim.x * schedule.partial_quads();
        const float4 nothing = {-0.0f, -0.0f, -0.0f, -0.0f};
        float4 totals[QUADS];
#pragma unroll
        for (float4 &total : totals)
            total = nothing;
        const float4 *from = item.partial;
#pragma unroll 1
        for (int left = params.schedule.slices.value; left > 0; left -= AT_ONCE) {
            float4 terms[AT_ONCE][QUADS];
#pragma unroll
            for (int slice = 0; slice < AT_ONCE; slice++, from += stride)
#pragma unroll
                for (int i = 0; i < QUADS; i++) {
                    const int place = place_of(part * QUADS + i, width);
                    terms[slice][i] = slice < left && place >= 0 ? __ldcg(from + place) : nothing;
                }
#pragma unroll
            for (const auto &slice : terms)
#pragma unroll
                for (int i = 0; i < QUADS; i++)
                    totals[i] = {totals[i].x + slice[i].x, totals[i].y + slice[i].y, totals[i].z + slice[i].z,
                                 totals[i].w + slice[i].w};
        }
        PatchSums &to = memory.patches[in_block];
#pragma unroll
        for (int i = 0; i < QUADS; i++) {
            const int quad = part * QUADS + i;
            if (stages.is_swapped) {
                to.put_swapped(quad % 2 * 8, quad / 2 * WARP_ROWS, &totals[i].x);
            } else {
                to.pair(4 * quad) = {totals[i].x, totals[i].y};
                to.pair(4 * quad + 2) = {totals[i].z, totals[i].w};
            }
        }
    }

    __device__ void run() const {
        Portion portion = portion_of(stages, output, item, stages.is_swapped, group);
        const int width = width_of(output, portion, stages.is_swapped);
        portion.row += down * WARP_ROWS;
        portion.first_column += chunk * chunk_width(output);
        portion.end_column = min(portion.end_column, portion.first_column + chunk_width(output));
        const bool finishes = !portion.is_empty() && !part;
        follow_previous_kernel();
        const PatchFinisher finisher = {
            {{portion, output, (char *)&memory.patches[in_block], portion.first_column}}};
        uint32_t biases[2] = {};
        if (finishes) finisher.load_biases(biases);
        if (!portion.is_empty())
            shift == 0   ? add_up<PATCH_QUADS>(width)
            : shift == 1 ? add_up<PATCH_QUADS / 2>(width)
                         : add_up<1>(width);
        __syncthreads();
        if (!finishes) return;
        PatchValues z;
        memory.patches[in_block].take(z);
        finisher.finish_alone(z, biases, memory.biases[in_block]);
    }
};

} // namespace hopper

// The grid is the blocks' sliced tiles by the runs of their patches. The output has the least staging.
extern "C" __global__
__launch_bounds__(HOPPER_FINISHING_WARPS *hopper::WARP,
                  2) void weft_hopper_16_sum(const __grid_constant__ hopper_tile_params params) {
    __shared__ hopper::SumMemory memory;
    hopper::SliceAdder{params, memory}.run();
}
