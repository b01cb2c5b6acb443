// What chunks cost, from counts of the kernels' instructions. The constants are fitted to 3300 runs on
// an H100, which they predict to within about 9%.
#include "gpu/bandwidth/chunk_plan.h"

// A processor issues four warps' instructions in a cycle, and serves one row of shared memory's banks.
static const double ISSUED_AT_ONCE = 4, BANKS_BYTES = 128;

typedef struct worker_cost {
    double instructions, accesses, stalls;
} worker_cost;

static double multiply_add_instructions(const chunking *c) {
    const double *rates = c->model->flops_per_us;
    bool is_wide = native_rate(c->problem) == RATE_F64;
    return (is_complex(c->problem->operands[SLOT_A].type) ? 4 : 1) *
           (is_wide ? fmax(2, rates[RATE_F32] / rates[RATE_F64]) : 1);
}

// The rows of banks that one load of a warp takes from an input. Neighbouring threads take `tiles` places
// along the input's side of the tile, and then other layers. Copies keep sectors whole, so where the places
// are a multiple of a sector apart, they share four groups of banks.
static double accesses_for(const chunking *c, slot which, int64_t tiles, int64_t layers) {
    const operand *o = &c->problem->operands[which];
    int64_t along = which == SLOT_A ? o->row_stride : o->col_stride;
    int64_t across = !c->cuts_k ? o->batch_stride : which == SLOT_A ? o->col_stride : o->row_stride;
    bool is_strided = tiles > 1 && along > 1;
    int64_t pitch = (is_strided ? along : across) * c->element_bytes | SECTOR_BYTES;
    int64_t places = (is_strided ? tiles : 1) * (across ? layers : 1);
    return fmax(fmax(1, c->element_bytes / 4.0), (double)(places * (pitch & -pitch)) / BANKS_BYTES);
}

static worker_cost worker_cost_of(const chunking *c, tile_shape tile, int64_t splits) {
    double outputs = tile.rows * tile.cols, words = fmax(1, c->element_bytes / 4.0);
    worker_cost cost = {59 + (c->cuts_k ? 0 : 7.8 * outputs), c->cuts_k ? 0 : 1.7 * outputs * words, 110};
    if (tile.kind == BY_COPY)
        return (worker_cost){cost.instructions + 3 * outputs, 3 * cost.accesses, cost.stalls};
    weft_type type = c->problem->operands[SLOT_A].type;
    if (tile.kind == BY_WARP && type > WEFT_BF16) {
        const double *rates = c->model->flops_per_us;
        double steps = (double)pieces(c->job->size.k, WARP_TERMS(type) * splits),
               loads = tile.rows + tile.cols / 2.0;
        double products = outputs *
                          (type == WEFT_C32   ? 4.7
                           : type == WEFT_C64 ? 4
                                              : 1) *
                          rates[RATE_F32] / rates[RATE_F64];
        return (worker_cost){cost.instructions + 2 * outputs + steps * (7.1 * loads + 6),
                             cost.accesses + steps * fmax(products, 1.4 * loads * fmax(words, 2)),
                             cost.stalls + steps * (22 + 9.6 * products)};
    }
    if (tile.kind == BY_WARP) {
        double steps = (double)pieces(c->job->size.k, WARP_TERMS(type) * splits),
               loads = 4 * tile.rows + 2 * tile.cols;
        return (worker_cost){cost.instructions + 2 * outputs + steps * (5.5 * loads + 12),
                             cost.accesses + steps * loads, cost.stalls + 85 * steps};
    }
    double terms = (double)pieces(c->job->size.k, splits), loads = tile.rows + tile.cols;
    double per_load = c->element_bytes == 2 ? 3.1 : is_complex(c->problem->operands[SLOT_A].type) ? 4.9 : 1.8;
    int64_t tiles_n = smaller(pieces(c->job->size.n, tile.cols), WARP_THREADS);
    int64_t tiles_m = smaller(pieces(c->job->size.m, tile.rows), pieces(WARP_THREADS, tiles_n));
    int64_t layers = smaller(pieces(WARP_THREADS, tiles_m * tiles_n), splits * c->job->size.batches);
    double accesses = tile.rows * accesses_for(c, SLOT_A, tiles_m, layers) +
                      tile.cols * accesses_for(c, SLOT_B, tiles_n, layers);
    return (worker_cost){cost.instructions +
                             terms * (outputs * multiply_add_instructions(c) + loads * per_load + 3),
                         cost.accesses + terms * accesses, cost.stalls + 7.5 * terms};
}

chunk_cost tile_cost(const chunking *c, tile_shape tile) {
    int64_t threads = layer_threads(c->job->size, tile), splits = c->cuts_k ? c->threads / threads : 1;
    threads *= c->job->size.batches * splits;
    worker_cost worker = worker_cost_of(c, tile, splits);
    double warps = (double)pieces(threads, WARP_THREADS), rounds = (double)pieces(threads, c->threads);
    return (chunk_cost){warps * fmax(worker.instructions / ISSUED_AT_ONCE, worker.accesses),
                        rounds * (1.7 * worker.instructions + worker.stalls)};
}

// Adds the copies, the epilogue and the loop's own work.
static chunk_cost whole_cost(const chunking *c) {
    const chunk_job *job = c->job;
    chunk_cost cost = tile_cost(c, TILE_SHAPES[job->tile]);
    double instructions = 370.0 * c->threads, bytes = 0;
    for (slot which = SLOT_A; which <= SLOT_D; which++) {
        const box_layout *box = &job->boxes[which];
        if (!box->stage_step && which != SLOT_D) continue;
        instructions += box->units * (box->is_contiguous ? 7.7 : which == SLOT_D ? 61 : 29);
        bytes += box->units * UNIT_BYTES;
    }
    double outputs = (double)job->size.batches * job->size.m * job->size.n;
    if (c->cuts_k) instructions += (280.0 * c->threads + 430 * outputs) * job->slicing.slices / job->cuts.k;
    if (!c->cuts_k && !job->slicing.is_plain) instructions += 600 * outputs / fmin(job->size.n, GPU_STRIP);
    cost.busy += fmax(instructions / WARP_THREADS / ISSUED_AT_ONCE, bytes / BANKS_BYTES);
    cost.latency += 3.2 * instructions / c->threads;
    return cost;
}

static double separate_lines(const chunk_job *job) {
    double lines = 0;
    for (slot which = SLOT_A; which <= SLOT_D; which++) {
        const box_layout *box = &job->boxes[which];
        if (box->units && !box->is_contiguous && (box->stage_step || which == SLOT_D))
            lines += (double)box->units / box->line_units.value;
    }
    return lines;
}

chunk_times times_of(const chunking *c, int64_t blocks) {
    const device_model *model = c->model;
    const chunk_job *job = c->job;
    // The cycles of an H100, whose processors each do 128 multiply-adds in one.
    double cycles_per_us = model->flops_per_us[RATE_F32] / model->processors / 256;
    double chunks = (double)job->output_boxes * job->cuts.k;
    chunk_cost cost = whole_cost(c);
    // Each line that starts somewhere else costs about as much as 67 bytes more.
    double bytes = c->bytes * (c->cuts_k ? 1.01 : 1.06) + chunks * separate_lines(job) * 67;
    return (chunk_times){1.04 * ceil(chunks / model->processors) * cost.busy / cycles_per_us,
                         ceil(chunks / (double)blocks) * cost.latency / cycles_per_us,
                         bytes / model->bytes_per_us, cost.latency / cycles_per_us};
}

double chunks_us(const chunking *c, chunk_times times, bool combines) {
    // The last chunk is worked on when nothing is left to load.
    double start_us = fmin(times.one_chunk_us, times.moving_us);
    double all_us = all_overlapped_us(times.busy_us, times.waiting_us, times.moving_us);
    // A block waits for each stretch of code that it is the first to run, which shows in a short call.
    double cold_us = !c->job->slicing.is_plain                          ? 1.4
                     : has(c->problem, SLOT_C) && c->element_bytes == 2 ? 0.8
                                                                        : 0.2;
    return c->model->launch_us - launch_gap_us(c->model) + cold_us + start_us + all_us +
           (combines ? COMBINE_US : 0);
}
