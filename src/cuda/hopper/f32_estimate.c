// The constants are microseconds, fitted to timings of sizes from 128 to 16384 on an H100 SXM.
#include "cuda/hopper/f32_estimate.h"

#include "cuda/hopper/launch.h"

typedef enum { SPLIT_IN_KERNEL, SPLIT_AHEAD, SPLIT_FAST, SPLIT_KINDS } split_kind;

// One step, for f32 and for c32, by the tile's width in units of 32.
static const double STEP_US[2][SPLIT_KINDS][4] = {
    {{0.56, 0.78, 1.0, 1.22}, {0, 0.61, 0.79, 0.97}, {0, 0, 0.54, 0.60}},
    {{0, 0.69, 0, 1.12}, {0, 0.54, 0, 0.93}, {0, 0, 0, 0.52}}};
static const double NEXT_ITEM_US[SPLIT_KINDS] = {4.9, 0.9, 2};
static const double SHIFTED_STEP_US = 0.07; // More for an A whose lines run along k and are not aligned.
static const double IDLE_GAIN = 0.08; // With SMs idle, the others clock higher and have L2 to themselves.
static const double START_US = 4.4, MEMORY_SHARE = 0.84, FOLD_US = 1.5;
// These two are for a tile of 128 columns.
static const double LAST_STORE_US = 2.4, CLUSTER_TRAFFIC_US = 4.7;
static const double CLUSTER_US = 0.3, SUM_KERNEL_US = 3;
static const double SLICES_MEMORY_SHARE = 1.1; // Over 1, since L2 holds most slices.
static const double PRESPLIT_US[SPLIT_KINDS] = {0, 1.2, 3.6},
                    PRESPLIT_MEMORY_SHARE[SPLIT_KINDS] = {1, 0.92, 0.68};

static split_kind kind_of_split(const hopper_f32_choice *choice) {
    return choice->is_fast ? SPLIT_FAST : choice->presplit ? SPLIT_AHEAD : SPLIT_IN_KERNEL;
}

static bool is_shifted(const problem *p, slot which) {
    hopper_f32_operand a = hopper_f32_operand_of(p, which);
    return a.k_major && (a.address / sizeof(float) | (uint64_t)a.line_stride) % HOPPER_F32_CHUNK != 0;
}

// With all helpers at it, and beyond a plain store.
static double epilogue_of_128_rows_us(const problem *p) {
    if (!hopper_output_is_simple(p)) return 15;
    if (p->activation && p->activation != WEFT_RELU) return 8;
    return p->activation || has(p, SLOT_C) ? 5 : 0;
}

hopper_f32_costs hopper_f32_costs_of(const problem *p, const device_model *model) {
    double unread_bytes =
        p->groups && p->operands[SLOT_B].batch_stride
            ? ((double)p->groups - problem_used_groups(p)) * (double)bytes_of(WEFT_F32, p->n * p->k)
            : 0;
    return (hopper_f32_costs){.problem = p,
                              .model = model,
                              .memory_us =
                                  (problem_bytes(p) - unread_bytes) / (model->bytes_per_us * MEMORY_SHARE),
                              .epilogue_us = epilogue_of_128_rows_us(p),
                              .slowness = tensor_slowness(model),
                              .is_shifted = {is_shifted(p, SLOT_A), is_shifted(p, SLOT_B)},
                              .folds = hopper_f32_invariant_slices(p, model)};
}

static double step_us(const hopper_f32_costs *costs, const hopper_f32_choice *choice, double busy) {
    bool is_c32 = costs->problem->arithmetic == ARITHMETIC_C32;
    double us = STEP_US[is_c32][kind_of_split(choice)][choice->tile_columns / 32 - 1];
    if (costs->is_shifted[choice->swapped]) us += SHIFTED_STEP_US;
    return us * costs->slowness * (1 - IDLE_GAIN * (1 - busy));
}

static double presplit_us(const hopper_f32_costs *costs, const hopper_f32_choice *choice,
                          uint64_t parts_bytes) {
    split_kind kind = kind_of_split(choice);
    double moved = (double)parts_bytes * (1 + (double)sizeof(float) / hopper_f32_part_bytes(choice));
    return PRESPLIT_US[kind] + moved / (costs->model->bytes_per_us * PRESPLIT_MEMORY_SHARE[kind]);
}

estimate hopper_f32_estimate(const hopper_f32_costs *costs, const hopper_f32_choice *choice,
                             const hopper_f32_cut *cut) {
    const device_model *model = costs->model;
    const hopper_tiling *tiling = &cut->tiling;
    int64_t whole_tiles = hopper_tile_count(tiling) - tiling->sliced_tiles;
    // Each group but the first starts inside a tile, which is multiplied again.
    if (costs->problem->groups)
        whole_tiles += tiling->tile_rows * (llround(problem_used_groups(costs->problem) - 1) / cut->panels);
    int64_t slices = (int64_t)tiling->sliced_tiles * tiling->slices;
    bool in_cluster = slices && tiling->sum == HOPPER_SUM_IN_CLUSTER;
    double whole_waves = (double)divide_up(whole_tiles, model->processors);
    double sliced_waves =
        (double)(in_cluster ? divide_up(tiling->sliced_tiles, hopper_clusters_at_once(model, choice->slices))
                            : divide_up(slices, model->processors));
    double waves = whole_waves + sliced_waves, width = choice->tile_columns / 128.0,
           panels = (double)cut->panels;
    double busy = (double)smaller(whole_tiles + slices, model->processors) / model->all_processors;
    // Tiles outside a triangle are skipped, but not evenly among the blocks.
    if (costs->problem->triangle && whole_waves > 2) whole_waves = whole_waves / 2 + 1;

    double steps =
        whole_waves * tiling->steps + sliced_waves * (double)divide_up(tiling->steps, tiling->slices);
    double loop_us = steps * step_us(costs, choice, busy) +
                     (waves - 1) * NEXT_ITEM_US[kind_of_split(choice)] +
                     whole_waves * (costs->folds - 1) * FOLD_US;
    double epilogue_us = costs->epilogue_us * (choice->swapped ? width : 1);
    // With B split ahead, half of the helpers finish each tile while the next is multiplied.
    loop_us =
        choice->presplit ? fmax(loop_us, 2 * (waves - 1) * epilogue_us) : loop_us + (waves - 1) * epilogue_us;

    double us =
        START_US + fmax(loop_us, costs->memory_us / panels) + presplit_us(costs, choice, cut->parts_bytes);
    us += (LAST_STORE_US * width * busy + epilogue_us) / (in_cluster ? tiling->slices : 1);
    if (in_cluster)
        us += sliced_waves * (CLUSTER_US + CLUSTER_TRAFFIC_US * width * (1 - 1.0 / tiling->slices));
    else if (slices)
        us += SUM_KERNEL_US + (double)slices * choice->tile_columns * HOPPER_F32_TILE_ROWS * sizeof(float) /
                                  (model->bytes_per_us * SLICES_MEMORY_SHARE);
    return (estimate){us * panels, waves * panels, hopper_f32_scratch(cut)};
}

double hopper_f32_least_us_of(const hopper_f32_costs *costs, const hopper_f32_choice *choice,
                              const hopper_tiling *whole) {
    const device_model *model = costs->model;
    double steps = (double)hopper_tile_count(whole) * whole->steps / (costs->problem->triangle ? 2 : 1);
    double loop_us =
        steps / model->processors * step_us(costs, choice, (double)model->processors / model->all_processors);
    return START_US + loop_us +
           presplit_us(costs, choice,
                       hopper_f32_strip_bytes(costs->problem, choice, whole) * whole->tile_columns);
}

double hopper_f32_least_us(const problem *p, const device_model *model) {
    (void)model;
    return p->operands[SLOT_A].type == WEFT_F32 || p->operands[SLOT_A].type == WEFT_C32 ? START_US : INFINITY;
}
