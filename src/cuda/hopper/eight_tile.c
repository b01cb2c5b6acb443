// The solver of eight_tile.cu.
#include "cuda/hopper/eight.h"
#include "cuda/hopper/eight_estimate.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"
#include "cuda/hopper/staging.h"

#include <stdio.h>

enum { TILE, SHARE };
enum { BAND_ROWS = 16 }; // Running blocks then cover a near square of D.

static const setting_choice TILES[] = {{"128x256", 256},
                                       {"128x224", 224},
                                       {"128x192", 192},
                                       {"128x160", 160},
                                       {"128x128", 128},
                                       {"128x64", 64},
                                       {0}};
static const setting_spec SETTINGS[] = {
    {"tile", .choices = TILES}, {"share", .choices = HOPPER_PAIR_SHARES}, {0}};

typedef struct {
    hopper_feed feed;
    hopper_tiling tiling; // Of pairs, where blocks are paired.
    int slices, blocks;
} tile_plan;

static bool make_plan(const problem *p, const device_model *model, const int64_t *values, tile_plan *plan) {
    int columns = (int)values[TILE];
    bool shares_a = values[SHARE] == HOPPER_SHARE_A, shares_b = values[SHARE] == HOPPER_SHARE_B;
    plan->slices = (int)larger(1, hopper_eight_invariant_slices(p));
    if (plan->slices > 1 && columns > HOPPER_MAX_SIDE_SCALES) return false;
    if (p->gate && columns % HOPPER_CHUNK) return false;
    if (p->computes_scale_d && (columns >> !!p->gate) % HOPPER_COMPUTED_BLOCK) return false;
    const hopper_side_request sides[] = {{.operand = SLOT_A, .width = HOPPER_TILE_ROWS, .sharing = shares_a},
                                         {.operand = SLOT_B, .width = columns, .sharing = shares_b}};
    hopper_stages *stages = &plan->feed.stages;
    if (!hopper_plan_feed(p, sides, &plan->feed) || !hopper_plan_scales(p, sides, stages)) return false;

    int64_t tile_rows = divide_up(p->m, HOPPER_TILE_ROWS << shares_b),
            tile_columns = divide_up(p->n, columns << shares_a);
    double items = (double)tile_rows * (double)tile_columns * (double)p->batches * (double)p->heads;
    if (items > 0x1p30) return false;
    plan->tiling = (hopper_tiling){.tile_rows = (uint32_t)tile_rows,
                                   .tile_columns = (uint32_t)tile_columns,
                                   .batches = (uint32_t)p->batches,
                                   .heads = (uint32_t)p->heads,
                                   .steps = (uint32_t)hopper_steps(p),
                                   .slices = 1,
                                   .band_rows = BAND_ROWS >> shares_b};
    plan->blocks = (int)smaller((int64_t)items, model->processors >> stages->sharing) << stages->sharing;
    return plan->blocks > 0;
}

static bool estimate_tile(const problem *p, const device_model *model, const int64_t *values, void *memo,
                          estimate *e) {
    (void)memo;
    tile_plan plan;
    if (!make_plan(p, model, values, &plan)) return false;
    double tiles = (double)hopper_tile_count(&plan.tiling) * (1 + plan.feed.stages.sharing);
    *e = hopper_eight_tile_estimate(p, model, &plan.feed, (int)values[TILE], tiles);
    return true;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    (void)model;
    if (index == TILE)
        return values[TILE] < p->n + HOPPER_CHUNK || values[TILE] == HOPPER_COMPUTED_BLOCK << !!p->gate;
    return values[SHARE] == HOPPER_SHARE_NONE ||
           (values[SHARE] == HOPPER_SHARE_A ? p->n > values[TILE] : p->m > HOPPER_TILE_ROWS);
}

static const hopper_search SEARCH = {SETTINGS, is_worth_trying, estimate_tile, NULL};

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    const char *declined = hopper_eight_needs(p, model, fit, n);
    if (!declined) n->epilogue |= hopper_eight_computes_scales(p);
    return declined;
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return hopper_best_offer(&SEARCH, core, model, o);
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(&SEARCH, core, &q->device->model, base, variants, capacity);
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    extern const unsigned char hopper_eight_tile[];
    static cuda_module module = {.image = hopper_eight_tile};
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_8_%s%d", core->computes_scale_d ? "computing_" : "",
                   (int)o->settings.values[TILE]);
    return hopper_eight_load(q, &module, name, o, state);
}

// Returns the size of all. The widest tiles trade a stage for stores that go on during the next tile.
static uint32_t share_out_memory(const problem *p, hopper_tile_params *params, hopper_eight *eight) {
    enum { FEWEST_STAGES = 3 };
    int each = (int)hopper_bytes_for_each_stage(&params->stages), kept = (int)hopper_kept_scale_bytes(p);
    int room = (HOPPER_MAX_SHARED_BYTES - HOPPER_TILE_FIXED_BYTES - kept - FEWEST_STAGES * each) /
               HOPPER_FINISHING_WARPS;
    hopper_staging *staging = &params->output.staging;
    if (params->stages.width > HOPPER_DOUBLED_WIDTH && staging->store == HOPPER_STORE_ALIGNED)
        *staging = hopper_staging_of(&params->output, (hopper_staged_tile){.width = params->stages.width},
                                     room & -HOPPER_SWIZZLE_BYTES);
    int own = HOPPER_TILE_FIXED_BYTES + HOPPER_FINISHING_WARPS * staging->bytes;
    eight->kept_scales_offset = kept ? (uint32_t)own : 0;
    return hopper_place_stages(&params->stages, (uint32_t)(own + kept),
                               (HOPPER_MAX_SHARED_BYTES - own - kept) / each);
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    tile_plan plan;
    if (!make_plan(core, &q->device->model, o->settings.values, &plan))
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-8 was planned for");
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &plan.feed, &maps));
    struct {
        hopper_tile_params tile;
        hopper_eight eight;
    } params = {{.stages = plan.feed.stages,
                 .schedule = hopper_schedule_of(&plan.tiling),
                 .slice_steps = (int32_t)divide_up(plan.tiling.steps, plan.slices),
                 .output = hopper_eight_output_of(core)},
                hopper_eight_of(core, HOPPER_LEFT)};
    uint32_t shared_bytes = share_out_memory(core, &params.tile, &params.eight);
    TRY(hopper_map_output(core, &params.tile.output, &maps));
    hopper_geometry size = {(unsigned)plan.blocks,         1, 1, HOPPER_TILE_THREADS, shared_bytes,
                            1U << plan.feed.stages.sharing};
    return hopper_launch(q, kernels->matmul, size, (void *[]){&params, &maps});
}

const solver hopper_8_solver = {.name = "hopper-8",
                                .fits = HOPPER_HALF_FITS,
                                .settings = SETTINGS,
                                .needs = state_needs,
                                .estimate = make_offer,
                                .least_us = hopper_eight_tile_least_us,
                                .is_invariant = hopper_eight_is_invariant,
                                .variants = list_variants,
                                .prepare = prepare,
                                .run = run,
                                .release = hopper_half_release};
