// The solver of half_tile.cu.
#include "cuda/hopper/half.h"
#include "cuda/hopper/half_estimate.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"

#include <stdio.h>

enum { TILE, TURNS, SHARE, SHIFT };
enum { BAND_ROWS = 16 }; // Running blocks then cover a near square of D.
enum { SHARE_NONE, SHARE_A, SHARE_B };

static const setting_choice TILES[] = {
    {"128x256", 256}, {"128x192", 192}, {"128x128", 128}, {"128x64", 64}, {0}};
static const setting_choice SHARES[] = {{"none", SHARE_NONE}, {"a", SHARE_A}, {"b", SHARE_B}, {0}};
static const setting_spec SETTINGS[] = {{"tile", .choices = TILES},
                                        {"turns", 0, 1, NULL},
                                        {"share", .choices = SHARES},
                                        {"shift", 0, 1, NULL},
                                        {0}};

typedef struct {
    hopper_feed feed;
    hopper_tiling tiling; // Of pairs, where blocks are paired.
    int slices, blocks;
    uint32_t shared_bytes;
} tile_plan;

static bool make_plan(const problem *p, const device_model *model, const int64_t *values, tile_plan *plan) {
    int columns = (int)values[TILE];
    bool shares_a = values[SHARE] == SHARE_A, shares_b = values[SHARE] == SHARE_B;
    plan->slices = p->invariant ? hopper_invariant_slices(p->n, p->k) : 1;
    if (values[TURNS] && columns != 192 && columns != 128) return false;
    if (plan->slices > 1 && (values[TURNS] || columns == 256)) return false;
    const hopper_side_request sides[] = {{SLOT_A, HOPPER_TILE_ROWS, shares_a, false, values[SHIFT]},
                                         {SLOT_B, columns, shares_b, false, false}};
    if (!hopper_plan_feed(p, sides, &plan->feed) || (values[TURNS] && plan->feed.stages.shifted_lines))
        return false;
    uint32_t stages =
        (HOPPER_MAX_SHARED_BYTES - HOPPER_TILE_OWN_BYTES) / hopper_bytes_for_each_stage(&plan->feed.stages);
    plan->shared_bytes = hopper_place_stages(&plan->feed.stages, HOPPER_TILE_OWN_BYTES, (int)stages);

    int64_t tile_rows = divide_up(p->m, HOPPER_TILE_ROWS << shares_b),
            tile_columns = divide_up(p->n, columns << shares_a);
    double items = (double)tile_rows * (double)tile_columns * (double)p->batches * (double)p->heads;
    if (items > 0x1p30) return false;
    plan->tiling = (hopper_tiling){.tile_rows = (uint32_t)tile_rows,
                                   .tile_columns = (uint32_t)tile_columns,
                                   .batches = (uint32_t)p->batches,
                                   .heads = (uint32_t)p->heads,
                                   .steps = (uint32_t)hopper_half_steps(p->k),
                                   .slices = 1,
                                   .band_rows = BAND_ROWS >> shares_b};
    plan->blocks = (int)smaller((int64_t)items, model->processors >> plan->feed.stages.paired)
                   << plan->feed.stages.paired;
    return plan->blocks > 0;
}

static bool estimate_tile(const problem *p, const device_model *model, const int64_t *values, estimate *e) {
    tile_plan plan;
    if (!make_plan(p, model, values, &plan)) return false;
    hopper_tile_shape shape = {.columns = (int)values[TILE],
                               .in_turns = values[TURNS],
                               .tiles =
                                   (double)hopper_tile_count(&plan.tiling) * (1 + plan.feed.stages.paired),
                               .blocks = plan.blocks};
    *e = hopper_tile_estimate(p, model, &plan.feed, shape);
    return true;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    (void)model;
    if (index == SHIFT) return !values[SHIFT] || hopper_is_unaligned(p, SLOT_A);
    return index != TURNS || !values[TURNS] || values[TILE] == 192 || values[TILE] == 128;
}

static const hopper_search SEARCH = {SETTINGS, is_worth_trying, estimate_tile};

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return hopper_best_offer(&SEARCH, core, model, o);
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(&SEARCH, core, &q->device->model, base, variants, capacity);
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)core;
    extern const unsigned char hopper_half_tile[];
    static cuda_module module = {.image = hopper_half_tile};
    const int64_t *values = o->settings.values;
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_16_%s%d", values[TURNS] ? "turns_" : "",
                   (int)values[TILE]);
    return hopper_half_load(q, &module, name, o, state);
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    tile_plan plan;
    if (!make_plan(core, &q->device->model, o->settings.values, &plan))
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-16 was planned for");
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &plan.feed, &maps));
    int32_t steps = (int32_t)plan.tiling.steps;
    hopper_tile_params params = {.stages = plan.feed.stages,
                                 .schedule = hopper_schedule_of(&plan.tiling),
                                 .slice_steps = (int32_t)divide_up(steps, plan.slices),
                                 .output = hopper_half_output_of(core)};
    hopper_geometry size = {(unsigned)plan.blocks,        1, 1, HOPPER_TILE_THREADS, plan.shared_bytes,
                            1U << plan.feed.stages.paired};
    return hopper_launch(q, kernels->matmul, size, (void *[]){&params, &maps});
}

const solver hopper_16_solver = {.name = "hopper-16",
                                 .fits = HOPPER_HALF_FITS,
                                 .settings = SETTINGS,
                                 .needs = hopper_half_needs,
                                 .estimate = make_offer,
                                 .is_invariant = hopper_half_is_invariant,
                                 .variants = list_variants,
                                 .prepare = prepare,
                                 .run = run,
                                 .release = hopper_half_release};
