// The solver of groups_half.cu and groups_eight.cu.
#include "cuda/hopper/groups.h"

#include "cuda/hopper/eight.h"
#include "cuda/hopper/groups_estimate.h"
#include "cuda/hopper/groups_params.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"

#include <stdio.h>

enum { TILE, SHARE, COUNTER, SHIFT };
enum { SHARE_NONE, SHARE_A, SHARE_B };

enum {
    BAND_ROWS = 16, // Running blocks then cover a near square of a long group.
    WARPGROUP_ROWS = HOPPER_TILE_ROWS / 2,
};

static const setting_choice TILES[] = {
    {"128x256", 256}, {"128x192", 192}, {"128x128", 128}, {"128x64", 64}, {0}};
static const setting_choice SHARES[] = {{"none", SHARE_NONE}, {"a", SHARE_A}, {"b", SHARE_B}, {0}};
static const setting_spec SETTINGS[] = {{"tile", .choices = TILES},
                                        {"share", .choices = SHARES},
                                        {"counter", 0, 1, NULL},
                                        {"shift", 0, 1, NULL},
                                        {0}};

static bool has_bytes(const problem *p) {
    return hopper_value_bytes(p) == 1;
}

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (!p->groups) return "it takes only groups";
    // Only rows along k let a tile start on any row, so A is staged in that order even if it is aligned.
    bool turns_a = fit >> SLOT_A & 1 && runs_down_columns(&p->operands[SLOT_A]);
    const char *declined =
        (has_bytes(p) ? hopper_eight_needs : hopper_half_needs)(p, model, fit & ~(turns_a << SLOT_A), n);
    if (!declined && has_bytes(p)) n->epilogue |= hopper_eight_computes_scales(p);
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
    return (hopper_groups_shape){.columns = (int)values[TILE],
                                 .shares_a = values[SHARE] == SHARE_A,
                                 .shares_b = values[SHARE] == SHARE_B,
                                 .is_shifted = values[SHIFT],
                                 .has_counter = values[COUNTER]};
}

static int64_t tile_columns(const problem *p, hopper_groups_shape shape) {
    return divide_up(p->n, shape.columns << shape.shares_a);
}

// Whatever the offsets are.
static double most_tiles(const problem *p, hopper_groups_shape shape) {
    int64_t tile_rows = p->m / (HOPPER_TILE_ROWS << shape.shares_b) + smaller(p->groups, p->m);
    return (double)tile_rows * (double)tile_columns(p, shape);
}

static bool plan_feed(const problem *p, const device_model *model, hopper_groups_shape shape,
                      hopper_feed *feed) {
    if (most_tiles(p, shape) > 0x1p30 || p->groups > 1 << 30) return false;
    if (has_bytes(p) && shape.is_shifted) return false;
    if (p->computes_scale_d && shape.columns != 2 * HOPPER_COMPUTED_BLOCK) return false;
    // Most groups are then one tile high.
    bool reads_b_once = p->m <= WARPGROUP_ROWS * p->groups && p->operands[SLOT_B].batch_stride;
    const hopper_side_request sides[] = {{.operand = SLOT_A,
                                          .width = HOPPER_TILE_ROWS,
                                          .is_shared = shape.shares_a,
                                          .is_shifted = shape.is_shifted},
                                         {.operand = SLOT_B,
                                          .width = shape.columns,
                                          .is_shared = shape.shares_b,
                                          .is_read_once = reads_b_once}};
    return hopper_plan_feed(p, sides, feed) && model->processors > feed->stages.paired &&
           (!has_bytes(p) || hopper_plan_scales(p, sides, &feed->stages));
}

static bool estimate_groups(const problem *p, const device_model *model, const int64_t *values, void *memo,
                            estimate *e) {
    (void)memo;
    hopper_feed feed;
    if (!plan_feed(p, model, shape_of(values), &feed)) return false;
    *e = hopper_groups_estimate(p, model, shape_of(values), hopper_feed_scratch(&feed));
    return true;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    (void)model;
    if (!values[index]) return true;
    if (index == SHARE)
        return p->m > (values[SHARE] == SHARE_A ? WARPGROUP_ROWS : 2 * HOPPER_TILE_ROWS) * p->groups;
    return index != SHIFT || hopper_is_unaligned(p, SLOT_A) || runs_down_columns(&p->operands[SLOT_A]);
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
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_groups_%d_%s%d", has_bytes(core) ? 8 : 16,
                   core->computes_scale_d ? "computing_" : "", (int)o->settings.values[TILE]);
    TRY(has_bytes(core) ? hopper_eight_load(q, &bytes, name, o, state)
                        : hopper_half_load(q, &halves, name, o, state));
    ((hopper_half_kernels *)*state)->reset = reset;
    return WEFT_OK;
}

static hopper_groups groups_of(const queue *q, const problem *core, hopper_groups_shape shape) {
    const operand *offsets = &core->operands[SLOT_OFFSETS];
    return (hopper_groups){.offsets = offsets->address,
                           .fault_address = q->device->fault_address,
                           .offset_stride = offsets->col_stride * (type_bits(offsets->type) / 8),
                           .rows_before = core->rows_before,
                           .all_rows = core->rows_before + core->m + core->rows_after,
                           .offsets_are_wide = offsets->type == WEFT_I64,
                           .count = (int32_t)core->groups,
                           .rows = (int32_t)core->m,
                           .height = hopper_divisor_of(HOPPER_TILE_ROWS << shape.shares_b),
                           .grain_shift = __builtin_ctz(WARPGROUP_ROWS << shape.shares_b),
                           .tile_columns = (uint32_t)tile_columns(core, shape),
                           .band_rows = BAND_ROWS >> shape.shares_b};
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    const device_model *model = &q->device->model;
    hopper_groups_shape shape = shape_of(o->settings.values);
    hopper_feed feed;
    if (!plan_feed(core, model, shape, &feed))
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-groups was planned for");
    uint32_t kept_bytes = has_bytes(core) ? hopper_kept_scale_bytes(core) : 0;
    uint32_t queue_offset = HOPPER_TILE_OWN_BYTES + kept_bytes,
             own_bytes = (uint32_t)round_up(queue_offset + HOPPER_GROUPS_QUEUE_BYTES, HOPPER_SWIZZLE_BYTES);
    uint32_t shared_bytes = hopper_place_stages(
        &feed.stages, own_bytes,
        (int)((HOPPER_MAX_SHARED_BYTES - own_bytes) / hopper_bytes_for_each_stage(&feed.stages)));
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &feed, &maps));

    uint32_t steps = (uint32_t)hopper_steps(core);
    struct {
        hopper_groups groups;
        hopper_tile_params tile;
        hopper_eight eight; // The 16-bit kernels don't take it.
    } params = {
        .groups = groups_of(q, core, shape),
        .tile = {.stages = feed.stages,
                 .schedule.steps = steps,
                 .slice_steps = (int32_t)steps,
                 .output = has_bytes(core) ? hopper_eight_output_of(core) : hopper_half_output_of(core)}};
    params.groups.queue_offset = queue_offset;
    if (has_bytes(core)) params.eight = hopper_eight_of(core, HOPPER_LEFT);
    if (kept_bytes) params.eight.kept_scales_offset = HOPPER_TILE_OWN_BYTES;
    if (shape.has_counter) {
        params.groups.counter = q->scratch + hopper_feed_scratch(&feed);
        TRY(hopper_launch(q, kernels->reset, (hopper_geometry){1, 1, 1, 1, 0, 1},
                          (void *[]){&params.groups.counter}));
    }
    int paired = feed.stages.paired;
    unsigned blocks = (unsigned)fmin(most_tiles(core, shape), model->processors >> paired) << paired;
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
