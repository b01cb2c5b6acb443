#include "cuda/hopper/f32.h"

#include "cuda/hopper/f32_borrow.h"
#include "cuda/hopper/f32_choose.h"
#include "cuda/hopper/f32_estimate.h"
#include "cuda/hopper/f32_launch.h"

#include <stdlib.h>

// With fewer terms, a plain loop rounds so seldom that the tensor cores' truncation loses to it.
enum { FEWEST_TERMS = 128 };

// The shared epilogue hides behind a long k. After a short one, a finish pass is faster.
enum { FIT_FUSED, FIT_BARE };
static const char *const FITS[] = {[FIT_FUSED] = "fused", [FIT_BARE] = "bare", NULL};

static const char *why_not(const problem *p, const device_model *model) {
    if (model->architecture != 90) return "it runs on compute capability 9.0 alone";
    weft_type type = p->arithmetic == ARITHMETIC_C32 ? WEFT_C32 : WEFT_F32;
    if (p->routine != ROUTINE_MATMUL || p->arithmetic == ARITHMETIC_I32 || p->operands[SLOT_A].type != type ||
        p->operands[SLOT_B].type != type)
        return "it multiplies f32 or c32 matrices only";
    if (p->groups && type == WEFT_C32) return "its groups must be f32";
    if (p->precision & WEFT_NATIVE) return "it splits its inputs, which precision=native forbids";
    if (p->k < FEWEST_TERMS / hopper_f32_values(p))
        return "it holds the accuracy contract only from k = 128 up, or 64 for c32";
    if ((p->m < HOPPER_F32_PLANES && !p->invariant) || p->n < HOPPER_F32_PLANES)
        return "it needs at least 4 rows and 4 columns";
    // Items are numbered in 31 bits.
    double tiles = (double)p->batches * (double)p->heads * (double)hopper_f32_places(p, divide_up(p->m, 32)) *
                   (double)divide_up(p->n, 32);
    return tiles < 0x1p30 ? NULL : "it has too many tiles";
}

// Every tile then sums the same products in the same order. Some c32 could not run without scratch.
static bool is_invariant(const problem *p, const device_model *model) {
    problem one_row = *p;
    one_row.m = one_row.batches = one_row.heads = 1;
    return p->arithmetic == ARITHMETIC_F32 && !why_not(&one_row, model) && !p->groups &&
           !scale_runs_along_k(p, SLOT_SCALE_A) && !scale_runs_along_k(p, SLOT_SCALE_B);
}

static const char *state_needs(const problem *p, const device_model *model, int way, needs *n) {
    if (p->invariant && way != FIT_FUSED)
        return "with batch_invariant, the epilogue goes one way for every m";
    int values = hopper_f32_values(p);
    // The copy engine's strides are below 2^40 bytes, and a plane's is four lines.
    *n = (needs){.epilogue = way == FIT_FUSED && has_elementwise_epilogue(p),
                 .heads = true,
                 .groups = true,
                 .max_size = (1 << 30) / values,
                 .max_ld_bytes = (int64_t)1 << 37};
    for (slot which = SLOT_A; which <= SLOT_B; which++) {
        const operand *o = &p->operands[which];
        // Its lines may start anywhere, but every matrix of a batch must be aligned like the first.
        bool batches_differ = (o->batch_stride | o->head_stride) * values % HOPPER_F32_CHUNK != 0;
        int of_element = values * (int)sizeof(float);
        n->operands[which] = (operand_need){.type = o->type,
                                            .conjugate = CONJUGATE_ANY,
                                            .order = ORDER_EITHER,
                                            .alignment = batches_differ ? 16 : of_element,
                                            .no_broadcast = true};
    }
    return why_not(p, model);
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    const char *declined = why_not(core, model); // A panel may be smaller than the problem.
    if (declined) return declined;
    if (hopper_f32_choice_of(&o->settings).is_fast && !(core->precision & WEFT_ALLOW_FAST))
        return "products=3 needs the permission fast";
    offer base = *o;
    bool may_borrow = hopper_f32_borrows(&base.settings), is_free = !base.settings.given;
    if (may_borrow && base.settings.given != hopper_f32_borrowing().given)
        return "borrow=1 takes no other setting";
    if (!hopper_f32_offers(core, model, &base, o, 1))
        return "its settings don't suit these sizes, SMs and scratch";
    // With scratch for half of the smaller operand, panels in scratch do about as well.
    bool lacks_scratch =
        base.scratch_limit <
        (uint64_t)bytes_of(core->operands[SLOT_A].type, core->k * smaller(core->m, core->n)) / 2;
    if (!may_borrow && !(is_free && lacks_scratch)) return NULL;
    hopper_f32_band bands[HOPPER_F32_MAX_BANDS];
    int count = hopper_f32_bands(core, model, o, bands);
    if (count == 1) return NULL;
    o->settings = hopper_f32_borrowing();
    o->estimate = bands[count - 1].offer.estimate;
    for (int i = 0; i < count - 1; i++)
        o->estimate.us += bands[i].offer.estimate.us, o->estimate.waves += bands[i].offer.estimate.waves;
    return NULL;
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_f32_borrows(&base->settings)
               ? 0
               : hopper_f32_offers(core, &q->device->model, base, variants, capacity);
}

static const hopper_f32_kernel *matmul_kernel_of(const problem *core, const hopper_f32_plan *plan) {
    const hopper_f32_choice *choice = &plan->choice;
    bool folds = plan->folds > 1 && choice->tile_columns == HOPPER_F32_FOLDING_COLUMNS;
    hopper_f32_kind kind = choice->is_fast ? HOPPER_F32_FAST : folds ? HOPPER_F32_FOLDING : HOPPER_F32_EXACT;
    const hopper_f32_kernel *kernel = hopper_f32_kernels(core);
    while (kernel->tile_columns != choice->tile_columns || kernel->presplit != choice->presplit ||
           kernel->kind != kind)
        kernel++;
    return kernel;
}

static weft_status load_kernels(cuda_device *on, const problem *core, hopper_f32_plan *plan) {
    extern const unsigned char hopper_f32[], hopper_f32_folding[], hopper_f32_fast[], hopper_f32_complex[],
        hopper_f32_groups[];
    static cuda_module of_c32 = {.image = hopper_f32_complex}, of_groups = {.image = hopper_f32_groups};
    static cuda_module of_f32[] = {[HOPPER_F32_EXACT] = {.image = hopper_f32},
                                   [HOPPER_F32_FOLDING] = {.image = hopper_f32_folding},
                                   [HOPPER_F32_FAST] = {.image = hopper_f32_fast}};
    // By whether it is complex, and then fast.
    static const char *const SPLITTERS[2][2] = {{"weft_hopper_f32_split_b", "weft_hopper_f32_fast_split_b"},
                                                {"weft_hopper_c32_split_b", "weft_hopper_c32_fast_split_b"}};
    bool is_c32 = core->arithmetic == ARITHMETIC_C32, is_fast = plan->choice.is_fast;
    const hopper_f32_kernel *kernel = matmul_kernel_of(core, plan);
    cuda_module *own = core->groups ? &of_groups
                       : is_c32     ? &of_c32
                                    : &of_f32[kernel->kind],
                *exact = is_c32 ? &of_c32 : of_f32;
    TRY(cuda_load_kernel(on, own, kernel->name, HOPPER_F32_SHARED_BYTES, &plan->matmul));
    if (plan->cut.parts_bytes)
        TRY(cuda_load_kernel(on, is_fast ? own : exact, SPLITTERS[is_c32][is_fast], 0, &plan->split_b));
    if (core->groups) TRY(cuda_load_kernel(on, own, "weft_hopper_f32_list_tiles", 0, &plan->list_tiles));
    if (!plan->cut.slices_bytes) return WEFT_OK;
    return cuda_load_kernel(on, exact, is_c32 ? "weft_hopper_c32_sum_slices" : "weft_hopper_f32_sum_slices",
                            HOPPER_F32_SHARED_BYTES, &plan->sum_slices);
}

typedef struct {
    int count;
    int64_t rows[HOPPER_F32_MAX_BANDS];
    hopper_f32_plan plans[HOPPER_F32_MAX_BANDS];
} banded_plan;

static weft_status plan_band(const queue *q, const problem *band, const offer *o, hopper_f32_plan *plan) {
    const device_model *model = &q->device->model;
    *plan = (hopper_f32_plan){.choice = hopper_f32_choice_of(&o->settings),
                              .processors = model->processors,
                              .folds = hopper_f32_invariant_slices(band, model)};
    plan->cut = hopper_f32_cut_of(band, &plan->choice, plan->processors, o->scratch_limit);
    return load_kernels(cuda_of(q), band, plan);
}

static weft_status plan_bands(const queue *q, const problem *core, const offer *o, banded_plan *made) {
    made->count = 1;
    if (!hopper_f32_borrows(&o->settings)) return plan_band(q, core, o, made->plans);
    offer whole;
    hopper_f32_offers(core, &q->device->model, &(offer){.scratch_limit = o->scratch_limit}, &whole, 1);
    hopper_f32_band bands[HOPPER_F32_MAX_BANDS];
    made->count = hopper_f32_bands(core, &q->device->model, &whole, bands);
    for (int i = 0; i < made->count; i++) {
        problem band;
        made->rows[i] = bands[i].rows;
        hopper_f32_band_of(core, 0, bands[i].rows, &band);
        TRY(plan_band(q, &band, &bands[i].offer, &made->plans[i]));
    }
    return WEFT_OK;
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    banded_plan *made = malloc(sizeof *made);
    if (!made) return OUT_OF_HOST_MEMORY();
    weft_status status = plan_bands(q, core, o, made);
    if (status == WEFT_OK)
        *state = made;
    else
        free(made);
    return status;
}

static weft_status run_band(const queue *q, const problem *band, const hopper_f32_plan *plan) {
    if (plan->cut.panels == 1) return hopper_f32_launch(q, plan, band);
    int64_t columns = hopper_f32_columns(band, &plan->choice);
    for (int64_t first = 0; first < columns; first += plan->cut.panel_columns) {
        region start = {0}, size = {band->batches, band->heads, band->m, band->n, band->k};
        *(plan->choice.swapped ? &start.m : &start.n) = first;
        *(plan->choice.swapped ? &size.m : &size.n) = smaller(plan->cut.panel_columns, columns - first);
        problem panel = *band;
        problem_slice(&panel, start, size);
        TRY(hopper_f32_launch(q, plan, &panel));
    }
    return WEFT_OK;
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    const banded_plan *made = state;
    if (made->count == 1) return run_band(q, core, made->plans);
    int64_t first_row = 0;
    for (int i = 0; i < made->count; first_row += made->rows[i++]) {
        problem band;
        hopper_f32_band_of(core, first_row, made->rows[i], &band);
        queue own = *q;
        if (i < made->count - 1) own.scratch = hopper_f32_address_after(&band);
        TRY(run_band(&own, &band, &made->plans[i]));
    }
    return WEFT_OK;
}

static void release(device *on, void *state) {
    (void)on;
    free(state);
}

const solver hopper_f32_solver = {.name = "hopper-f32",
                                  .fits = FITS,
                                  .settings = HOPPER_F32_SETTINGS,
                                  .needs = state_needs,
                                  .estimate = make_offer,
                                  .least_us = hopper_f32_least_us,
                                  .is_invariant = is_invariant,
                                  .variants = list_variants,
                                  .prepare = prepare,
                                  .run = run,
                                  .release = release};
