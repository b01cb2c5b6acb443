// The solvers `chunk-product` and `chunk-sum`.
#include "gpu/bandwidth/chunk_plan.h"
#include "gpu/bandwidth/solvers.h"

enum { LONGEST_WHOLE_K = 512, THIN = 16, SHORTEST_CUT_K = 33 };

static const setting_choice TILES[] = {
    {"1x1", TILE_1X1},
    {"4x1", TILE_4X1},
    {"1x4", TILE_1X4},
    {"2x2", TILE_2X2},
    {"4x2", TILE_4X2},
    {"4x4", TILE_4X4},
    {"8x4", TILE_8X4},
    {"16x8", TILE_WARP_16X8},
    {"16x16", TILE_WARP_16X16},
    {"32x16", TILE_WARP_32X16},
    {"32x32", TILE_WARP_32X32},
    {"map", TILE_MAP},
    {NULL, 0},
};

static const setting_choice THREADS[] = {{"64", 64}, {"128", 128}, {"256", MAX_BLOCK_THREADS}, {NULL, 0}};

#define SHARED_SETTINGS                                                                                      \
    [CHUNK_AHEAD] = AHEAD_SPEC, [CHUNK_TILE] = {"tile", 0, 0, TILES},                                        \
    [CHUNK_THREADS] = {"threads", 0, 0, THREADS}, [CHUNK_KIB] = {"kib", 1, 96, NULL},                        \
    [CHUNK_RESIDENT] = {"resident", 1, 4096, NULL}, [CHUNK_WIDTH] = {"width", 4, 1024, NULL}

static const setting_spec PRODUCT_SETTINGS[] = {SHARED_SETTINGS, {0}};
static const setting_spec SUM_SETTINGS[] = {SHARED_SETTINGS, [CHUNK_SLICES] = {"slices", 1, 4096, NULL}, {0}};

static const char *shared_needs(const problem *p, needs *n) {
    for (slot which = SLOT_A; which <= SLOT_B; which++) {
        const operand *o = &p->operands[which];
        if ((o->batch_stride | o->row_stride | o->col_stride) >= 0) continue;
        if (kind_of(p) == KIND_MAP) return "it takes no negative strides";
        n->operands[which].order = ORDER_EITHER;
    }
    return bandwidth_product_needs(p, n);
}

static const char *product_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (kind_of(p) == KIND_REDUCE || p->routine == ROUTINE_SWAP) return "it takes no reduction or swap";
    if (kind_of(p) == KIND_MAP) {
        if (p->heads > 1 || p->m * p->batches == 1) return "it maps only matrices, with one batch axis";
        if (!has_only(p, (2U << SLOT_D) - 1)) return "it maps with no scale or device scalar";
        const char *why = why_not_elements(&p->operands[SLOT_D], p->operands[SLOT_A].type);
        if (!why && has(p, SLOT_C)) why = why_not_elements(&p->operands[SLOT_C], p->operands[SLOT_A].type);
        if (why) return why;
    }
    bool is_narrow = smaller(p->m, p->n) <= NARROW;
    if (p->k > (is_narrow ? LONGEST_WHOLE_K : THIN)) return "k is too long for it";
    return shared_needs(p, n);
}

static const char *sum_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (kind_of(p) != KIND_MATMUL) return "it takes only products";
    if (p->k < SHORTEST_CUT_K) return "k is too short for it";
    if (smaller(p->m, p->n) > (larger(p->m, p->n) > NARROW ? THIN : NARROW))
        return "the output is too wide for it";
    return shared_needs(p, n);
}

static const char *plan_product(const problem *core, const device_model *model, offer *o,
                                bandwidth_plan *plan) {
    return plan_chunks(core, model, false, o, plan);
}

static const char *plan_sum(const problem *core, const device_model *model, offer *o, bandwidth_plan *plan) {
    return plan_chunks(core, model, true, o, plan);
}

static const char *product_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan;
    return plan_product(core, model, o, &plan);
}

static const char *sum_estimate(const problem *core, const device_model *model, offer *o) {
    bandwidth_plan plan;
    return plan_sum(core, model, o, &plan);
}

static weft_status product_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_product, 1U << CHUNK_TILE, o, state);
}

static weft_status sum_prepare(const queue *q, const problem *core, offer *o, void **state) {
    return bandwidth_prepare(q, core, plan_sum, 1U << CHUNK_TILE, o, state);
}

// Each differs from the default in one setting.
static int list_variants(const queue *q, const problem *core, bool cuts_k, const offer *base, offer *variants,
                         int capacity) {
    static const struct {
        chunk_setting which;
        int value;
    } CHANGES[] = {
        {CHUNK_THREADS, MAX_BLOCK_THREADS}, {CHUNK_KIB, 12}, {CHUNK_KIB, 32}, {CHUNK_RESIDENT, 4096}};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(CHANGES) + WORKER_TILE_COUNT && count < capacity; i++) {
        bool is_tile = i >= COUNT_OF(CHANGES);
        chunk_setting which = is_tile ? CHUNK_TILE : CHANGES[i].which;
        if (setting_given(&base->settings, which)) continue;
        variants[count] = *base;
        setting_set(&variants[count].settings, which,
                    is_tile ? (int64_t)(i - COUNT_OF(CHANGES)) : CHANGES[i].value);
        bandwidth_plan plan;
        count += !plan_chunks(core, &q->device->model, cuts_k, &variants[count], &plan);
    }
    return count;
}

static int product_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                            int capacity) {
    return list_variants(q, core, false, base, variants, capacity);
}

static int sum_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                        int capacity) {
    return list_variants(q, core, true, base, variants, capacity);
}

const solver chunk_product_solver = {.name = "chunk-product",
                                     .settings = PRODUCT_SETTINGS,
                                     .needs = product_needs,
                                     .estimate = product_estimate,
                                     .variants = product_variants,
                                     .prepare = product_prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};

const solver chunk_sum_solver = {.name = "chunk-sum",
                                 .settings = SUM_SETTINGS,
                                 .needs = sum_needs,
                                 .estimate = sum_estimate,
                                 .variants = sum_variants,
                                 .prepare = sum_prepare,
                                 .run = bandwidth_run,
                                 .release = bandwidth_release};
