#include "cpu/openblas.h"

#include "core/general.h"
#include "cpu/openblas_library.h"

static const blas_features FEATURES = {.routines = ALL_BLAS_ROUTINES & ~BIT(BLAS_GEAM),
                                       .gemm_types = BLAS_TYPES};

static const double SMALL_FLOPS = 1e5;

static const char *openblas_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model;
    (void)fit;
#ifndef __x86_64__
    // There it sums in a wider type. Elsewhere it rescales, and some releases make NaN of an infinity.
    if (p->routine == ROUTINE_NRM2) return "its nrm2 is trusted only on x86-64";
#endif
    return blas_needs(p, &FEATURES, FIT_LEAST, n);
}

static const char *openblas_estimate(const problem *core, const device_model *model, offer *o) {
    const double call_us = 0.03;
    blas_call call;
    const char *why = blas_call_of(core, &FEATURES, &call);
    if (why) return why;
    // A small matrix gets one core, and packing it takes as long as multiplying it.
    bool is_small = problem_flops(core) < SMALL_FLOPS * (double)call.batches;
    o->estimate.us = roofline_us(core, model, is_small ? 0.45 / model->processors : 0.9, 0.9) +
                     call_us * (double)call.batches;
    return NULL;
}

static weft_status openblas_prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)q;
    (void)core;
    (void)o;
    *state = NULL;
    return openblas_open();
}

static weft_status call_directly(const problem *p) {
    blas_call call;
    const char *why = blas_call_of(p, &FEATURES, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    openblas_execute(&call);
    return WEFT_OK;
}

static weft_status openblas_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    (void)state;
    // Its assembly takes a scalar that is NaN for zero. A plan does not know the scalars' values.
    if (isnan(core->alpha.real + core->alpha.imag + core->beta.real + core->beta.imag))
        return general_run(q, core);
    return call_directly(core);
}

const solver openblas_solver = {
    .name = "openblas",
    .is_vendor = true,
    .needs = openblas_needs,
    .estimate = openblas_estimate,
    .prepare = openblas_prepare,
    .run = openblas_run,
    .any_shape = true,
};

// ---- Integers, as sgemm on stretches of k that are short enough to be exact ----

enum { EXACT_TERMS = (1 << 24) / (128 * 128), MAX_SUMS_BYTES = 16 << 20 };

static const char *integer_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (!has_integer_sums(p)) return "it takes only i8 times i8";
    const char *why = blas_gemm_needs(p, FEATURES.gemm_types, FIT_LEAST, false, n);
    n->operands[SLOT_A].type = n->operands[SLOT_B].type = WEFT_F32;
    n->sums_type = WEFT_I32;
    n->max_matrix_bytes = MAX_SUMS_BYTES;
    n->scratch_wish = (uint64_t)fmin(MAX_SUMS_BYTES, (double)p->m * (double)p->n * sizeof(float));
    n->epilogue = has_no_epilogue(p) && p->operands[SLOT_D].type == WEFT_I32;
    return why;
}

// One stretch of one matrix, into f32 sums at `address`.
static problem integer_piece(const problem *core, region start, uint64_t address) {
    problem piece = *core;
    problem_slice(&piece, start, (region){1, 1, core->m, core->n, smaller(core->k - start.k, EXACT_TERMS)});
    piece.operands[SLOT_C] = (operand){0};
    piece.operands[SLOT_D] = dense_operand(WEFT_F32, address, (extents){1, 1, core->m, core->n}, core->n);
    problem_normalise(&piece);
    return piece;
}

static const char *integer_estimate(const problem *core, const device_model *model, offer *o) {
    problem piece = integer_piece(core, (region){0}, MAX_ALIGNMENT);
    const char *why = openblas_estimate(&piece, model, o);
    o->estimate.scratch = (uint64_t)bytes_of(WEFT_F32, core->m * core->n);
    o->estimate.us += 3 * (double)o->estimate.scratch / model->bytes_per_us;
    o->estimate.us *= (double)core->batches * (double)core->k / (double)piece.k;
    return o->estimate.scratch > o->scratch_limit ? "its sums need more scratch than the limit allows" : why;
}

static void add_sums(const problem *core, int64_t batch, const float *sums, bool starts) {
    const operand *d = &core->operands[SLOT_D];
    for (int64_t row = 0, n = core->n; row < core->m; row++, sums += n) {
        uint32_t *totals = (uint32_t *)(uintptr_t)d->address + batch * d->batch_stride + row * d->row_stride;
        for (int64_t col = 0; col < n; col++)
            totals[col] = (starts ? 0 : totals[col]) + (uint32_t)(int32_t)sums[col];
    }
}

static weft_status integer_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o, (void)state;
    for (region at = {0}; at.batch < core->batches; at.batch++) {
        for (at.k = 0; at.k < core->k; at.k += EXACT_TERMS) {
            problem piece = integer_piece(core, at, q->scratch);
            TRY(call_directly(&piece));
            // Where the planner cuts k, C is D.
            add_sums(core, at.batch, (const float *)(uintptr_t)q->scratch, at.k == 0 && !has(core, SLOT_C));
        }
    }
    return WEFT_OK;
}

const solver openblas_integer_solver = {
    .name = "openblas-i8",
    .is_vendor = true,
    .needs = integer_needs,
    .estimate = integer_estimate,
    .prepare = openblas_prepare,
    .run = integer_run,
};

// ---- The benchmark's baseline ----

static weft_status open_baseline(const queue *q, const problem *p, void **state, int *ways) {
    (void)q;
    blas_call call;
    const char *why = blas_call_of(p, &FEATURES, &call);
    if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    *state = NULL;
    *ways = 1;
    return openblas_open();
}

static weft_status run_baseline(void *state, int way, const queue *q, const problem *p) {
    (void)state;
    (void)way;
    (void)q;
    return call_directly(p);
}

static void close_baseline(device *on, void *state) {
    (void)on;
    (void)state;
}

const baseline openblas_baseline = {open_baseline, run_baseline, close_baseline};
