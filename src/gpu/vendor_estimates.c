// How long the GPU vendors' libraries take. The figures are fitted to cuBLAS 13.1 on an H100.
#include "gpu/vendor.h"

static const double GEMM_START_US = 1.9, LEAST_START_US = 0.6;

typedef struct efficiency {
    double rate, memory; // Shares of the hardware's.
} efficiency;

static rate gemm_rate(weft_type input, compute_mode mode) {
    if (type_bits(input) <= 16) return type_bits(input) == 8 ? RATE_8_BIT : RATE_16_BIT;
    if (BIT(input) & DOUBLE_TYPES) return RATE_F64;
    return mode == COMPUTE_F32 ? RATE_F32 : RATE_TF32;
}

// `o` is rows x cols after its op. The library counts the length of its columns as it does their addresses.
static int line_alignment(const blas_operand *o, int64_t rows, int64_t cols) {
    int64_t line_bytes = bytes_of(o->type, o->op == BLAS_PLAIN ? rows : cols);
    return 1 << __builtin_ctzll((uint64_t)(line_bytes | vendor_alignment(o)));
}

static int input_alignment(const blas_call *call) {
    return (int)smaller(line_alignment(&call->a, call->m, call->k),
                        line_alignment(&call->b, call->k, call->n));
}

static int output_alignment(const blas_call *call) {
    return line_alignment(&call->d, call->m, call->n);
}

// D's share of the elements that a product moves.
static double written_share(const problem *core) {
    double written = (double)core->m * (double)core->n;
    return written / (written + (double)core->k * (double)(core->m + core->n));
}

static efficiency gemm_efficiency(const blas_call *call, rate units) {
    if (units == RATE_F32) return (efficiency){0.78, 0.8};
    if (units == RATE_F64) return (efficiency){0.9, 0.95};
    int64_t alignment = smaller(input_alignment(call),
                                smaller(line_alignment(&call->c, call->m, call->n), output_alignment(call)));
    if (alignment >= 16) return (efficiency){0.96, 0.95};
    // These get kernels from older cards, which load narrow words. A product with a vector has its own.
    if (call->m == 1 || call->n == 1) return (efficiency){0.96, 0.7};
    if (alignment >= 4) return (efficiency){0.33, 0.45};
    return (efficiency){0.14, output_alignment(call) >= 16 ? 0.42 : 0.27};
}

// Each kind of 8-bit product has kernels of its own. Their times scatter by a fifth, so these figures are for
// the faster ones, and the vendor keeps what is close.
static double byte_gemm_us(const problem *core, const blas_call *call, const device_model *model) {
    enum { PLAIN, ROW_SCALES, BLOCK_SCALES, INTEGERS, UNALIGNED_INTEGERS };
    static const struct {
        double start_us;
        double slowness, epilogue_terms;
        double skewed, skewed_terms;          // Added to those where lines start in the middle of a sector.
        double passes, passes_for_rows;       // Over memory. The second is reached at 128 rows.
        double terms_per_us, most_along_k_us; // With few tiles, it takes a while to get along k.
    } KINDS[] = {
        [PLAIN] = {3, 1.15, 264, 0.4, 0, 1, 0.4, 1500, 6.4},
        [ROW_SCALES] = {3.71, 1.22, 100, 0.4, 0, 1.47, 0.42, 454, 45},
        [BLOCK_SCALES] = {3.7, 1.17, 233, 0.12, 0, 1, 0.5, 430, 10.1},
        [INTEGERS] = {3.73, 0.96, 400, 0.15, 1200, 1.15, 0, 834, 7.4},
        [UNALIGNED_INTEGERS] = {5.4, 3, 0, 0, 0, 1.3, 0.6, 2000, 3.4},
    };
    int inputs = input_alignment(call);
    const operand *a = &core->operands[SLOT_SCALE_A], *b = &core->operands[SLOT_SCALE_B];
    int kind = call->a.type == WEFT_I8                  ? (inputs < 16 ? UNALIGNED_INTEGERS : INTEGERS)
               : scale_runs_along_k(core, SLOT_SCALE_A) ? BLOCK_SCALES
               : a->row_stride || b->col_stride         ? ROW_SCALES
                                                        : PLAIN;
    bool is_skewed = inputs < 32 || output_alignment(call) < 32;
    double terms = KINDS[kind].epilogue_terms + is_skewed * KINDS[kind].skewed_terms;
    double slowness = KINDS[kind].slowness + is_skewed * KINDS[kind].skewed + terms / (double)core->k;
    if (kind == BLOCK_SCALES && b->block_cols == 1) slowness *= 1.28;
    double rows = fmin((double)smaller(core->m, core->n), 128) / 128;
    double sums_us = slowness * problem_flops(core) / model->flops_per_us[RATE_8_BIT];
    double traffic_us =
        (KINDS[kind].passes + rows * KINDS[kind].passes_for_rows) * problem_bytes(core) / model->bytes_per_us;
    return KINDS[kind].start_us +
           fmax(cbrt(sums_us * sums_us * sums_us + traffic_us * traffic_us * traffic_us),
                fmin((double)core->k / KINDS[kind].terms_per_us, KINDS[kind].most_along_k_us));
}

// Of 16-bit products with two sizes over 64. It errs on the low side, so that weft takes only what it wins.
static double aligned_half_us(const problem *core, const blas_call *call, double sums_us, double traffic_us) {
    const double sums = 0.966, exposed_terms = 123, memory = 1.05, rows_memory = 0.12, off_sector = 1.1,
                 on_lines = 0.95, off_sector_d = 0.385;
    const double step_us = 0.104, split_us = 4.69, fill_us = 2.07, small = 1.25, finish_terms = 177,
                 gelu_terms = 177;
    double k = (double)core->k, steps = k / 64, short_side = (double)smaller(core->m, core->n);
    int alignment = input_alignment(call);
    double skew = alignment < 32 ? off_sector : alignment < 128 ? 1 : on_lines;
    double terms = exposed_terms + (has(core, SLOT_C) ? finish_terms : 0) +
                   (core->activation > WEFT_RELU ? gelu_terms : 0);
    // Small problems get small tiles, which multiply more slowly.
    sums_us *= (sums + terms / fmax(k, 256)) * skew * (1 + small * fill_us / (fill_us + sums_us));
    traffic_us *= memory + rows_memory * fmin(short_side, 128) / 128 +
                  (output_alignment(call) < 32) * written_share(core) * off_sector_d;
    // With few tiles it takes a while to get along k, or to split it.
    double along_k_us = fmin(steps * step_us, core->batches > 1 ? INFINITY : split_us);
    double us = all_overlapped_us(sums_us, traffic_us, along_k_us);
    // It is hardest to beat where a short k has a last step to fill and weights of a few megabytes.
    return us - (core->k % 64 && core->k < 1024 && short_side <= 128) * fmin(us / 6, 0.5);
}

// The same for kernels from older cards.
static double unaligned_half_us(const problem *core, const blas_call *call, double sums_us,
                                double traffic_us) {
    const double start_us = 1.95, sums = 6.36, word_sums = 3.1, memory = 2.37, word_memory = 1.34,
                 odd_d = 0.123, step_us = 1.53, word_step_us = 0.725, split_us = 6.69;
    int of_d = output_alignment(call);
    bool has_words = smaller(input_alignment(call), of_d) >= 4;
    double k = (double)core->k;
    double along_k_us =
        fmin(k / 64 * (has_words ? word_step_us : step_us), core->batches > 1 ? INFINITY : split_us);
    sums_us *= has_words ? word_sums : sums;
    traffic_us *= (has_words ? word_memory : memory) + (of_d < 16) * written_share(core) * odd_d;
    return start_us + sqrt(sums_us * sums_us + traffic_us * traffic_us + along_k_us * along_k_us);
}

// With only one long side, most of each tile is empty, and few loads are in flight. Times scatter by a fifth,
// so these are for the faster kernels.
static double thinness(const problem *core, const blas_call *call) {
    int64_t long_side = larger(core->m, core->n), short_side = smaller(core->m, core->n);
    bool is_wide_type = type_bits(call->a.type) >= 32, is_long_sum = core->k > long_side;
    int64_t most = is_wide_type ? 64 : 32;
    if (core->batches > 1) return is_wide_type && long_side <= 32 && core->k <= 32 ? 1.1 : 1;
    if (core->k == 1 && is_wide_type)
        return has(core, SLOT_C) || short_side < 16 || call->a.type == WEFT_F32 ? 1.4 : 0.95;
    if (short_side == 1 && is_wide_type && smaller(long_side, core->k) > most) return 1.08;
    if (short_side > most || smaller(long_side, core->k) > most || larger(long_side, core->k) <= 1024)
        return 1;
    if (short_side == 1) return is_long_sum ? 1.15 : is_wide_type ? 1.3 : 1.5;
    if (is_complex(call->a.type) && is_long_sum) return 1;
    bool is_thin = smaller(short_side, core->k) <= 16;
    if (call->a.type == WEFT_C32) return is_thin ? 1.2 : 1;
    if (is_wide_type && !is_long_sum)
        return call->a.type == WEFT_C64 ? (is_thin ? 1.45 : 1.25) : is_thin ? 1.3 : 1.03;
    return short_side <= 16 || (is_wide_type && vendor_alignment(&call->a) < 16) ? 1.35 : 1.1;
}

static double gemm_us(const problem *core, const blas_call *call, compute_mode mode,
                      const device_model *model) {
    // The least that a block occupies its processor.
    const double block_us = call->m == 1 || call->n == 1 ? 0.12 : call->a.type == WEFT_C64 ? 0.22 : 0.4;
    double blocks = (double)divide_up(core->m, 128) * (double)divide_up(core->n, 128) * (double)core->batches;
    rate units = gemm_rate(call->a.type, mode);
    if (units == RATE_8_BIT)
        return fmax(fmax(byte_gemm_us(core, call, model), vendor_least_us(core, model)),
                    blocks * block_us / model->processors);
    efficiency share = gemm_efficiency(call, units);

    bool has_square_tiles = units == RATE_F32 || units == RATE_F64;
    int64_t long_side = larger(core->m, core->n);
    int64_t short_side = smaller(core->m, core->n);
    int64_t short_tile = has_square_tiles ? 32 : 8;
    double outputs = (double)round_up(long_side, has_square_tiles ? 32 : 64) *
                     (double)(short_side == 1 ? 1 : round_up(short_side, short_tile)) * (double)core->batches;
    double flops = outputs * (double)round_up(core->k, 8) * (is_complex(call->a.type) ? 8 : 2);
    if (call->routine != BLAS_GEMM) flops *= 0.6; // A triangle, and the whole tiles along its edge.

    // Arithmetic and traffic overlap only in part.
    double sums_us = flops / (model->flops_per_us[units] * share.rate);
    double traffic_us = problem_bytes(core) / (model->bytes_per_us * share.memory);
    double busy_us = hypot(sums_us, traffic_us);
    if (units == RATE_16_BIT && (core->m > 64) + (core->n > 64) + (core->k > 64) >= 2 &&
        (short_side > 1 || share.memory > 0.9)) {
        busy_us = (share.rate > 0.5 ? aligned_half_us : unaligned_half_us)(core, call, sums_us * share.rate,
                                                                           traffic_us * share.memory);
        return fmax(model->launch_us + LEAST_START_US + busy_us, vendor_least_us(core, model));
    }
    // The 16-bit kernels overlap them better, but few tiles take a while to get along k, or to split it.
    if (units == RATE_16_BIT && share.rate > 0.5) {
        sums_us *= 0.943 + 170 / fmax((double)core->k, 256); // Each tile's epilogue is exposed.
        traffic_us *= 1 + 0.11 * (double)smaller(short_side, 128) / 128;
        double along_k_us = fmin((double)core->k / 700, fmin(2.7 + (double)core->k / 3900, 12));
        busy_us = fmax(cbrt(pow(sums_us, 3) + pow(traffic_us, 3)), along_k_us);
    }
    busy_us *= thinness(core, call);
    // A long sum into a few outputs is split, and put together by a second launch.
    if (units == RATE_16_BIT && long_side <= 64 && core->k > 1 << 16) busy_us = fmax(busy_us, 8);
    // f32 kernels walk along k slowly, and split it only at the price of a second launch.
    if (units == RATE_F32) busy_us += fmin((double)core->k / 115, 8);
    double start_us = GEMM_START_US - (units == RATE_16_BIT && core->k <= 64 && core->batches == 1) * 0.6;
    return model->launch_us + start_us + fmax(busy_us, blocks * block_us / model->processors);
}

double vendor_least_us(const problem *p, const device_model *model) {
    bool is_gemm = kind_of(p) == KIND_MATMUL && smaller(smaller(p->m, p->n), p->k) > 1;
    double us = roofline_us(p, model, 1.05, 1);
    // The 16-bit kernels start faster with a short k, and hide a part of their start behind a few megabytes.
    double hidden_us = p->k < 256 && p->batches == 1 ? 1.2 : fmin((us - model->launch_us) / 2, 0.7);
    if (!is_gemm || type_bits(p->operands[SLOT_A].type) != 16) hidden_us = 0;
    return (is_gemm ? GEMM_START_US : LEAST_START_US) - hidden_us + us;
}

double vendor_us(const problem *core, const blas_call *call, compute_mode mode, const device_model *model) {
    static const struct {
        double start_us, memory_share;
    } STREAMING[BLAS_ROUTINE_COUNT] = {
        [BLAS_GEMV] = {2.4, 0.93}, [BLAS_GER] = {1.5, 0.6},   [BLAS_GERC] = {1.5, 0.6},
        [BLAS_GEAM] = {1, 0.85},   [BLAS_AXPY] = {0.6, 0.87}, [BLAS_SCAL] = {0.6, 0.77},
        [BLAS_COPY] = {0.6, 0.74}, [BLAS_SWAP] = {0.6, 0.85}, [BLAS_DOT] = {2.8, 0.96},
        [BLAS_DOTC] = {2.8, 0.96}, [BLAS_NRM2] = {8, 0.78},   [BLAS_ASUM] = {2.8, 0.9},
    };
    if (STREAMING[call->routine].memory_share == 0) return gemm_us(core, call, mode, model);
    double start_us = STREAMING[call->routine].start_us;
    if (call->routine == BLAS_NRM2 && (BIT(call->a.type) & DOUBLE_TYPES)) start_us *= 2;
    // A tiny gemv is one short launch.
    if (call->routine == BLAS_GEMV && larger(larger(core->m, core->n), core->k) <= 256)
        start_us = LEAST_START_US;
    // gemv reads rows of f32 slowly, and gives each short row a warp that it can't fill.
    double slowness = 1;
    if (call->routine == BLAS_GEMV && call->a.op != BLAS_PLAIN && call->a.type == WEFT_F32)
        slowness = core->k <= 64 ? 1.45 : 1.12;
    // A few long sums leave it little to spread over the card.
    if (call->routine == BLAS_GEMV && larger(core->m, core->n) <= 32) slowness = 1.2;
    if (call->routine == BLAS_GEMV && core->k <= 64) slowness = fmax(slowness, core->k <= 4 ? 1.3 : 1.15);
    return model->launch_us + start_us +
           slowness * problem_bytes(core) / (model->bytes_per_us * STREAMING[call->routine].memory_share);
}
