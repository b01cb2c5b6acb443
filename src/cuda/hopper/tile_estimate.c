// The figures are microseconds, or factors, fitted by least squares to some ten thousand timings on an H100.
#include "cuda/hopper/tile_estimate.h"

#include "cuda/hopper/decode_estimate.h"

// What follows from a cut.
typedef struct {
    const hopper_tile_problem *facts;
    const hopper_tile_cut *cut;
    bool is_swapped, shifts;
    double extents[HOPPER_SIDES];
    double width; // That is multiplied, in a tile of the slowest block.
} tiles;

// What a side's lines cost, counted in aligned ones. Those that cut sectors cost the most.
static double weighted_lines(const tiles *t, int which) {
    const double off_piece_halves = 1.91, off_piece = 1.45, off_sector = 1.15, off_half = 1.09,
                 half_lines = 1.22, shifted = 2.07, across = 1.02;
    const hopper_side_request *side = &t->cut->sides[which];
    const hopper_input *input = &t->facts->inputs[side->operand];
    double lines = fmin(side->width, t->extents[which]);
    if (side->is_shifted) return lines * shifted;
    int alignment = input->alignment;
    if (!input->k_major) {
        lines = across * (double)round_up((int64_t)lines, HOPPER_HALF_STEP);
        if (side->operand == SLOT_B && hopper_gates_in_halves(t->facts->p)) {
            alignment = (int)smaller(alignment, t->facts->p->n & -t->facts->p->n); // That of the second half.
            if (!hopper_takes_long_gates(false, side)) {
                lines *= half_lines;
                if (alignment <= 16) return lines * off_piece_halves;
            }
        }
    }
    return lines * (alignment <= 16   ? off_piece
                    : alignment == 32 ? off_sector
                    : alignment == 64 ? off_half
                                      : 1);
}

// `busy` is the share of the card's SMs that work. With more, the clock falls and they share L2.
static double step_us(const tiles *t, double busy) {
    const double cool_us = 0.59, heat_us = 0.0464, shift_us = 0.154;
    const double line_us = 0.182, crowded_line_us = 0.219, shared[] = {1, 0.668, 0.143};
    // By the side's sharing: what is left of its lines' cost, and of what skewed ones add.
    const double own_skew[] = {0.635, 0.699, 0.501}, crowded_skew[] = {2.46, 0.229, 0.0915};
    const double least_us = 0.135, shifted_us = 0.552, shifted_wide_us = 0.0236, round_trip_us = 1.24;
    const hopper_tile_cut *cut = t->cut;
    const device_model *model = t->facts->model;
    double pace = tensor_slowness(model);
    double width = t->width / HOPPER_WIDEST, used = t->extents[HOPPER_LEFT] <= 64 && !cut->in_turns ? 0.5 : 1;
    double products_us = width * used * (cool_us + heat_us * busy * busy) * pace;
    double lines = 0, crowded_lines = 0;
    for (int which = 0; which < HOPPER_SIDES; which++) {
        int sharing = cut->sides[which].sharing;
        double all = fmin(cut->sides[which].width, t->extents[which]) / 256,
               weighted = weighted_lines(t, which) / 256;
        lines += all + (weighted - all) * own_skew[sharing];
        crowded_lines += all * shared[sharing] + (weighted - all) * crowded_skew[sharing];
    }
    double loop_us = t->shifts ? shifted_us + shifted_wide_us * (cut->stages < 5) : least_us;
    return closely_overlapped_us(
        closely_overlapped_us(products_us + t->shifts * shift_us,
                              lines * line_us + crowded_lines * crowded_line_us * busy),
        closely_overlapped_us(loop_us, round_trip_us / cut->stages));
}

// The copy engine is slow with lines that end within their box, as those of the last step may.
static double last_step_us(const tiles *t) {
    const double cut_us = 0.0376, cut_sector_us = 0.14;
    int64_t k = t->facts->p->k;
    double lines = 0;
    for (const hopper_side_request *side = t->cut->sides; side < t->cut->sides + HOPPER_SIDES; side++) {
        const hopper_input *input = &t->facts->inputs[side->operand];
        lines += input->k_major && !input->packed_bytes ? side->width / 256.0 : 0;
    }
    return lines * (k % HOPPER_SECTOR_VALUES ? cut_sector_us : k % HOPPER_HALF_STEP ? cut_us : 0);
}

// Of what the activation adds to a patch.
static double activation_us(const problem *p) {
    const double relu_us = 0.173, silu_us = 0.354, tanh_us = 0.372, erf_us = 0.704, gated = 0.603,
                 alternating_us = 0.0284;
    double us = p->activation == WEFT_SILU        ? silu_us
                : p->activation == WEFT_GELU_TANH ? tanh_us
                : p->activation == WEFT_GELU_ERF  ? erf_us
                : p->activation                   ? relu_us
                                                  : 0;
    return p->gate ? us * gated + (p->gate >= WEFT_GATE_EVEN) * alternating_us : us;
}

// With both warpgroups at work on one tile.
static double finish_us(const tiles *t) {
    const double start_us = 0.819, bias_us = 0.0556, c_us = 0.748, requested_c_us = 0.147, swap_us = 0.33;
    const double box_us = 0.397, aligned_us = 0.392, shifted_us = 0.463, shifted_edges_us = 0.749;
    const double pairs_us = 1.4, row_us = 0.503, rows_us = 0.706, row_edges_us = 0.445, run_us = 0.0718;
    const double patch_us[] = {[HOPPER_STORE_SINGLY] = 8 * aligned_us,
                               [HOPPER_STORE_PAIRS] = pairs_us,
                               [HOPPER_STORE_ALIGNED] = aligned_us,
                               [HOPPER_STORE_SHIFTED] = shifted_us,
                               [HOPPER_STORE_BOXES] = box_us,
                               [HOPPER_STORE_ROWS] = row_us,
                               [HOPPER_STORE_RUN] = row_us};
    const problem *p = t->facts->p;
    const hopper_staging *staging = &t->cut->staging;
    double patches = ceil(t->width / HOPPER_CHUNK);
    double each_us = patch_us[staging->store] + activation_us(p) + t->is_swapped * swap_us +
                     has(p, SLOT_C) * (staging->c_offset < 0 ? c_us : requested_c_us);
    double us = start_us + has(p, SLOT_BIAS) * bias_us + patches * each_us;
    if (staging->store == HOPPER_STORE_SHIFTED) return us + (t->is_swapped ? patches : 1) * shifted_edges_us;
    if (staging->store == HOPPER_STORE_RUN) return us + run_us;
    if (staging->store != HOPPER_STORE_ROWS) return us;
    return us + rows_us +
           row_edges_us * (staging->overlap ? fmin(1, 2.0 * t->width / t->extents[HOPPER_RIGHT]) : 1);
}

static double memory_us(const tiles *t, double waves) {
    const double c_reads = 3.21, skewed = 0.0198, reads = 1.03, shifted = 0.115, again = 0.0474,
                 writes = 1.31, cut_values = 86.0, off_sector = 0.607, off_sector_boxes = 0.602,
                 cached = 0.926;
    const problem *p = t->facts->p;
    const hopper_half_output *output = &t->facts->output;
    const hopper_staging *staging = &t->cut->staging;
    double matrices = 2 * t->facts->matrices;
    double of_left = matrices * t->extents[HOPPER_LEFT] * (double)p->k,
           of_right = matrices * t->extents[HOPPER_RIGHT] * (double)p->k;
    double written = matrices * (double)p->m * output->columns * (output->d.type == WEFT_F32 ? 2 : 1);
    // Sectors that two tiles share are slow to write.
    double cutting = staging->overlap || staging->store == HOPPER_STORE_RUN
                         ? 0
                         : cut_values / (t->is_swapped ? HOPPER_CHUNK : t->width);
    if (output->d_in_pieces)
        cutting = (output->d.address / 2 | (uint64_t)output->d.row_stride) % HOPPER_SECTOR_VALUES
                      ? (staging->overlap ? 0 : off_sector_boxes)
                      : 0;
    else if (output->d.type == WEFT_F32)
        cutting = 0;
    else if ((output->d.address / 2 | (uint64_t)output->d.row_stride) % 4 == 0)
        cutting *= off_sector;
    const hopper_input *larger_input =
        &t->facts->inputs[t->cut->sides[of_left > of_right ? HOPPER_LEFT : HOPPER_RIGHT].operand];
    bool is_skewed = larger_input->alignment < HOPPER_SECTOR_VALUES * 2;
    // A small copy is still in L2.
    double in_cache = cached * fmin((double)t->cut->packed_bytes, (double)t->facts->model->cache_bytes / 2);
    double read = (of_left + of_right) * (reads + is_skewed * skewed + (waves > 1) * again) +
                  t->shifts * shifted * of_left - in_cache;
    double added = has(p, SLOT_C) * matrices * (double)p->m * (double)p->n * c_reads;
    return (fmax(read, 0) + added + written * (writes + cutting)) / t->facts->model->bytes_per_us;
}

// The slices' way through scratch, and their finish.
static double sum_us(const hopper_tile_cut *cut, const device_model *model) {
    const double start_us = 3.93, passes = 1.36, width_us = 0.221;
    return start_us + passes * (double)cut->partial_bytes / model->bytes_per_us +
           width_us * cut->sides[HOPPER_RIGHT].width / HOPPER_WIDEST;
}

estimate hopper_tile_estimate(const hopper_tile_problem *facts, const hopper_tile_cut *cut) {
    const double start_us = 0.77, late_us = 0.587, cluster_us[] = {0, 0.0342, 0.0642, 0.253},
                 shift_start_us = 0.142, drain = 0.0919, last_finish = 0.931, slice_us = 0.292;
    // Memory has nothing to do for the last tiles' last steps, and few blocks don't keep it busy.
    const double tail_us = 0.424, tail = 0.833, cut_tail = 4.74, sparse = 0.123;
    // Few rows across k are short lines that cut sectors, and all blocks ask L2 for the same ones.
    const double short_lines_us = 0.151, across_start_us = 0.05;
    const double partial_us = 6.79;
    // In turns, one warpgroup finishes what two did, beside the other's products or finish.
    const double alone = 1.14, competing = 1.9, in_turns = 1.01;
    const problem *p = facts->p;
    tiles t = {facts,  cut, cut->sides[HOPPER_LEFT].operand == SLOT_B, cut->sides[HOPPER_LEFT].is_shifted,
               {0, 0}, 0};
    t.extents[HOPPER_LEFT] = (double)(t.is_swapped ? p->n : p->m),
    t.extents[HOPPER_RIGHT] = (double)(t.is_swapped ? p->m : p->n);
    t.width =
        fmin(cut->sides[HOPPER_RIGHT].width, t.extents[HOPPER_RIGHT] + (p->gate ? 0 : HOPPER_TILE_GRAIN / 2));

    double sliced = (double)cut->tiling.sliced_tiles * cut->tiling.slices,
           whole = hopper_tile_count(&cut->tiling) - cut->tiling.sliced_tiles;
    double waves = ceil(whole / cut->takers), sliced_waves = ceil(sliced / cut->takers);
    double steps = waves * facts->steps + sliced_waves * cut->slice_steps;
    // What pairs and tiles cover past the edges keeps no SM busy.
    double covered = (double)cut->tiling.tile_rows * cut->tiling.tile_columns *
                     (HOPPER_TILE_ROWS << cut->sharing) * t.width;
    double filled =
        fmin(1, fmax(t.extents[HOPPER_LEFT], HOPPER_TILE_ROWS) * t.extents[HOPPER_RIGHT] / covered);
    double busy = filled * (whole * facts->steps + sliced * cut->slice_steps) / steps * (1 << cut->sharing) /
                  facts->model->all_processors;
    double each_step_us = step_us(&t, busy), one_finish_us = finish_us(&t);
    double products_us = facts->steps * each_step_us + last_step_us(&t) +
                         cut->adds_slices * facts->invariant_slices * slice_us;
    double next_us = products_us + one_finish_us;
    if (cut->in_turns)
        next_us =
            closely_overlapped_us(products_us * in_turns, (products_us + competing * one_finish_us) / 2);
    double busy_us = (waves ? products_us + (waves - 1) * next_us : 0) +
                     sliced_waves * cut->slice_steps * each_step_us +
                     fmax(sliced_waves - 1, 0) * partial_us * t.width / HOPPER_WIDEST;
    // The last tiles' stores can't hide behind anything.
    double last_bytes =
        2 * t.width * HOPPER_TILE_ROWS * (p->gate ? 0.5 : 1) * busy * facts->model->all_processors;
    double last_us = waves ? overlapped_us(one_finish_us * (cut->in_turns ? alone : last_finish),
                                           drain * last_bytes / facts->model->bytes_per_us)
                           : 0;
    // With half of the SMs free, blocks get ready while the kernel before them runs.
    const double roomy = 0.455, crowding = 4.55;
    double blocks = fmin(whole + sliced, cut->takers) * (1 << cut->sharing),
           lateness = fmin(1, crowding * fmax(0, blocks / facts->model->all_processors - roomy));
    double us =
        start_us + cluster_us[cut->sharing] + lateness * late_us + t.shifts * shift_start_us +
        hopper_pack_us((double)cut->packed_bytes, facts->model) +
        closely_overlapped_us(busy_us + last_us, memory_us(&t, waves) * (1 + sparse * (1 - busy)) + tail_us +
                                                     tail * last_us + cut_tail * last_step_us(&t)) +
        (sliced ? sum_us(cut, facts->model) : 0);
    if (!facts->inputs[SLOT_A].k_major)
        us += across_start_us + (p->m < HOPPER_CHUNK && p->m % HOPPER_SECTOR_VALUES) * short_lines_us * busy;
    return (estimate){us, (whole + sliced) / cut->takers, cut->packed_bytes + cut->partial_bytes};
}

double hopper_tile_least_us(const problem *p, const device_model *model) {
    if (p->routine != ROUTINE_MATMUL || type_bits(p->operands[SLOT_A].type) != 16) return INFINITY;
    // Slices shorten a long k, but take some microseconds themselves.
    (void)model;
    const double start_us = 1.5;
    return start_us + fmin((double)p->k / 700, 3);
}
