// fp8 and int8 matmul for few rows or few tiles. The weights pass through registers, where those that don't
// run along k are transposed, and each step's sums are added up outside the tensor cores.
#include "cuda/hopper/decode_block.cuh"
#include "cuda/hopper/eight_steps.cuh"
#include "cuda/hopper/groups_dealer.cuh"

namespace hopper {

constexpr int WARP_WEIGHTS = 16;

// A warpgroup's products of 64 weights by N rows.
template <int N> struct WeightMultiplier : StageReader {
    static constexpr int TURNED_PART = N < 64 ? N : 64;

    const int own_weight; // The lane's first among the warpgroup's.
    const ByteSteps ring = {*this, own_weight, lane_index() % 4 * 2};

    // A transposing load of 16-bit values gives a lane two terms of two neighbouring weights. It takes terms
    // 4t and 4t + 1 from one matrix and the next two from another. For t from 2 on, the matrices change
    // roles, so that each has eight different swizzles.
    __device__ uint32_t first_turned_piece() const {
        const int lane = lane_index(), row = lane % 8,
                  piece = (first_block * PRODUCT_ROWS + own_weight) / WARP_WEIGHTS;
        const int line = lane / 16 * 16 + row / 2 * 4 + (lane / 8 % 2 ^ row / 4) * 2 + row % 2;
        return shared_address(stages.side_at({}, HOPPER_LEFT)) + line * HOPPER_LINE_BYTES +
               (piece ^ line % LINE_PIECES) * HOPPER_PIECE_BYTES;
    }

    __device__ static void load_turned(LeftWords &weights, uint32_t piece, uint32_t even_bytes) {
#pragma unroll
        for (int i = 0; i < STEP_PRODUCTS; i++) {
            uint32_t pairs[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                         : "r"(piece + i * BYTE_PRODUCT_TERMS * HOPPER_LINE_BYTES)
                         : "memory");
#pragma unroll
            for (int j = 0; j < 4; j++)
                weights[i][j] = __byte_perm(pairs[j & 2], pairs[j | 1], even_bytes + j % 2 * 0x1111);
        }
#pragma unroll
        for (auto &product : weights)
            pin(product);
    }

    template <int TYPES, int COUNT>
    __device__ void add_part(float *sums, const uint32_t (&part)[COUNT], StageCursor from, int apart,
                             int first_row = 0) const {
        if (ring.scale_bytes)
            return ring.add_scaled<TYPES>(sums, part, from, ring.scales_of_rows(from, apart), first_row);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums[i] = (TYPES == HOPPER_I8_I8 ? add_integers : add_floats)(sums[i], __uint_as_float(part[i]));
    }

    template <int TYPES> __device__ void add_turned_steps(float (&sums)[N / 2], int steps, bool shifts) {
        const uint32_t first_piece = held(first_turned_piece()),
                       even_bytes = held(lane_index() & 2 ? 0x2064 : 0x6420);
#pragma unroll 1
        do {
            ring.wait_full(at);
            if (shifts) {
                // The weights are in every line, and the other multiplier shifts half of those.
                shift_lines();
                NamedBarrier<2 * WARPGROUP>{SHIFT_BARRIER + 2}.sync();
            }
            LeftWords weights;
            load_turned(weights, first_piece + at.slot * ring.stage_pieces * HOPPER_PIECE_BYTES, even_bytes);
#pragma unroll
            for (int row = 0; row < N; row += TURNED_PART) {
                uint32_t part[TURNED_PART / 2];
                start_step<TYPES>(part, weights, ring.right(at, row));
                wait_for_step(part);
                add_part<TYPES>(sums + row / 2, part, at, 1, row);
            }
            ring.release(at, ring.scale_bytes);
            ring.advance(at);
        } while (--steps);
    }

    template <int TYPES> __device__ StageCursor start_stage(uint32_t (&part)[N / 2], bool shifts) {
        const StageCursor started = at;
        ring.wait_full(at);
        if (shifts) shift_lines();
        start_step<TYPES>(part, ring.left(at), ring.right(at));
        ring.advance(at);
        return started;
    }

    template <int TYPES, int LATER>
    __device__ void end_stage(float (&sums)[N / 2], uint32_t (&part)[N / 2], StageCursor started) const {
        wait_for_step<LATER>(part);
        add_part<TYPES>(sums, part, started, 8);
        ring.release(started, ring.scale_bytes);
    }

    template <int TYPES> __device__ __forceinline__ void multiply(float (&sums)[N / 2], int steps) {
        const bool shifts = kept(stages.layout.shifted_lines);
        if (!stages.layout.sides[HOPPER_LEFT].k_major) return add_turned_steps<TYPES>(sums, steps, shifts);
            // A step is mostly latency, so two go at once where the registers allow.
#pragma unroll 1
        for (; (N <= 16 || N == 64) && !shifts && steps >= 2; steps -= 2) {
            uint32_t parts[2][N / 2];
            const StageCursor first = start_stage<TYPES>(parts[0], false),
                              second = start_stage<TYPES>(parts[1], false);
            end_stage<TYPES, 1>(sums, parts[0], first);
            end_stage<TYPES, 0>(sums, parts[1], second);
        }
#pragma unroll 1
        for (; steps; steps--) {
            uint32_t part[N / 2];
            end_stage<TYPES, 0>(sums, part, start_stage<TYPES>(part, shifts));
        }
    }
};

template <int N> struct EightDecode {
    using Params = WithEight<hopper_decode_params>;
    const Params &params;
    const hopper_eight &eight = params.eight;
    // Each lane holds the scales of one of the rows that its warp finishes, and those of its own columns.
    float scale_a = 1, scale_d = 1, scales_b[2] = {1, 1};
    bool are_tame = true;
    int turn = -1;
    uint32_t peak = 0;

    template <class Block, class Ready>
    __device__ void feed(Feeder &feeder, const Block &block, Ready ready) const {
        const ScaledTile tile = {block.corner, block.row, block.end_row,
                                 block.corner.tiles[HOPPER_LEFT] * block.chunks * chunk_width(params.output),
                                 params.output.columns};
        if (feeds_scales<HOPPER_RIGHT>(feeder))
            feed_scales<HOPPER_RIGHT, N, HOPPER_MAX_SIDE_SCALES>(feeder, params, tile, block.first_step,
                                                                 block.end_step, ready);
        else
            block.feed_lines(feeder, ready);
    }

    __device__ int first_weight() const {
        return lane_index() / 4 * (params.stages.sides[HOPPER_LEFT].k_major ? 1 : 2);
    }
    __device__ int weights_apart() const {
        return params.stages.sides[HOPPER_LEFT].k_major ? 8 : 1;
    }

    template <class Block>
    __device__ __forceinline__ void multiply(float (&sums)[1][N / 2], const Block &block, int chunk) const {
        WeightMultiplier<N> multiplier{{block.stages, chunk},
                                       block.warp % GROUP_WARPS * WARP_WEIGHTS + first_weight()};
        multiplier.enter_matrix(block.corner);
        with_types(eight.types, [&](auto types) {
            multiplier.template multiply<types.value>(sums[0], block.end_step - block.first_step);
        });
    }

    __device__ bool has_loads() const {
        return eight.scales_sums | eight.quantises;
    }
    template <class Block, class Share> __device__ void start(const Block &block, const Share &share) {
        const int row = block.first_row_of(block.pair_in_turn(lane_index() / 2)) + lane_index() % 2;
        const auto load = [&](const hopper_scales &scales, int line, float &to) {
            if (scales.address) to = __ldca(scale_at(scales, block.corner.batch, block.corner.head, line));
        };
        load(eight.a, row < block.end_row ? row : -1, scale_a);
        load(eight.d, row < block.end_row ? row : -1, scale_d);
        load(eight.b, share.columns[0], scales_b[0]);
        load(eight.b, share.columns[1], scales_b[1]);
    }

    __device__ float empty_sum() const {
        return hopper::empty_sum(eight);
    }
    __device__ float add(float first, float second) const {
        return add_sums(eight, first, second);
    }

    __device__ void settle() {
        are_tame = __all_sync(~0u, is_tame(params.output.alpha) & is_tame(scale_a) & is_tame(scales_b[0]) &
                                       is_tame(scales_b[1]));
    }

    __device__ void scale(float (&z)[4]) {
        turn++;
        if (eight.stores_integers) return;
        const float rows[] = {__shfl_sync(~0u, scale_a, 2 * turn), __shfl_sync(~0u, scale_a, 2 * turn + 1)};
        const auto apply = [&](auto scale) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                z[i] = scale(eight.integer_sums ? from_integer(z[i]) : z[i], params.output.alpha, rows[i % 2],
                             scales_b[i / 2]);
        };
        if (__builtin_expect(are_tame, true))
            apply([](auto... factors) { return tamely_scaled(factors...); });
        else
            apply([](auto... factors) { return scaled(factors...); });
    }

    __device__ bool quantises() const {
        return eight.quantises;
    }

    // A tensor's amax is raised once, after the warp's last row.
    template <class Block>
    __device__ void find_peak(const Block &block, int row, uint32_t of_lane, bool is_last) {
        peak = max(peak, of_lane);
        if (!eight.amax.row_stride && !is_last) return;
        const uint32_t of_warp = __reduce_max_sync(~0u, peak);
        if (lane_index() == 0) raise_amax(eight.amax, block.corner.batch, block.corner.head, row, of_warp);
        peak = 0;
    }

    template <class Block, class Share>
    __device__ bool quantise(float (&y)[4], const Block &block, const Share &share, int first_row) {
        const operand &d = params.output.d;
#pragma unroll
        for (int down = 0; down < 2; down++) {
            const int row = first_row + down;
            const bool has_first = row < block.end_row && share.columns[0] >= 0,
                       has_second = has_first && !params.output.gate && share.columns[1] >= 0;
            float &first = y[down], &second = y[2 + down];
            if (eight.amax.type)
                find_peak(block, row,
                          max(has_first ? magnitude_bits(first) : 0, has_second ? magnitude_bits(second) : 0),
                          down && block.pair_in_turn(turn + 1) >= block.own_pairs());
            if (eight.d.address) {
                const Divisor divisor(__shfl_sync(~0u, scale_d, 2 * turn + down));
                first = divisor.divide(first), second = divisor.divide(second);
            }
            if (!eight.stores_bytes) continue;
            const uint32_t bytes = to_bytes(d.type, first, second);
            uint8_t *to = (uint8_t *)d.address + block.index_in(d, row, block.column_of_d(share));
            if (has_first) __stwb(to, (uint8_t)bytes);
            if (has_second) __stwb(to + d.col_stride, (uint8_t)(bytes >> 8));
        }
        return eight.stores_bytes;
    }
};

} // namespace hopper

HOPPER_DECODE_KERNEL(weft_hopper_decode_bytes_8, EightDecode, 8, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_bytes_16, EightDecode, 16, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_bytes_32, EightDecode, 32, 80)
HOPPER_DECODE_KERNEL(weft_hopper_decode_bytes_64, EightDecode, 64, 128)
HOPPER_DECODE_KERNEL(weft_hopper_decode_bytes_128, EightDecode, 128, 168)

// The grid has a block for each tile that any offsets could make.
#define HOPPER_TURNED_GROUPS_KERNEL(name, height, registers)                                                 \
    extern "C" __global__ __maxnreg__(registers) void name(                                                  \
        const __grid_constant__ hopper::EightDecode<height>::Params params,                                  \
        const __grid_constant__ hopper_maps maps, const __grid_constant__ hopper_groups groups) {            \
        using namespace hopper;                                                                              \
        follow_previous_kernel();                                                                            \
        GroupWindow window{groups};                                                                          \
        if (blockIdx.x >= window.count_tiles()) return;                                                      \
        const GroupTile tile = window.find(blockIdx.x);                                                      \
        if (tile.rows <= 0) return;                                                                          \
        DecodeBlock<height, EightDecode<height>> block(params);                                              \
        block.move_to(tile.group, tile.row, tile.rows, tile.column);                                         \
        block.run(maps);                                                                                     \
    }

HOPPER_TURNED_GROUPS_KERNEL(weft_hopper_groups_turned_32, 32, 80)
HOPPER_TURNED_GROUPS_KERNEL(weft_hopper_groups_turned_64, 64, 128)
HOPPER_TURNED_GROUPS_KERNEL(weft_hopper_groups_turned_128, 128, 168)
