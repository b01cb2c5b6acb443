// f16 and bf16 matmul for any strides and with no scratch, slowly, but with the bits of the other kernels.
//
// A warp takes a patch, and loads its operands value by value. Its instruction rounds a sum of 16 terms as
// wgmma does, and it takes the same terms and slices in the same order.
#include "cuda/hopper/half_finish.cuh"

namespace hopper {

struct StridedPatch {
    const hopper_strided_params &params;
    const Portion portion;

    // Two terms of a line, or zeros where there are none.
    __device__ uint32_t load_pair(const uint16_t *line, int64_t stride, int term, bool is_inside) const {
        const auto code = [&](int at) -> uint32_t {
            return is_inside && at < params.k ? line[at * stride] : 0;
        };
        return code(term) | code(term + 1) << 16;
    }

    __device__ void add_products(PatchValues &all, int first_term) const {
        const operand &a = params.a, &b = params.b;
        const int line = lane_index() / 4, term = first_term + lane_index() % 4 * 2;
        uint32_t of_a[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int row = portion.row + line + i % 2 * 8;
            const int64_t start = matrix_start(a, portion.batch, portion.head) + row * a.row_stride;
            of_a[i] = load_pair((const uint16_t *)a.address + start, a.col_stride, term + i / 2 * 8,
                                row < portion.end_row);
        }
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i += 4) {
            const int column = column_of_z_from(params.output, portion.first_column, 2 * i + line);
            const uint16_t *from = (const uint16_t *)b.address +
                                   matrix_start(b, portion.batch, portion.head) + column * b.col_stride;
            const uint32_t of_b[] = {load_pair(from, b.row_stride, term, column >= 0),
                                     load_pair(from, b.row_stride, term + 8, column >= 0)};
            float *sums = all + i;
#define WARP_PRODUCT(types)                                                                                  \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." types                                              \
                 ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                      \
                 : WGMMA_4_SUMS(0)                                                                           \
                 : "r"(of_a[0]), "r"(of_a[1]), "r"(of_a[2]), "r"(of_a[3]), "r"(of_b[0]), "r"(of_b[1]))
            if (a.type == WEFT_BF16)
                WARP_PRODUCT("bf16.bf16");
            else
                WARP_PRODUCT("f16.f16");
        }
    }

    __device__ void multiply(PatchValues &sums) const {
        constexpr int PRODUCT_TERMS = 16;
        const int slice_terms = params.slice_steps * HOPPER_HALF_STEP,
                  all_terms = (params.k + HOPPER_HALF_STEP - 1) & -HOPPER_HALF_STEP;
#pragma unroll
        for (float &sum : sums)
            sum = -0.0f;
#pragma unroll 1
        for (int first = 0; first < all_terms; first += slice_terms) {
            PatchValues slice = {};
#pragma unroll 1
            for (int term = first; term < min(first + slice_terms, all_terms); term += PRODUCT_TERMS)
                add_products(slice, term);
#pragma unroll
            for (int i = 0; i < CHUNK_VALUES; i++)
                sums[i] += slice[i];
        }
    }
};

} // namespace hopper

extern "C" __global__ __launch_bounds__(hopper::WARPGROUP) void weft_hopper_16_strided(
    const __grid_constant__ hopper_strided_params params) {
    using namespace hopper;
    __shared__ StagedChunk staging[GROUP_WARPS];
    __shared__ alignas(sizeof(float2)) float biases[GROUP_WARPS][HOPPER_CHUNK];
    const hopper_half_output &output = params.output;
    const int warp = warp_index();
    follow_previous_kernel();
    // Neighbouring warps read the same columns of B.
    for (uint32_t index = blockIdx.x * GROUP_WARPS + warp; index < params.patches;
         index += gridDim.x * GROUP_WARPS) {
        uint32_t band = index, chunk = hopper_divide(&band, params.bands),
                 head = hopper_divide(&chunk, params.chunks);
        const int batch = hopper_divide(&head, params.heads), column = chunk * chunk_width(output);
        const Portion portion = {batch,    (int)head, (int)band * WARP_ROWS,
                                 output.m, column,    min(column + chunk_width(output), output.columns)};
        PatchValues z;
        StridedPatch{params, portion}.multiply(z);
        const PatchFinisher finisher = {{{portion, output, (char *)&staging[warp], column}}};
        uint32_t codes[2];
        finisher.load_biases(codes);
        finisher.finish_alone(z, codes, biases[warp]);
        __syncwarp();
    }
}
