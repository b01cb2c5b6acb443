#include "cuda/hopper/f32_borrow.h"

#include "cuda/hopper/f32_choose.h"

// A band is cut from what is left only where that takes this long, and gains this share of it.
static const double LEAST_US = 100, LEAST_GAIN = 0.02;

enum { ROW_STEP = HOPPER_F32_TILE_ROWS, MOST_TRIES = 6 };

// D must be one stretch of memory that is all written, and never read.
static bool can_lend(const problem *p) {
    return p->batches == 1 && p->heads == 1 && !p->groups && !p->c_is_d && hopper_output_is_simple(p) &&
           p->operands[SLOT_D].row_stride == p->n;
}

static int64_t row_bytes(const problem *p) {
    return bytes_of(p->operands[SLOT_D].type, p->n);
}

void hopper_f32_band_of(const problem *core, int64_t first_row, int64_t rows, problem *band) {
    *band = *core;
    problem_slice(band, (region){.m = first_row},
                  (region){core->batches, core->heads, rows, core->n, core->k});
}

uint64_t hopper_f32_address_after(const problem *band) {
    uint64_t end = band->operands[SLOT_D].address + (uint64_t)(band->m * row_bytes(band));
    return end + -end % MAX_ALIGNMENT;
}

static hopper_f32_band best_band(const problem *core, const device_model *model, int64_t rows,
                                 int64_t scratch_limit) {
    problem part;
    hopper_f32_band_of(core, 0, rows, &part);
    hopper_f32_band band = {rows, {.estimate.us = INFINITY}};
    hopper_f32_offers(&part, model, &(offer){.scratch_limit = (uint64_t)larger(scratch_limit, 0)},
                      &band.offer, 1);
    return band;
}

// The most rows after which the rest have room for all of B's parts, or for those of these rows of A.
static int64_t most_rows(const problem *p, int64_t rest) {
    hopper_f32_choice choice = {
        .tile_columns = 1, .presplit = true, .is_fast = p->precision & WEFT_ALLOW_FAST};
    hopper_tiling tiling = hopper_f32_tiling(p, &choice, 1, 1);
    double line = (double)hopper_f32_strip_bytes(p, &choice, &tiling), row = (double)row_bytes(p);
    double room = (double)rest * row - MAX_ALIGNMENT;
    return (int64_t)fmax((room - line * (double)round_up(p->n, ROW_STEP)) / row, room / (row + line));
}

int hopper_f32_bands(const problem *core, const device_model *model, const offer *whole,
                     hopper_f32_band bands[HOPPER_F32_MAX_BANDS]) {
    bands[0] = (hopper_f32_band){core->m, *whole};
    if (whole->estimate.us < LEAST_US || !can_lend(core)) return 1;
    // Fewer rows than the most may come closer to whole waves of tiles.
    int64_t tries = smaller(divide_up((int64_t)model->processors * ROW_STEP, larger(core->n, 1)), MOST_TRIES);
    int count = 1;
    for (; count < HOPPER_F32_MAX_BANDS && bands[count - 1].offer.estimate.us >= LEAST_US; count++) {
        hopper_f32_band *last = &bands[count - 1];
        int64_t rest = last->rows, rows = most_rows(core, rest) / ROW_STEP * ROW_STEP;
        double to_beat = last->offer.estimate.us * (1 - LEAST_GAIN);
        for (int i = 0; i < tries && rows > 0; i++, rows -= ROW_STEP) {
            hopper_f32_band first =
                best_band(core, model, rows, (rest - rows) * row_bytes(core) - MAX_ALIGNMENT);
            hopper_f32_band second = best_band(core, model, rest - rows, (int64_t)whole->scratch_limit);
            double us = first.offer.estimate.us + second.offer.estimate.us;
            if (us < to_beat) to_beat = us, last[0] = first, last[1] = second;
        }
        if (last->rows == rest) break;
    }
    return count;
}
