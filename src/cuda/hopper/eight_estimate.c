// The figures are microseconds, or factors, fitted by least squares to thousands of timings on an H100.
#include "cuda/hopper/eight_estimate.h"

#include "cuda/hopper/eight.h"

static const double TILE_START_US = 2.8, TILE_MEMORY_PASSES = 1.21;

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

static double pack_us(const hopper_feed *feed, const device_model *model) {
    const double start_us = 1.4, passes = 2.03;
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
    const double pair_us = 0.173, narrow_saving = 0.35, caution_us = 0.4;
    const hopper_stages *stages = &feed->stages;
    double waves = ceil(tiles / model->processors);
    double tile_us = (double)hopper_steps(p) *
                         tile_step_us(p, model, stages, columns, tiles / waves / model->all_processors) +
                     tile_finish_us(p, stages, columns);
    // Integer tiles of one chunk take less, which counts where they are all that the last wave has.
    bool ends_narrow = has_integer_sums(p) && columns > HOPPER_CHUNK &&
                       ((int32_t)p->n - 1) % columns < HOPPER_CHUNK &&
                       tiles - (double)divide_up(p->m, HOPPER_TILE_ROWS) <= (waves - 1) * model->processors;
    double us = TILE_START_US + stages->sharing * pair_us + pack_us(feed, model) +
                all_overlapped_us((waves - ends_narrow * narrow_saving) * tile_us,
                                  TILE_MEMORY_PASSES * memory_us(p, model, stages), 0);
    // Where the vendor takes the operands as they are, it keeps the near-ties.
    if (!hopper_feed_scratch(feed)) us += caution_us;
    return (estimate){us, tiles / model->processors, hopper_feed_scratch(feed)};
}

double hopper_eight_tile_least_us(const problem *p, const device_model *model) {
    if (hopper_value_bytes(p) != 1) return INFINITY;
    return TILE_START_US + TILE_MEMORY_PASSES * (double)p->n * (double)p->k / model->bytes_per_us;
}
