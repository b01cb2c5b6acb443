// The solvers `matrix-vector` and `outer-product`.
#include "gpu/bandwidth/box_layout.h"
#include "gpu/bandwidth/launch.h"
#include "gpu/bandwidth/solvers.h"

#include <stdlib.h>

enum {
    NARROWEST = 4,
    MOST_GEMV_SLICES = 4096,
    LONGEST_PIECE_UNITS = 1 << 14,
    RESIDENT_BLOCKS = 4,
    ROUND_BYTES = MAX_BLOCK_THREADS * LINES_AT_ONCE * UNIT_BYTES
};

enum { SETTING_AHEAD, SETTING_WIDTH, SETTING_SLICES, SETTING_MAIL };
static const setting_spec OUTER_SETTINGS[] = {AHEAD_SPEC, {0}};
static const setting_spec GEMV_SETTINGS[] = {AHEAD_SPEC,
                                             {"width", 2, MAX_BLOCK_THREADS, NULL},
                                             {"slices", 1, MOST_GEMV_SLICES, NULL},
                                             {"mail", 0, 1, NULL},
                                             {0}};

// What the job says of a matrix whose lines are dense, and `stride` elements apart.
static line_job lines_of(const problem *p, const operand *o, int64_t lines, int64_t length, int64_t stride) {
    int64_t element = bytes_of(o->type, 1);
    line_job job = {.lines = lines, .length = length, .line_bytes = stride * element};
    job.span = ((p->batches - 1) * o->batch_stride + (lines - 1) * stride + length) * element;
    job.period = UNIT_BYTES >> __builtin_ctzll((uint64_t)job.line_bytes | UNIT_BYTES);
    uint64_t starts = o->address | (uint64_t)(job.line_bytes | o->batch_stride * element) | UNIT_BYTES;
    int64_t longest_lead = UNIT_BYTES - (int64_t)(starts & -starts);
    job.line_units = pieces(longest_lead + length * element, UNIT_BYTES);
    job.stacks = pieces(lines, (int64_t)job.period * LINES_AT_ONCE) * job.period;
    job.is_shifted = longest_lead > 0;
    return job;
}

// ---- gemv ----

typedef struct gemv_view {
    slot matrix;
    int64_t outputs, output_stride, term_stride, vector_stride;
} gemv_view;

static gemv_view view_of(const problem *p) {
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B];
    if (p->n == 1 && (p->m > 1 || a->col_stride == 1))
        return (gemv_view){SLOT_A, p->m, a->row_stride, a->col_stride, b->row_stride};
    return (gemv_view){SLOT_B, p->n, b->col_stride, b->row_stride, a->col_stride};
}

static const char *gemv_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (kind_of(p) != KIND_MATMUL || smaller(p->m, p->n) > 1 || p->k == 1)
        return "it takes only a matrix times a vector";
    gemv_view view = view_of(p);
    if ((view.output_stride != 1 && view.term_stride != 1) ||
        (view.output_stride | view.term_stride | p->operands[view.matrix].batch_stride) < 0)
        return "the matrix must have dense rows or columns, and no negative stride";
    return bandwidth_product_needs(p, n);
}

// One way to share out a gemv.
typedef struct gemv_cut {
    int width, height, box_outputs;
    int64_t boxes, rounds; // Of one batch, and of a thread with no slices.
    int64_t most_width, slices;
    bool mails;
    double us;
} gemv_cut;

static gemv_cut cut_along(const line_job *job, int most_width) {
    gemv_cut cut = {.rounds = pieces(job->line_units, most_width)};
    cut.width = cut.rounds > 4 ? most_width : (int)pieces(job->line_units, cut.rounds);
    cut.height = (int)smaller(MAX_BLOCK_THREADS / cut.width, job->stacks);
    cut.box_outputs = cut.height * LINES_AT_ONCE;
    cut.boxes = pieces(job->stacks, cut.height);
    return cut;
}

// Where lines start inside a unit, neighbouring boxes share one.
static gemv_cut cut_across(const line_job *job, int most_width, int unit_elements) {
    gemv_cut cut = {.width =
                        (int)smaller(smaller(most_width, MAX_BLOCK_THREADS / job->period), job->line_units)};
    cut.height = (int)smaller(MAX_BLOCK_THREADS / cut.width & -job->period, job->stacks);
    cut.box_outputs =
        cut.width == job->line_units ? (int)job->length : (cut.width - job->is_shifted) * unit_elements;
    cut.boxes = pieces(job->length, cut.box_outputs);
    cut.rounds = pieces(job->lines, (int64_t)cut.height * LINES_AT_ONCE);
    return cut;
}

// What the costs of all cuts share.
typedef struct gemv_task {
    const line_job *job;
    const device_model *model;
    bool is_along, may_mail;
    int unit_elements;
    int64_t batches, number_bytes, most_slices;
    double moving_us;
    double increment; // The vector's, as far as it costs more.
} gemv_task;

static int64_t letters_for_slice(const gemv_task *t, const gemv_cut *cut) {
    return cut->boxes * t->batches * cut->box_outputs * (t->number_bytes > LETTER_BYTES ? 2 : 1);
}

// The constants are fitted to 570 runs on an H100, which they predict to within about 9%.
static void weigh_cut(const gemv_task *t, gemv_cut *cut) {
    const line_job *job = t->job;
    const device_model *model = t->model;
    double blocks = (double)(cut->boxes * t->batches * cut->slices);
    double rounds = ceil((double)cut->rounds / (double)cut->slices);
    double waves = ceil(blocks / (model->processors * RESIDENT_BLOCKS));
    double waiting_us = waves * (1.3 + 0.11 * cut->box_outputs / MAX_BLOCK_THREADS + 0.63 * rounds);
    // Short pieces of a line stream more slowly, and the vector is read again for each box.
    double waste = cut->width < job->line_units ? (0.6 + 0.57 * job->is_shifted) / cut->width : 0;
    // Pieces that start inside a pair of sectors fetch their neighbours' bytes too.
    if (!t->is_along && cut->boxes > 1 && job->line_bytes % 64) waste += 2.4 / cut->width;
    if (t->is_along) waste += 0.05 * t->increment / cut->box_outputs;
    // Blocks that run for long drift apart, and then no longer find each other's vector in the cache.
    if (t->is_along && cut->boxes > 1) waste += t->increment / cut->box_outputs * fmin(rounds / 2000, 0.5);
    double moving_us = t->moving_us * (1.02 + waste);
    double issuing_us = ceil(blocks / model->processors) * rounds * cut->width * cut->height /
                        MAX_BLOCK_THREADS *
                        (0.126 + (t->is_along ? 0.012 * t->increment * t->unit_elements : 0));
    cut->us = model->launch_us - launch_gap_us(model) + 0.45 +
              all_overlapped_us(waiting_us, moving_us, issuing_us) + 0.012 * moving_us / waves;
    // Most of that wait is for a busy memory. Two-byte elements that start anywhere in a unit take their own
    // time.
    bool is_intricate = job->is_shifted && t->unit_elements > 4;
    cut->us -= (cut->slices > 1 || is_intricate ? 0.6 : 1.8) / (1 + t->moving_us);
    // They also take longer to unpack than a few megabytes take to arrive.
    if (t->is_along && t->unit_elements > 4)
        cut->us += 0.8 * t->moving_us / (1 + t->moving_us * t->moving_us / 4);
    int64_t letters = letters_for_slice(t, cut) * cut->slices;
    cut->mails = cut->slices > 1 && t->may_mail && letters <= MOST_LETTERS;
    if (cut->mails)
        cut->us += 1.2 * (double)letters / MOST_LETTERS;
    else if (cut->slices > 1 || !job->slicing.is_plain)
        cut->us += COMBINE_US +
                   2.1 * (double)(letters * smaller(t->number_bytes, LETTER_BYTES)) / model->bytes_per_us;
}

static gemv_cut best_cut(const gemv_task *t, const settings *s) {
    gemv_cut best = {.us = INFINITY};
    int64_t resident = (int64_t)t->model->processors * RESIDENT_BLOCKS * 19 / 20;
    for (int64_t width = setting_or(s, SETTING_WIDTH, NARROWEST); width <= MAX_BLOCK_THREADS; width *= 2) {
        gemv_cut cut =
            t->is_along ? cut_along(t->job, (int)width) : cut_across(t->job, (int)width, t->unit_elements);
        int64_t filling = resident / (cut.boxes * t->batches);
        // None, as many as the mail takes, one wave of blocks, and enough waves to even out their ends.
        int64_t choices[] = {
            1, smaller(filling, MOST_LETTERS / letters_for_slice(t, &cut)), filling,
            smaller(larger(4 * resident / (cut.boxes * t->batches), cut.rounds / 32), MOST_GEMV_SLICES)};
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            if (i && (choices[i] <= cut.slices || setting_given(s, SETTING_SLICES))) continue;
            int64_t most = i == 1 && t->may_mail ? cut.rounds : smaller(cut.rounds, t->most_slices);
            cut.slices = setting_or(s, SETTING_SLICES,
                                    larger(smaller(choices[i], smaller(most, MOST_GEMV_SLICES)), 1));
            weigh_cut(t, &cut);
            if (cut.us < best.us) best = cut, best.most_width = width;
        }
        if (width >= t->job->line_units || setting_given(s, SETTING_WIDTH)) break;
    }
    return best;
}

static const char *plan_gemv(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    gemv_view view = view_of(p);
    const operand *matrix = &p->operands[view.matrix];
    int64_t element = bytes_of(matrix->type, 1), number = bytes_of(arithmetic_type(p->arithmetic), 1);
    bool is_along = view.term_stride == 1;
    line_job *job = &plan->job.lines;
    *job = is_along ? lines_of(p, matrix, view.outputs, p->k, view.output_stride)
                    : lines_of(p, matrix, p->k, view.outputs, view.term_stride);
    job->matrix = view.matrix;
    job->along_step = job->across_step = view.vector_stride * element;
    job->slicing.is_plain = has_plain_epilogue(p);

    gemv_task task = {job,
                      model,
                      is_along,
                      job->slicing.is_plain && can_mail(model, 0) &&
                          setting_or(&o->settings, SETTING_MAIL, 1),
                      (int)(UNIT_BYTES / element),
                      p->batches,
                      number,
                      (int64_t)o->scratch_limit / (p->batches * view.outputs * number),
                      problem_bytes(p) / model->bytes_per_us,
                      (double)smaller(llabs(view.vector_stride), 8)};
    gemv_cut cut = best_cut(&task, &o->settings);
    int64_t boxes = cut.boxes * p->batches, slices = cut.slices;
    bool mails = cut.mails;
    setting_set(&o->settings, SETTING_WIDTH, cut.most_width);
    setting_set(&o->settings, SETTING_SLICES, slices);
    if (boxes > MOST_BLOCKS) return "it has too many outputs for one launch";
    job->width = divisor_of(cut.width), job->height = cut.height;
    job->box_outputs = cut.box_outputs, job->boxes = (uint32_t)cut.boxes;
    job->slicing.slices = (int32_t)slices;
    int64_t sums = is_along ? (int64_t)cut.width * (cut.height | 1) * LINES_AT_ONCE
                            : (int64_t)cut.height * cut.box_outputs;
    if (mails) sums = larger(sums, slices * cut.box_outputs);
    plan->launches[0] = (kernel_launch){
        .kernel = is_along ? KERNEL_LINES_ALONG : KERNEL_LINES_ACROSS,
        .grid = {(unsigned)boxes, (unsigned)slices, MAX_BLOCK_THREADS, (unsigned)(sums * number)}};
    // Prefetches of short pieces cost more than they bring.
    if (is_along || cut.width >= 16) plan_prefetch(plan, model, &o->settings, RESIDENT_BLOCKS, ROUND_BYTES);
    o->estimate = (estimate){.us = cut.us};
    if (mails) plan_mail(plan);
    return !mails && (slices > 1 || !job->slicing.is_plain) ? plan_combining(p, plan, &o->estimate) : NULL;
}

static const char *gemv_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan = {0};
    return plan_gemv(core, model, o, &plan);
}

static weft_status gemv_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_gemv, 1U << SETTING_WIDTH | 1U << SETTING_SLICES, o, state);
}

// Each width, with its best slices.
static int gemv_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    int count = 0;
    if (setting_given(&base->settings, SETTING_WIDTH)) return 0;
    for (int width = NARROWEST; width <= MAX_BLOCK_THREADS && count < capacity; width *= 2) {
        bandwidth_plan plan = {0};
        variants[count] = *base;
        setting_set(&variants[count].settings, SETTING_WIDTH, width);
        count += !plan_gemv(core, &q->device->model, &variants[count], &plan);
        if (width >= plan.job.lines.line_units) break;
    }
    return count;
}

const solver matrix_vector_solver = {.name = "matrix-vector",
                                     .settings = GEMV_SETTINGS,
                                     .needs = gemv_needs,
                                     .estimate = gemv_estimate,
                                     .variants = gemv_variants,
                                     .prepare = gemv_prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};

// ---- Outer products ----

// Whether their units hold the same elements. A key tells only whether an address is aligned.
static bool lies_as_d(const problem *p) {
    const operand *c = &p->operands[SLOT_C], *d = &p->operands[SLOT_D];
    return p->c_is_d || (c->batch_stride == d->batch_stride && c->row_stride == d->row_stride &&
                         c->col_stride == d->col_stride && (c->address | d->address) % UNIT_BYTES == 0);
}

static const char *outer_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (kind_of(p) != KIND_MATMUL || p->k > MOST_OUTER_TERMS(p->operands[SLOT_A].type))
        return "k is too long for it, or it is no product";
    if (!has_plain_epilogue(p)) return "its epilogue is only host scalars and a C of the inputs' type";
    if (p->operands[SLOT_D].col_stride != 1 || (has(p, SLOT_C) && !lies_as_d(p)))
        return "D must have dense rows or columns, and C must lie as D does";
    return bandwidth_product_needs(p, n);
}

// A write that fills only a part of 64 bytes is slow, unless C has brought them into the cache.
static double outer_us(const problem *p, const device_model *model, const line_job *job, int64_t blocks) {
    bool splits = !has(p, SLOT_C) && operand_alignment(&p->operands[SLOT_D]) < 2 * SECTOR_BYTES;
    double lines = (double)(p->batches * job->lines);
    double bytes = problem_bytes(p) * (p->k > 1 ? 1.2
                                       : splits ? 1.1
                                                : 1.07) +
                   lines * (splits            ? 250
                            : job->is_shifted ? 100
                                              : 20);
    double waiting_us = (0.85 + 0.5 * (double)p->k) * (double)blocks / (model->processors * RESIDENT_BLOCKS);
    return model->launch_us - launch_gap_us(model) + 0.2 + 0.2 * (double)p->k +
           all_overlapped_us(bytes / model->bytes_per_us, waiting_us, 0);
}

static const char *plan_outer(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    const operand *d = &p->operands[SLOT_D];
    line_job *job = &plan->job.lines;
    *job = lines_of(p, d, p->m, p->n, d->row_stride);
    job->along_step = p->operands[SLOT_B].col_stride * bytes_of(d->type, 1);
    job->across_step = p->operands[SLOT_A].row_stride * bytes_of(d->type, 1);
    int64_t boxes = pieces(job->line_units, LONGEST_PIECE_UNITS);
    job->boxes = (uint32_t)boxes;
    job->width.value =
        (uint32_t)(boxes > 1 ? round_up(pieces(job->line_units, boxes), WARP_THREADS) : job->line_units);
    int64_t blocks = pieces(p->batches * job->stacks * boxes * job->width.value, MAX_BLOCK_THREADS);
    if (blocks > MOST_BLOCKS) return "it has too many outputs for one launch";
    plan->launches[0] =
        (kernel_launch){.kernel = KERNEL_LINES_OUTER, .grid = {(unsigned)blocks, 1, MAX_BLOCK_THREADS, 0}};
    plan_prefetch(plan, model, &o->settings, RESIDENT_BLOCKS, ROUND_BYTES);
    o->estimate = (estimate){.us = outer_us(p, model, job, blocks)};
    return NULL;
}

static const char *outer_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan = {0};
    return plan_outer(core, model, o, &plan);
}

static weft_status outer_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_outer, 0, o, state);
}

const solver outer_product_solver = {.name = "outer-product",
                                     .settings = OUTER_SETTINGS,
                                     .needs = outer_needs,
                                     .estimate = outer_estimate,
                                     .prepare = outer_prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};
