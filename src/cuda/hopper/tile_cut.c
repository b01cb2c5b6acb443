#include "cuda/hopper/tile_cut.h"

#include "cuda/hopper/launch.h"

enum {
    BAND_ROWS = 16, // Running blocks then cover a near square of D.
    FEWEST_SLICE_STEPS = 4,
    MOST_SLICES_IN_WAVES = 4,
    // A ring of three stages slows the products, but with a short k the stores matter more.
    FEWEST_STAGES = 4,
    SHORT_STEPS = 8,
};

void hopper_tile_problem_of(const problem *p, const device_model *model, hopper_tile_problem *facts) {
    facts->p = p, facts->model = model;
    for (slot which = SLOT_A; which <= SLOT_B; which++)
        facts->inputs[which] = hopper_input_of(p, which);
    facts->output = hopper_half_output_of(p);
    facts->steps = (int32_t)hopper_steps(p);
    facts->invariant_slices = p->invariant ? hopper_invariant_slices(p->n, p->k) : 0;
    facts->matrices = (double)p->batches * (double)p->heads;
}

int hopper_tile_takers(const device_model *model, int sharing) {
    return (int)smaller(model->processors >> sharing, hopper_clusters_at_once(model, 1 << sharing));
}

static uint32_t parts_of_size(int64_t size, int part) {
    return ((uint32_t)size + (uint32_t)part - 1) / (uint32_t)part;
}

// The sides, and the tiles that cover them.
static bool cover(const hopper_tile_problem *facts, const int64_t *values, hopper_tile_cut *cut) {
    const problem *p = facts->p;
    bool swaps = values[TILE_SWAP];
    int shares_left = hopper_sharing(values[TILE_SHARE], swaps ? SLOT_B : SLOT_A),
        shares_right = hopper_sharing(values[TILE_SHARE], swaps ? SLOT_A : SLOT_B);
    int width = (int)values[TILE_WIDTH], overlap = values[TILE_OVERLAP] ? HOPPER_SECTOR_VALUES : 0;
    if (overlap && (swaps || p->gate || p->n <= width || width <= overlap)) return false;
    cut->sides[HOPPER_LEFT] = (hopper_side_request){
        swaps ? SLOT_B : SLOT_A, HOPPER_TILE_ROWS, shares_left, false, values[TILE_SHIFT], false, 0};
    cut->sides[HOPPER_RIGHT] = (hopper_side_request){
        swaps ? SLOT_A : SLOT_B, width, shares_right, false, false, !values[TILE_TURNS], overlap};
    cut->sharing = shares_left + shares_right;
    cut->takers = hopper_tile_takers(facts->model, cut->sharing);
    cut->tiling = (hopper_tiling){
        .tile_rows = parts_of_size(swaps ? p->n : p->m, HOPPER_TILE_ROWS << shares_right),
        .tile_columns = parts_of_size((swaps ? p->m : p->n) - overlap, (width - overlap) << shares_left),
        .batches = (uint32_t)p->batches,
        .heads = (uint32_t)p->heads,
        .steps = (uint32_t)facts->steps,
        .sum = HOPPER_SUM_IN_SCRATCH,
        .band_rows = BAND_ROWS >> shares_right};
    return cut->takers && facts->matrices * cut->tiling.tile_rows * cut->tiling.tile_columns <= 0x1p30;
}

int hopper_filling_slices(const hopper_tile_problem *facts, const int64_t *values) {
    if (facts->invariant_slices) return facts->invariant_slices;
    hopper_tile_cut cut;
    uint32_t left_over =
        cover(facts, values, &cut) ? hopper_tile_count(&cut.tiling) % (uint32_t)cut.takers : 0;
    if (!left_over) return 1;
    uint32_t takers = (uint32_t)cut.takers, slices = takers / left_over;
    // More than half a wave takes several waves of slices, of which the last should be full.
    for (uint32_t tried = 3, waves = 1; 2 * left_over > takers && tried <= MOST_SLICES_IN_WAVES; tried++)
        if (parts_of_size(left_over * tried, (int)takers) * slices < waves * tried)
            slices = tried, waves = parts_of_size(left_over * tried, (int)takers);
    int most = (int)smaller(smaller(slices, HOPPER_MAX_TILE_SLICES), facts->steps / FEWEST_SLICE_STEPS);
    return most < 2 ? 1 : (int)parts_of_size(facts->steps, (int)parts_of_size(facts->steps, most));
}

// The tiles of the last wave may go through scratch in slices. An invariant problem's other tiles are summed
// in the same slices, in registers.
static bool slice(const hopper_tile_problem *facts, int slices, hopper_tile_cut *cut) {
    int summed = facts->invariant_slices ? facts->invariant_slices : slices,
        width = cut->sides[HOPPER_RIGHT].width;
    uint32_t tiles = hopper_tile_count(&cut->tiling);
    cut->slice_steps = (int)parts_of_size(facts->steps, summed);
    if (cut->slice_steps * (summed - 1) >= facts->steps || (summed > 1 && cut->in_turns)) return false;
    if (slices > 1 && (slices != summed || cut->sides[HOPPER_RIGHT].overlap)) return false;
    cut->tiling.slices = (uint32_t)slices;
    cut->tiling.sliced_tiles = slices > 1 ? tiles % (uint32_t)cut->takers : 0;
    cut->adds_slices = facts->invariant_slices > 1 && cut->tiling.sliced_tiles < tiles;
    cut->partial_bytes =
        (uint64_t)cut->tiling.sliced_tiles * (uint64_t)(slices * width) * HOPPER_TILE_ROWS * sizeof(float)
        << cut->sharing;
    return !cut->adds_slices || (width <= HOPPER_DOUBLED_WIDTH && width % HOPPER_CHUNK == 0);
}

static bool share_out_memory(const hopper_tile_problem *facts, hopper_tile_cut *cut) {
    const hopper_side_request *left = &cut->sides[HOPPER_LEFT], *right = &cut->sides[HOPPER_RIGHT];
    int lines =
        facts->inputs[right->operand].k_major ? right->width : (int)round_up(right->width, HOPPER_HALF_STEP);
    int each = (HOPPER_TILE_ROWS + lines) * HOPPER_LINE_BYTES +
               left->is_shifted * HOPPER_TILE_ROWS * HOPPER_PIECE_BYTES;
    int fewest = FEWEST_STAGES - (right->overlap || facts->steps < SHORT_STEPS);
    int room = (HOPPER_MAX_SHARED_BYTES - HOPPER_TILE_FIXED_BYTES - fewest * each) / HOPPER_FINISHING_WARPS;
    hopper_staged_tile tile = {right->width, right->overlap, left->operand == SLOT_B};
    cut->staging = hopper_staging_of(&facts->output, tile, room & -HOPPER_SWIZZLE_BYTES);
    cut->stages = (int)smaller((HOPPER_MAX_SHARED_BYTES - hopper_own_bytes(cut)) / each, HOPPER_MAX_STAGES);
    return cut->staging.overlap == right->overlap;
}

bool hopper_cut_tiles(const hopper_tile_problem *facts, const int64_t *values, hopper_tile_cut *cut) {
    int64_t width = values[TILE_WIDTH];
    bool swaps = values[TILE_SWAP], shifts = values[TILE_SHIFT];
    cut->in_turns = values[TILE_TURNS];
    if (cut->in_turns && (swaps || shifts || width > HOPPER_DOUBLED_WIDTH ||
                          width < HOPPER_LEAST_TURNS_WIDTH || width % HOPPER_COARSE_GRAIN))
        return false;
    if (shifts && (width % HOPPER_COARSE_GRAIN || width < HOPPER_CHUNK)) return false;
    if (facts->p->gate && !swaps && width % HOPPER_CHUNK) return false;
    if (!cover(facts, values, cut) || !slice(facts, (int)values[TILE_SLICES], cut)) return false;
    const hopper_input *left = &facts->inputs[cut->sides[HOPPER_LEFT].operand],
                       *right = &facts->inputs[cut->sides[HOPPER_RIGHT].operand];
    if (shifts && (cut->sides[HOPPER_LEFT].sharing || (swaps && hopper_gates_in_halves(facts->p))))
        return false;
    if (!hopper_comes_in_whole_boxes(facts->p, right->k_major, &cut->sides[HOPPER_RIGHT])) return false;
    if ((!shifts && !left->is_packable) || !right->is_packable) return false;
    cut->packed_bytes = (shifts ? 0 : left->packed_bytes) + right->packed_bytes;
    return share_out_memory(facts, cut);
}
