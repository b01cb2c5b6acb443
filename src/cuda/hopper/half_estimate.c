// The figures are microseconds, or factors, fitted by least squares to some thousand timings on an H100.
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
    const double short_lines = 3.62;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    if (!weights->k_major && hopper_gates_in_halves(p) && p->n % 32) return short_lines;
    return weights->series && weights->line_stride % 32;
}

static double decode_step_us(const problem *p, const hopper_stages *stages, hopper_decode_shape shape,
                             double lines, double sharers) {
    const double own_us = 0.118, shift_us = 0.451, round_trip_us = 1.17, line_us = 0.109, off_sector = 0.704,
                 off_sector_rows = 0.238;
    const hopper_side *rows = &stages->sides[HOPPER_RIGHT];
    double skewed = skew_of_weights(p, stages) * off_sector * shape.columns +
                    (rows->line_stride % 32 != 0) * off_sector_rows * (lines - shape.columns);
    // Gates in halves come in lines of half the length.
    const double halves_us = 0.0597;
    bool has_halves = hopper_gates_in_halves(p) && !stages->sides[HOPPER_LEFT].k_major;
    double loop_us =
        own_us + has_halves * halves_us * shape.columns / 64 + (stages->shifted_lines ? shift_us : 0);
    return overlapped_us(overlapped_us(loop_us, (lines + skewed) / 128 * line_us * sharers),
                         shape.slice_steps > stages->count ? round_trip_us / stages->count : 0);
}

static double decode_finish_us(const problem *p, hopper_decode_shape shape) {
    const double row_us = 0.622;
    const double add_us = 0.137, send_us = 1.25, store_us = 3.58, smooth = 0.6,
                 adds_c = 1.54; // For 8192 sums.
    double sums = (double)smaller(shape.rows, p->m) * shape.columns / 8192;
    double finish = (1 + smooth_share(p) * smooth + has(p, SLOT_C) * adds_c) / shape.slices;
    return shape.rows / 128.0 * row_us +
           sums * (shape.slices * add_us + (shape.slices > 1) * send_us + finish * store_us);
}

// The copy engine is slow with a line that ends within its box, as those of the last step of k may.
static double decode_edge_us(const problem *p, const device_model *model, const hopper_stages *stages,
                             hopper_decode_shape shape) {
    const double past_end_us = 0.61, cut_step_us = 0.88;
    // A few rows across k are as many short lines as k has terms, and all blocks ask L2 for the same ones.
    const double across_us = 0.0733, across_step_us = 0.0781;
    double of_rows = stages->sides[HOPPER_RIGHT].k_major || p->m % HOPPER_SECTOR_VALUES == 0
                         ? 0
                         : across_us + across_step_us * fmin(shape.slice_steps, 16);
    return of_rows * fmin(shape.blocks / model->all_processors, 2) +
           (p->k % HOPPER_HALF_STEP != 0) * (stages->sides[HOPPER_LEFT].k_major ? cut_step_us : past_end_us) *
               shape.columns / 64 * shape.blocks / shape.slices / model->all_processors;
}

// What weights across k add to the passes over memory.
static double across_passes(const problem *p, const hopper_stages *stages, hopper_decode_shape shape) {
    const double narrow = 0.137, sliced = 0.0698, off_line = 0.0141, skewed = 0.109;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    if (weights->k_major) return 0;
    double scattered = (shape.columns == 64) * narrow + (shape.slices > 1) * sliced + off_line;
    return (weights->line_stride % HOPPER_LINE_BYTES != 0) * scattered + skew_of_weights(p, stages) * skewed;
}

estimate hopper_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                hopper_decode_shape shape) {
    const double start_us = 1.54, early_us = 0.386, late_us = 0.707, cluster_us = 0.394, wave_us = 1.68;
    const double last_finish = 0.558, shared_finish = 0.319, crowding = 0.773;
    // In passes over the bytes at the memory's speed.
    const double memory = 0.986, uneven = 0.0441, queued = 0.0232, through_cache = 0.444, prefetched = 0.146;
    const double early_alone = 0.131;
    double processors = usable_processors(model, shape.slices), load = ceil(shape.blocks / processors);
    double waves = ceil(load / shape.resident), sharers = load / waves;
    double last_finishes = last_finish + (sharers - 1) * shared_finish;
    bool overlaps = shape.resident > 1 || hopper_leaves_room(shape.blocks, model);
    // A nearly full grid that starts beside the previous kernel puts two blocks on some SMs.
    if (shape.resident > 1 && shape.blocks > 0.82 * model->processors && shape.blocks <= model->processors)
        sharers *= crowding;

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
        (overlaps && weights < HOPPER_PREFETCHED_BYTES) * prefetched * weights;
    double cache_bytes = through_cache * lines * shape.slice_steps * shape.blocks * HOPPER_LINE_BYTES;
    double us = start_us + (overlaps ? -early_us * p->constant : late_us) +
                cluster_us * shape.slices / 8 * shape.blocks / model->all_processors +
                last_finishes * finish_us +
                overlapped_us(steps_us, overlapped_us(bytes, cache_bytes) / model->bytes_per_us);
    return (estimate){hopper_pack_us((double)hopper_feed_scratch(feed), model) +
                          decode_edge_us(p, model, &feed->stages, shape) + us,
                      waves, hopper_feed_scratch(feed)};
}
