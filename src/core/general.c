// The host's side of the general solver: which passes a problem takes, and over what grid.
#include "core/general.h"

// A GPU reduction is split until it has this many items for each processor, or each has this few terms.
enum { ITEMS_PER_PROCESSOR = 1024, FEWEST_TERMS = 16, COMBINED_AT_ONCE = 64, SHORTEST_BLOCK = 64 };
enum { DENSE_FROM_OUTPUTS = 2048 }; // For each processor.

problem copy_problem(const operand *from, const operand *to, extents size) {
    problem p = {.routine = from ? ROUTINE_COPY : ROUTINE_FILL,
                 .m = size.rows,
                 .n = size.cols,
                 .batches = size.batches,
                 .heads = size.heads,
                 .alpha = {from != NULL, 0}};
    if (from) p.operands[SLOT_A] = *from;
    p.operands[SLOT_D] = *to;
    p.operands[SLOT_A].block_rows = p.operands[SLOT_A].block_cols = from != NULL;
    p.operands[SLOT_D].block_rows = p.operands[SLOT_D].block_cols = 1;
    problem_normalise(&p);
    return p;
}

static bool is_move(const problem *p) {
    const operand *a = &p->operands[SLOT_A], *d = &p->operands[SLOT_D];
    return kind_of(p) == KIND_MAP && a->type == d->type && a->type != WEFT_E2M1 && !a->conjugate &&
           !p->groups && has_no_epilogue(p);
}

static pass grid(const problem *p, pass_kind kind, int64_t rows, int64_t strips, bool tiled) {
    pass s = {.kind = kind, .rows = rows, .strips = strips, .tiled = tiled};
    if (tiled) rows = round_up(rows, TILE_ROWS), strips = round_up(strips, TILE_STRIPS);
    s.items = s.located = p->batches * p->heads * rows * strips;
    return s;
}

// Rounding errors grow least when there are as many blocks as terms in each.
static int64_t block_for(int64_t terms) {
    return larger(SHORTEST_BLOCK, (int64_t)sqrt((double)terms));
}

static weft_status run(const queue *q, const problem *p, const pass *s) {
    return s->items ? q->device->services->run_pass(q, p, s) : WEFT_OK;
}

static bool wants_tiles(const problem *p) {
    return kind_of(p) == KIND_MAP && p->m >= TILE_ROWS / 2 &&
           (runs_down_columns(&p->operands[SLOT_A]) || runs_down_columns(&p->operands[SLOT_C]));
}

static weft_status run_move(const queue *q, const problem *p) {
    const operand *d = &p->operands[SLOT_D];
    int64_t run_bytes = (int64_t)q->device->services->strip_width * MOVE_BYTES_PER_LANE;
    int64_t length = run_bytes / bytes_of(d->type, 1);
    bool shifted = q->device->model.is_gpu && d->col_stride == 1 && operand_alignment(d) < run_bytes;
    pass s = grid(p, PASS_MOVE, p->m, divide_up(p->n, length) + shifted, wants_tiles(p));
    s.shifted = shifted;
    return run(q, p, &s);
}

static bool has_dense_rows(const operand *o) {
    return o->type != WEFT_E2M1 && type_bits(o->type) <= 32 && (o->col_stride == 0 || o->col_stride == 1);
}

static int64_t dense_strips(const problem *p) {
    return round_up(divide_up(output_cols(p), DENSE_STRIP), INTERLEAVED);
}

// Narrow strips are faster for few outputs, since they have more threads, and for rows that leave most of the
// wide ones empty. Two builds may fuse other multiply-adds, so an invariant problem keeps to one.
static bool is_dense_map(const problem *p, const device_model *model) {
    if (!model->is_gpu || kind_of(p) != KIND_MAP || p->arithmetic != ARITHMETIC_F32 || p->triangle ||
        p->groups || p->invariant || !has_only(p, DENSE_SLOTS))
        return false;
    if (p->heads > 1 || larger(p->batches, larger(p->m, p->n)) > INT32_MAX) return false;
    for (slot which = SLOT_A; which <= SLOT_Z; which++)
        if (!has_dense_rows(&p->operands[which])) return false;
    return p->batches * p->heads * p->m * output_cols(p) >= (int64_t)model->processors * DENSE_FROM_OUTPUTS &&
           dense_strips(p) * DENSE_STRIP <= 2 * output_cols(p);
}

static pass store_pass(const queue *q, const problem *p) {
    if (is_dense_map(p, &q->device->model)) return grid(p, PASS_DENSE, p->m, dense_strips(p), false);
    return grid(p, PASS_STORE, p->m, divide_up(output_cols(p), q->device->services->strip_width),
                wants_tiles(p));
}

static weft_status run_output(const queue *q, const problem *p) {
    int64_t strips = divide_up(output_cols(p), q->device->services->strip_width);
    pass passes[3];
    int count = 0;
    if (p->computes_scale_d) {
        extents blocks = stored_extents(p, SLOT_SCALE_D);
        passes[count++] = grid(p, PASS_SCALES, blocks.rows, blocks.cols, false);
    }
    if (p->gradient == GRADIENT_Y_COLUMNS) passes[count++] = grid(p, PASS_GRADIENT, 1, strips, false);
    if (p->gradient == GRADIENT_Y_ROWS) passes[count++] = grid(p, PASS_GRADIENT, p->m, 1, false);
    passes[count] = store_pass(q, p);
    passes[count].items = larger(passes[count].items, p->groups);
    for (pass *s = passes; s <= passes + count; s++) {
        s->block = block_for(p->k);
        s->fault_address = q->device->fault_address;
        TRY(run(q, p, s));
    }
    return WEFT_OK;
}

static int64_t rows_in_all(const problem *p) {
    return p->batches * p->heads * p->m;
}

// Each level of partial results is at most half the one before, so all fit in twice the first.
static int64_t slices_within(const problem *p, const device_model *model, uint64_t scratch) {
    if (!model->is_gpu || !rows_in_all(p)) return 1;
    int64_t wanted =
        smaller(p->k / FEWEST_TERMS, (int64_t)model->processors * ITEMS_PER_PROCESSOR / rows_in_all(p));
    int64_t slices = smaller(wanted, (int64_t)(scratch / PARTIAL_BYTES / 2) / rows_in_all(p));
    return slices < 4 ? 1 : slices;
}

static weft_status run_reduce(const queue *q, const problem *p) {
    int64_t slices = slices_within(p, &q->device->model, q->scratch_bytes);
    pass s = grid(p, PASS_REDUCE, p->m, slices, slices > 1 && runs_down_columns(&p->operands[SLOT_A]));
    s.block = block_for(p->k / slices);
    for (uint64_t unused = q->scratch;;) {
        s.partials_out = slices > 1 ? unused : 0;
        TRY(run(q, p, &s));
        if (slices == 1) return WEFT_OK;
        pass next = grid(p, PASS_COMBINE, p->m, divide_up(slices, COMBINED_AT_ONCE), false);
        next.partials = slices, next.partials_in = unused;
        unused += (uint64_t)(rows_in_all(p) * slices * PARTIAL_BYTES);
        s = next, slices = next.strips;
    }
}

static weft_status run_oriented(const queue *q, const problem *p) {
    if (kind_of(p) == KIND_REDUCE) return run_reduce(q, p);
    if (kind_of(p) == KIND_MAP || (p->k && !is_zero(p->alpha)))
        return is_move(p) ? run_move(q, p) : run_output(q, p);
    // An empty sum is 0 whatever multiplies it, and an alpha of 0 needs no sums.
    problem empty = *p;
    empty.k = 0, empty.alpha = (host_number){0, 0};
    return run_output(q, &empty);
}

weft_status general_run(const queue *q, const problem *p) {
    problem oriented = *p;
    problem_orient(&oriented);
    return run_oriented(q, &oriented);
}

uint64_t general_scratch(const problem *p, const device_model *model, uint64_t limit) {
    int64_t slices = kind_of(p) == KIND_REDUCE ? slices_within(p, model, limit) : 1;
    return slices > 1 ? (uint64_t)(2 * slices * rows_in_all(p) * PARTIAL_BYTES) : 0;
}

// One thread's time for one step of a loop that loads, and how many such steps a processor overlaps.
static double step_us(const problem *p, const device_model *model) {
    return model->is_gpu ? 0.7 : kind_of(p) == KIND_MATMUL ? 0.02 : 0.005;
}

static double steps_us(const problem *p, const device_model *model, double items, double steps) {
    double at_once = model->is_gpu ? model->processors * 512.0 : 1;
    return model->launch_us + fmax(1, items / at_once) * steps * step_us(p, model);
}

// Of the memory's speed. Where lines are not aligned, a transposition splits sectors, most of all in a thin
// matrix.
static double moving_share(const problem *p, const device_model *model) {
    if (!model->is_gpu || !wants_tiles(p)) return 0.8;
    bool is_aligned =
        operand_alignment(&p->operands[SLOT_A]) >= 16 && operand_alignment(&p->operands[SLOT_D]) >= 16;
    return is_aligned ? 0.75 : smaller(p->m, p->n) < 256 ? 0.48 : 0.65;
}

// A GPU's maps are bound by instructions. The times are one processor's for one output, fitted to an H100.
static double map_us(const problem *p, const device_model *model) {
    static const double DENSE_US = 2.6e-4, DENSE_STEP_US = 7e-5, NARROW_US = 5.5e-4, NARROW_STEP_US = 1.3e-4;
    double steps = has(p, SLOT_C) + has(p, SLOT_BIAS) + has(p, SLOT_Z) + (p->activation > WEFT_RELU);
    double rows = (double)rows_in_all(p) * (p->gate ? 2 : 1) / model->processors;
    if (is_dense_map(p, model))
        return fmax(roofline_us(p, model, 1, 0.88),
                    model->launch_us +
                        rows * (double)(dense_strips(p) * DENSE_STRIP) * (DENSE_US + DENSE_STEP_US * steps));
    steps += has(p, SLOT_SCALE_A) + has(p, SLOT_SCALE_B) + has(p, SLOT_SCALE_D) + has(p, SLOT_AMAX);
    return fmax(roofline_us(p, model, 1, 0.6),
                model->launch_us + rows * (double)round_up(output_cols(p), GPU_STRIP) *
                                       (NARROW_US + NARROW_STEP_US * steps));
}

double general_us(const problem *p, const device_model *model, uint64_t scratch) {
    double width = model->is_gpu ? 4 : 16, rows = (double)rows_in_all(p);
    double streaming =
        roofline_us(p, model, 1, is_move(p) ? moving_share(p, model) : 0.6) + model->launch_us / 2;
    if (kind_of(p) == KIND_REDUCE) {
        double slices = (double)slices_within(p, model, scratch);
        double levels = ceil(log(slices) / log(COMBINED_AT_ONCE));
        return fmax(streaming, steps_us(p, model, rows * slices, (double)p->k / slices / 4)) +
               levels * steps_us(p, model, 1, COMBINED_AT_ONCE / 4.0);
    }
    double strips = ceil((double)p->n / width), terms = kind_of(p) == KIND_MAP ? 1 : (double)p->k + 3;
    // Where few rows have the same B, a step waits for memory and not for the cache.
    if (model->is_gpu && p->groups && kind_of(p) == KIND_MATMUL) terms *= 3;
    double us = is_move(p) ? streaming : fmax(streaming, steps_us(p, model, rows * strips, terms));
    if (model->is_gpu && kind_of(p) == KIND_MAP && !is_move(p)) us = map_us(p, model) + model->launch_us / 2;
    if (p->computes_scale_d) {
        // One thread goes over each block once more.
        extents size = stored_extents(p, SLOT_SCALE_D);
        double blocks = fmax(1, (double)(size.batches * size.heads * size.rows * size.cols));
        us += fmax(us, steps_us(p, model, blocks, rows * strips / blocks * terms));
    }
    if (p->gradient == GRADIENT_Y_COLUMNS) us += steps_us(p, model, strips, (double)p->m * terms);
    if (p->gradient == GRADIENT_Y_ROWS) us += steps_us(p, model, rows, strips * terms);
    return us;
}

static const char *general_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)p, (void)model, (void)fit;
    n->epilogue = n->scales = n->heads = n->groups = true;
    for (slot which = 0; which < SLOT_COUNT; which++)
        n->operands[which].conjugate = CONJUGATE_ANY;
    return NULL;
}

static const char *general_estimate(const problem *core, const device_model *model, offer *o) {
    o->estimate.scratch = general_scratch(core, model, o->scratch_limit);
    o->estimate.us = general_us(core, model, o->estimate.scratch);
    return NULL;
}

static weft_status general_solve(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o, (void)state;
    return run_oriented(q, core);
}

const solver general_solver = {
    .name = "general", .needs = general_needs, .estimate = general_estimate, .run = general_solve};
