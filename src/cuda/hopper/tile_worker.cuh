// A persistent block that takes tiles of D, with the epilogue fused.
//
// One warpgroup feeds the stages. The other two multiply and finish: either each takes half of every tile, or
// they take whole tiles in turns, so that one finishes while the other multiplies. Two blocks may pair up to
// share the loads of one side. A kernel chooses which tiles there are, and how they are multiplied:
//
// Schedule(params)  Each warp has its own, and all see the same items.
//   start()         Waits for the previous kernel.
//   has_item()      Whether the block has another.
//   take()          The next.
//   feed<Products>  The life of a feeder warp.
//
// Products(params, stages, first_block)  One warpgroup's, with its `stages`, cursor `at` and `first_empty`.
//   IN_TURNS, BLOCKS, COLUMNS, Sums      It sums BLOCKS blocks of 64 rows by COLUMNS.
//   multiply(sums, item, started)        Calls `started` once the last products are under way.
//   value(sums, block, i)                The epilogue's input, from one sum. This is unrolled over the tile.
//   scale(z, item, row, chunk)           What else comes before the addends. This exists once.
//   quantise(y, item, row, chunk)        What follows the activation. False if y is still to be stored.
//   feed(feeder, params, item)           Fills an item's stages.
#ifndef WEFT_CUDA_HOPPER_TILE_WORKER_CUH
#define WEFT_CUDA_HOPPER_TILE_WORKER_CUH

#include "cuda/hopper/feeder.cuh"
#include "cuda/hopper/half_finish.cuh"
#include "cuda/hopper/half_multiplier.cuh"

namespace hopper {

constexpr int MAX_TILE_COLUMNS = 256;

// Each multiplier has one of each.
enum Barrier { TURN_BARRIER = SHIFT_BARRIER + 2, BIAS_BARRIER = TURN_BARRIER + 2 };

struct TileMemory {
    StageBarriers barriers;
    float biases[2][MAX_TILE_COLUMNS];
    StagedChunk staged[2 * GROUP_WARPS];
};

static_assert(sizeof(TileMemory) <= HOPPER_TILE_OWN_BYTES);

// A tile of D over a range of steps along k.
struct Item {
    Corner corner;
    int row, end_row; // Rows from `end_row` on are not the item's.
    int first_step, steps;
};

template <class Schedule, class Products> struct TileWorker {
    static constexpr bool IN_TURNS = Products::IN_TURNS;
    static constexpr int BLOCKS = Products::BLOCKS, ROW_CHUNKS = Products::COLUMNS / HOPPER_CHUNK,
                         BIASES = (Products::COLUMNS - 1) / WARPGROUP + 1;
    using Sums = typename Products::Sums;

    const hopper_half_output &output;
    TileMemory &memory;
    const int group, warp;
    Schedule schedule;
    Products products;

    __device__ static int first_block(int group) {
        return IN_TURNS ? 0 : group * BLOCKS;
    }
    __device__ int first_row(const Item &item) const {
        return item.row + first_block(group) * PRODUCT_ROWS + warp * WARP_ROWS;
    }
    __device__ bool has_bias_row() const {
        return output.bias.type && !output.bias.row_stride;
    }

    __device__ void load_biases(Corner corner, uint32_t (&codes)[BIASES]) const {
        const operand &bias = output.bias;
#pragma unroll
        for (int i = 0; i < BIASES; i++) {
            const int place = i * WARPGROUP + threadIdx.x % WARPGROUP;
            const int column = column_of_z(
                output, corner.tiles[HOPPER_RIGHT] * ROW_CHUNKS + place / HOPPER_CHUNK, place % HOPPER_CHUNK);
            codes[i] = load_code(
                bias, matrix_start(bias, corner.batch, corner.head) + column * bias.col_stride, column >= 0);
        }
    }

    __device__ void share_biases(const uint32_t (&codes)[BIASES]) const {
        const NamedBarrier<WARPGROUP> barrier = {BIAS_BARRIER + group};
        barrier.sync();
#pragma unroll
        for (int i = 0; i < BIASES; i++)
            memory.biases[group][i * WARPGROUP + threadIdx.x % WARPGROUP] =
                from_code(output.bias.type, codes[i]);
        barrier.sync();
    }

    // Brings C to L2 during the products.
    __device__ void prefetch_c(const Item &item) const {
        const operand &c = output.c;
        const Corner &corner = item.corner;
#pragma unroll 1
        for (int i = 0; i < 2 * BLOCKS * ROW_CHUNKS; i++) { // Four lanes take the sectors of a chunk's row.
            const int row =
                first_row(item) + i / 2 / ROW_CHUNKS * PRODUCT_ROWS + i % 2 * 8 + lane_index() / 4;
            const int column =
                column_of_z(output, corner.tiles[HOPPER_RIGHT] * ROW_CHUNKS + i / 2 % ROW_CHUNKS,
                            lane_index() % 4 * SECTOR_VALUES);
            if (row < item.end_row && column >= 0)
                prefetch_value(c, matrix_start(c, corner.batch, corner.head) + row * c.row_stride +
                                      column * c.col_stride);
        }
    }

    __device__ void multiply_in_turn(Sums &sums, const Item &item, bool waits) {
        const bool is_awaited = schedule.has_item();
#pragma unroll
        for (auto &block : sums)
            pin(block);
        if (waits) NamedBarrier<2 * WARPGROUP>{TURN_BARRIER + group}.sync();
        products.multiply(sums, item, [&] {
            if (is_awaited) NamedBarrier<2 * WARPGROUP>{TURN_BARRIER + (group ^ 1)}.arrive();
        });
    }

    // Moves the cursor past the other warpgroup's turn.
    __device__ void skip_item() {
        if (!schedule.has_item()) return;
        const uint32_t steps = schedule.take().steps, slots = products.stages.layout.count;
        products.stages.advance(products.at, steps % slots);
        products.at.lap ^= steps / slots % 2;
    }

    // A warpgroup with no rows in a tile leaves the tensor cores to the other.
    __device__ void pass_stages(int steps) {
#pragma unroll 1
        for (; steps > 0; steps--, products.stages.advance(products.at)) {
            products.stages.wait_full(products.at);
            __syncwarp();
            products.stages.mark_empty(products.first_empty, products.at.slot);
        }
    }

    template <int CHUNK = 0>
    __device__ void take_chunk(const Sums &sums, int chunk, float (&z)[CHUNK_VALUES]) const {
        if (chunk == CHUNK || CHUNK + 1 == BLOCKS * ROW_CHUNKS) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                z[i] = products.value(sums, CHUNK / ROW_CHUNKS, CHUNK % ROW_CHUNKS * CHUNK_VALUES + i);
        } else if constexpr (CHUNK + 1 < BLOCKS * ROW_CHUNKS) {
            take_chunk<CHUNK + 1>(sums, chunk, z);
        }
    }

    // The loop is rolled, so the epilogue's code exists once. The first chunk's registers serve all the
    // others.
    __device__ void finish(const Sums &sums, const Item &item) const {
        const Corner &corner = item.corner;
        const int first_chunk = corner.tiles[HOPPER_RIGHT] * ROW_CHUNKS;
        const int64_t d_start = matrix_start(output.d, corner.batch, corner.head);
        float z[CHUNK_VALUES];
        take_chunk(sums, 0, z);
#pragma unroll 1
        for (int i = 0;;) {
            const int row = first_row(item) + i / ROW_CHUNKS * PRODUCT_ROWS,
                      chunk = first_chunk + i % ROW_CHUNKS;
            if (row < item.end_row &&
                chunk * (output.gate ? HOPPER_HALF_CHUNK : HOPPER_CHUNK) < output.columns) {
                products.scale(z, item, row, chunk);
                ChunkFinisher{output,       memory.staged[group * GROUP_WARPS + warp],
                              d_start,      corner.batch,
                              corner.head,  row,
                              item.end_row, chunk}
                    .finish(z, memory.biases[group] + i % ROW_CHUNKS * HOPPER_CHUNK, first_chunk,
                            first_chunk + ROW_CHUNKS,
                            [&](auto &y) { return products.quantise(y, item, row, chunk); });
            }
            if (++i == BLOCKS * ROW_CHUNKS) return;
            if constexpr (BLOCKS * ROW_CHUNKS > 1) take_chunk<1>(sums, i, z);
        }
    }

    __device__ __forceinline__ void run() {
        schedule.start();
        if (IN_TURNS && group) skip_item();
#pragma unroll 1
        for (bool waits = group; schedule.has_item(); waits = true) {
            const Item item = schedule.take();
            if (!IN_TURNS && item.row + first_block(group) * PRODUCT_ROWS >= item.end_row) {
                pass_stages(item.steps);
                continue;
            }
            uint32_t biases[BIASES] = {};
            if (has_bias_row()) load_biases(item.corner, biases);
            if (output.c.type) prefetch_c(item);
            Sums sums = {};
            if constexpr (IN_TURNS)
                multiply_in_turn(sums, item, waits);
            else
                products.multiply(sums, item, [] {});
            if (has_bias_row()) share_biases(biases);
            finish(sums, item);
            if (IN_TURNS) skip_item();
        }
    }
};

// `params` has the stages, the output, and what the schedule and the products need.
template <class Schedule, class Products, class Params, class Maps>
__device__ __forceinline__ void take_tiles(const Params &params, const Maps &maps) {
    using Worker = TileWorker<Schedule, Products>;
    const Stages stages = {params.stages, &shared_memory<char>()};
    if (warp_index() == 0) stages.init(Products::IN_TURNS ? GROUP_WARPS : 2 * GROUP_WARPS);
    if (warp_index() / HOPPER_SIDES == 1) prefetch_map(stages, maps, warp_index() % HOPPER_SIDES);
    __syncthreads();
    if (params.stages.paired) meet_cluster();
    if (warp_index() >= 2 * GROUP_WARPS) {
        shrink_registers<Products::FEEDER_REGISTERS>();
        Feeder feeder{{params.stages, &shared_memory<char>()}, maps, warp_index() % GROUP_WARPS};
        Schedule(params).template feed<Products>(feeder, params);
    } else {
        grow_registers<Products::MULTIPLIER_REGISTERS>();
        TileMemory &memory = shared_memory<TileMemory>();
        const int group = warp_index() / GROUP_WARPS;
        Worker{params.output,
               memory,
               group,
               warp_index() % GROUP_WARPS,
               Schedule(params),
               Products(params, {params.stages, (char *)&memory}, Worker::first_block(group))}
            .run();
    }
    // A block must outlast its partner's last word to its barriers.
    if (params.stages.paired) meet_cluster();
}

} // namespace hopper

#endif
