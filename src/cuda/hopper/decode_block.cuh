// A block of a matmul for few rows or few tiles, where latency and the weights' bytes are all that counts.
//
// It computes B'A', so that the weights fill the instruction's 64 rows and N can be as narrow as m. A block
// takes one tile over one slice of k, with a feeder warpgroup and one multiplier for each 64 weights. The
// blocks of a cluster send each other their sums, and each adds up and finishes some pairs of rows. Blocks
// are small enough for the next kernel's to start beside them. A kernel chooses what depends on the inputs'
// type:
//
// Products(params)                   Each thread has its own.
//   feed(feeder, block, ready)       Fills the block's stages, and calls `ready` before its first load.
//   multiply(sums, block, chunk)     Sums the block's slice for one chunk of weights.
//   first_weight(), weights_apart()  Which of its warp's 16 weights a lane's two rows of sums are.
//   has_loads(), start(block, share) Loads what the lane will need to finish its share,
//   settle()                         and looks at that, after the products.
//   empty_sum(), add(a, b)           Add up the slices.
//   scale(z)                         Makes alpha times the real product, for each pair of rows in turn.
//   quantises(), quantise(y, ...)    What follows the activation. False if y is still to be stored.
#ifndef WEFT_CUDA_HOPPER_DECODE_BLOCK_CUH
#define WEFT_CUDA_HOPPER_DECODE_BLOCK_CUH

#include "cuda/hopper/box_stream.cuh"
#include "cuda/hopper/half_element.cuh"

namespace hopper {

#define HOPPER_SEND "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes"

struct DecodeMemory {
    StageBarriers barriers;
    uint64_t inbox_full;
    // By slice, pair of rows and place in the tile: the sums of both rows.
    alignas(HOPPER_BARRIER_BYTES) float2 inbox[1];
};

template <int N, class Products> struct DecodeBlock {
    using Params = typename Products::Params;

    const Params &params;
    DecodeMemory &memory;
    Products products = {params};
    const Stages stages = {params.stages, (char *)&memory};
    const int warp = warp_index(), chunks = blockDim.x / WARPGROUP - 1;
    Corner corner;
    int slice, first_step, end_step, row, row_pairs;
    int end_row = params.output.m, ragged_lines = -1;

    __device__ DecodeBlock(const Params &given) : params(given), memory(shared_memory<DecodeMemory>()) {
        uint32_t rest = blockIdx.x, head = blockIdx.z;
        corner.tiles[HOPPER_LEFT] = hopper_divide(&rest, params.slices);
        corner.tiles[HOPPER_RIGHT] = blockIdx.y;
        corner.batch = hopper_divide(&head, params.heads);
        corner.head = head;
        slice = rest;
        first_step = slice * params.slice_steps;
        end_step = min(first_step + params.slice_steps, params.steps);
        row = blockIdx.y * N;
        row_pairs = (min(N, end_row - row) + 1) / 2;
    }

    // Takes a tile of a group instead.
    __device__ void move_to(int group, int first_row, int rows, int column) {
        corner = {{column, first_row}, group, 0};
        row = first_row, end_row = first_row + rows, ragged_lines = rows;
        row_pairs = (rows + 1) / 2;
    }

    __device__ int slices() const {
        return params.slices.value;
    }
    // Pairs of rows are dealt out to the slices' blocks in turn.
    __device__ int own_pairs() const {
        uint32_t pairs = row_pairs + slices() - 1 - slice;
        return hopper_divide(&pairs, params.slices);
    }
    __device__ float2 *inbox_at(int from_slice, int own_pair) const {
        return memory.inbox + (from_slice * params.inbox_pairs + own_pair) * chunks * HOPPER_CHUNK;
    }

    __device__ void init() const {
        if (lane_index() == 0 && slices() > 1) {
            ptx::mbarrier_init(&memory.inbox_full, 1);
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                           &memory.inbox_full,
                                           slices() * own_pairs() * chunks * HOPPER_CHUNK * sizeof(float2));
        }
        __syncwarp();
        stages.init(chunks * GROUP_WARPS);
    }

    __device__ void wait_for_previous() const {
        cudaGridDependencySynchronize();
        if (!params.delays_next) cudaTriggerProgrammaticLaunchCompletion();
    }

    template <class Ready> __device__ void feed_lines(Feeder &feeder, Ready ready) const {
        feeder.has_lines() ? stream_boxes<true>(feeder, corner, first_step, end_step, ready) : ready();
    }

    __device__ void feed(const hopper_maps &maps) const {
        Feeder feeder{stages, maps, warp, false, {}, ragged_lines};
        const bool is_early = warp / 2 == HOPPER_LEFT && params.loads_early;
        products.feed(feeder, *this, [&] {
            if (!is_early) wait_for_previous();
        });
        feeder.finish();
        if (is_early) wait_for_previous();
        if (warp == 0) cudaTriggerProgrammaticLaunchCompletion();
    }

    // Blocks with the same weights ask for different steps.
    __device__ void prefetch() const {
        const int from = first_step + min(blockIdx.y * params.prefetched_steps, params.slice_steps);
        prefetch_steps(params.stages, HOPPER_LEFT, corner,
                       {from, min(from + params.prefetched_steps, end_step)});
        prefetch_in_turn(params.stages, HOPPER_RIGHT, corner, first_step);
    }

    // A pair of rows of two weights. Stores that leave gaps between the lanes take several times as long.
    __device__ static void send_sums(const float *sums, uint32_t to, int apart, uint32_t barrier) {
        if (apart == 1) {
            asm volatile(HOPPER_SEND ".v4.f32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to), "f"(sums[0]),
                         "f"(sums[1]), "f"(sums[2]), "f"(sums[3]), "r"(barrier)
                         : "memory");
            return;
        }
#pragma unroll
        for (int i = 0; i < 2; i++)
            asm volatile(HOPPER_SEND
                         ".v2.f32 [%0], {%1, %2}, [%3];" ::"r"(to + i * apart * (uint32_t)sizeof(float2)),
                         "f"(sums[2 * i]), "f"(sums[2 * i + 1]), "r"(barrier)
                         : "memory");
    }

    __device__ __forceinline__ void multiply() const {
        const int chunk = warp / GROUP_WARPS - 1, lane = lane_index();
        float sums[1][N / 2] = {};
        products.multiply(sums, *this, chunk);
        const int line = chunk * HOPPER_CHUNK + warp % GROUP_WARPS * 16;
        const int place = (stages.layout.has_long_gates ? place_of_long_gate(line) : line) +
                          products.first_weight(),
                  apart = products.weights_apart();
        if (slices() == 1) {
#pragma unroll
            for (int i = 0; i < N / 4; i++)
                if (i / 2 * 4 + lane % 4 < row_pairs)
                    inbox_at(0, i / 2 * 4 + lane % 4)[place + i % 2 * apart] = {sums[0][2 * i],
                                                                                sums[0][2 * i + 1]};
            return;
        }
#pragma unroll
        for (int i = 0; i < N / 8; i++) {
            if (4 * i + lane % 4 >= row_pairs) break;
            uint32_t owner = 4 * i + lane % 4;
            const int own_pair = hopper_divide(&owner, params.slices);
            const uint32_t to = in_block(shared_address(inbox_at(slice, own_pair) + place), owner);
            send_sums(sums[0] + 4 * i, to, apart, in_block(shared_address(&memory.inbox_full), owner));
        }
    }

    // A lane finishes two places of a chunk in each of its warp's pairs of rows: neighbours, or a gate and
    // its partner.
    struct Share {
        int chunk, places[2], columns[2];
        uint32_t biases[2];
    };

    __device__ int64_t index_in(const operand &o, int in_row, int column) const {
        return matrix_start(o, corner.batch, corner.head) + in_row * o.row_stride + column * o.col_stride;
    }
    __device__ uint32_t load_addend(const operand &o, int in_row, int column) const {
        return load_code(o, index_in(o, in_row, column), o.type && column >= 0 && in_row < end_row);
    }

    // The block's pairs of rows are dealt out to each chunk's warps in turn.
    __device__ int pair_in_turn(int turn) const {
        return (warp >> (chunks - 1)) + turn * (blockDim.x / WARP >> (chunks - 1));
    }
    __device__ int first_row_of(int pair) const {
        return row + 2 * (pair * slices() + slice);
    }

    // Visits the pairs of rows that the warp finishes, each with its first row.
    template <class Visit> __device__ void for_own_pairs(Visit visit) const {
        const int pairs = own_pairs(), warps = pair_in_turn(1) - pair_in_turn(0);
#pragma unroll 1
        for (int pair = pair_in_turn(0); pair < pairs; pair += warps)
            visit(pair, first_row_of(pair));
    }

    __device__ void prefetch_c(const Share &share) const {
        const int column = lane_index() & 2 ? share.columns[1] : share.columns[0];
        for_own_pairs([&](int, int first_row) {
            const int in_row = first_row + lane_index() % 2;
            if (column >= 0 && in_row < end_row)
                prefetch_value(params.output.c, index_in(params.output.c, in_row, column));
        });
    }

    __device__ Share share_of_lane() const {
        const hopper_half_output &output = params.output;
        const bool in_halves = output.gate && !gates_alternate(output);
        Share share = {};
        share.chunk = corner.tiles[HOPPER_LEFT] * chunks + (warp & (chunks - 1));
#pragma unroll
        for (int i = 0; i < 2; i++) {
            share.places[i] = in_halves ? lane_index() + i * HOPPER_HALF_CHUNK
                                        : 2 * lane_index() + (i ^ (output.gate == WEFT_GATE_ODD));
            share.columns[i] = column_of_z(output, share.chunk, share.places[i]);
        }
        return share;
    }

    // Without such loads, a multiplier is all set by the time the previous kernel ends.
    __device__ void load_for(Share &share) {
        const hopper_half_output &output = params.output;
        if (!(output.bias.type | output.c.type | products.has_loads())) return;
        cudaGridDependencySynchronize();
#pragma unroll
        for (int i = 0; i < 2; i++)
            share.biases[i] = load_addend(output.bias, 0, share.columns[i]);
        products.start(*this, share);
        if (output.c.type) prefetch_c(share);
    }

    __device__ int column_of_d(const Share &share) const {
        return params.output.gate ? share.chunk * HOPPER_HALF_CHUNK + lane_index() : share.columns[0];
    }

    __device__ static void store_pair(int type, uint64_t address, float2 y) {
        type == WEFT_F32 ? __stwb((float2 *)address, y)
                         : __stwb((uint32_t *)address, to_pair(type, y.x, y.y));
    }

    __device__ void store_row(const Share &share, int in_row, float first, float second) const {
        const hopper_half_output &output = params.output;
        const operand &d = output.d;
        if (in_row >= end_row || share.columns[0] < 0) return;
        const int64_t index = index_in(d, in_row, column_of_d(share));
        if ((output.d_in_pieces | output.d_in_pairs) && !output.gate)
            return store_pair(d.type, address_of(d, index), {first, second});
        store_value(d, index, first);
        if (!output.gate && share.columns[1] >= 0) store_value(d, index + d.col_stride, second);
    }

    __device__ void add_slice(float (&z)[4], float2 first, float2 second) const {
        z[0] = products.add(z[0], first.x), z[1] = products.add(z[1], first.y);
        z[2] = products.add(z[2], second.x), z[3] = products.add(z[3], second.y);
    }

    __device__ void finish_pair(const Share &share, int pair, int first_row) {
        const hopper_half_output &output = params.output;
        const float2 *from = inbox_at(0, pair) + (warp & (chunks - 1)) * HOPPER_CHUNK;
        const float empty = products.empty_sum();
        float z[4] = {empty, empty, empty, empty}; // By place, then row.
#pragma unroll 4
        for (int i = 0; i < slices(); i++, from += inbox_at(1, 0) - inbox_at(0, 0))
            add_slice(z, from[share.places[0]], from[share.places[1]]);
        products.scale(z);
        const auto add = [&](const operand &o, float factor) {
            uint32_t codes[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                codes[i] = load_addend(o, first_row + i % 2, share.columns[i / 2]);
#pragma unroll
            for (int i = 0; i < 4; i++)
                z[i] = fmaf(from_code(o.type, codes[i]), factor, z[i]);
        };
        if (output.c.type) add(output.c, output.beta);
        if (output.bias.row_stride) {
            add(output.bias, 1);
        } else if (output.bias.type) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                z[i] = __fadd_rn(z[i], from_code(output.bias.type, share.biases[i / 2]));
        }
        if (output.activation) {
            activate_half<2>(output, z);
            if (output.gate)
                z[0] *= z[2], z[1] *= z[3];
            else
                activate_half<2>(output, z + 2);
        }
        if (products.quantises() && products.quantise(z, *this, share, first_row)) return;
        store_row(share, first_row, z[0], z[2]);
        store_row(share, first_row + 1, z[1], z[3]);
    }

    __device__ void wait_for_sums() const {
        if (slices() == 1) return __syncthreads();
        while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &memory.inbox_full, 0)) {
        }
    }

    __device__ bool is_plain() const {
        const hopper_half_output &output = params.output;
        return (output.d_in_pieces | output.d_in_pairs) &&
               !(output.c.type | output.activation | output.bias.row_stride) && !products.quantises();
    }

    // As finish_pair for each pair, where there are at most scales and a row of biases. The kernel ends on
    // this loop, so all else is worked out while the sums are on their way.
    __device__ void finish_plainly(const Share &share) {
        const hopper_half_output &output = params.output;
        const operand &d = output.d;
        const int pair = pair_in_turn(0), pair_step = pair_in_turn(1) - pair, first_row = first_row_of(pair);
        const int count = kept(slices()), row_step = kept(2 * pair_step * slices());
        const uint32_t slice_bytes = kept((uint32_t)((char *)inbox_at(1, 0) - (char *)inbox_at(0, 0))),
                       turn_bytes = kept((uint32_t)((char *)inbox_at(0, pair_step) - (char *)inbox_at(0, 0)));
        uint32_t from =
            held(shared_address(inbox_at(0, pair) + (warp & (chunks - 1)) * HOPPER_CHUNK + share.places[0]));
        const uint64_t first = address_of(d, index_in(d, first_row, share.columns[0]));
        uint64_t to = (uint64_t)held(first >> 32) << 32 | held(first);
        const int64_t row_bytes = kept(address_of(d, d.row_stride) - d.address);
        const bool is_inside = held(share.columns[0] >= 0);
        const float biases[] = {from_code(output.bias.type, share.biases[0]),
                                from_code(output.bias.type, share.biases[1])};
        int rows = kept(min(row + N, end_row) - first_row);
        wait_for_sums();
#pragma unroll 1
        for (; rows > 0; rows -= row_step, from += turn_bytes, to += row_step * row_bytes) {
            const float empty = products.empty_sum();
            float z[4] = {empty, empty, empty, empty};
#pragma unroll 1
            for (int i = 0; i < count; i += 2) {
                const float4 *terms = (const float4 *)__cvta_shared_to_generic(from + i * slice_bytes);
                const float4 both[] = {*terms, i + 1 < count ? terms[slice_bytes / sizeof *terms]
                                                             : float4{empty, empty, empty, empty}};
#pragma unroll
                for (const float4 &term : both)
                    add_slice(z, {term.x, term.y}, {term.z, term.w});
            }
            products.scale(z);
#pragma unroll
            for (int down = 0; down < 2; down++) {
                float2 y = {z[down], z[2 + down]};
                if (output.bias.type) y = {__fadd_rn(y.x, biases[0]), __fadd_rn(y.y, biases[1])};
                if (is_inside && down < rows) store_pair(d.type, to + down * row_bytes, y);
            }
        }
    }

    __device__ __forceinline__ void run(const hopper_maps &maps) {
        if (warp == 0) init();
        if (warp / HOPPER_SIDES == 1) prefetch_map(stages, maps, warp % HOPPER_SIDES);
        __syncthreads();
        // No block may hear from another before its barriers exist.
        const bool feeds = warp < GROUP_WARPS;
        if (slices() > 1) arrive_at_cluster();
        if (feeds) feed(maps);
        if (warp / GROUP_WARPS == 1 && params.prefetched_steps) prefetch();
        if (slices() > 1) wait_for_cluster();
        Share share = share_of_lane();
        load_for(share);
        if (!feeds) multiply();
        cudaGridDependencySynchronize();
        products.settle();
        if (is_plain()) return finish_plainly(share);
        wait_for_sums();
        for_own_pairs([&](int pair, int first_row) { finish_pair(share, pair, first_row); });
    }
};

} // namespace hopper

#define HOPPER_DECODE_KERNEL(name, Products, rows, registers)                                                \
    extern "C" __global__ __maxnreg__(registers) void name(                                                  \
        const __grid_constant__ hopper::Products<rows>::Params params,                                       \
        const __grid_constant__ hopper_maps maps) {                                                          \
        hopper::DecodeBlock<rows, hopper::Products<rows>>(params).run(maps);                                 \
    }

#endif
