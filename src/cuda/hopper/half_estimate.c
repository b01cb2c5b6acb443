// The figures are microseconds, or factors, fitted by least squares to some thousands of timings on an H100.
#include "cuda/hopper/half_estimate.h"

#include "cuda/hopper/half.h"

double hopper_pack_us(double bytes, const device_model *model) {
    const double start_us = 2.49, passes = 2.47, cached = 0.781;
    double in_cache = cached * fmin(bytes, (double)model->cache_bytes / 2);
    return bytes > 0 ? start_us + (passes * bytes - in_cache) / model->bytes_per_us : 0;
}

// The share of the values that pass through a smooth activation.
static double smooth_share(const problem *p) {
    return p->activation <= WEFT_RELU ? 0 : p->gate ? 0.5 : 1;
}

// A cluster stays within one group of SMs, so large ones leave some idle.
static double usable_processors(const device_model *model, int slices) {
    return ceil(model->processors * (slices < 3 ? 1 : slices < 5 ? 0.909 : 0.818));
}

// Lines that start in the middle of a sector slow the copy engine, and short ones the most.
static double skew_of_weights(const problem *p, const hopper_stages *stages) {
    const double short_lines = 2.22, halves = 0.898, off_line = 0.323;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    bool has_halves = !weights->k_major && hopper_gates_in_halves(p),
         is_short = has_halves && !stages->has_long_gates;
    int64_t starts = weights->line_stride | (has_halves ? p->n : 0);
    if (is_short && starts % 32) return short_lines;
    if (!weights->series) return 0;
    return is_short * halves + (starts % 32 ? 1 : (starts % HOPPER_LINE_BYTES != 0) * off_line);
}

static double decode_step_us(const problem *p, const hopper_stages *stages, hopper_decode_shape shape,
                             double lines, double sharers) {
    const double own_us = 0.111, shift_us = 0.249, round_trip_us = 1.05, line_us = 0.0885, off_sector = 1.08,
                 off_sector_rows = 0.532;
    const hopper_side *rows = &stages->sides[HOPPER_RIGHT];
    double skewed = skew_of_weights(p, stages) * off_sector * shape.columns +
                    (rows->line_stride % 32 != 0) * off_sector_rows * (lines - shape.columns);
    double loop_us = own_us + (stages->shifted_lines ? shift_us : 0);
    return all_overlapped_us(loop_us, (lines + skewed) / 128 * line_us * sharers,
                             shape.slice_steps > stages->count ? round_trip_us / stages->count : 0);
}

static double decode_finish_us(const problem *p, hopper_decode_shape shape) {
    const double row_us = 0.375, unusual_us = 0.659;
    const double add_us = 0.185, send_us = 1.04, store_us = 2.79, smooth = 1.27,
                 adds_c = 2.35; // For 8192 sums.
    double sums = (double)smaller(shape.rows, p->m) * shape.columns / 8192;
    double finish = (1 + smooth_share(p) * smooth + has(p, SLOT_C) * adds_c) / shape.slices;
    return shape.rows / 128.0 * row_us + (p->activation || has(p, SLOT_C)) * unusual_us +
           sums * (shape.slices * add_us + (shape.slices > 1) * send_us + finish * store_us);
}

// The copy engine is slow with a line that ends within its box, as those of the last step of k may.
static double decode_edge_us(const problem *p, const device_model *model, const hopper_stages *stages,
                             hopper_decode_shape shape) {
    const double past_end_us = 0.255, cut_step_us = 0.321;
    // A few rows across k are as many short lines as k has terms, and all blocks ask L2 for the same ones.
    const double across_us = 0.0293, across_step_us = 0.0153;
    double of_rows = stages->sides[HOPPER_RIGHT].k_major || p->m % HOPPER_SECTOR_VALUES == 0
                         ? 0
                         : across_us + across_step_us * fmin(shape.slice_steps, 16);
    return of_rows * fmin(shape.blocks / model->all_processors, 2) +
           (p->k % HOPPER_HALF_STEP != 0) * (stages->sides[HOPPER_LEFT].k_major ? cut_step_us : past_end_us) *
               shape.columns / 64 * shape.blocks / shape.slices / model->all_processors;
}

// What weights across k add to the passes over memory.
static double across_passes(const problem *p, const hopper_stages *stages, hopper_decode_shape shape) {
    const double narrow = 0.0654, sliced = 0.0562, off_line = 0.0107, skewed = 0.217;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    if (weights->k_major) return 0;
    double scattered = (shape.columns == 64) * narrow + (shape.slices > 1) * sliced + off_line;
    return (weights->line_stride % HOPPER_LINE_BYTES != 0) * scattered + skew_of_weights(p, stages) * skewed;
}

estimate hopper_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                hopper_decode_shape shape) {
    const double start_us = 1.44, early_us = 0.236, late_us = 0.206, cluster_us = 0.248, wave_us = 2.4;
    const double shift_start_us = 0.827, last_finish = 0.458, shared_finish = 0.249, crowded_us = 0.113;
    // In passes over the bytes at the memory's speed.
    const double memory = 1.04, uneven = 0.055, queued = 0.00342, through_cache = 0.415, prefetched = 0.175;
    const double early_large = 0.244, early_alone = 0.0446;
    double processors = usable_processors(model, shape.slices), load = ceil(shape.blocks / processors);
    double waves = ceil(load / shape.resident), sharers = load / waves;
    double last_finishes = last_finish + (sharers - 1) * shared_finish;
    bool overlaps = shape.resident > 1 || hopper_leaves_room(shape.blocks, model);
    // Blocks that find no place beside the previous kernel's start late.
    double crowding = fmax(0, fmin(1, 2 * shape.blocks / (processors * shape.resident) - 1));

    const hopper_side *rows = &feed->stages.sides[HOPPER_RIGHT];
    double lines = shape.columns + (rows->k_major ? fmin(shape.rows, rows->extent) : rows->lines);
    double finish_us = decode_finish_us(p, shape);
    double steps_us = waves * shape.slice_steps * decode_step_us(p, &feed->stages, shape, lines, sharers) +
                      (waves - 1) * (wave_us + finish_us);

    double idle = load > 1 ? load * processors / shape.blocks - 1 : 0;
    double weights = 2 * (double)p->n * (double)p->k * (double)(p->batches * p->heads);
    // Early loads of a large B get in the previous kernel's way, unless two blocks of each share the SMs.
    bool is_early_alone =
        p->constant && shape.blocks <= model->processors && weights > HOPPER_PREFETCHED_BYTES;
    double bytes =
        shape.bytes * (memory + across_passes(p, &feed->stages, shape) + is_early_alone * early_alone +
                       idle * uneven + (shape.blocks > model->processors * shape.resident) * queued) -
        overlaps * (weights < HOPPER_PREFETCHED_BYTES ? prefetched * weights
                                                      : p->constant * early_large * HOPPER_PREFETCHED_BYTES);
    const double skewed_rows = 0.414, skewed_weights = 0.615;
    lines += (rows->line_stride % 32 != 0) * skewed_rows * (lines - shape.columns) +
             skew_of_weights(p, &feed->stages) * skewed_weights * shape.columns;
    double cache_bytes = through_cache * lines * shape.slice_steps * shape.blocks * HOPPER_LINE_BYTES;
    double us = start_us + (overlaps ? -early_us * p->constant : late_us) + crowding * crowded_us +
                (feed->stages.shifted_lines != 0) * shift_start_us +
                cluster_us * shape.slices / 8 * shape.blocks / model->all_processors +
                last_finishes * finish_us +
                all_overlapped_us(steps_us, bytes / model->bytes_per_us, cache_bytes / model->bytes_per_us);
    return (estimate){hopper_pack_us((double)hopper_feed_scratch(feed), model) +
                          decode_edge_us(p, model, &feed->stages, shape) + us,
                      waves, hopper_feed_scratch(feed)};
}
