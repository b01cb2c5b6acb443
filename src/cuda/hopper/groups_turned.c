// Groups of 8-bit weights that don't run along k. The decode kernel's blocks transpose them in registers, so
// they are read once instead of being packed.
#include "cuda/hopper/eight.h"
#include "cuda/hopper/groups_estimate.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"

#include <stdio.h>

enum { ROWS };
enum { COLUMNS = HOPPER_LINE_BYTES, GRAIN = 16, PAIRED_ROWS = 32 }; // Up to these, two blocks fit on an SM.

static const setting_choice ROW_CHOICES[] = {{"32", 32}, {"64", 64}, {"128", 128}, {0}};
static const setting_spec SETTINGS[] = {{"rows", .choices = ROW_CHOICES}, {0}};

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (!p->groups || p->operands[SLOT_B].col_stride != 1)
        return "it takes only groups whose B is stored by rows";
    if (model->processors < model->all_processors) return "it can't keep to some of the SMs";
    const char *declined = hopper_eight_needs(p, model, fit, n);
    n->groups = true;
    return declined;
}

static hopper_group_tile tile_of(const int64_t *values) {
    return (hopper_group_tile){(int)values[ROWS], COLUMNS, GRAIN};
}

static bool plan_feed(const problem *p, hopper_group_tile tile, hopper_feed *feed) {
    const hopper_side_request sides[] = {
        {.operand = SLOT_B, .width = COLUMNS, .is_read_once = hopper_reads_weights_once(p, tile)},
        {.operand = SLOT_A, .width = tile.rows}};
    return hopper_most_group_tiles(p, tile) && hopper_plan_feed(p, sides, feed) &&
           !feed->packed_bytes[HOPPER_LEFT] && hopper_plan_scales(p, sides, &feed->stages);
}

static bool estimate_turned(const problem *p, const device_model *model, const int64_t *values, void *memo,
                            estimate *e) {
    (void)memo;
    hopper_feed feed;
    if (!plan_feed(p, tile_of(values), &feed)) return false;
    *e = hopper_turned_groups_estimate(p, model, tile_of(values), hopper_feed_scratch(&feed));
    return true;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    (void)model;
    return values[index] == PAIRED_ROWS || values[index] < 2 * p->m;
}

static const hopper_search SEARCH = {SETTINGS, is_worth_trying, estimate_turned, NULL};

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return hopper_best_offer(&SEARCH, core, model, o);
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(&SEARCH, core, &q->device->model, base, variants, capacity);
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)core;
    extern const unsigned char hopper_eight_decode[];
    static cuda_module module = {.image = hopper_eight_decode};
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_groups_turned_%d", (int)o->settings.values[ROWS]);
    return hopper_eight_load(q, &module, name, o, state);
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    hopper_group_tile tile = tile_of(o->settings.values);
    hopper_feed feed;
    int32_t steps = (int32_t)hopper_steps(core), pairs = tile.rows / 2;
    uint32_t shared_bytes = plan_feed(core, tile, &feed)
                                ? hopper_place_decode_stages(&feed.stages, pairs * COLUMNS,
                                                             tile.rows <= PAIRED_ROWS ? 2 : 1, steps)
                                : 0;
    if (!shared_bytes)
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-groups-turned was planned for");
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &feed, &maps));
    struct {
        hopper_decode_params decode;
        hopper_eight eight;
    } params = {{.stages = feed.stages,
                 .steps = steps,
                 .slice_steps = steps,
                 .slices = hopper_divisor_of(1),
                 .heads = hopper_divisor_of(1),
                 .inbox_pairs = pairs,
                 .output = hopper_eight_output_of(core)},
                hopper_eight_of(core, HOPPER_RIGHT)};
    hopper_groups groups = hopper_groups_of(q, core, tile);
    hopper_geometry size = {hopper_most_group_tiles(core, tile), 1, 1, HOPPER_TILE_THREADS, shared_bytes, 1};
    return hopper_launch(q, kernels->matmul, size, (void *[]){&params, &maps, &groups});
}

const solver hopper_groups_turned_solver = {.name = "hopper-groups-turned",
                                            .settings = SETTINGS,
                                            .needs = state_needs,
                                            .estimate = make_offer,
                                            .variants = list_variants,
                                            .prepare = prepare,
                                            .run = run,
                                            .release = hopper_half_release};
