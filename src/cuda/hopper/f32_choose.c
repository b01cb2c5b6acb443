#include "cuda/hopper/f32_choose.h"

#include "cuda/hopper/f32_estimate.h"
#include "cuda/hopper/offers.h"

enum { TILE, SWAP, PRESPLIT, SPLITK, SUM, PRODUCTS, BORROW, SETTING_COUNT };

enum { MAX_SLICES = 128, EXACT_PRODUCTS = 6, FAST_PRODUCTS = 3 };

static const setting_choice TILES[] = {{"128x128", 128}, {"128x96", 96}, {"128x64", 64}, {"128x32", 32}, {0}};
static const setting_choice SUMS[] = {
    {"cluster", HOPPER_SUM_IN_CLUSTER}, {"scratch", HOPPER_SUM_IN_SCRATCH}, {0}};
static const setting_choice PRODUCT_COUNTS[] = {{"6", EXACT_PRODUCTS}, {"3", FAST_PRODUCTS}, {0}};

const setting_spec HOPPER_F32_SETTINGS[] = {
    [TILE] = {.name = "tile", .choices = TILES}, [SWAP] = {.name = "swap", .max = 1},
    [PRESPLIT] = {.name = "presplit", .max = 1}, [SPLITK] = {.name = "splitk", .min = 1, .max = MAX_SLICES},
    [SUM] = {.name = "sum", .choices = SUMS},    [PRODUCTS] = {.name = "products", .choices = PRODUCT_COUNTS},
    [BORROW] = {.name = "borrow", .max = 1},     [SETTING_COUNT] = {0},
};

hopper_f32_choice hopper_f32_choice_of(const settings *chosen) {
    const int64_t *values = chosen->values;
    return (hopper_f32_choice){.tile_columns = (int)values[TILE],
                               .swapped = values[SWAP],
                               .presplit = values[PRESPLIT],
                               .slices = (int)values[SPLITK],
                               .sum = (hopper_slice_sum)values[SUM],
                               .is_fast = values[PRODUCTS] == FAST_PRODUCTS};
}

settings hopper_f32_borrowing(void) {
    settings only = {0};
    setting_set(&only, BORROW, 1);
    return only;
}

bool hopper_f32_borrows(const settings *chosen) {
    return chosen->values[BORROW];
}

typedef struct {
    hopper_f32_costs costs;
    const offer *base;
    offer *best;
    int count, capacity;
} ranking;

static bool is_allowed(const ranking *r, int setting, int64_t value) {
    return !setting_given(&r->base->settings, setting) || r->base->settings.values[setting] == value;
}

static bool has_a_place(const ranking *r, double us) {
    return r->count < r->capacity || us < r->best[r->count - 1].estimate.us;
}

static void consider(ranking *r, const hopper_f32_choice *choice) {
    const problem *core = r->costs.problem;
    hopper_f32_cut cut = hopper_f32_cut_of(core, choice, r->costs.model->processors, r->base->scratch_limit);
    if (!cut.panels) return;
    bool has_whole_tiles = cut.panels > 1 || cut.tiling.sliced_tiles < hopper_tile_count(&cut.tiling);
    if (r->costs.folds > 1 && has_whole_tiles && choice->tile_columns != HOPPER_F32_FOLDING_COLUMNS) return;
    estimate cost = hopper_f32_estimate(&r->costs, choice, &cut);
    offer *made = hopper_place_offer(r->best, &r->count, r->capacity, cost.us);
    if (!made) return;
    *made = (offer){.estimate = cost, .scratch_limit = r->base->scratch_limit};
    setting_set(&made->settings, TILE, choice->tile_columns);
    setting_set(&made->settings, SWAP, choice->swapped);
    setting_set(&made->settings, PRESPLIT, choice->presplit);
    setting_set(&made->settings, SPLITK, choice->slices);
    if (choice->slices > 1) setting_set(&made->settings, SUM, choice->sum);
    if (core->precision & WEFT_ALLOW_FAST)
        setting_set(&made->settings, PRODUCTS, choice->is_fast ? FAST_PRODUCTS : EXACT_PRODUCTS);
}

static void consider_slices(ranking *r, hopper_f32_choice choice, hopper_slice_sum sum, int64_t slices,
                            const hopper_tiling *whole) {
    if (slices < 2 || slices > smaller(whole->steps, MAX_SLICES) || !is_allowed(r, SUM, sum)) return;
    if (r->costs.problem->invariant && slices != r->costs.folds) return;
    // A cluster's blocks take one item each.
    bool fits =
        slices <= HOPPER_F32_MAX_CLUSTER && hopper_tile_count(whole) * slices <= r->costs.model->processors;
    if (sum == HOPPER_SUM_IN_CLUSTER && !fits) return;
    choice.slices = (int)slices, choice.sum = sum;
    consider(r, &choice);
}

// The fewest parts whose longest is as short as with `most`.
static int64_t fewest_parts(int64_t steps, int64_t most) {
    return divide_up(steps, larger(1, divide_up(steps, larger(1, most))));
}

static void consider_splits(ranking *r, hopper_f32_choice choice) {
    const problem *core = r->costs.problem;
    int processors = r->costs.model->processors;
    hopper_tiling whole = hopper_f32_tiling(core, &choice, hopper_f32_columns(core, &choice), processors);
    if (!has_a_place(r, hopper_f32_least_us_of(&r->costs, &choice, &whole))) return;
    if (is_allowed(r, SPLITK, 1)) consider(r, &choice);
    if (core->groups) return;
    bool is_pinned = setting_given(&r->base->settings, SPLITK);
    if (is_pinned || core->invariant) {
        int64_t slices = is_pinned ? r->base->settings.values[SPLITK] : r->costs.folds;
        consider_slices(r, choice, HOPPER_SUM_IN_CLUSTER, slices, &whole);
        consider_slices(r, choice, HOPPER_SUM_IN_SCRATCH, slices, &whole);
        return;
    }
    uint32_t tiles = hopper_tile_count(&whole);
    int most = hopper_f32_largest_cluster(r->costs.model, tiles, processors / tiles);
    consider_slices(r, choice, HOPPER_SUM_IN_CLUSTER, fewest_parts(whole.steps, most), &whole);

    // Through scratch: as many slices as fill one wave, or a few where one leaves many SMs idle.
    int64_t left_over = tiles % (uint32_t)processors, tried = 1;
    for (int64_t waves = 1; left_over && waves <= 4; waves++) {
        int64_t fitting = smaller(waves * processors / left_over, MAX_SLICES),
                slices = fewest_parts(whole.steps, fitting);
        if (slices > tried) consider_slices(r, choice, HOPPER_SUM_IN_SCRATCH, slices, &whole);
        if (fitting >= 4 * waves || whole.steps < 16 * slices) return;
        tried = slices;
    }
}

// With batch_invariant, all choices must give the same bits.
static bool is_offered(const ranking *r, const hopper_f32_choice *choice) {
    const problem *core = r->costs.problem;
    if (choice->is_fast && (core->invariant || !(core->precision & WEFT_ALLOW_FAST))) return false;
    if (core->groups && !choice->swapped) return false;
    if (core->invariant && choice->swapped != (choice->tile_columns == HOPPER_F32_MIRRORED_COLUMNS))
        return false;
    return !r->base->settings.given ||
           (is_allowed(r, TILE, choice->tile_columns) && is_allowed(r, SWAP, choice->swapped) &&
            is_allowed(r, PRESPLIT, choice->presplit) &&
            is_allowed(r, PRODUCTS, choice->is_fast ? FAST_PRODUCTS : EXACT_PRODUCTS));
}

int hopper_f32_offers(const problem *core, const device_model *model, const offer *base, offer *best,
                      int capacity) {
    ranking r = {hopper_f32_costs_of(core, model), base, best, 0, capacity};
    for (const hopper_f32_kernel *kernel = hopper_f32_kernels(core); kernel->name; kernel++)
        for (int swapped = 0; swapped < 2; swapped++) {
            hopper_f32_choice choice = {kernel->tile_columns,  swapped,
                                        kernel->presplit,      1,
                                        HOPPER_SUM_IN_CLUSTER, kernel->kind == HOPPER_F32_FAST};
            if (kernel->kind != HOPPER_F32_FOLDING && is_offered(&r, &choice)) consider_splits(&r, choice);
        }
    return r.count;
}
