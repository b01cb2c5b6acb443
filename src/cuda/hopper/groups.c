// The solver of groups_half.cu and groups_eight.cu.
#include "cuda/hopper/groups.h"

#include "cuda/hopper/eight.h"
#include "cuda/hopper/groups_estimate.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"
#include "cuda/hopper/staging.h"

#include <stdio.h>

enum { SWAP, TILE, SHARE, COUNTER, SHIFT, TURNS };

enum {
    BAND_ROWS = 2048, // Running blocks then cover a near square of a long group.
    WARPGROUP_ROWS = HOPPER_TILE_ROWS / 2,
    FEWEST_STAGES = 4,
};

static const setting_choice TILES[] = {{"128x256", 256}, {"128x240", 240}, {"128x224", 224}, {"128x208", 208},
                                       {"128x192", 192}, {"128x128", 128}, {"128x64", 64},   {0}};
static const setting_spec SETTINGS[] = {{"swap", 0, 1, NULL},
                                        {"tile", .choices = TILES},
                                        {"share", .choices = HOPPER_PAIR_SHARES},
                                        {"counter", 0, 1, NULL},
                                        {"shift", 0, 1, NULL},
                                        {"turns", 0, 1, NULL},
                                        {0}};

uint32_t hopper_most_group_tiles(const problem *core, hopper_group_tile tile) {
    int64_t used = smaller(core->groups, core->m), tile_rows = (core->m - used) / tile.rows + used;
    double tiles = (double)tile_rows * (double)divide_up(core->n, tile.columns);
    return tiles > 0x1p30 || core->groups > 1 << 30 ? 0 : (uint32_t)tiles;
}

hopper_groups hopper_groups_of(const queue *q, const problem *core, hopper_group_tile tile) {
    const operand *offsets = &core->operands[SLOT_OFFSETS];
    return (hopper_groups){.offsets = offsets->address,
                           .fault_address = q->device->fault_address,
                           .offset_stride = offsets->col_stride * (type_bits(offsets->type) / 8),
                           .rows_before = core->rows_before,
                           .all_rows = core->rows_before + core->m + core->rows_after,
                           .offsets_are_wide = offsets->type == WEFT_I64,
                           .count = (int32_t)core->groups,
                           .rows = (int32_t)core->m,
                           .height = hopper_divisor_of((uint32_t)tile.rows),
                           .grain_shift = __builtin_ctz((unsigned)tile.grain),
                           .tile_columns = (uint32_t)divide_up(core->n, tile.columns),
                           .band_rows = (uint32_t)(BAND_ROWS / tile.rows)};
}

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (!p->groups) return "it takes only groups";
    // Only rows along k let a tile start on any row, so A is staged in that order even if it is aligned.
    bool turns_a = fit >> SLOT_A & 1 && runs_down_columns(&p->operands[SLOT_A]);
    const char *declined = (hopper_has_bytes(p) ? hopper_eight_needs
                                                : hopper_half_needs)(p, model, fit & ~(turns_a << SLOT_A), n);
    if (!declined && hopper_has_bytes(p)) n->epilogue |= hopper_eight_computes_scales(p);
    n->groups = true;
    if (turns_a) n->operands[SLOT_A].order = ORDER_ROWS;
    return declined;
}

// No setting cuts k, so all give the same bits.
static bool is_invariant(const problem *p, const device_model *model) {
    needs unused;
    return !state_needs(p, model, 0, &unused);
}

static hopper_groups_shape shape_of(const int64_t *values) {
    hopper_groups_shape shape = {.width = (int)values[TILE],
                                 .is_swapped = values[SWAP],
                                 .shares_a = values[SHARE] == HOPPER_SHARE_A,
                                 .shares_b = values[SHARE] == HOPPER_SHARE_B,
                                 .is_shifted = values[SHIFT],
                                 .has_counter = values[COUNTER],
                                 .in_turns = values[TURNS]};
    shape.tile = shape.is_swapped
                     ? (hopper_group_tile){shape.width, HOPPER_TILE_ROWS << shape.shares_a, HOPPER_TILE_GRAIN}
                     : (hopper_group_tile){HOPPER_TILE_ROWS << shape.shares_b, shape.width << shape.shares_a,
                                           WARPGROUP_ROWS << shape.shares_b};
    return shape;
}

static bool has_kernel(const problem *p, hopper_groups_shape shape) {
    if (p->computes_scale_d && shape.width != 2 * HOPPER_COMPUTED_BLOCK) return false;
    if (shape.is_shifted && (hopper_has_bytes(p) || shape.width > HOPPER_NARROW_WIDTH)) return false;
    if (shape.in_turns && (hopper_has_bytes(p) || shape.width != HOPPER_DOUBLED_WIDTH)) return false;
    if (shape.is_swapped) return !hopper_has_bytes(p) && shape.width == HOPPER_WIDEST && !shape.shares_b;
    return shape.width % HOPPER_CHUNK == 0 || !(hopper_has_bytes(p) || p->gate);
}

static bool plan_feed(const problem *p, const device_model *model, hopper_groups_shape shape,
                      hopper_feed *feed) {
    if (!has_kernel(p, shape) || !hopper_most_group_tiles(p, shape.tile)) return false;
    hopper_side_request sides[HOPPER_SIDES];
    sides[shape.is_swapped] = (hopper_side_request){.operand = SLOT_A, .sharing = shape.shares_a};
    sides[!shape.is_swapped] =
        (hopper_side_request){.operand = SLOT_B,
                              .sharing = shape.shares_b,
                              .is_read_once = hopper_reads_weights_once(p, shape.tile)};
    sides[HOPPER_LEFT].width = HOPPER_TILE_ROWS, sides[HOPPER_RIGHT].width = shape.width;
    sides[HOPPER_RIGHT].pairs_gates = !shape.in_turns;
    sides[HOPPER_LEFT].is_shifted = shape.is_shifted;
    return hopper_plan_feed(p, sides, feed) && model->processors > feed->stages.sharing &&
           (!hopper_has_bytes(p) || hopper_plan_scales(p, sides, &feed->stages));
}

static bool estimate_groups(const problem *p, const device_model *model, const int64_t *values, void *memo,
                            estimate *e) {
    (void)memo;
    hopper_feed feed;
    if (values[SHIFT] && !hopper_has_use_for_shift(p, SLOT_A)) return false;
    if (!plan_feed(p, model, shape_of(values), &feed)) return false;
    *e = hopper_groups_estimate(p, model, shape_of(values), hopper_feed_scratch(&feed));
    return true;
}

// The width that cuts n evenly into the fewest tiles, or pairs of them.
static int64_t fitted_width(const problem *p, int pair) {
    return round_up(divide_up(p->n, pair * divide_up(p->n, (int64_t)pair * HOPPER_WIDEST)),
                    HOPPER_TILE_GRAIN);
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    (void)model;
    int64_t value = values[index], mean_rows = p->m / p->groups;
    if (!value) return index != SHARE || !values[SWAP];
    switch (index) {
    case SWAP: return !hopper_has_bytes(p) && mean_rows > HOPPER_TILE_ROWS;
    case TILE:
        if (values[SWAP]) return value == HOPPER_WIDEST;
        return value % HOPPER_CHUNK == 0 ||
               (mean_rows > HOPPER_WIDEST && (value == fitted_width(p, 1) || value == fitted_width(p, 2)));
    case SHARE: return mean_rows > (value == HOPPER_SHARE_A ? WARPGROUP_ROWS : 2 * HOPPER_TILE_ROWS);
    case SHIFT: return hopper_has_use_for_shift(p, SLOT_A);
    case TURNS: return mean_rows > HOPPER_TILE_ROWS;
    default: return true;
    }
}

static const hopper_search SEARCH = {SETTINGS, is_worth_trying, estimate_groups, NULL};

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return hopper_best_offer(&SEARCH, core, model, o);
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(&SEARCH, core, &q->device->model, base, variants, capacity);
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    extern const unsigned char hopper_groups_half[], hopper_groups_eight[], hopper_groups_counter[];
    static cuda_module halves = {.image = hopper_groups_half}, bytes = {.image = hopper_groups_eight},
                       counter = {.image = hopper_groups_counter};
    CUfunction reset = NULL;
    if (o->settings.values[COUNTER])
        TRY(cuda_load_kernel(cuda_of(q), &counter, "weft_hopper_groups_reset", 0, &reset));
    int width = (int)o->settings.values[TILE];
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_groups_%d_%s%d", hopper_has_bytes(core) ? 8 : 16,
                   core->computes_scale_d ? "computing_" : "",
                   !hopper_has_bytes(core) && width > HOPPER_NARROW_WIDTH ? HOPPER_WIDEST : width);
    TRY(hopper_has_bytes(core)
            ? hopper_eight_load(q, &bytes, name, o, state)
            : hopper_half_load(q, &halves, o->settings.values[TURNS] ? "weft_hopper_groups_16_turns" : name,
                               o, state));
    ((hopper_half_kernels *)*state)->reset = reset;
    return WEFT_OK;
}

// The epilogue's staging, then the scales that it keeps, and then as many stages as fit. Gives the size of
// all.
static uint32_t share_memory(const problem *core, hopper_tile_params *params, hopper_eight *eight) {
    hopper_stages *stages = &params->stages;
    hopper_staging *staging = &params->output.staging;
    int each = (int)hopper_bytes_for_each_stage(stages);
    int room =
        (HOPPER_MAX_SHARED_BYTES - HOPPER_TILE_FIXED_BYTES - FEWEST_STAGES * each) / HOPPER_FINISHING_WARPS;
    if (!hopper_has_bytes(core))
        *staging =
            hopper_staging_of(&params->output, (hopper_staged_tile){stages->width, 0, stages->is_swapped},
                              room & -HOPPER_SWIZZLE_BYTES);
    uint32_t own = HOPPER_TILE_FIXED_BYTES + HOPPER_FINISHING_WARPS * (uint32_t)staging->bytes;
    if (hopper_has_bytes(core) && hopper_kept_scale_bytes(core)) {
        eight->kept_scales_offset = own;
        own += hopper_kept_scale_bytes(core);
    }
    int64_t fitting = (HOPPER_MAX_SHARED_BYTES - round_up(own, HOPPER_SWIZZLE_BYTES)) / each;
    return hopper_place_stages(stages, own, (int)smaller(fitting, HOPPER_MAX_STAGES));
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    const device_model *model = &q->device->model;
    hopper_groups_shape shape = shape_of(o->settings.values);
    hopper_feed feed;
    if (!plan_feed(core, model, shape, &feed))
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-groups was planned for");
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &feed, &maps));

    uint32_t steps = (uint32_t)hopper_steps(core);
    struct {
        hopper_groups groups;
        hopper_tile_params tile;
        hopper_eight eight; // The 16-bit kernels don't take it.
    } params = {.groups = hopper_groups_of(q, core, shape.tile),
                .tile = {.stages = feed.stages,
                         .schedule.steps = steps,
                         .slice_steps = (int32_t)steps,
                         .output = hopper_has_bytes(core) ? hopper_eight_output_of(core)
                                                          : hopper_half_output_of(core)}};
    if (hopper_has_bytes(core)) params.eight = hopper_eight_of(core, HOPPER_LEFT);
    uint32_t shared_bytes = share_memory(core, &params.tile, &params.eight);
    TRY(hopper_map_output(core, &params.tile.output, &maps));
    if (shape.has_counter) {
        params.groups.counter = q->scratch + hopper_feed_scratch(&feed);
        TRY(hopper_launch(q, kernels->reset, (hopper_geometry){1, 1, 1, 1, 0, 1},
                          (void *[]){&params.groups.counter}));
    }
    int paired = feed.stages.sharing;
    unsigned blocks =
        (unsigned)smaller(hopper_most_group_tiles(core, shape.tile), model->processors >> paired) << paired;
    return hopper_launch(q, kernels->matmul,
                         (hopper_geometry){blocks, 1, 1, HOPPER_TILE_THREADS, shared_bytes, 1U << paired},
                         (void *[]){&params, &maps});
}

const solver hopper_groups_solver = {.name = "hopper-groups",
                                     .fits = HOPPER_HALF_FITS,
                                     .settings = SETTINGS,
                                     .needs = state_needs,
                                     .estimate = make_offer,
                                     .is_invariant = is_invariant,
                                     .variants = list_variants,
                                     .prepare = prepare,
                                     .run = run,
                                     .release = hopper_half_release};
