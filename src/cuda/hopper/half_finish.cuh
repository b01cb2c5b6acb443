// The epilogue of a patch. Its values stay in the registers and the layout that wgmma left them in.
#ifndef WEFT_CUDA_HOPPER_HALF_FINISH_CUH
#define WEFT_CUDA_HOPPER_HALF_FINISH_CUH

#include "cuda/hopper/half_store.cuh"

namespace hopper {

// Around a plain access, the compiler puts the whole address's arithmetic under the condition, once for each.
__device__ inline uint32_t load_pair_if(bool is_inside, const uint16_t *from) {
    uint32_t pair = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.b32 %0, [%2];}"
                 : "+r"(pair)
                 : "r"((uint32_t)is_inside), "l"(from)
                 : "memory");
    return pair;
}

__device__ inline bool has_bias_row(const hopper_half_output &output) {
    return output.bias.type && !output.bias.row_stride;
}

// The bias in a place of a portion's chunks.
__device__ inline uint32_t load_bias(const hopper_half_output &output, const Portion &portion, int place) {
    const operand &bias = output.bias;
    const int column = column_of_z_from(
        output, portion.first_column + place / HOPPER_CHUNK * chunk_width(output), place % HOPPER_CHUNK);
    return load_code(bias, matrix_start(bias, portion.batch, portion.head) + column * bias.col_stride,
                     column >= 0);
}

struct PatchFinisher : PatchStore {
    __device__ int lane_column(int half) const {
        return (column << gates_alternate(output)) + output.half_offsets[half] + lane_place();
    }
    __device__ PatchBox &c_box() const {
        return *(PatchBox *)(staging + output.staging.c_offset);
    }

    // Starts the copy of a patch of C into its box.
    __device__ void request_c() const {
        const operand &c = output.c;
        const int first = lane_index() / LINE_PIECES, piece = lane_index() % LINE_PIECES;
        const int of_z = column_of_z_from(output, column, piece * PIECE_VALUES);
        const int rows = of_z < 0 ? 0 : end_row - row - first;
        const uint16_t *from =
            (const uint16_t *)c.address + matrix_start(c, batch, head) + (row + first) * c.row_stride + of_z;
#pragma unroll
        for (int i = 0; i < WARP_ROWS; i += WARP / LINE_PIECES)
            asm volatile(
                "{.reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16;}" ::"r"(
                    shared_address(&c_box().at(first + i, piece))),
                "l"(from + i * c.row_stride), "r"((uint32_t)(i < rows))
                : "memory");
    }

    __device__ void take_requested_c(Pairs &pairs) const {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncwarp();
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i += 4)
            asm volatile(
                "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                : "=r"(pairs[i]), "=r"(pairs[i + 1]), "=r"(pairs[i + 2]), "=r"(pairs[i + 3])
                : "r"(shared_address(&c_box().at(lane_index() % WARP_ROWS, i / 2 + lane_index() / WARP_ROWS)))
                : "memory");
        __syncwarp();
    }

    __device__ void load_c_in_pairs(Pairs &pairs) const {
        const operand &c = output.c;
        const uint16_t *first =
            (const uint16_t *)c.address + matrix_start(c, batch, head) + lane_row() * c.row_stride;
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int down = 0; down < 2; down++) {
                const uint16_t *from = first + 8 * down * c.row_stride + lane_column(half);
                const int places =
                    lane_row() + 8 * down < end_row ? output.half_limits[half] - lane_column(half) : 0;
#pragma unroll
                for (int i = 2 * down; i < HALF_VALUES; i += 4)
                    pairs[(half * HALF_VALUES + i) / 2] =
                        load_pair_if(place_of(i) < places, from + place_of(i));
            }
    }

    __device__ void add_c(const Pairs &pairs, Values &z) const {
        const auto add = [&](int type) {
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                z[i] = fmaf(from_half(type, pairs[i / 2] >> i % 2 * 16), output.beta, z[i]);
        };
        output.c.type == WEFT_BF16 ? add(WEFT_BF16) : add(WEFT_F16);
    }

    // For any type and strides.
    __device__ void add_singly(const operand &o, float factor, Values &z) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const int64_t first =
                matrix_start(o, batch, head) + lane_row() * o.row_stride + lane_column(half) * o.col_stride;
#pragma unroll 1
            for (int start = 0; start < HALF_VALUES; start += 4) {
                uint32_t codes[4];
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    const int place = place_of(start) + place_of(i);
                    codes[i] = load_code(o, first + row_of(i) * o.row_stride + place * o.col_stride,
                                         lane_row() + row_of(i) < end_row &&
                                             place < output.half_limits[half] - lane_column(half));
                }
#pragma unroll
                for (int i = 0; i < 4; i++)
                    spare(start + i) = from_code(o.type, codes[i]);
            }
#pragma unroll
            for (int i = 0; i < HALF_VALUES; i++)
                z[half * HALF_VALUES + i] = fmaf(spare(i), factor, z[half * HALF_VALUES + i]);
        }
        __syncwarp();
    }

    __device__ void add_requested_c(Values &z) const {
        Pairs pairs;
        take_requested_c(pairs);
        add_c(pairs, z);
    }

    // C, and a bias that differs from row to row.
    __device__ void add_matrices(Values &z) const {
        if (output.c_in_pairs) {
            Pairs pairs;
            load_c_in_pairs(pairs);
            add_c(pairs, z);
        }
        const int addends = output.bias.row_stride ? 2 : 1;
#pragma unroll 1
        for (int i = output.c_in_pairs || !output.c.type; i < addends; i++)
            add_singly(i ? output.bias : output.c, i ? 1 : output.beta, z);
    }

    __device__ static void add_bias_row(const float *biases, Values &z) {
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i += 2) {
            const float2 pair = *(const float2 *)(biases + lane_place() + place_of(i));
            z[i] = __fadd_rn(z[i], pair.x);
            z[i + 1] = __fadd_rn(z[i + 1], pair.y);
        }
    }

    // Alternating columns become halves, with the gates first. A lane's pairs then are four columns apart.
    __device__ void separate_gates(Values &z) const {
        const bool is_odd = output.gate == WEFT_GATE_ODD;
        Values halves;
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i++) {
            const int from = i / 4 * 8 + i % 2 * 4 + (i & 2);
            halves[i] = is_odd ? z[from + 1] : z[from];
            halves[HALF_VALUES + i] = is_odd ? z[from] : z[from + 1];
        }
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i++)
            z[i] = halves[i];
    }

    __device__ static void make_pairs_adjacent(Values &y) {
        const int lane = lane_index(), source = lane % 2 * 2 + lane / 2 % 2;
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i += 2) {
            const float first = __shfl_sync(~0u, lane & 1 ? y[i + 1] : y[i], source, 4);
            const float second = __shfl_sync(~0u, lane & 1 ? y[i] : y[i + 1], source ^ 1, 4);
            y[i] = lane & 2 ? second : first;
            y[i + 1] = lane & 2 ? first : second;
        }
    }

    // With a gate, y is the first half of the values.
    __device__ void activate(Values &z) const {
        if (!output.gate) return activate_half<CHUNK_VALUES>(output, z);
        if (gates_alternate(output)) separate_gates(z);
        activate_half<HALF_VALUES>(output, z);
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i++)
            z[i] *= z[HALF_VALUES + i];
        if (gates_alternate(output)) make_pairs_adjacent(z);
    }

    // The whole epilogue, with the least staging, of a portion that is one patch. `biases` has room for a
    // chunk's.
    __device__ void finish_alone(Values &z, const uint32_t (&bias_codes)[2], float *biases) const {
#pragma unroll
        for (int i = 0; i < 2; i++)
            biases[i * WARP + lane_index()] = from_code(output.bias.type, bias_codes[i]);
        __syncwarp();
#pragma unroll
        for (float &value : z)
            value = __fmul_rn(value, output.alpha);
        add_matrices(z);
        if (has_bias_row(output)) add_bias_row(biases, z);
        if (output.activation) activate(z);
        store(z);
    }
    __device__ void load_biases(uint32_t (&codes)[2]) const {
#pragma unroll
        for (int i = 0; i < 2; i++)
            codes[i] = has_bias_row(output) ? load_bias(output, *this, i * WARP + lane_index()) : 0;
    }
};

} // namespace hopper

#endif
