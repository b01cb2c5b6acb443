// The figures are microseconds, or factors, fitted by least squares to some twenty thousand timings on an
// H100. Half of the estimates are within 6% of the measurement.
#include "cuda/hopper/eight_estimate.h"

#include "cuda/hopper/eight.h"

static const double DECODE_START_US = 1.66, TILE_START_US = 2.93, TILE_MEMORY_PASSES = 1.21;

// Where the vendor takes the operands as they are, it keeps near-ties in the cases that scatter most.
static const double CAUTION = 1.06;

// Lines that start in the middle of a sector slow the copy engine.
static bool is_skewed(const hopper_side *side) {
    return side->line_stride & (2 * HOPPER_PIECE_BYTES - 1);
}

// Those of A, B and D, which is nearly all.
static double memory_us(const problem *p, const device_model *model, const hopper_stages *stages) {
    double matrices = (double)(p->batches * p->heads);
    double bytes = matrices * (double)p->m * (double)p->n * type_bits(p->operands[SLOT_D].type) / 8;
    for (const hopper_side *side = stages->sides; side < stages->sides + HOPPER_SIDES; side++)
        bytes +=
            (double)side->extent * (double)p->k * (side->batch_stride || side->head_stride ? matrices : 1);
    return bytes / model->bytes_per_us;
}

static double pack_us(const hopper_feed *feed, const device_model *model, double start_us, double passes) {
    double bytes = (double)hopper_feed_scratch(feed);
    return bytes > 0 ? start_us + passes * bytes / model->bytes_per_us : 0;
}

// Beyond the scales of A and B, in units of a plain epilogue's time.
static double epilogue_work(const problem *p) {
    return (p->activation > WEFT_RELU) * (p->gate ? 0.4 : 0.9) + has(p, SLOT_C) * 1.5 +
           has(p, SLOT_SCALE_D) * 0.6 + (has(p, SLOT_AMAX) + p->computes_scale_d) * 0.9;
}

static double tile_step_us(const problem *p, const device_model *model, const hopper_stages *stages,
                           int columns, double busy) {
    // The first is for a tile 256 wide. The clock falls as more SMs work.
    const double cool_us = 0.422, heat = 0.406, line_us = 0.00156, own_line_us = 0.000579, skew = 0.649;
    const hopper_side *a = &stages->sides[HOPPER_LEFT], *b = &stages->sides[HOPPER_RIGHT];
    double between_us = has_integer_sums(p) ? 0.023 : stages->scale_bytes ? 0.081 : 0.054;
    if (b->scales == columns) between_us += 0.08; // A scale for each column.
    if (stages->scale_bytes && p->operands[SLOT_A].type == WEFT_I8)
        between_us += 0.1 * columns / 256; // Converting.
    double pace = tensor_slowness(model);
    double of_a = fmin(HOPPER_TILE_ROWS, a->extent) * (1 + skew * is_skewed(a)),
           of_b = fmin(columns, b->extent) * (1 + skew * is_skewed(b));
    return all_overlapped_us((cool_us * columns / 256 + between_us) * (1 + heat * busy) * pace,
                             (of_a / (1 + a->sharing) + of_b / (1 + b->sharing)) * busy * line_us,
                             (of_a + of_b) * own_line_us);
}

static double tile_finish_us(const problem *p, const hopper_stages *stages, int columns) {
    const double start_us = 0.262, chunk_us = 0.628, wide_chunk_us = 1.05, odd = 0.872, scaling_us = 0.453;
    const operand *d = &p->operands[SLOT_D];
    double stores_us = (type_bits(d->type) == 32 ? wide_chunk_us : chunk_us) *
                       (d->col_stride != 1                              ? 6
                        : operand_alignment(d) < 2 * HOPPER_PIECE_BYTES ? 1 + odd
                                                                        : 1);
    bool scales = (has(p, SLOT_SCALE_A) || has(p, SLOT_SCALE_B)) && !stages->scale_bytes;
    return start_us +
           (stores_us + scales * scaling_us + epilogue_work(p) * chunk_us) * columns / HOPPER_CHUNK;
}

estimate hopper_eight_tile_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                    int columns, double tiles) {
    const double pair_us = 0.173, narrow_saving = 0.35;
    const hopper_stages *stages = &feed->stages;
    double waves = ceil(tiles / model->processors);
    double tile_us = (double)hopper_steps(p) *
                         tile_step_us(p, model, stages, columns, tiles / waves / model->all_processors) +
                     tile_finish_us(p, stages, columns);
    // Integer tiles of one chunk take less, which counts where they are all that the last wave has.
    bool ends_narrow = has_integer_sums(p) && columns > HOPPER_CHUNK &&
                       ((int32_t)p->n - 1) % columns < HOPPER_CHUNK &&
                       tiles - (double)divide_up(p->m, HOPPER_TILE_ROWS) <= (waves - 1) * model->processors;
    double us = TILE_START_US + stages->sharing * pair_us + pack_us(feed, model, 1.4, 2.03) +
                all_overlapped_us((waves - ends_narrow * narrow_saving) * tile_us,
                                  TILE_MEMORY_PASSES * memory_us(p, model, stages), 0);
    if (!hopper_feed_scratch(feed)) us = us * CAUTION + 0.4;
    return (estimate){us, tiles / model->processors, hopper_feed_scratch(feed)};
}

double hopper_eight_tile_least_us(const problem *p, const device_model *model) {
    if (hopper_value_bytes(p) != 1) return INFINITY;
    return TILE_START_US + TILE_MEMORY_PASSES * (double)p->n * (double)p->k / model->bytes_per_us;
}

// A cluster stays within one group of SMs, so large ones leave some idle, and more on some cards than on
// others.
static double usable_processors(const device_model *model, int slices) {
    static const double SHARES[HOPPER_MAX_SLICES] = {1, 1, 0.909, 0.909, 0.795, 0.727, 0.742, 0.818};
    return ceil(model->processors * SHARES[slices - 1]);
}

static double decode_step_us(const hopper_stages *stages, hopper_decode_shape shape, double lines) {
    const double own_us = 0.127, turn_us = 0.181, shift_us = 0.366, round_trip_us = 1.08, line_us = 0.00103;
    double sum_us = (stages->scale_bytes ? 0.275 : 0.098) / 8192;
    double alone_us = own_us + sum_us * shape.rows * shape.columns +
                      !stages->sides[HOPPER_LEFT].k_major * turn_us + (stages->shifted_lines ? shift_us : 0);
    return all_overlapped_us(alone_us, lines * line_us,
                             shape.slice_steps > stages->count ? round_trip_us / stages->count : 0);
}

static double decode_finish_us(const problem *p, hopper_decode_shape shape, double rows) {
    const double row_us = 0.00625, store_us = 1.41, send_us = 0.416, add_us = 0.0855; // For 8192 sums.
    double work = epilogue_work(p), stores = work > 0 || p->activation ? 2 + work : 1;
    return row_us * shape.rows +
           rows * shape.columns / 8192 *
               (store_us * stores / shape.slices + (shape.slices > 1) * send_us + shape.slices * add_us);
}

estimate hopper_eight_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                      hopper_decode_shape shape) {
    const double late_us = 0.3, wave_us = 1.42, neighbour_us = 0.417 / 128, cut_line_us = 0.00668,
                 skew = 0.472;
    // In passes over the bytes at the memory's speed.
    const double memory = 1.05, skewed = 0.11, shifted = 0.496, through_cache = 0.435;
    const hopper_stages *stages = &feed->stages;
    bool has_skew = is_skewed(&stages->sides[HOPPER_LEFT]);
    double load = ceil(shape.blocks / usable_processors(model, shape.slices)),
           waves = ceil(load / shape.resident);
    double rows = fmin(shape.rows, (double)p->m), lines = (shape.columns + rows) * (1 + skew * has_skew);
    double finish_us = decode_finish_us(p, shape, rows);
    double steps_us = waves * shape.slice_steps * decode_step_us(stages, shape, lines * load / waves) +
                      (waves - 1) * (wave_us + finish_us);
    double passes = memory + has_skew * skewed + (stages->shifted_lines ? shifted : 0);
    double cache_bytes = through_cache * lines * shape.slice_steps * shape.blocks * HOPPER_LINE_BYTES;
    bool overlaps = shape.resident > load || hopper_leaves_room(shape.blocks, model);
    double cut_lines =
        p->k % HOPPER_LINE_BYTES ? shape.columns * shape.blocks / shape.slices / model->all_processors : 0;
    double us =
        DECODE_START_US + !overlaps * late_us + (load - 1) * shape.columns * neighbour_us +
        cut_lines * cut_line_us + finish_us + pack_us(feed, model, 3.14, 1.62) +
        all_overlapped_us(steps_us, passes * memory_us(p, model, stages), cache_bytes / model->bytes_per_us);
    return (estimate){cut_lines > 0 ? us * CAUTION : us, waves, hopper_feed_scratch(feed)};
}
