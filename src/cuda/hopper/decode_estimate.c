// The figures are microseconds, or factors, fitted by least squares to some nine thousand timings on an H100.
#include "cuda/hopper/decode_estimate.h"

#include "cuda/hopper/launch.h"

enum { SECTOR_BYTES = 32, USUAL_SUMS = 8192 };

double hopper_pack_us(double bytes, const device_model *model) {
    const double start_us = 2.49, passes = 2.47, cached = 0.781;
    double in_cache = cached * fmin(bytes, (double)model->cache_bytes / 2);
    return bytes > 0 ? start_us + (passes * bytes - in_cache) / model->bytes_per_us : 0;
}

// The share of the values that pass through a smooth activation.
static double smooth_share(const problem *p) {
    return p->activation <= WEFT_RELU ? 0 : p->gate ? 0.5 : 1;
}

// Its lowest bit is the alignment of the weights' lines, in both halves of gates.
static int64_t starts_of_weights(const problem *p, const hopper_side *weights) {
    return weights->line_stride |
           (!weights->k_major && weights->has_halves ? p->n * hopper_value_bytes(p) / 2 : 0);
}

// Lines that start in the middle of a sector slow the copy engine, and short ones the most.
static double skew_of_weights(const problem *p, const hopper_stages *stages) {
    const double short_lines = 3.06, halves = 1.35, off_line = 0.343;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    bool is_short = !weights->k_major && weights->has_halves && !stages->has_long_gates;
    int64_t starts = starts_of_weights(p, weights);
    if (is_short && starts % SECTOR_BYTES) return short_lines;
    if (!weights->series) return 0;
    return is_short * halves + (starts % SECTOR_BYTES ? 1 : (starts % HOPPER_LINE_BYTES != 0) * off_line);
}

static double step_us(const problem *p, const hopper_stages *stages, hopper_decode_shape shape, double lines,
                      double sharers) {
    const double own_us = 0.0317, byte_us = 0.052, turn_us = 0.127, shift_us = 0.219, round_trip_us = 1.1,
                 line_us = 0.0893, off_sector = 0.719, off_sector_rows = 0.252;
    const double half_sum_us = 0.101, byte_sum_us = 0.0951, scaled_sum_us = 0.241; // For the usual sums.
    const hopper_side *rows = &stages->sides[HOPPER_RIGHT];
    double skewed = skew_of_weights(p, stages) * off_sector * shape.columns +
                    (rows->line_stride % SECTOR_BYTES != 0) * off_sector_rows * (lines - shape.columns);
    double sum_us = stages->value_shift ? half_sum_us : stages->scale_bytes ? scaled_sum_us : byte_sum_us;
    double loop_us = own_us + sum_us * shape.rows * shape.columns / USUAL_SUMS +
                     (stages->shifted_lines ? shift_us : 0) +
                     (stages->value_shift ? 0 : byte_us + !stages->sides[HOPPER_LEFT].k_major * turn_us);
    return all_overlapped_us(loop_us * sharers, (lines + skewed) / 128 * line_us * sharers,
                             shape.slice_steps > stages->count ? round_trip_us / stages->count : 0);
}

static double finish_us(const problem *p, hopper_decode_shape shape) {
    const double row_us = 0.095, unusual_us = 0.459, scales_us = 0.605;
    const double add_us = 0.18, send_us = 1.02, store_us = 2.5, smooth = 1.6, adds_c = 2.81,
                 quantises = 1.5; // For the usual sums.
    double sums = (double)smaller(shape.rows, p->m) * shape.columns / USUAL_SUMS;
    double work = smooth_share(p) * smooth + has(p, SLOT_C) * adds_c +
                  (has(p, SLOT_SCALE_D) + has(p, SLOT_AMAX)) * quantises;
    return shape.rows / 128.0 * row_us + (p->activation || work > 0) * unusual_us +
           (has(p, SLOT_SCALE_A) || has(p, SLOT_SCALE_B)) * scales_us +
           sums *
               (shape.slices * add_us + (shape.slices > 1) * send_us + (1 + work) / shape.slices * store_us);
}

// The copy engine is slow with a line that ends within its box, as those of the last step of k may.
static double edge_us(const problem *p, const device_model *model, const hopper_stages *stages,
                      hopper_decode_shape shape) {
    const double past_end_us = 0.0854, cut_step_us = 0.0817;
    // A few rows across k are as many short lines as k has terms, and all blocks ask L2 for the same ones.
    const double across_us = 0.0156, across_step_us = 0.00464;
    double of_rows = stages->sides[HOPPER_RIGHT].k_major || p->m % HOPPER_SECTOR_VALUES == 0
                         ? 0
                         : across_us + across_step_us * fmin(shape.slice_steps, 16);
    bool is_cut = p->k & (stages->step_terms - 1);
    return of_rows * fmin(shape.blocks / model->all_processors, 2) +
           is_cut * (stages->sides[HOPPER_LEFT].k_major ? cut_step_us : past_end_us) * shape.columns / 64 *
               shape.blocks / shape.slices / model->all_processors;
}

// What the weights' layout adds to the passes over memory.
static double layout_passes(const problem *p, const hopper_stages *stages, hopper_decode_shape shape) {
    const double narrow = 0.0406, sliced = 0.0191, off_line = 0.00649, skewed = 0.111, skewed_along = 0.0577,
                 shifted = 0.559;
    const hopper_side *weights = &stages->sides[HOPPER_LEFT];
    if (stages->shifted_lines) return shifted;
    bool is_off_line = starts_of_weights(p, weights) % HOPPER_LINE_BYTES;
    if (weights->k_major) return is_off_line * skewed_along;
    double scattered = (shape.columns == 64) * narrow + (shape.slices > 1) * sliced + off_line;
    return is_off_line * scattered + skew_of_weights(p, stages) * skewed;
}

// What memory brings before the previous kernel has ended.
static double early_bytes(const problem *p) {
    const double share = 0.0428, most_mb = 0.55, constant_share = 0.212, constant_mb = 2.42;
    double weights = hopper_weight_bytes(p);
    return p->constant ? fmin(constant_share * weights, constant_mb * 1e6)
                       : fmin(share * weights, most_mb * 1e6);
}

estimate hopper_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                hopper_decode_shape shape) {
    const double start_us = 1.51, late_us = 0.404, cluster_us = 0.133, wave_us = 1.7;
    const double shift_start_us = 0.471, last_finish = 0.528, shared_finish = 0.313;
    // In passes over the bytes at the memory's speed.
    const double memory = 0.913, uneven = 0.188, refill = 0.651, straggling = 0.0558, sparse = 0.0752,
                 through_cache = 0.346;
    const hopper_stages *stages = &feed->stages;
    double processors =
        (double)smaller(model->processors, shape.slices * hopper_clusters_at_once(model, shape.slices));
    double load = ceil(shape.blocks / processors), waves = ceil(load / shape.resident);
    double sharers = load / waves;
    double last_finishes = last_finish + (sharers - 1) * shared_finish;
    bool overlaps = shape.resident > 1 || hopper_leaves_room(shape.blocks, model);

    const hopper_side *rows = &stages->sides[HOPPER_RIGHT];
    double lines = shape.columns + (rows->k_major ? fmin(shape.rows, rows->extent) : rows->lines);
    double one_finish_us = finish_us(p, shape);
    double steps_us = waves * shape.slice_steps * step_us(p, stages, shape, lines, sharers) +
                      (waves - 1) * (wave_us + one_finish_us);

    double idle = load > 1 ? load * processors / shape.blocks - 1 : 0;
    // Some SMs get less of the memory's speed than others. With more waves they take fewer blocks.
    double passes = memory + layout_passes(p, stages, shape) + idle * uneven + straggling / waves +
                    (waves > 1) * refill * one_finish_us / shape.slice_steps +
                    sparse * fmax(0, 1 - shape.blocks / model->all_processors);
    double bytes = shape.bytes * passes - early_bytes(p);
    const double skewed_rows = 0.562, skewed_weights = 0.499;
    lines += (rows->line_stride % SECTOR_BYTES != 0) * skewed_rows * (lines - shape.columns) +
             skew_of_weights(p, stages) * skewed_weights * shape.columns;
    double cache_bytes = through_cache * lines * shape.slice_steps * shape.blocks * HOPPER_LINE_BYTES;
    double us = start_us + !overlaps * late_us + (stages->shifted_lines != 0) * shift_start_us +
                cluster_us * shape.slices / 8 * shape.blocks / model->all_processors +
                last_finishes * one_finish_us + edge_us(p, model, stages, shape) +
                all_overlapped_us(steps_us, bytes / model->bytes_per_us, cache_bytes / model->bytes_per_us);
    return (estimate){hopper_pack_us((double)hopper_feed_scratch(feed), model) + us, waves,
                      hopper_feed_scratch(feed)};
}
