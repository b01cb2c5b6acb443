// The time of one of cuBLASLt's 16-bit or fp8 kernels for Hopper, from its tile, cluster and split of k. The
// library's heuristic overlooks how much narrow tiles and unshared, unaligned lines ask of L2.
//
// The figures are fitted to 2768 kernels of cuBLAS 13.1 on 350 drawn problems, with a median error of 5%.
// They predict fp8, whose steps have the same bytes, as well.
#include "cuda/cublas/settings.h"

typedef struct {
    short rows, columns;
} shape;

// The header has the sizes only in the names of its ids, from which the build makes these lists.
static const shape TILES[] = {
#include "cublaslt_MATMUL_TILE.inc"
};
static const shape CLUSTERS[] = {
    [CUBLASLT_CLUSTER_SHAPE_AUTO] = {1, 1},
#include "cublaslt_CLUSTER_SHAPE.inc"
};

enum { STEP_BYTES = 128 };
static const double H100_SMS = 132;

static shape shape_of(const shape *shapes, size_t count, int64_t id) {
    return (uint64_t)id < count ? shapes[id] : (shape){0, 0};
}

// What a tile's lines of one input cost, counted in 256 aligned ones.
static double weighted_lines(const blas_operand *input, bool is_along_k, int tile, int64_t extent) {
    int alignment = vendor_alignment(input);
    double skew = alignment <= 16 ? 1.59 : alignment == 32 ? 1.29 : alignment == 64 ? 1.21 : 1;
    return (double)smaller(tile, extent) / 256 * skew * (!is_along_k && tile % 64 ? 1.15 : 1);
}

// Scales that change along k slow a step of fp8, and sums that stay in the tensor cores speed it up.
static bool has_usual_steps(const lt_call *call) {
    return type_bits(call->gemm.a.type) <= 16 && !call->fast_sums && call->scaling[0] <= LT_SCALE_VECTOR;
}

double cublaslt_tiled_us(const lt_call *call, const settings *kernel, const device_model *model) {
    const double start_us = 3.0, cool_us = 0.557, heat_us = 0.032, line_us = 0.127, crowded_line_us = 0.288,
                 finish_us = 1.62, addend_us = 3.24, memory = 1.12, split_us = 1.89, split_memory = 0.717;
    const blas_call *gemm = &call->gemm;
    shape tile = shape_of(TILES, COUNT_OF(TILES), kernel->values[SETTING_TILE]),
          cluster = shape_of(CLUSTERS, COUNT_OF(CLUSTERS), kernel->values[SETTING_CLUSTER]);
    if (kernel->values[SETTING_ALGO] != CUBLASLT_HOPPER_ALGORITHM || model->architecture != 90 ||
        !has_usual_steps(call) || gemm->batches > 1 || !tile.rows || !cluster.rows)
        return NAN;

    double m = (double)gemm->m, n = (double)gemm->n, line_bytes = (double)bytes_of(gemm->a.type, gemm->k),
           splits = (double)larger(kernel->values[SETTING_SPLITK], 1), area = tile.rows * tile.columns;
    double blocks = (double)round_up(divide_up(gemm->m, tile.rows), cluster.rows) *
                    (double)round_up(divide_up(gemm->n, tile.columns), cluster.columns) * splits;
    double waves = ceil(blocks / model->processors), busy = m * n * splits / area / waves / H100_SMS;
    double size = area / (128 * 256);

    double pace = tensor_slowness(model);
    double of_a = weighted_lines(&gemm->a, gemm->a.op != BLAS_PLAIN, tile.rows, gemm->m),
           of_b = weighted_lines(&gemm->b, gemm->b.op == BLAS_PLAIN, tile.columns, gemm->n);
    double step_us = overlapped_us(size * (cool_us + heat_us * busy * busy) * pace,
                                   (of_a + of_b) * line_us + (of_a / cluster.columns + of_b / cluster.rows) *
                                                                 busy * crowded_line_us);

    double d_bytes = (double)bytes_of(gemm->d.type, 1), addends = !is_zero(gemm->beta);
    double tile_us = ceil(line_bytes / STEP_BYTES / splits) * step_us +
                     size * (finish_us * d_bytes / 2 + addend_us * (addends + !!(call->epilogue & LT_GELU)));
    double bytes = (m + n) * line_bytes + m * n * d_bytes * (1 + addends);
    double us = start_us + overlapped_us(waves * tile_us, memory * bytes / model->bytes_per_us);
    double partial_bytes = 2 * splits * m * n * sizeof(float); // Written, and then read.
    return splits > 1 ? us + split_us + split_memory * partial_bytes / model->bytes_per_us : us;
}
