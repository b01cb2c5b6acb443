// A plan tries some thirty to a hundred of the thousands of combinations. Pins and the tuner search them all.
#include "cuda/hopper/tile_choose.h"

#include "cuda/hopper/launch.h"
#include "cuda/hopper/offers.h"
#include "cuda/hopper/tile_estimate.h"

static const setting_choice TILES[] = {{"128x256", 256},
                                       {"128x240", 240},
                                       {"128x224", 224},
                                       {"128x208", 208},
                                       {"128x192", 192},
                                       {"128x176", 176},
                                       {"128x160", 160},
                                       {"128x144", 144},
                                       {"128x128", 128},
                                       {"128x112", 112},
                                       {"128x96", 96},
                                       {"128x80", 80},
                                       {"128x64", 64},
                                       {"128x48", 48},
                                       {"128x32", 32},
                                       {"128x16", 16},
                                       {0}};
const setting_spec HOPPER_TILE_SETTINGS[] = {[TILE_WIDTH] = {"tile", .choices = TILES},
                                             [TILE_TURNS] = {"turns", 0, 1, NULL},
                                             [TILE_SHARE] = {"share", .choices = HOPPER_SHARES},
                                             [TILE_SHIFT] = {"shift", 0, 1, NULL},
                                             [TILE_SWAP] = {"swap", 0, 1, NULL},
                                             [TILE_OVERLAP] = {"overlap", 0, 1, NULL},
                                             [TILE_SLICES] = {"slices", 1, HOPPER_MAX_TILE_SLICES, NULL},
                                             {0}};

static bool cuts_sectors(const problem *p) {
    return operand_alignment(&p->operands[SLOT_D]) < HOPPER_SECTOR_VALUES * 2;
}

static bool cut_for_offer(const hopper_tile_problem *facts, const int64_t *values, hopper_tile_cut *cut) {
    if (values[TILE_SHIFT] && !hopper_has_use_for_shift(facts->p, values[TILE_SWAP] ? SLOT_B : SLOT_A))
        return false;
    return hopper_cut_tiles(facts, values, cut);
}

// ---- All of them ----

static bool estimate_values(const problem *p, const device_model *model, const int64_t *values, void *memo,
                            estimate *e) {
    (void)memo;
    hopper_tile_problem facts;
    hopper_tile_cut cut;
    hopper_tile_problem_of(p, model, &facts);
    if (!cut_for_offer(&facts, values, &cut)) return false;
    *e = hopper_tile_estimate(&facts, &cut);
    return true;
}

static bool is_worth_trying(const problem *p, const device_model *model, const int64_t *values, int index) {
    if (index == TILE_OVERLAP) return !values[index] || cuts_sectors(p);
    if (index == TILE_SHIFT)
        return !values[index] || hopper_has_use_for_shift(p, SLOT_A) || hopper_has_use_for_shift(p, SLOT_B);
    if (index != TILE_SLICES || values[index] == 1) return true;
    if (values[TILE_TURNS] || values[TILE_OVERLAP] || values[index] > hopper_steps(p)) return false;
    hopper_tile_problem facts = {.p = p,
                                 .model = model,
                                 .steps = (int32_t)hopper_steps(p),
                                 .matrices = (double)p->batches * (double)p->heads};
    int most = p->invariant ? hopper_invariant_slices(p->n, p->k) : hopper_filling_slices(&facts, values);
    return values[index] == most || values[index] == most / 2;
}

static const hopper_search SEARCH = {HOPPER_TILE_SETTINGS, is_worth_trying, estimate_values, NULL};

int hopper_tile_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    return hopper_offers(&SEARCH, core, &q->device->model, base, variants, capacity);
}

// ---- A few ----

typedef struct {
    int64_t values[TILE_SETTINGS];
    estimate estimate;
} choice;

typedef struct {
    hopper_tile_problem facts;
    uint64_t scratch_limit;
} climb;

static void try_choice(const climb *c, choice tried, choice *best) {
    hopper_tile_cut cut;
    if (!cut_for_offer(&c->facts, tried.values, &cut) ||
        cut.packed_bytes + cut.partial_bytes > c->scratch_limit)
        return;
    // One cluster too many would double the time, and it is known only for whole cards how many fit.
    if (cut.sharing > 1 && c->facts.model->all_processors != HOPPER_WHOLE_CARD_SMS) return;
    tried.estimate = hopper_tile_estimate(&c->facts, &cut);
    if (tried.estimate.us < best->estimate.us) *best = tried;
}

// A long k hides the stores, and the columns that an overlap multiplies twice then cost more than it saves.
static bool gains_by_overlap(const hopper_tile_problem *facts) {
    enum { MOST_STEPS = 16 };
    return facts->steps <= MOST_STEPS && cuts_sectors(facts->p);
}

static choice changed(choice from, int index, int64_t value) {
    from.values[index] = value;
    return from;
}

// Whole, and then in slices if the last wave is not full, or in turns if there are several.
static void try_width(const climb *c, choice tried, bool has_waves, choice *best) {
    enum { FEWEST_SLICED_STEPS = 12, MANY_SLICES = 10 };
    const hopper_tile_problem *facts = &c->facts;
    try_choice(c, tried, best);
    if (has_waves) {
        choice in_turns = changed(changed(tried, TILE_TURNS, 1), TILE_SHIFT, 0);
        in_turns.values[TILE_WIDTH] = round_up(tried.values[TILE_WIDTH], HOPPER_COARSE_GRAIN);
        try_choice(c, in_turns, best);
        if (gains_by_overlap(facts)) try_choice(c, changed(in_turns, TILE_OVERLAP, 1), best);
    }
    int slices = facts->steps < FEWEST_SLICED_STEPS ? 1 : hopper_filling_slices(facts, tried.values);
    if (slices > 1) try_choice(c, changed(tried, TILE_SLICES, slices), best);
    // Many short slices cost more to add up than they save.
    if (slices >= MANY_SLICES) try_choice(c, changed(tried, TILE_SLICES, slices / 2), best);
}

// Worth a try are whole chunks, and the narrowest tiles that take so many waves or columns.
static void try_widths(const climb *c, choice tried, choice *best) {
    const hopper_tile_problem *facts = &c->facts;
    const problem *p = facts->p;
    bool swaps = tried.values[TILE_SWAP];
    int of_left = hopper_sharing(tried.values[TILE_SHARE], swaps ? SLOT_B : SLOT_A),
        of_right = hopper_sharing(tried.values[TILE_SHARE], swaps ? SLOT_A : SLOT_B);
    double takers = hopper_tile_takers(facts->model, of_left + of_right);
    int64_t down = divide_up(swaps ? p->n : p->m, HOPPER_TILE_ROWS << of_right), extent = swaps ? p->m : p->n;
    int grain = p->gate && !swaps                          ? HOPPER_CHUNK
                : tried.values[TILE_SHIFT] || of_right > 1 ? HOPPER_COARSE_GRAIN
                                                           : HOPPER_TILE_GRAIN;
    double waves_before = 0;
    for (int width = grain;
         takers && width <= HOPPER_WIDEST && width << of_left < extent + (HOPPER_CHUNK << of_left);
         width += grain) {
        int64_t across = divide_up(extent, width << of_left);
        double waves = ceil(facts->matrices * (double)down * (double)across / takers);
        bool is_narrowest = width == grain || across < divide_up(extent, (width - grain) << of_left);
        bool is_worth = width % HOPPER_CHUNK == 0 ||
                        (is_narrowest && (across <= 3 || (waves != waves_before && waves <= 6)));
        waves_before = waves;
        if (!is_worth || (width < HOPPER_NARROW_WIDTH && waves > 2 && across > 1)) continue;
        try_width(c, changed(tried, TILE_WIDTH, width), waves > 1, best);
    }
}

// Large clusters leave a tenth of the SMs idle. They make up for that where L2 is the limit: with few, narrow
// tiles, or with lines that start inside a cache line.
static bool may_gain_by_clusters(const hopper_tile_problem *facts) {
    const double few_outputs = 2.0 * facts->model->processors * HOPPER_TILE_ROWS * HOPPER_WIDEST;
    const problem *p = facts->p;
    return smaller(p->m, p->n) > HOPPER_TILE_ROWS &&
           (facts->matrices * (double)p->m * (double)p->n < few_outputs || hopper_gates_in_halves(p) ||
            smaller(facts->inputs[SLOT_A].alignment, facts->inputs[SLOT_B].alignment) < HOPPER_LINE_BYTES);
}

// The best for one side on the left: first its width, and then one setting at a time.
static choice climb_from(const climb *c, bool swaps) {
    const hopper_tile_problem *facts = &c->facts;
    const problem *p = facts->p;
    const hopper_input *left = &facts->inputs[swaps ? SLOT_B : SLOT_A];
    int64_t down = divide_up(swaps ? p->n : p->m, HOPPER_TILE_ROWS), extent = swaps ? p->m : p->n;
    // Shifting slows each tile that reads a line, and packing takes one more pass.
    bool shifts = left->packed_bytes && !(swaps && hopper_gates_in_halves(p)) &&
                  (extent <= 3 * (int64_t)HOPPER_WIDEST || left->packed_bytes > c->scratch_limit / 2);
    int64_t shares_right = swaps ? HOPPER_SHARE_A : HOPPER_SHARE_B,
            shares_left = swaps ? HOPPER_SHARE_B : HOPPER_SHARE_A;
    choice best = {.estimate.us = INFINITY};
    choice tried = {.values = {[TILE_SHARE] = down % 2 == 0 || down > 8 ? shares_right : HOPPER_SHARE_NONE,
                               [TILE_SHIFT] = shifts,
                               [TILE_SWAP] = swaps,
                               [TILE_SLICES] = 1}};
    try_widths(c, tried, &best);
    if (!shifts && may_gain_by_clusters(facts)) {
        try_widths(c, changed(tried, TILE_SHARE, shares_left + shares_right), &best);
        try_widths(c, changed(tried, TILE_SHARE, 2 * shares_left), &best);
        try_widths(c, changed(tried, TILE_SHARE, 2 * shares_right), &best);
    }
    for (int index = TILE_TURNS; index <= TILE_OVERLAP && isfinite(best.estimate.us); index++) {
        const choice from = best;
        if (index == TILE_TURNS || index == TILE_SWAP || (index == TILE_OVERLAP && !gains_by_overlap(facts)))
            continue;
        for (int i = 0; index == TILE_SHARE ? HOPPER_SHARES[i].name != NULL : i < 2; i++) {
            int64_t value = index == TILE_SHARE ? HOPPER_SHARES[i].value : i;
            if (value == from.values[index]) continue;
            choice other = changed(from, index, value);
            if (from.values[TILE_SLICES] > 1)
                other.values[TILE_SLICES] = hopper_filling_slices(facts, other.values);
            try_choice(c, other, &best);
        }
    }
    return best;
}

const char *hopper_tile_offer(const problem *core, const device_model *model, offer *o) {
    if (o->settings.given) return hopper_best_offer(&SEARCH, core, model, o);
    climb c;
    c.scratch_limit = o->scratch_limit;
    hopper_tile_problem_of(core, model, &c.facts);
    choice plain = climb_from(&c, false), swapped = climb_from(&c, true);
    const choice *best = swapped.estimate.us < plain.estimate.us ? &swapped : &plain;
    if (!isfinite(best->estimate.us))
        return "it has no settings for these sizes, alignments, SMs and scratch";
    for (int index = 0; index < TILE_SETTINGS; index++)
        setting_set(&o->settings, index, best->values[index]);
    o->estimate = best->estimate;
    return NULL;
}
