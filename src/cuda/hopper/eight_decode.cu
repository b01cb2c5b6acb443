// fp8 and int8 matmul for few rows or few tiles. The weights pass through registers, where those that don't
// run along k are transposed, and each step's sums are added up outside the tensor cores.
#include "cuda/hopper/block_scales.cuh"
#include "cuda/hopper/decode_block.cuh"

namespace hopper {

constexpr int WARP_WEIGHTS = 16;

// A warpgroup's products of 64 weights by N rows.
template <int N> struct WeightMultiplier : StageReader {
    static constexpr int PART = N < 64 ? N : 64;
    using Weights = uint32_t[STEP_PRODUCTS][4];

    const bool integer_sums, is_turned = !stages.layout.sides[HOPPER_LEFT].k_major;
    const int first_of_warp = first_block * PRODUCT_ROWS + threadIdx.x % WARPGROUP / WARP * WARP_WEIGHTS;

    __device__ uint32_t piece_at(int line, int piece) const {
        return shared_address(stages.side_at(at, HOPPER_LEFT)) + line * HOPPER_LINE_BYTES +
               (piece ^ line % LINE_PIECES) * HOPPER_PIECE_BYTES;
    }

    __device__ void load_weights(Weights &weights) const {
#pragma unroll
        for (int i = 0; i < STEP_PRODUCTS; i++)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(weights[i][0]), "=r"(weights[i][1]), "=r"(weights[i][2]), "=r"(weights[i][3])
                         : "r"(piece_at(first_of_warp + lane_index() % WARP_WEIGHTS,
                                        2 * i + lane_index() / WARP_WEIGHTS))
                         : "memory");
    }

    // A transposing load of 16-bit values gives a lane two terms of two neighbouring weights. It takes terms
    // 4t and 4t + 1 from one matrix and the next two from another. For t from 2 on, the matrices change
    // roles, so that each has eight different swizzles.
    __device__ void load_turned_weights(Weights &weights) const {
        const int lane = lane_index(), row = lane % 8;
        const int line = lane / 16 * 16 + row / 2 * 4 + (lane / 8 % 2 ^ row / 4) * 2 + row % 2;
        const uint32_t first_weight = lane & 2 ? 0x2064 : 0x6420, second_weight = first_weight + 0x1111;
#pragma unroll
        for (int i = 0; i < STEP_PRODUCTS; i++) {
            uint32_t pairs[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                         : "r"(piece_at(line, first_of_warp / WARP_WEIGHTS) +
                               i * BYTE_PRODUCT_TERMS * HOPPER_LINE_BYTES)
                         : "memory");
#pragma unroll
            for (int j = 0; j < 4; j++)
                weights[i][j] = __byte_perm(pairs[j & 2], pairs[j | 1], j % 2 ? second_weight : first_weight);
        }
    }

    template <int TYPES>
    __device__ void add_part(float *sums, const uint32_t (&part)[PART / 2], int2 own, int first_row) const {
        if (TYPES == HOPPER_I8_I8 && integer_sums) {
#pragma unroll
            for (int i = 0; i < PART / 2; i++)
                sums[i] = add_integers(sums[i], __uint_as_float(part[i]));
        } else if (stages.layout.scale_bytes) {
            const float *scales = scales_at(stages, at, HOPPER_LEFT) + first_of_warp;
            add_scaled_step<TYPES>(sums, part, {scales[own.x], scales[own.y]},
                                   scales_at(stages, at, HOPPER_RIGHT) + first_row);
        } else {
#pragma unroll
            for (int i = 0; i < PART / 2; i++)
                sums[i] = __fadd_rn(sums[i], step_value<TYPES>(part[i]));
        }
    }

    // `own` has the lane's two weights among the warp's.
    template <int TYPES> __device__ void multiply(float (&sums)[N / 2], int steps, int2 own) {
#pragma unroll 1
        do {
            stages.wait_full(at);
            if (stages.layout.shifted_lines) {
                shift_lines();
                // Turned weights are in every line, and the other multiplier has shifted half of those.
                if (is_turned) NamedBarrier<2 * WARPGROUP>{SHIFT_BARRIER + 2}.sync();
            }
            Weights weights;
            is_turned ? load_turned_weights(weights) : load_weights(weights);
#pragma unroll
            for (auto &product : weights)
                pin(product);
#pragma unroll
            for (int row = 0; row < N; row += PART) {
                uint32_t part[PART / 2];
                start_step<PART, TYPES>(
                    part, [&](int i) -> auto & { return weights[i]; },
                    [&](int i) { return describe(HOPPER_RIGHT, row / PRODUCT_ROWS, i); });
                wait_for_step(part);
                add_part<TYPES>(sums + row / 2, part, own, row);
            }
            __syncwarp();
            stages.mark_empty(first_empty, at.slot);
            stages.advance(at);
        } while (--steps);
    }
};

template <int N> struct EightDecode {
    using Params = WithEight<hopper_decode_params>;
    const Params &params;
    const hopper_eight &eight = params.eight;
    // Each lane holds the scales of one of the rows that its warp finishes, and those of its own columns.
    float scale_a = 1, scale_d = 1, scales_b[2] = {1, 1};
    int turn = 0;
    uint32_t peak = 0;

    template <class Block> __device__ void feed(Feeder &feeder, const Block &block) const {
        const ScaledTile tile = {block.corner, block.row, params.output.m,
                                 block.corner.tiles[HOPPER_LEFT] * block.chunks};
        if (feeds_scales<HOPPER_RIGHT>(feeder))
            feed_scales<HOPPER_RIGHT>(feeder, params, tile, block.first_step, block.end_step);
        else if (feeder.has_lines())
            feeder.feed<true>(block.corner, block.first_step, block.end_step);
    }

    __device__ int first_weight() const {
        return lane_index() / 4 * (params.stages.sides[HOPPER_LEFT].k_major ? 1 : 2);
    }
    __device__ int weights_apart() const {
        return params.stages.sides[HOPPER_LEFT].k_major ? 8 : 1;
    }

    template <class Block>
    __device__ void multiply(float (&sums)[1][N / 2], const Block &block, int chunk) const {
        WeightMultiplier<N> multiplier{{block.stages, chunk}, eight.integer_sums != 0};
        multiplier.enter_matrix(block.corner);
        with_types(eight.types, [&](auto types) {
            multiplier.template multiply<types.value>(sums[0], block.end_step - block.first_step,
                                                      {first_weight(), first_weight() + weights_apart()});
        });
    }

    template <class Block, class Share> __device__ void start(const Block &block, const Share &share) {
        const int row = block.first_row_of(block.pair_in_turn(lane_index() / 2)) + lane_index() % 2;
        const auto load = [&](const hopper_scales &scales, int line, float &to) {
            if (scales.address) to = __ldca(scale_at(scales, block.corner.batch, block.corner.head, line));
        };
        load(eight.a, row < params.output.m ? row : -1, scale_a);
        load(eight.d, row < params.output.m ? row : -1, scale_d);
        load(eight.b, share.columns[0], scales_b[0]);
        load(eight.b, share.columns[1], scales_b[1]);
    }

    __device__ float empty_sum() const {
        return hopper::empty_sum(eight);
    }
    __device__ float add(float first, float second) const {
        return add_sums(eight, first, second);
    }

    __device__ void scale(float (&z)[4]) const {
        if (eight.stores_integers) return;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (eight.integer_sums) z[i] = from_integer(z[i]);
            z[i] = eight.scales_sums ? scaled(z[i], params.output.alpha,
                                              __shfl_sync(~0u, scale_a, 2 * turn + i % 2), scales_b[i / 2])
                                     : __fmul_rn(z[i], params.output.alpha);
        }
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
        const int own_turn = turn++;
        if (!eight.quantises) return false;
        const operand &d = params.output.d;
#pragma unroll
        for (int down = 0; down < 2; down++) {
            const int row = first_row + down;
            const bool has_first = row < params.output.m && share.columns[0] >= 0,
                       has_second = has_first && !params.output.gate && share.columns[1] >= 0;
            float &first = y[down], &second = y[2 + down];
            if (eight.amax.type)
                find_peak(block, row,
                          max(has_first ? magnitude_bits(first) : 0, has_second ? magnitude_bits(second) : 0),
                          down && block.pair_in_turn(turn) >= block.own_pairs());
            if (eight.d.address) {
                const Divisor divisor(__shfl_sync(~0u, scale_d, 2 * own_turn + down));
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
