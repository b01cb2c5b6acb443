// The solver `warp-product`.
#include "gpu/bandwidth/launch.h"
#include "gpu/bandwidth/solvers.h"

#include <stdlib.h>

enum {
    NARROW = 64,
    TILE_HEIGHT = 2 * WARP_ROWS,
    BLOCK_WARPS = WARP_KERNEL_THREADS / WARP_THREADS,
    SLICE_MULTIPLE = 8,
    SHORTEST_SLICE = 64,
    LONGEST_SLICE = 1 << 30,
};

enum { SETTING_AHEAD, SETTING_SLICES, SETTING_TURN };
static const setting_choice STEPS[] = {{"0", 0}, {"2", 2}, {"4", 4}, {NULL, 0}};
static const setting_spec SETTINGS[] = {
    {"ahead", 0, 0, STEPS}, {"slices", 1, 1 << 16, NULL}, {"turn", 0, 1, NULL}, {0}};

static const char *warp_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)fit;
    if (kind_of(p) != KIND_MATMUL || !is_complex(p->operands[SLOT_A].type))
        return "it multiplies only complex matrices";
    if ((p->m > NARROW) + (p->n > NARROW) + (p->k > NARROW) > 1) return "two of the sizes must be 64 or less";
    if (nvidia_architecture(model) < TENSOR_ARCHITECTURE) return "the card has no tensor cores for f64";
    const char *why = bandwidth_product_needs(p, n);
    n->epilogue = has_no_epilogue(p);
    if (!why) why = why_not_elements(&p->operands[SLOT_D], p->operands[SLOT_A].type);
    return why;
}

static warp_side side_of(const problem *p, slot which, int most_lines) {
    const operand *o = &p->operands[which];
    int64_t element = bytes_of(o->type, 1), lines = which == SLOT_A ? p->m : p->n,
            tiles = pieces(lines, most_lines);
    return (warp_side){lines,
                       tiles,
                       (which == SLOT_A ? o->row_stride : o->col_stride) * element,
                       (which == SLOT_A ? o->col_stride : o->row_stride) * element,
                       most_lines == TILE_HEIGHT ? TILE_HEIGHT
                                                 : (int32_t)round_up(pieces(lines, tiles), WARP_ROWS),
                       which,
                       0};
}

static double padded_outputs(int64_t rows, int64_t cols) {
    return (double)round_up(rows, TILE_HEIGHT) * (double)round_up(cols, WARP_ROWS);
}

// Thousands of lines are read at once, in pieces too short for memory. Prefetching them makes it worse.
static bool is_scattered_sum(const problem *p, const warp_job *job) {
    return job->slicing.slices > 1 && p->operands[SLOT_A].col_stride == 1 &&
           p->operands[SLOT_B].row_stride == 1;
}

// The factors are fitted to 150 problems on an H100, which they predict to within about 15%.
static double warps_us(const problem *p, const device_model *model, const warp_job *job) {
    double slices = job->slicing.slices, terms = (double)round_up(p->k, WARP_TERMS(WEFT_C64));
    double flops = 8 * (double)p->batches * padded_outputs(job->rows.lines, job->cols.lines) * terms;
    double warps = (double)(p->batches * job->rows.tiles * job->cols.tiles) * slices;
    double waiting_us =
        fmax(1, warps / (model->processors * WARP_KERNEL_BLOCKS * BLOCK_WARPS)) * (2 + 0.1 * terms / slices);
    double busy_us = all_overlapped_us(flops / model->flops_per_us[RATE_F64] / 0.7,
                                       1.15 * problem_bytes(p) / model->bytes_per_us, waiting_us);
    double combining_us = COMBINE_US + 2 * slices * (double)job->slice_bytes / model->bytes_per_us;
    busy_us *= p->operands[SLOT_A].type == WEFT_C32 ? 1.3
               : is_scattered_sum(p, job)           ? 1.25
               : slices > 1                         ? 1.03
               : p->batches > 1                     ? 0.92
                                                    : 1.05;
    return model->launch_us + 2 + busy_us + (slices > 1 ? combining_us : 0);
}

static const char *plan_warps(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    if (nvidia_architecture(model) < TENSOR_ARCHITECTURE) return "its kernel was compiled for an older card";
    // A long side gives the rows, so that the warps that share its lines are neighbours.
    bool turns =
        larger(p->m, p->n) > NARROW ? p->n > p->m : padded_outputs(p->n, p->m) < padded_outputs(p->m, p->n);
    turns = setting_or(&o->settings, SETTING_TURN, turns);
    warp_job *job = &plan->job.warps;
    *job = (warp_job){.rows = side_of(p, turns ? SLOT_B : SLOT_A, TILE_HEIGHT),
                      .cols = side_of(p, turns ? SLOT_A : SLOT_B, WARP_TILE_BLOCKS * WARP_ROWS),
                      .slicing = {.is_plain = true}};
    int64_t tiles = p->batches * job->rows.tiles * job->cols.tiles;
    int64_t resident = (int64_t)model->processors * WARP_KERNEL_BLOCKS * BLOCK_WARPS;
    int64_t slice_bytes = bytes_of(p->operands[SLOT_A].type, p->batches * p->m * p->n);
    int64_t most = smaller(smaller(resident / tiles, p->k / SHORTEST_SLICE),
                           (int64_t)o->scratch_limit / larger(slice_bytes, 1));
    int64_t wanted = larger(setting_or(&o->settings, SETTING_SLICES, most), 1);
    job->slice_terms = pieces(pieces(p->k, wanted), SLICE_MULTIPLE) * SLICE_MULTIPLE;
    int64_t slices = pieces(p->k, job->slice_terms), blocks = pieces(tiles * slices, BLOCK_WARPS);
    if (blocks > MOST_BLOCKS || job->slice_terms > LONGEST_SLICE) return "it is too large for one launch";
    job->slicing.slices = (int32_t)slices, job->slice_bytes = slice_bytes;
    job->slicing.early_rounds =
        (int16_t)setting_or(&o->settings, SETTING_AHEAD, is_scattered_sum(p, job) ? 0 : 2);
    operand partials = dense_operand(p->operands[SLOT_A].type, 0, problem_extents(p, SLOT_D), p->n);
    operand d = slices > 1 ? partials : p->operands[SLOT_D];
    job->batch_step = bytes_of(d.type, 1) * d.batch_stride;
    job->rows.output_step = bytes_of(d.type, 1) * (turns ? d.col_stride : d.row_stride);
    job->cols.output_step = bytes_of(d.type, 1) * (turns ? d.row_stride : d.col_stride);
    plan->launches[0] =
        (kernel_launch){.kernel = KERNEL_WARP_PRODUCT, .grid = {(unsigned)blocks, 1, WARP_KERNEL_THREADS, 0}};
    plan->least_architecture = TENSOR_ARCHITECTURE;
    o->estimate = (estimate){.us = warps_us(p, model, job)};
    return slices > 1 ? plan_combining(p, plan, &o->estimate) : NULL;
}

static const char *warp_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan;
    return plan_warps(core, model, o, &plan);
}

static weft_status warp_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_warps, 0, o, state);
}

const solver warp_product_solver = {.name = "warp-product",
                                    .settings = SETTINGS,
                                    .needs = warp_needs,
                                    .estimate = warp_estimate,
                                    .prepare = warp_prepare,
                                    .run = bandwidth_run,
                                    .release = bandwidth_release};
