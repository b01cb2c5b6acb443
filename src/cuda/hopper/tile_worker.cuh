// A persistent block that takes tiles of D, with the epilogue fused.
//
// One warpgroup feeds the stages. The other two multiply and finish: either each takes half of every tile, or
// they take whole tiles in turns, so that one finishes while the other multiplies. The blocks of a cluster
// may share their loads. A kernel chooses which tiles there are, and how they are multiplied:
//
// Schedule(params)  Each warp has its own, and all see the same items.
//   prefetch(side)  A warpgroup asks L2 for the start of the first item.
//   has_item()      Whether the block has another.
//   take()          The next.
//   feed<Products>  The life of a feeder warp, which calls start_work. In a cluster, it must outlast the
//                   other blocks' arrivals at this one's barriers, as Feeder::finish does.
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
#include "cuda/hopper/half_senders.cuh"

namespace hopper {

// Each multiplier has one of each.
enum Barrier { TURN_BARRIER = SHIFT_BARRIER + 2, GROUP_BARRIER = TURN_BARRIER + 2 };

struct TileMemory {
    StageBarriers barriers;
    float biases[2][HOPPER_WIDEST];
};

static_assert(sizeof(TileMemory) <= HOPPER_TILE_FIXED_BYTES);

// Each warp calls this once, before it uses a barrier or memory. Feeders work out their first loads before.
__device__ inline void start_work() {
    wait_for_cluster();
    follow_previous_kernel();
}

// A tile of D over a range of steps along k.
struct Item {
    Corner corner;
    int row, end_row; // Rows from `end_row` on are not the item's.
    int first_step, steps;
    float4 *partial; // If the sums are only a slice's, they go here, by eight columns, warp and lane.
    int width;       // The worker's: how many of the right side's lines are needed.
};

// A swapped tile is cut between the warpgroups along D's columns, and any other along its rows.
__device__ inline Portion portion_of(const hopper_stages &stages, const hopper_half_output &output,
                                     const Item &item, bool is_swapped, int first_block) {
    const Corner &corner = item.corner;
    const int stride =
        stages.sides[is_swapped ? HOPPER_LEFT : HOPPER_RIGHT].tile_stride >> gates_alternate(output);
    if (is_swapped) {
        const int first = corner.tiles[HOPPER_LEFT] * stride + first_block * chunk_width(output);
        return {corner.batch, corner.head, item.row,
                item.end_row, first,       min(first + chunk_width(output), output.columns)};
    }
    const int first = corner.tiles[HOPPER_RIGHT] * stride, overlap = output.staging.overlap;
    // A cluster's last tile may lie in the overlap alone.
    const int end = first + overlap < output.columns ? min(first + stride + overlap, output.columns) : first;
    return {corner.batch, corner.head, item.row + first_block * PRODUCT_ROWS, item.end_row, first, end};
}

__device__ inline int width_of(const hopper_half_output &output, const Portion &portion, bool is_swapped) {
    const int columns = portion.end_column - portion.first_column;
    return is_swapped    ? portion.end_row - portion.row
           : output.gate ? (2 * columns + HOPPER_CHUNK - 1) & -HOPPER_CHUNK
                         : columns;
}

// Only a worker that IS_STAGED can use more than the least staging, and unless it works in turns, take
// swapped tiles and slices.
template <class Schedule, class Products, bool IS_STAGED> struct TileWorker {
    static constexpr bool IN_TURNS = Products::IN_TURNS, IS_FLEXIBLE = IS_STAGED && !IN_TURNS;
    static constexpr int BLOCKS = Products::BLOCKS, ROW_CHUNKS = Products::COLUMNS / HOPPER_CHUNK,
                         PATCHES = BLOCKS * ROW_CHUNKS, BIASES = (Products::COLUMNS - 1) / WARPGROUP + 1;
    using Sums = typename Products::Sums;

    const hopper_half_output &output;
    const CUtensorMap &output_map;
    TileMemory &memory;
    const int group, warp;
    Schedule schedule;
    Products products;

    __device__ static int first_block(int group) {
        return IN_TURNS ? 0 : group * BLOCKS;
    }
    __device__ bool is_swapped() const {
        return IS_FLEXIBLE && products.stages.layout.is_swapped;
    }
    __device__ char *staging_of(int in_group) const {
        return (char *)&memory + HOPPER_TILE_FIXED_BYTES +
               (group * GROUP_WARPS + in_group) * output.staging.bytes;
    }
    __device__ void meet_group() const {
        NamedBarrier<WARPGROUP>{GROUP_BARRIER + group}.sync();
    }

    // One of the warp's patches, numbered as its sums are.
    struct Place {
        int number, row, column;
    };

    // Passes over those past the portion's edges. After the last, the number is PATCHES.
    __device__ Place place_after(const Portion &portion, Place at, int width, bool swapped) const {
        if (at.column + width < portion.end_column) return {at.number + 1, at.row, at.column + width};
        const int row = at.row + PRODUCT_ROWS;
        const bool is_inside =
            (swapped || (BLOCKS > 1 && at.number < ROW_CHUNKS)) && row - warp * WARP_ROWS < portion.end_row;
        return {!is_inside ? PATCHES : swapped ? at.number + 1 : ROW_CHUNKS, row, portion.first_column};
    }
    __device__ Place first_place(const Portion &portion) const {
        return {0, portion.row + warp * WARP_ROWS, portion.first_column};
    }
    __device__ PatchFinisher finisher_at(Portion portion, Place at) const {
        portion.row = at.row;
        return {{{portion, output, staging_of(warp), at.column}}};
    }

    __device__ void share_biases(const uint32_t (&codes)[BIASES]) const {
        meet_group();
#pragma unroll
        for (int i = 0; i < BIASES; i++)
            memory.biases[group][i * WARPGROUP + threadIdx.x % WARPGROUP] =
                from_code(output.bias.type, codes[i]);
        meet_group();
    }

    // Brings C to L2 during the products.
    __device__ void prefetch_c(const Portion &portion) {
        const operand &c = output.c;
        if (IS_STAGED && output.staging.c_offset >= 0) finisher_at(portion, first_place(portion)).request_c();
#pragma unroll 1
        for (Place at = first_place(portion); at.number < PATCHES;
             at = place_after(portion, at, chunk_width(output), is_swapped())) {
            // Four lanes take the sectors of a row.
            const int column = column_of_z_from(output, at.column, lane_index() % 4 * SECTOR_VALUES);
#pragma unroll
            for (int down = 0; down < WARP_ROWS; down += 8) {
                const int row = at.row + down + lane_index() / 4;
                if (row < portion.end_row && column >= 0)
                    prefetch_value(c, matrix_start(c, portion.batch, portion.head) + row * c.row_stride +
                                          column * c.col_stride);
            }
        }
    }

    __device__ __forceinline__ void multiply_in_turn(Sums &sums, const Item &item, bool waits) {
#pragma unroll
        for (auto &block : sums)
            pin(block);
        if (waits) NamedBarrier<2 * WARPGROUP>{TURN_BARRIER + group}.sync();
        products.multiply(sums, item, [&] {
            // A schedule may not know this before the item's loads are all under way.
            if (schedule.has_item()) NamedBarrier<2 * WARPGROUP>{TURN_BARRIER + (group ^ 1)}.arrive();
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
            if (products.stages.layout.scale_bytes)
                Stages::mark_scales_read(shared_address(&memory.barriers.empty[products.at.slot]));
            products.stages.mark_empty(products.first_empty, products.at.slot);
        }
    }

    template <int CHUNK = 0>
    __device__ void take_chunk(const Sums &sums, int chunk, float (&z)[CHUNK_VALUES]) const {
        if (chunk == CHUNK || CHUNK + 1 == PATCHES) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                z[i] = products.value(sums, CHUNK / ROW_CHUNKS, CHUNK % ROW_CHUNKS * CHUNK_VALUES + i);
        } else if constexpr (CHUNK + 1 < PATCHES) {
            take_chunk<CHUNK + 1>(sums, chunk, z);
        }
    }

    // A swapped product leaves a warp 64 rows of 16 columns.
    __device__ void trade_for_patch(PatchValues &z) const {
        meet_group();
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i += 4)
            ((PatchSums *)staging_of(i / 8))->put_swapped(i / 4 % 2 * 8, warp * WARP_ROWS, z + i);
        meet_group();
        ((PatchSums *)staging_of(warp))->take(z);
    }

    // The loop is rolled, so the epilogue's code exists once for each sender. The first patch's registers
    // serve all the others.
    template <class AnySender>
    __device__ __forceinline__ void finish_with(const Sums &sums, const Item &item, const Portion &portion) {
        enum { MATRICES = 1, BIAS_ROW = 2, ACTIVATION = 4, SWAPPED = 8 };
        const uint32_t work = __shfl_sync(
            ~0u,
            (output.c.type || output.bias.row_stride ? MATRICES : 0) | (has_bias_row(output) ? BIAS_ROW : 0) |
                (output.activation ? ACTIVATION : 0) | (is_swapped() ? SWAPPED : 0),
            0);
        const bool swapped = IS_FLEXIBLE && work & SWAPPED;
        const int width = chunk_width(output);
        AnySender sender{{output, portion, staging_of(warp) + output.staging.store_offset, &output_map}};
        PatchValues z;
        take_chunk(sums, 0, z);
#pragma unroll 1
        for (Place at = first_place(portion);;) {
            const Place next = place_after(portion, at, width, swapped);
            const PatchFinisher finisher = finisher_at(portion, at);
            const int in_row = swapped ? 0 : at.number % ROW_CHUNKS,
                      chunk = item.corner.tiles[HOPPER_RIGHT] * ROW_CHUNKS + in_row;
            if (swapped) trade_for_patch(z);
            if (at.row < portion.end_row) {
                products.scale(z, item, at.row, chunk);
                if (work & (MATRICES | BIAS_ROW | ACTIVATION)) {
                    if (work & MATRICES) {
                        AnySender::SENDS ? finisher.add_requested_c(z) : finisher.add_matrices(z);
                        if (AnySender::SENDS && next.number < PATCHES) finisher_at(portion, next).request_c();
                    }
                    if (work & BIAS_ROW)
                        finisher.add_bias_row(memory.biases[group] + in_row * HOPPER_CHUNK, z);
                    if (work & ACTIVATION) finisher.activate(z);
                }
                if (!products.quantise(z, item, at.row, chunk)) sender.send(finisher, z);
            }
            at = next;
            if (PATCHES == 1 || at.number == PATCHES) return;
            if constexpr (PATCHES > 1) take_chunk<1>(sums, at.number, z);
        }
    }

    __device__ __forceinline__ void finish(const Sums &sums, const Item &item, const Portion &portion) {
        if constexpr (IS_STAGED) {
            if (output.staging.store == HOPPER_STORE_BOXES)
                return finish_with<BoxSender>(sums, item, portion);
            if (output.staging.store > HOPPER_STORE_BOXES) return finish_with<RowSender>(sums, item, portion);
        }
        finish_with<NoSender>(sums, item, portion);
    }

    __device__ void store_partial(const Sums &sums, const Item &item, const Portion &portion) const {
        if (!is_swapped() && portion.row + warp * WARP_ROWS >= portion.end_row) return;
        float4 *to = item.partial + threadIdx.x;
#pragma unroll
        for (int i = 0; i < Products::COLUMNS / 2; i += 4)
            if (i / 8 * 16 < item.width)
                __stcg(to + i / 4 * 2 * WARPGROUP,
                       float4{sums[0][i], sums[0][i + 1], sums[0][i + 2], sums[0][i + 3]});
    }

    __device__ __forceinline__ void run() {
        schedule.prefetch(group);
        start_work();
        if (IN_TURNS && group) skip_item();
#pragma unroll 1
        for (bool waits = group; schedule.has_item(); waits = true) {
            Item item = schedule.take();
            const Portion portion =
                portion_of(products.stages.layout, output, item, is_swapped(), first_block(group));
            if (!IN_TURNS && portion.is_empty()) {
                pass_stages(item.steps);
                continue;
            }
            item.width = width_of(output, portion, is_swapped());
            const bool finishes = IN_TURNS ? !portion.is_empty() : !(IS_FLEXIBLE && item.partial);
            uint32_t biases[BIASES] = {};
            if (finishes && has_bias_row(output))
#pragma unroll
                for (int i = 0; i < BIASES; i++)
                    biases[i] = load_bias(output, portion, i * WARPGROUP + threadIdx.x % WARPGROUP);
            if (finishes && output.c.type) prefetch_c(portion);
            Sums sums = {};
            if constexpr (IN_TURNS)
                multiply_in_turn(sums, item, waits);
            else
                products.multiply(sums, item, [] {});
            if (finishes) {
                if (has_bias_row(output)) share_biases(biases);
                finish(sums, item, portion);
            } else if constexpr (IS_FLEXIBLE) {
                store_partial(sums, item, portion);
            }
            if (IN_TURNS) skip_item();
        }
        if (IS_STAGED) wait_for_senders();
    }
};

// `params` has the stages, the output, and what the schedule and the products need.
template <class Schedule, class Products, bool IS_STAGED = false, class Params, class Maps>
__device__ __forceinline__ void take_tiles(const Params &params, const Maps &maps) {
    using Worker = TileWorker<Schedule, Products, IS_STAGED>;
    const Stages stages = {params.stages, &shared_memory<char>()};
    if (warp_index() == 0) stages.init(Products::IN_TURNS ? GROUP_WARPS : 2 * GROUP_WARPS);
    if (warp_index() / HOPPER_SIDES == 1) prefetch_map(stages, maps, warp_index() % HOPPER_SIDES);
    if (warp_index() == GROUP_WARPS && params.output.staging.boxes) prefetch_tensor_map(&maps.output);
    arrive_at_cluster();
    if (warp_index() >= 2 * GROUP_WARPS) {
        shrink_registers<Products::FEEDER_REGISTERS>();
        Feeder feeder{{params.stages, &shared_memory<char>()}, maps, warp_index() % GROUP_WARPS, true};
        Schedule(params).template feed<Products>(feeder, params);
    } else {
        grow_registers<Products::MULTIPLIER_REGISTERS>();
        TileMemory &memory = shared_memory<TileMemory>();
        const int group = warp_index() / GROUP_WARPS;
        Worker{params.output,
               maps.output,
               memory,
               group,
               warp_index() % GROUP_WARPS,
               Schedule(params),
               Products(params, {params.stages, (char *)&memory}, Worker::first_block(group))}
            .run();
    }
}

} // namespace hopper

#endif
