// The figures are microseconds, or factors, fitted by least squares to 700 timings on an H100.
// Half of the estimates are within 5% of the measurement.
#include "cuda/hopper/groups_estimate.h"

#include "cuda/hopper/half_params.h"
#include "cuda/hopper/stages.h"

// Limits that overlap in part add up to a little more than the larger.
static double overlapped(double first, double second) {
    first *= first, second *= second;
    return sqrt(sqrt(first * first + second * second));
}

estimate hopper_groups_estimate(const problem *p, const device_model *model, hopper_groups_shape shape,
                                uint64_t packed_bytes) {
    const double start_us = 4.19, counter_us = 1.89, last_wave = 0.5, drift = 0.0465;
    const double column_us = 0.00185, byte_column_us = 0.00222, idle_columns = 69.3, wide_bytes_us = 0.0211,
                 low_share = 0.331, line_us = 0.0015, least_us = 0.187;
    const double finish_us = 0.00711, byte_finish_us = 0.0121; // For each column.
    // Narrow tiles and the counter keep the loads more even.
    const double memory_passes = 1.08 + 0.000393 * shape.columns - 0.0333 * shape.has_counter,
                 last_bytes = 0.0408;
    const double shifted_step_us = 0.55, pack_us = 1.4, pack_passes = 2;
    double m = (double)p->m, groups = (double)p->groups, value_bytes = hopper_value_bytes(p);
    double used_groups = groups * m / sqrt(m * m + groups * groups + 0.5 * m * groups);
    double tile_rows = fmax(used_groups, m / (HOPPER_TILE_ROWS << shape.shares_b) + used_groups / 2);
    double items = tile_rows * (double)divide_up(p->n, shape.columns << shape.shares_a);
    bool is_paired = shape.shares_a || shape.shares_b;
    double waves = items / (model->processors >> is_paired), rows = m / tile_rows / (1 + shape.shares_b);

    // A tile of at most 64 rows leaves one warpgroup idle.
    double height = fmin(1, fmax(0.5, rows / HOPPER_TILE_ROWS + low_share));
    double products_us =
        (shape.columns + idle_columns) * height * (value_bytes == 1 ? byte_column_us : column_us);
    if (value_bytes == 1 && shape.columns == 256) products_us += wide_bytes_us;
    double lines = shape.columns / (1.0 + shape.shares_b) + height * HOPPER_TILE_ROWS / (1 + shape.shares_a);
    double step_us = overlapped(overlapped(products_us, lines * line_us * fmin(1, waves)), least_us) +
                     shape.is_shifted * shifted_step_us;
    double tile_us =
        (double)hopper_steps(p) * step_us + shape.columns * (value_bytes == 1 ? byte_finish_us : finish_us);
    double rounds = waves < 0.95 ? 1 : waves + last_wave;
    // Without the counter, blocks that read the same weights drift apart.
    if (!shape.has_counter) rounds += drift * fmax(0, waves - 1) * (1 - used_groups / tile_rows);

    double bytes = value_bytes * (double)p->k * (used_groups * (double)p->n + m) + 2 * m * (double)p->n;
    double memory_us = memory_passes * bytes / model->bytes_per_us + last_bytes * tile_us;
    double busy_us = sqrt(overlapped(rounds * tile_us * rounds * tile_us, memory_us * memory_us));
    double packing_us = packed_bytes ? pack_us + pack_passes * (double)packed_bytes / model->bytes_per_us : 0;
    return (estimate){start_us + shape.has_counter * counter_us + packing_us + busy_us, waves,
                      packed_bytes + shape.has_counter * sizeof(uint32_t)};
}
