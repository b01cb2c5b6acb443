#include "cuda/hopper/staging.h"

enum { VALUE_BYTES = 2, SECTOR_BYTES = HOPPER_SECTOR_VALUES * VALUE_BYTES };

// False if the rows don't fit.
static bool stage_rows(const hopper_half_output *output, hopper_staged_tile tile, int room,
                       hopper_staging *staging) {
    int columns = output->gate ? tile.width / 2 : tile.width;
    bool is_run = output->columns <= columns && output->d.row_stride == output->columns;
    // The extra piece puts neighbouring rows in different banks.
    int pitch = is_run ? output->columns * VALUE_BYTES
                       : (int)round_up(smaller(columns, output->columns) * VALUE_BYTES, SECTOR_BYTES) +
                             HOPPER_PIECE_BYTES +
                             (int)(output->d.row_stride * VALUE_BYTES & (HOPPER_PIECE_BYTES - 1));
    int end = staging->store_offset + HOPPER_PATCH_ROWS * pitch + HOPPER_PIECE_BYTES;
    if (end > room) return false;
    staging->store = is_run ? HOPPER_STORE_RUN : HOPPER_STORE_ROWS;
    staging->pitch = pitch;
    staging->overlap = tile.overlap;
    staging->bytes = end;
    return true;
}

static bool stage_boxes(const hopper_half_output *output, hopper_staged_tile tile, int room,
                        hopper_staging *staging) {
    // The copy engine's strides are positive and below 2^40 bytes.
    const operand *d = &output->d;
    if (d->row_stride < output->columns || (uint64_t)(d->row_stride | d->batch_stride | d->head_stride) >> 39)
        return false;
    int64_t fitting = (room - staging->store_offset) / HOPPER_PATCH_BYTES;
    staging->boxes = (int32_t)larger(0, smaller(fitting, divide_up(tile.width, HOPPER_CHUNK)));
    staging->store = HOPPER_STORE_BOXES;
    staging->bytes = staging->store_offset + staging->boxes * HOPPER_PATCH_BYTES;
    return staging->boxes;
}

hopper_staging hopper_staging_of(const hopper_half_output *output, hopper_staged_tile tile, int room) {
    hopper_staging least = output->staging;
    if (tile.is_swapped) least.bytes = HOPPER_PATCH_SUMS_BYTES;
    int z_columns = output->gate ? 2 * output->columns : output->columns;
    bool c_in_pieces =
        output->c_in_pairs && hopper_comes_in_runs(&output->c, z_columns, HOPPER_PIECE_BYTES / VALUE_BYTES);
    if (least.store < HOPPER_STORE_ALIGNED || (output->c.type && !c_in_pieces) || output->bias.row_stride)
        return least;

    hopper_staging staging = least;
    staging.store_offset = tile.is_swapped ? least.bytes : 0;
    if (output->c.type) {
        staging.c_offset = staging.store_offset;
        staging.store_offset += HOPPER_PATCH_BYTES;
    }
    bool fits = least.store == HOPPER_STORE_ALIGNED && !tile.overlap
                    ? stage_boxes(output, tile, room, &staging)
                    : !tile.is_swapped && stage_rows(output, tile, room, &staging);
    if (!fits) return least;
    staging.bytes = (int32_t)round_up(larger(staging.bytes, least.bytes), HOPPER_SWIZZLE_BYTES);
    return staging;
}

weft_status hopper_map_output(const problem *p, const hopper_half_output *output, hopper_maps *maps) {
    if (!output->staging.boxes) return WEFT_OK;
    const operand *d = &output->d;
    hopper_side lines = {.address = d->address,
                         .line_stride = d->row_stride * VALUE_BYTES,
                         .batch_stride = d->batch_stride * VALUE_BYTES,
                         .head_stride = d->head_stride * VALUE_BYTES};
    hopper_map_shape shape = {.value_bytes = VALUE_BYTES,
                              .line_length = output->columns,
                              .lines = output->m,
                              .box_line_bytes = output->gate ? HOPPER_LINE_BYTES / 2 : HOPPER_LINE_BYTES,
                              .box_lines = HOPPER_PATCH_ROWS,
                              .pitch = HOPPER_LINE_BYTES};
    return hopper_map_lines(p, &lines, shape, &maps->output);
}
