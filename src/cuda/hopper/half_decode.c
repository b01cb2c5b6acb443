// The solver of half_decode.cu and eight_decode.cu.
#include "cuda/hopper/decode_estimate.h"
#include "cuda/hopper/eight.h"
#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"

#include <stdio.h>

enum { ROWS, COLUMNS, SLICES, RESIDENT, SHIFT };

enum {
    WARPGROUP_THREADS = 128,
    MAX_GRID_SIDE = 65535,
    SM_REGISTERS = 1 << 16,
    SM_SHARED_BYTES = 228 * 1024,
    RESERVED_SHARED_BYTES = 1024, // For each block.
    FEWEST_STAGES = 3,
};

static const setting_choice ROW_CHOICES[] = {{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}, {"128", 128}, {0}};
static const setting_choice COLUMN_CHOICES[] = {{"64", 64}, {"128", 128}, {0}};
static const setting_spec SETTINGS[] = {{"rows", .choices = ROW_CHOICES},
                                        {"columns", .choices = COLUMN_CHOICES},
                                        {"slices", 1, HOPPER_MAX_SLICES, NULL},
                                        {"resident", 1, 2, NULL},
                                        {"shift", 0, 1, NULL},
                                        {0}};

typedef struct {
    hopper_feed feed;
    hopper_geometry size;
    int slice_steps, inbox_pairs;
    double blocks;
} decode_plan;

// Most settings that the search tries in a row have one feed. It starts all zero.
typedef struct {
    double bytes;
    int rows, columns;
    bool shifts, has_feed;
    hopper_feed feed;
} search_memo;

// 0 if any number will do.
static int required_slices(const problem *p) {
    if (!p->invariant) return 0;
    return hopper_has_bytes(p) ? hopper_eight_invariant_slices(p) : hopper_invariant_slices(p->n, p->k);
}

static double blocks_for(const problem *p, const int64_t *values) {
    double tiles = (double)divide_up(p->m, values[ROWS]) * (double)divide_up(p->n, values[COLUMNS]);
    return tiles * (double)values[SLICES] * (double)p->batches * (double)p->heads;
}

static bool plan_feed(const problem *p, const int64_t *values, search_memo *memo) {
    int rows = (int)values[ROWS], columns = (int)values[COLUMNS];
    bool shifts = values[SHIFT];
    if (memo->rows == rows && memo->columns == columns && memo->shifts == shifts) return memo->has_feed;
    memo->rows = rows, memo->columns = columns, memo->shifts = shifts;
    const hopper_side_request sides[] = {{SLOT_B, columns, 0, p->m <= rows, shifts, true, 0},
                                         {SLOT_A, rows, 0, false, false, false, 0}};
    memo->has_feed = hopper_plan_feed(p, sides, &memo->feed) &&
                     (!hopper_has_bytes(p) || hopper_plan_scales(p, sides, &memo->feed.stages));
    return memo->has_feed;
}

uint32_t hopper_place_decode_stages(hopper_stages *stages, int inbox_size, int resident, int steps) {
    int64_t own_bytes =
        round_up(HOPPER_BARRIER_BYTES + inbox_size * (int64_t)sizeof(float[2]), HOPPER_SWIZZLE_BYTES);
    int64_t room = SM_SHARED_BYTES / resident - RESERVED_SHARED_BYTES - own_bytes;
    int64_t count = smaller(room / hopper_bytes_for_each_stage(stages), HOPPER_MAX_STAGES);
    if (count < FEWEST_STAGES) return 0;
    return hopper_place_stages(stages, (uint32_t)own_bytes,
                               (int)smaller(count, larger(steps, FEWEST_STAGES)));
}

static bool make_plan(const problem *p, const device_model *model, const int64_t *values, search_memo *memo,
                      decode_plan *plan) {
    int rows = (int)values[ROWS], columns = (int)values[COLUMNS], slices = (int)values[SLICES];
    int64_t steps = hopper_steps(p);
    plan->slice_steps = (int)divide_up(steps, slices);
    if ((int64_t)plan->slice_steps * (slices - 1) >= steps) return false; // The last slice would be empty.
    if (required_slices(p) && slices != required_slices(p)) return false;
    int64_t across = divide_up(p->n, columns) * slices, down = divide_up(p->m, rows);
    plan->blocks = blocks_for(p, values);
    if (down > MAX_GRID_SIDE) return false;
    if (model->processors < model->all_processors && plan->blocks > model->processors) return false;

    if (!plan_feed(p, values, memo)) return false;
    plan->feed = memo->feed;
    plan->inbox_pairs = (int)divide_up(divide_up(smaller(rows, p->m), 2), slices);
    uint32_t shared_bytes = hopper_place_decode_stages(
        &plan->feed.stages, slices * plan->inbox_pairs * columns, (int)values[RESIDENT], plan->slice_steps);
    if (!shared_bytes) return false;
    plan->size =
        (hopper_geometry){.x = (unsigned)across,
                          .y = (unsigned)down,
                          .z = (unsigned)(p->batches * p->heads),
                          .threads = WARPGROUP_THREADS * (1 + (unsigned)columns / HOPPER_DECODE_WEIGHTS),
                          .shared_bytes = shared_bytes,
                          .cluster = (unsigned)slices};
    return true;
}

static int registers_of_thread(const problem *p, int64_t rows) {
    if (hopper_has_bytes(p)) return rows == 128 ? 168 : rows == 64 ? 128 : 80;
    return rows == 128 ? 128 : rows == 64 ? 80 : 64;
}

static bool estimate_decode(const problem *p, const device_model *model, const int64_t *values, void *kept,
                            estimate *e) {
    search_memo *memo = kept;
    decode_plan plan;
    if (values[SHIFT] && !hopper_has_use_for_shift(p, SLOT_B)) return false;
    if (!make_plan(p, model, values, memo, &plan)) return false;
    if (memo->bytes == 0) memo->bytes = problem_bytes(p);
    int64_t registers = (int64_t)plan.size.threads * registers_of_thread(p, values[ROWS]);
    hopper_decode_shape shape = {
        .rows = (int)values[ROWS],
        .columns = (int)values[COLUMNS],
        .slices = (int)values[SLICES],
        .slice_steps = plan.slice_steps,
        .resident = (int)smaller(SM_SHARED_BYTES / (plan.size.shared_bytes + RESERVED_SHARED_BYTES),
                                 SM_REGISTERS / registers),
        .blocks = plan.blocks,
        .bytes = memo->bytes};
    *e = hopper_decode_estimate(p, model, &plan.feed, shape);
    return true;
}

// Slices fill the card. Long ones of weights that are read once also even out the SMs' work over many waves.
static int most_blocks(const problem *p, const device_model *model, const int64_t *values) {
    enum { LONG_STEPS = 10, FEW = 3, MANY = 12 };
    return (p->m <= values[ROWS] && hopper_steps(p) >= LONG_STEPS * values[SLICES] ? MANY : FEW) *
           model->processors;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    int64_t value = values[index];
    switch (index) {
    case ROWS: return value >= smaller(p->m, 64) && (value == 8 || value < 2 * p->m);
    case SLICES:
        if (required_slices(p)) return value == required_slices(p);
        return value == 1 ||
               (value != 5 && value != 7 && blocks_for(p, values) <= most_blocks(p, model, values));
    case RESIDENT:
        return value == 2 || values[ROWS] >= 64 || hopper_leaves_room(blocks_for(p, values), model);
    case SHIFT: return !value || hopper_has_use_for_shift(p, SLOT_B);
    default: return true;
    }
}

#define NEW_SEARCH (&(hopper_search){SETTINGS, is_worth_trying, estimate_decode, &(search_memo){0}})

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    const char *declined = (hopper_has_bytes(p) ? hopper_eight_needs : hopper_half_needs)(p, model, fit, n);
    n->max_batches = MAX_GRID_SIDE / larger(p->heads, 1);
    return declined ? declined : n->max_batches ? NULL : "it takes at most 65535 heads";
}

static bool is_invariant(const problem *p, const device_model *model) {
    return hopper_has_bytes(p) ? hopper_eight_is_invariant(p, model) : hopper_half_is_invariant(p, model);
}

// The steps of B that each block asks L2 for, before the previous kernel has ended. More than some 3 MB would
// hold up that kernel's own loads, unless B is so large that it is at them for long.
static int32_t prefetched_steps(const problem *p, const device_model *model, const decode_plan *plan,
                                int64_t columns, bool loads_early) {
    const double usual_bytes = 3.2e6, most_bytes = 7.5e6, share = 1.0 / 16, covered_by_stages = 25e6;
    if (loads_early && hopper_weight_bytes(p) < covered_by_stages) return 0;
    double bytes = fmin(fmax(usual_bytes, share * hopper_weight_bytes(p)), most_bytes);
    double step_bytes = fmin(plan->blocks, 2 * model->processors) * (double)columns * HOPPER_LINE_BYTES;
    return (int32_t)fmin(round(bytes / step_bytes), plan->slice_steps);
}

// Whether the next kernel starts only once the last loads are under way. Its prefetch would otherwise get in
// the way, but beside a long run of few rows it fills the gaps.
static bool delays_next(const problem *p) {
    const double small_bytes = 6e6, large_bytes = 20e6;
    return hopper_weight_bytes(p) > small_bytes && (p->m > 32 || hopper_weight_bytes(p) < large_bytes);
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return hopper_best_offer(NEW_SEARCH, core, model, o);
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(NEW_SEARCH, core, &q->device->model, base, variants, capacity);
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    extern const unsigned char hopper_half_decode[], hopper_eight_decode[];
    static cuda_module halves = {.image = hopper_half_decode}, bytes = {.image = hopper_eight_decode};
    char name[48];
    (void)snprintf(name, sizeof name, "weft_hopper_decode_%s%d", hopper_has_bytes(core) ? "bytes_" : "",
                   (int)o->settings.values[ROWS]);
    return hopper_has_bytes(core) ? hopper_eight_load(q, &bytes, name, o, state)
                                  : hopper_half_load(q, &halves, name, o, state);
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    decode_plan plan;
    if (!make_plan(core, &q->device->model, o->settings.values, &(search_memo){0}, &plan))
        return FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-decode was planned for");
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &plan.feed, &maps));
    bool loads_early =
        core->constant && !plan.feed.stages.shifted_lines && !plan.feed.packed_bytes[HOPPER_LEFT];
    struct {
        hopper_decode_params decode;
        hopper_eight eight; // The 16-bit kernels don't take it.
    } params;
    params.decode = (hopper_decode_params){
        .stages = plan.feed.stages,
        .steps = (int32_t)hopper_steps(core),
        .slice_steps = plan.slice_steps,
        .slices = hopper_divisor_of((uint32_t)o->settings.values[SLICES]),
        .heads = hopper_divisor_of((uint32_t)core->heads),
        .loads_early = loads_early,
        .prefetched_steps =
            prefetched_steps(core, &q->device->model, &plan, o->settings.values[COLUMNS], loads_early),
        .delays_next = !loads_early && delays_next(core),
        .inbox_pairs = plan.inbox_pairs,
        .output = hopper_has_bytes(core) ? hopper_eight_output_of(core) : hopper_half_output_of(core)};
    if (hopper_has_bytes(core)) params.eight = hopper_eight_of(core, HOPPER_RIGHT);
    return hopper_launch(q, kernels->matmul, plan.size, (void *[]){&params, &maps});
}

const solver hopper_decode_solver = {.name = "hopper-decode",
                                     .fits = HOPPER_HALF_FITS,
                                     .settings = SETTINGS,
                                     .needs = state_needs,
                                     .estimate = make_offer,
                                     .is_invariant = is_invariant,
                                     .variants = list_variants,
                                     .prepare = prepare,
                                     .run = run,
                                     .release = hopper_half_release};
