// The figures are microseconds, or factors, fitted by least squares to some thousand timings on an H100.
#include "cuda/hopper/half_estimate.h"

#include "cuda/hopper/half.h"

double hopper_pack_us(double bytes, const device_model *model) {
    const double start_us = 2.03, passes = 2.64, cached = 0.726;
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

static double decode_step_us(const problem *p, const hopper_stages *stages, hopper_decode_shape shape,
                             double lines, double sharers) {
    const double own_us = 0.116, wide_us = 0, across_us = 0, shift_us = 0.684, round_trip_us = 1.12,
                 line_us = 0.102;
    const double cut_sector_us = 0.00709, off_sector = 1.06;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    bool cuts_sectors = !stages->sides[HOPPER_RIGHT].k_major && p->m % 16;
    bool is_skewed = weights->series && (weights->line_stride % 32 ||
                                         (!weights->k_major && hopper_gates_in_halves(p) && p->n % 32));
    double loads_us =
        (lines + is_skewed * off_sector * shape.columns) / 128 * line_us + cuts_sectors * cut_sector_us;
    double loop_us = own_us + wide_us * shape.rows * shape.columns / 16384 + !weights->k_major * across_us +
                     (stages->shifted_lines ? shift_us : 0);
    return hopper_blend(hopper_blend(loop_us, loads_us * sharers, 4),
                        shape.slice_steps > stages->count ? round_trip_us / stages->count : 0, 4);
}

static double decode_finish_us(const problem *p, hopper_decode_shape shape) {
    const double row_us = 0.49;
    const double add_us = 0.0761, send_us = 0.78, store_us = 3.23, smooth = 0,
                 adds_c = 0.86; // For 8192 sums.
    double sums = (double)smaller(shape.rows, p->m) * shape.columns / 8192;
    double finish = (1 + smooth_share(p) * smooth + has(p, SLOT_C) * adds_c) / shape.slices;
    return shape.rows / 128.0 * row_us +
           sums * (shape.slices * add_us + (shape.slices > 1) * send_us + finish * store_us);
}

// The copy engine is slow with a line that ends within its box, as those of the last step of k may.
static double decode_edges_us(const problem *p, const device_model *model, const hopper_stages *stages,
                              hopper_decode_shape shape) {
    const double cut_rows_us = 0.016, cut_step_us = 0.533;
    bool cuts_rows = !stages->sides[HOPPER_RIGHT].k_major && p->m % HOPPER_CHUNK,
         cuts_step = p->k % HOPPER_HALF_STEP;
    return cuts_rows * cut_rows_us +
           cuts_step * cut_step_us * shape.columns / 64 * shape.blocks / shape.slices / model->all_processors;
}

estimate hopper_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                hopper_decode_shape shape) {
    const double start_us = 1.64, early_us = 0.386, late_us = 0.555, cluster_us = 0.376, wave_us = 2.83;
    const double last_finish = 0.834, shared_finish = 0.411, crowding = 1.05;
    // In passes over the bytes at the memory's speed.
    const double memory = 0.987, uneven = 0.0704, queued = 0.0309, through_cache = 0.456, prefetched = 0.141;
    const double early_alone = 0.131;
    const double across = 0.0459, narrow_across = 0.147, early_bytes = 0.0679;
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
    double bytes = shape.bytes * (memory +
                                  (feed->stages.sides[HOPPER_LEFT].k_major ? 0
                                   : shape.columns > 64                    ? across
                                                                           : narrow_across) +
                                  is_early_alone * early_alone + idle * uneven +
                                  (shape.blocks > model->processors * shape.resident) * queued) -
                   overlaps * (weights < HOPPER_PREFETCHED_BYTES ? prefetched * weights : early_bytes * 1e6);
    double cache_bytes = through_cache * lines * shape.slice_steps * shape.blocks * HOPPER_LINE_BYTES;
    double us = start_us + (overlaps ? -early_us * p->constant : late_us) +
                cluster_us * shape.slices / 8 * shape.blocks / model->all_processors +
                last_finishes * finish_us +
                hopper_blend(steps_us, hopper_blend(bytes, cache_bytes, 4) / model->bytes_per_us, 4);
    return (estimate){hopper_pack_us((double)hopper_feed_scratch(feed), model) +
                          decode_edges_us(p, model, &feed->stages, shape) + us,
                      waves, hopper_feed_scratch(feed)};
}
