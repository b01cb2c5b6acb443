// The solvers `vector-map` and `vector-reduce`.
#include "gpu/bandwidth/launch.h"
#include "gpu/bandwidth/solvers.h"

#include <stdlib.h>

enum {
    RESIDENT_BLOCKS = 4,
    // The memory that a thread's elements may span. With more in flight, maps with gaps lose up to 15%.
    MAP_THREAD_BYTES = 56,
    REDUCE_THREAD_BYTES = 128,
    // One block is done with this many spans before a second launch would be.
    SPANS_WITHOUT_SLICES = 3,
};

enum { SETTING_AHEAD, SETTING_DEPTH, SETTING_SLICES };
#define DEPTH_SPEC                                                                                           \
    { "depth", 1, 8, NULL }
static const setting_spec MAP_SETTINGS[] = {AHEAD_SPEC, DEPTH_SPEC, {0}};
static const setting_spec REDUCE_SETTINGS[] = {AHEAD_SPEC, DEPTH_SPEC, {"slices", 1, MOST_SLICES, NULL}, {0}};

static const double SPAN_US = 0.55, MAP_SHARE = 0.95, REDUCE_SHARE = 1;

static bool is_packed(const operand *o) {
    return !o->type || (o->col_stride == 1 && operand_alignment(o) >= UNIT_BYTES);
}

// The memory that each element brings with it.
static int64_t footprint(const operand *o) {
    return o->type ? smaller(bytes_of(o->type, llabs(o->col_stride)), 2 * SECTOR_BYTES) : 0;
}

static vector_job job_for(const problem *p, const settings *s, int units, bool all_are_packed,
                          int64_t best_depth) {
    int64_t element = bytes_of(p->operands[SLOT_A].type, 1), in_unit = UNIT_BYTES / element;
    int64_t most = all_are_packed ? units : ELEMENTS_AT_ONCE(units * in_unit);
    int64_t depth = smaller(setting_or(s, SETTING_DEPTH, larger(best_depth, 1)), most);
    return (vector_job){.span = (int32_t)(MAX_BLOCK_THREADS * depth * (all_are_packed ? in_unit : 1)),
                        .sector_elements = (int32_t)larger(
                            SECTOR_BYTES / larger(footprint(&p->operands[SLOT_A]), element), 1),
                        .is_packed = all_are_packed};
}

// ---- Maps ----

static const char *map_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit, (void)n;
    const uint32_t scalars =
        1U << SLOT_ALPHA_TIMES | 1U << SLOT_ALPHA_OVER | 1U << SLOT_BETA_TIMES | 1U << SLOT_BETA_OVER;
    if (kind_of(p) != KIND_MAP || p->m * p->batches * p->heads != 1)
        return "it takes only a map of one vector";
    if (!has_only(p, 1U << SLOT_A | 1U << SLOT_C | 1U << SLOT_D | scalars)) return "it takes no scales";
    if (p->operands[SLOT_C].conjugate) return "it takes no conjugated addend";
    weft_type type = p->operands[SLOT_D].type;
    const char *why = why_not_elements(&p->operands[SLOT_A], type);
    if (!why && has(p, SLOT_C)) why = why_not_elements(&p->operands[SLOT_C], type);
    return why ? why : why_not_elements(&p->operands[SLOT_D], type);
}

static const char *plan_map(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    const operand *a = &p->operands[SLOT_A], *c = &p->operands[SLOT_C], *d = &p->operands[SLOT_D];
    vector_job *job = &plan->job.vector;
    bool all_are_packed = is_packed(a) && is_packed(c) && is_packed(d);
    int64_t touched = larger(footprint(d) + (p->a_is_d ? 0 : footprint(a)), 1);
    *job = job_for(p, &o->settings, MAP_UNITS, all_are_packed,
                   !all_are_packed              ? MAP_THREAD_BYTES / touched
                   : p->routine == ROUTINE_SWAP ? 1
                                                : MAP_UNITS);
    job->has_device_scalars = has_device_scalars(p);
    job->keeps_bits = has_no_epilogue(p) && !a->conjugate;
    int64_t blocks = pieces(p->n, job->span);
    if (blocks > MOST_BLOCKS) return "the vector is too long for one launch";
    plan->launches[0] =
        (kernel_launch){.kernel = KERNEL_VECTOR_MAP, .grid = {(unsigned)blocks, 1, MAX_BLOCK_THREADS, 0}};
    plan_prefetch(plan, model, &o->settings, RESIDENT_BLOCKS, job->span * touched);
    o->estimate.us = roofline_us(p, model, 1, MAP_SHARE) - launch_gap_us(model);
    return NULL;
}

static const char *map_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan;
    return plan_map(core, model, o, &plan);
}

static weft_status map_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_map, 0, o, state);
}

const solver vector_map_solver = {.name = "vector-map",
                                  .settings = MAP_SETTINGS,
                                  .needs = map_needs,
                                  .estimate = map_estimate,
                                  .prepare = map_prepare,
                                  .run = bandwidth_run,
                                  .release = bandwidth_release};

// ---- Reductions ----

static const char *reduce_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit, (void)n;
    if (kind_of(p) != KIND_REDUCE || p->routine == ROUTINE_SUM || p->m != 1)
        return "it takes only dot, nrm2, asum and iamax";
    if (p->batches * p->heads > MOST_BLOCKS) return "there are too many batches for one launch";
    weft_type type = p->operands[SLOT_A].type;
    const char *why = why_not_elements(&p->operands[SLOT_A], type);
    return why || !has(p, SLOT_B) ? why : why_not_elements(&p->operands[SLOT_B], type);
}

static const char *plan_reduce(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B];
    vector_job *job = &plan->job.vector;
    int64_t touched = larger(footprint(a) + footprint(b), 1);
    *job =
        job_for(p, &o->settings, REDUCE_UNITS, is_packed(a) && is_packed(b), REDUCE_THREAD_BYTES / touched);
    int64_t rows = p->batches * p->heads, spans = pieces(p->k, job->span);
    int resident_blocks = RESIDENT_BLOCKS - (p->arithmetic == ARITHMETIC_C64);
    int64_t resident = (int64_t)model->processors * resident_blocks;
    if (!setting_given(&o->settings, SETTING_SLICES)) {
        int64_t most = smaller(resident / rows, MOST_SLICES);
        // One block of each row reads the mail.
        most = can_mail(model, 2 * rows * most)
                   ? most - 1
                   : smaller(most, (int64_t)(o->scratch_limit / PARTIAL_BYTES) / rows);
        // As few as take the same number of rounds.
        int64_t even = pieces(spans, pieces(spans, larger(most, 1)));
        setting_set(&o->settings, SETTING_SLICES, spans <= SPANS_WITHOUT_SLICES ? 1 : even);
    }
    int64_t slices = o->settings.values[SETTING_SLICES];
    bool mails = slices > 1 && can_mail(model, 2 * rows * slices), combines = slices > 1 && !mails;
    job->slicing =
        (slicing){.slices = (int32_t)slices, .is_plain = !why_not_elements(&p->operands[SLOT_D], a->type)};
    gpu_grid grid = {(unsigned)rows, (unsigned)slices, MAX_BLOCK_THREADS,
                     MAX_BLOCK_THREADS * PARTIAL_BYTES + (mails ? 2 * (unsigned)slices * LETTER_BYTES : 0)};
    plan->launches[0] = (kernel_launch){.kernel = KERNEL_VECTOR_REDUCE, .grid = grid};
    grid.slices = 1;
    if (combines) plan->launches[1] = (kernel_launch){.kernel = KERNEL_VECTOR_COMBINE, .grid = grid};
    // In a longer sum, it holds up the end of the kernel before by as much as it gains.
    if (p->k * rows * touched <= (int64_t)model->cache_bytes / 5)
        plan_prefetch(plan, model, &o->settings, resident_blocks, job->span * touched);
    if (mails) plan_mail(plan);

    double rounds = (double)pieces(rows * slices, resident) * (double)pieces(spans, slices);
    o->estimate.scratch = combines ? (uint64_t)(rows * slices * PARTIAL_BYTES) : 0;
    o->estimate.us = fmax(roofline_us(p, model, 1, REDUCE_SHARE), model->launch_us + rounds * SPAN_US) -
                     launch_gap_us(model) +
                     (combines ? COMBINE_US
                      : mails  ? MAIL_US
                               : 0);
    return NULL;
}

static const char *reduce_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan;
    return plan_reduce(core, model, o, &plan);
}

static weft_status reduce_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_reduce, 1U << SETTING_SLICES, o, state);
}

const solver vector_reduce_solver = {.name = "vector-reduce",
                                     .settings = REDUCE_SETTINGS,
                                     .needs = reduce_needs,
                                     .estimate = reduce_estimate,
                                     .prepare = reduce_prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};
