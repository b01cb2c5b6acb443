// The figures are microseconds, or factors, fitted by least squares to 750 timings on an H100.
// Half of the estimates are within 5% of the measurement.
#include "cuda/hopper/groups_estimate.h"

#include "cuda/hopper/half_params.h"
#include "cuda/hopper/stages.h"

// What to expect of groups of uneven size.
typedef struct {
    double used_groups, tile_rows, tiles, bytes;
} workload;

static workload workload_of(const problem *p, hopper_group_tile tile) {
    double m = (double)p->m, n = (double)p->n, used = problem_used_groups(p);
    double tile_rows = fmax(used, m / tile.rows + used / 2);
    return (workload){used, tile_rows, tile_rows * (double)divide_up(p->n, tile.columns),
                      hopper_value_bytes(p) * (double)p->k * (used * n + m) + 2 * m * n};
}

static double rounds_of(double waves) {
    return waves < 0.95 ? 1 : waves + 0.5;
}

static double packing_us(const device_model *model, uint64_t bytes) {
    const double start_us = 1.4, passes = 2.6;
    return bytes ? start_us + passes * (double)bytes / model->bytes_per_us : 0;
}

static double step_us(const problem *p, hopper_groups_shape shape, double rows, double waves) {
    const double column_us = 0.00156, byte_column_us = 0.00187, swapped_us = 0.00185, idle_columns = 114,
                 wide_bytes_us = 0.0523;
    const double low_share = 0.324, line_us = 0.0015, least_us = 0.145;
    const double shift_us = 0.55;
    double products_us, a_lines, b_lines = shape.is_swapped ? HOPPER_TILE_ROWS : shape.width;
    if (shape.is_swapped) {
        a_lines = rows + HOPPER_TILE_GRAIN / 2.0;
        products_us = (fmax(a_lines, HOPPER_NARROW_WIDTH + HOPPER_TILE_GRAIN) + idle_columns) * swapped_us;
    } else {
        // A tile of at most 64 rows leaves one warpgroup idle.
        double height = fmin(1, fmax(0.5, rows / HOPPER_TILE_ROWS + low_share));
        bool has_bytes = hopper_has_bytes(p);
        a_lines = height * HOPPER_TILE_ROWS;
        products_us = (shape.width + idle_columns) * height * (has_bytes ? byte_column_us : column_us) +
                      (has_bytes && shape.width == HOPPER_WIDEST) * wide_bytes_us;
    }
    double lines = a_lines / (1 + shape.shares_a) + b_lines / (1 + shape.shares_b);
    return all_overlapped_us(products_us, lines * line_us * fmin(1, waves), least_us) +
           shape.is_shifted * shift_us;
}

estimate hopper_groups_estimate(const problem *p, const device_model *model, hopper_groups_shape shape,
                                uint64_t packed_bytes) {
    const double start_us = 4.31, counter_us = 1.98, drift = 0.0528;
    const double finish_us = 0.00769, byte_finish_us = 0.0121, swapped_finish_us = 0.00934,
                 activation_us = 0.0092; // For each column.
    // In passes over the bytes. Narrow tiles and the counter keep the loads more even, but a narrow tile of a
    // B by rows wastes more of the cache lines that it cuts.
    const double memory = 1.06, wide = 0.000186, counted = 0.0321, cut_lines = 4.04, last_tile = 0.0907;
    workload work = workload_of(p, shape.tile);
    double waves = work.tiles / (model->processors >> (shape.shares_a || shape.shares_b));
    double rows = (double)p->m / work.tile_rows / (1 + shape.shares_b);
    double ending_us = shape.is_swapped ? rows * swapped_finish_us
                                        : shape.width * (hopper_has_bytes(p) ? byte_finish_us : finish_us);
    if (p->activation > WEFT_RELU)
        ending_us += (shape.is_swapped ? rows : shape.width) * activation_us / (p->gate ? 2 : 1);
    // In turns, all of a tile's rows are multiplied, and half of its finish hides behind the next one's
    // products.
    double tile_us =
        (double)hopper_steps(p) * step_us(p, shape, shape.in_turns ? HOPPER_TILE_ROWS : rows, waves) +
        ending_us / (1 + shape.in_turns);
    // Without the counter, blocks that read the same weights drift apart.
    double rounds = rounds_of(waves) +
                    !shape.has_counter * drift * fmax(0, waves - 1) * (1 - work.used_groups / work.tile_rows);

    const operand *b = &p->operands[SLOT_B];
    double columns = shape.is_swapped ? HOPPER_TILE_ROWS : shape.width;
    bool cuts_lines = b->col_stride == 1 && b->row_stride % HOPPER_HALF_STEP;
    double passes = memory + wide * columns - shape.has_counter * counted + cuts_lines * cut_lines / columns;
    double busy_us = closely_overlapped_us(rounds * tile_us,
                                           passes * work.bytes / model->bytes_per_us + last_tile * tile_us);
    return (estimate){start_us + shape.has_counter * counter_us + packing_us(model, packed_bytes) + busy_us,
                      waves, packed_bytes + shape.has_counter * sizeof(uint32_t)};
}

estimate hopper_turned_groups_estimate(const problem *p, const device_model *model, hopper_group_tile tile,
                                       uint64_t packed_bytes) {
    const double launch_us = 3.75, block_us = 3.42, least_step_us = 0.0167, row_step_us = 0.00355,
                 row_us = 0.0393, turned_memory = 1.21;
    workload work = workload_of(p, tile);
    double waves = work.tiles / model->processors;
    double tile_us = block_us + (double)hopper_steps(p) * (least_step_us + tile.rows * row_step_us) +
                     (double)p->m / work.tile_rows * row_us;
    double busy_us =
        overlapped_us(rounds_of(waves) * tile_us, turned_memory * work.bytes / model->bytes_per_us);
    return (estimate){launch_us + packing_us(model, packed_bytes) + busy_us, waves, packed_bytes};
}
