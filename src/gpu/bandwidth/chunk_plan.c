#include "gpu/bandwidth/chunk_plan.h"

#include "gpu/bandwidth/box_layout.h"

enum {
    // Four blocks with two such chunks each fit in an H100's shared memory, and keep its memory busy.
    PRODUCT_CHUNK_BYTES = 32 << 10,
    SUM_CHUNK_BYTES = 20 << 10,
    SMALLEST_CHUNK_BYTES = 8 << 10,
    USUAL_THREADS = 128,
    RESIDENT_THREADS = 512,        // At 128 registers each.
    RESERVED_BYTES = 1 << 10,      // What NVIDIA keeps of each block's shared memory.
    LINE_BYTES = 256,              // Shorter pieces of memory stream more slowly.
    SMALL_PROBLEM_BYTES = 8 << 20, // Under this, latency counts for more than bandwidth.
    MAX_GRID_Y = 65535,
    LONG_KERNEL_US = 40,
    MOST_CUTS = 1 << 30,
};

#define TILE_SHAPE(name, rows, cols, kind) {rows, cols, kind},
const tile_shape TILE_SHAPES[WORKER_TILE_COUNT] = {WORKER_TILES(TILE_SHAPE)};

static int64_t within(int64_t value, int64_t low, int64_t high) {
    return smaller(larger(value, low), high);
}

static bool is_map(const chunking *c) {
    return kind_of(c->problem) == KIND_MAP;
}

static int usual_blocks(const chunking *c) {
    return c->model->processors * (RESIDENT_THREADS / c->threads);
}

// A small problem gets smaller chunks, so that every processor has some, but each block only one.
static int64_t chunk_bytes(const chunking *c) {
    const double rounded_down = 1.4;
    double share = rounded_down * c->bytes / usual_blocks(c);
    int64_t most = (int64_t)(c->cuts_k ? SUM_CHUNK_BYTES : PRODUCT_CHUNK_BYTES) * c->threads / USUAL_THREADS;
    most = smaller(most, shared_memory_of(c->model).of_block * 2 / 5);
    // The blocks of a gemv take whole rows or columns if they can, since a second launch costs more.
    bool is_wide = c->cuts_k && larger(c->problem->m, c->problem->n) > NARROW;
    int64_t usual = is_wide ? most : (int64_t)fmax(SMALLEST_CHUNK_BYTES, fmin(share, (double)most));
    return setting_given(c->settings, CHUNK_KIB) ? c->settings->values[CHUNK_KIB] << 10 : usual;
}

// What one element of an operand takes up in a box, with the gap after it.
static int64_t loaded_bytes(const chunking *c, slot which) {
    const operand *o = &c->problem->operands[which];
    if (!o->type) return 0;
    int64_t step = !o->row_stride   ? o->col_stride
                   : !o->col_stride ? o->row_stride
                                    : smaller(o->row_stride, o->col_stride);
    return c->element_bytes * within(step, 1, 4);
}

// A whole number of `multiple`s up to `most`, unless all of `whole` fits.
static int32_t piece_of(int64_t whole, int64_t most, int64_t multiple) {
    return (int32_t)(whole <= larger(most, multiple) ? whole : larger(most / multiple, 1) * multiple);
}

// As few pieces, but of about the same size.
static int32_t even_piece_of(int64_t whole, int64_t most, int64_t multiple) {
    int64_t cuts = pieces(whole, piece_of(whole, most, multiple));
    return (int32_t)smaller(whole, round_up(pieces(whole, cuts), multiple));
}

static chunk_size product_size(const chunking *c) {
    const problem *p = c->problem;
    int64_t target = chunk_bytes(c), k = is_map(c) ? 1 : p->k;
    int64_t a = loaded_bytes(c, SLOT_A), b = loaded_bytes(c, SLOT_B) * k;
    int64_t output = loaded_bytes(c, SLOT_D) + loaded_bytes(c, SLOT_C) + (is_map(c) ? a : 0);
    a = is_map(c) ? 0 : a * k;
    chunk_size size = {1, (int32_t)smaller(p->m, INT32_MAX), (int32_t)smaller(p->n, INT32_MAX), (int32_t)k};

    double matrix =
        (double)output * (double)p->m * (double)p->n + (double)a * (double)p->m + (double)b * (double)p->n;
    if (larger(p->m, p->n) <= NARROW / 2 || (p->batches > 1 && matrix <= (double)target)) {
        int64_t shared = (p->operands[SLOT_A].batch_stride ? 0 : a * p->m) +
                         (p->operands[SLOT_B].batch_stride ? 0 : b * p->n);
        size.batches = piece_of(p->batches, target / ((int64_t)matrix - shared), 1);
        return size;
    }
    if (smaller(p->m, p->n) > NARROW) {
        bool transposes =
            is_map(c) && (runs_down_columns(&p->operands[SLOT_A]) || runs_down_columns(&p->operands[SLOT_C]));
        int64_t usual = (transposes ? LINE_BYTES : 4 * LINE_BYTES) / c->element_bytes;
        size.n = even_piece_of(p->n, setting_or(c->settings, CHUNK_WIDTH, larger(usual, NARROW / 2)), 8);
    }
    bool cuts_m = p->m >= p->n || p->m > NARROW;
    int64_t lines = target / larger(cuts_m ? a + output * size.n : b + output * size.m, 1);
    *(cuts_m ? &size.m : &size.n) = piece_of(cuts_m ? p->m : p->n, lines,
                                             lines >= 32   ? 32
                                             : lines >= 12 ? 16
                                                           : 8);
    return size;
}

// The outputs that a block takes along the long side of a product with few rows or columns.
static int32_t sum_width(const chunking *c, bool along_m) {
    const problem *p = c->problem;
    int64_t length = along_m ? p->m : p->n, others = along_m ? p->n : p->m;
    const operand *o = &p->operands[along_m ? SLOT_A : SLOT_B];
    // The other operand is loaded again for each box, and should stay a small part of it.
    int64_t least = 4 * others * loaded_bytes(c, along_m ? SLOT_B : SLOT_A) / c->element_bytes;
    int64_t filling = smaller(chunk_bytes(c) / c->element_bytes / p->k, length / c->model->processors);
    bool runs_along_k = runs_down_columns(o) != along_m;
    int64_t line_bytes = c->bytes < SMALL_PROBLEM_BYTES && length > p->k / 2 ? SECTOR_BYTES : 2 * LINE_BYTES;
    int64_t usual = runs_along_k ? 4 : larger(line_bytes / c->element_bytes, 4);
    usual = within(larger(filling, least), usual, larger(usual, (int64_t)c->threads * 4 / others));
    return even_piece_of(length, setting_or(c->settings, CHUNK_WIDTH, usual), usual > 8 ? 8 : 4);
}

static chunk_size sum_size(const chunking *c) {
    const problem *p = c->problem;
    chunk_size size = {1, p->m > NARROW ? sum_width(c, true) : (int32_t)p->m,
                       p->n > NARROW ? sum_width(c, false) : (int32_t)p->n, 0};
    // The sums must fit in a block's registers.
    if (p->operands[SLOT_A].type == WEFT_C64 &&
        layer_threads(size, TILE_SHAPES[TILE_4X2]) > MAX_BLOCK_THREADS)
        size.n = (size.n + 1) / 2;
    int64_t term = loaded_bytes(c, SLOT_A) * size.m + loaded_bytes(c, SLOT_B) * size.n;
    size.k = even_piece_of(p->k, chunk_bytes(c) / larger(term, 1), 16);
    return size;
}

static bool can_use(const chunking *c, tile_shape tile) {
    if (!HAS_TILE(c->problem->operands[SLOT_A].type, tile.rows * tile.cols, tile.kind)) return false;
    if (is_map(c) != (tile.kind == BY_COPY)) return false;
    if (tile.kind == BY_WARP && nvidia_architecture(c->model) < TENSOR_ARCHITECTURE) return false;
    return !c->cuts_k || layer_threads(c->job->size, tile) <= c->threads;
}

static bool choose_tile(const chunking *c) {
    double best = INFINITY;
    for (int tile = 0; tile < WORKER_TILE_COUNT; tile++) {
        if (setting_or(c->settings, CHUNK_TILE, tile) != tile || !can_use(c, TILE_SHAPES[tile])) continue;
        chunk_cost cost = tile_cost(c, TILE_SHAPES[tile]);
        double cycles = cost.busy + cost.latency * c->threads / RESIDENT_THREADS / 2;
        if (cycles < best) best = cycles, c->job->tile = tile;
    }
    return best < INFINITY;
}

// Trims a chunk of several rounds of the block's threads to whole rounds.
static void trim_to_rounds(const chunking *c, tile_shape tile) {
    chunk_size *size = &c->job->size;
    int64_t at_once = c->threads / layer_threads(*size, tile);
    if (size->batches < c->problem->batches && at_once && size->batches > at_once)
        size->batches -= size->batches % (int32_t)at_once;
}

// Lays out the operands' boxes, and gives the size of each. False if one has no layout.
static bool lay_out_boxes(const chunking *c, int64_t bytes[SLOT_D + 1]) {
    const problem *p = c->problem;
    chunk_job *job = c->job;
    tile_shape tile = TILE_SHAPES[job->tile];
    int tiles_m = (int)job->tiles_m.value, tiles_n = (int)job->tiles_n.value;
    bool by_warp = tile.kind == BY_WARP;
    // Threads are numbered along n, then m, then batches or splits.
    int lanes_m = by_warp ? WARP_ROWS : tiles_n < WARP_THREADS ? tiles_m : 1;
    bool layers_meet = !by_warp && tiles_m * tiles_n < WARP_THREADS;
    box_axis batch = {p->batches, job->size.batches, job->size.batches, layers_meet ? 2 : 1};
    box_axis m = {p->m, job->size.m, by_warp ? job->size.m : tiles_m * tile.rows, lanes_m};
    box_axis n = {p->n, job->size.n, by_warp ? job->size.n : tiles_n * tile.cols,
                  by_warp ? WARP_ROWS : tiles_n};
    box_axis k = {p->k, job->size.k, job->size.k, by_warp || (c->cuts_k && layers_meet) ? WARP_COLS : 1};
    const box_axis sides[][BOX_AXES] = {
        {batch, m, is_map(c) ? n : k}, {batch, k, n}, {batch, m, n}, {batch, m, n}};
    bool moves_outputs = job->slicing.is_plain && !c->cuts_k;
    for (slot which = SLOT_A; which <= (moves_outputs ? SLOT_D : SLOT_B); which++) {
        if (!has(p, which)) continue;
        bytes[which] = lay_out_box(&p->operands[which], sides[which], which == SLOT_D, &job->boxes[which]);
        if (!bytes[which]) return false;
    }
    if (moves_outputs) return true;
    int32_t sum = (int32_t)bytes_of(arithmetic_type(p->arithmetic), 1);
    job->boxes[SLOT_C] = (box_layout){0};
    job->boxes[SLOT_D] = (box_layout){.steps = {job->size.m * job->size.n * sum, job->size.n * sum, sum}};
    bytes[SLOT_C] = 0;
    bytes[SLOT_D] = round_up(
        (int64_t)job->boxes[SLOT_D].steps[BOX_BATCH] * job->size.batches * job->splits.value, SECTOR_BYTES);
    return true;
}

static bool changes_between_chunks(const chunking *c, slot which) {
    const problem *p = c->problem;
    const int64_t *strides = c->job->boxes[which].strides;
    bool by_rows = which != SLOT_B && c->job->cuts.m > 1,
         by_cols = (which != SLOT_A || is_map(c)) && c->job->cuts.n > 1;
    return c->cuts_k || (c->job->size.batches < p->batches && strides[BOX_BATCH]) || by_rows || by_cols;
}

typedef struct shared_bytes {
    int64_t fixed, stage;
} shared_bytes;

// What stays comes first, and then the two stages. The sums of a long k take the place of a stage's inputs.
static shared_bytes place_boxes(const chunking *c, const int64_t bytes[SLOT_D + 1]) {
    box_layout *boxes = c->job->boxes;
    shared_bytes used = {c->cuts_k ? 0 : bytes[SLOT_D], 0};
    for (slot which = SLOT_A; which <= SLOT_C; which++) {
        int64_t *part = changes_between_chunks(c, which) ? &used.stage : &used.fixed;
        boxes[which].offset = (int32_t)*part;
        *part += bytes[which];
    }
    if (c->cuts_k) used.stage = larger(used.stage, bytes[SLOT_D]);
    for (slot which = SLOT_A; which <= (c->cuts_k ? SLOT_D : SLOT_C); which++) {
        if (!changes_between_chunks(c, which)) continue;
        boxes[which].offset += (int32_t)used.fixed;
        boxes[which].stage_step = (int32_t)used.stage;
    }
    return used;
}

static bool count_cuts(int64_t whole, int32_t size, int32_t *cuts, int32_t *last_size) {
    int64_t count = pieces(whole, size);
    *cuts = (int32_t)count;
    *last_size = (int32_t)(whole - (count - 1) * size);
    return count <= MOST_CUTS;
}

static const char *cut(chunking *c, shared_bytes *used) {
    const problem *p = c->problem;
    chunk_job *job = c->job;
    *job = (chunk_job){.size = c->cuts_k ? sum_size(c) : product_size(c),
                       .slicing.is_plain = has_plain_epilogue(p)};
    if (!choose_tile(c)) return "no tile that it may use suits the problem";
    tile_shape tile = TILE_SHAPES[job->tile];
    if (!c->cuts_k) trim_to_rounds(c, tile);
    job->tiles_m = divisor_of((int)pieces(job->size.m, tile_height(tile)));
    job->tiles_n = divisor_of((int)pieces(job->size.n, tile_width(tile)));
    job->splits =
        divisor_of(c->cuts_k ? (int)smaller(c->threads / layer_threads(job->size, tile), job->size.k) : 1);
    bool has_few = count_cuts(p->batches, job->size.batches, &job->cuts.batches, &job->last_size.batches) &&
                   count_cuts(p->m, job->size.m, &job->cuts.m, &job->last_size.m) &&
                   count_cuts(p->n, job->size.n, &job->cuts.n, &job->last_size.n) &&
                   count_cuts(larger(p->k, 1), job->size.k, &job->cuts.k, &job->last_size.k);
    int64_t boxes = (int64_t)job->cuts.batches * job->cuts.m * job->cuts.n;
    if (!has_few || boxes > MOST_CUTS) return "it would take too many chunks";
    job->output_boxes = (int32_t)boxes;

    int64_t bytes[SLOT_D + 1] = {0};
    bool is_laid_out = lay_out_boxes(c, bytes);
    if (!is_laid_out && job->slicing.is_plain) {
        job->slicing.is_plain = false;
        is_laid_out = lay_out_boxes(c, bytes);
    }
    if (!is_laid_out) return "an input's elements lie too far apart";
    *used = place_boxes(c, bytes);
    return NULL;
}

static int blocks_that_fit(const chunking *c, int64_t bytes) {
    int64_t reserved = nvidia_architecture(c->model) >= 80 ? RESERVED_BYTES : 0;
    return (int)smaller(shared_memory_of(c->model).of_processor / (bytes + reserved),
                        RESIDENT_THREADS / c->threads);
}

static int32_t choose_slices(const chunking *c, int64_t blocks, uint64_t scratch_limit,
                             uint64_t slice_bytes) {
    const chunk_job *job = c->job;
    int64_t most =
        smaller(blocks / job->output_boxes, (int64_t)scratch_limit / larger((int64_t)slice_bytes, 1));
    // With nearly a block for each processor already, a second launch costs more than it brings.
    bool is_spread =
        (int64_t)job->output_boxes * c->threads >= c->model->processors * MAX_BLOCK_THREADS * 9 / 10;
    if (is_spread || (c->bytes < SMALL_PROBLEM_BYTES && job->cuts.k <= 2) || most < 1) most = 1;
    int64_t even = pieces(job->cuts.k, pieces(job->cuts.k, most));
    return (int32_t)smaller(smaller(setting_or(c->settings, CHUNK_SLICES, even), job->cuts.k), MAX_GRID_Y);
}

// With few blocks on a processor, each needs more threads, but no larger chunks.
static const char *cut_with_enough_threads(chunking *c, shared_bytes *used) {
    const char *why = cut(c, used);
    bool has_enough = !why && blocks_that_fit(c, used->fixed + 2 * used->stage) > 2;
    if (has_enough || c->threads == MAX_BLOCK_THREADS || setting_given(c->settings, CHUNK_THREADS))
        return why;
    settings same_chunks = *c->settings;
    setting_set(&same_chunks, CHUNK_KIB, chunk_bytes(c) >> 10);
    c->threads = MAX_BLOCK_THREADS;
    chunking wider = *c;
    wider.settings = &same_chunks;
    return cut(&wider, used);
}

// Blocks that stay hide their loads behind their work. Where memory is the limit, it is 5 to 10% faster to
// let the processors take new blocks as they come free.
static int64_t blocks_for_each_processor(const chunking *c, chunk_times times, int resident) {
    const int64_t waves = 3, chunks_for_each = 4;
    bool has_many = c->job->output_boxes >= waves * chunks_for_each * resident * c->model->processors;
    bool takes_turns = !c->cuts_k && has_many && times.busy_us < times.moving_us * 0.9;
    int64_t blocks = takes_turns ? waves * resident : resident;
    // Blocks that stay for long drift apart, and no longer write neighbouring memory at the same time.
    int64_t most_chunks = is_map(c) ? 1 : 8;
    if (!c->cuts_k && has_many)
        blocks = larger(blocks, c->job->output_boxes / (c->model->processors * most_chunks));
    return setting_or(c->settings, CHUNK_RESIDENT, smaller(blocks, MOST_BLOCKS / c->model->processors));
}

// Long sums do. So do outputs with many long rows, for longer pieces of each, and matrices with lines so long
// that a usual chunk would have too few for its warps.
static bool wants_large_chunks(const chunking *c) {
    const problem *p = c->problem;
    if (c->bytes < SMALL_PROBLEM_BYTES || is_map(c)) return false;
    if (c->cuts_k) return true;
    int64_t short_side = smaller(p->m, p->n);
    if (p->batches > 1 || short_side > NARROW || short_side < 8) return false;
    if (c->element_bytes == UNIT_BYTES) return (short_side + p->k) * UNIT_BYTES > PRODUCT_CHUNK_BYTES / 32;
    return p->m >= (c->element_bytes == 2 ? 48 : 24) && p->n > 1024 && p->operands[SLOT_A].type != WEFT_C32;
}

const char *plan_chunks(const problem *core, const device_model *model, bool cuts_k, offer *o,
                        bandwidth_plan *plan) {
    chunk_job *job = &plan->job.chunks;
    chunking c = {core,
                  model,
                  &o->settings,
                  cuts_k,
                  (int)bytes_of(core->operands[SLOT_A].type, 1),
                  0,
                  problem_bytes(core),
                  job};
    c.threads = (int)setting_or(c.settings, CHUNK_THREADS,
                                wants_large_chunks(&c) ? MAX_BLOCK_THREADS : USUAL_THREADS);
    shared_bytes used = {0};
    const char *why = cut_with_enough_threads(&c, &used);
    if (why) return why;
    int64_t bytes = used.fixed + 2 * used.stage;
    if (bytes > shared_memory_of(model).of_block) return "a chunk does not fit in shared memory";

    int resident = blocks_that_fit(&c, bytes);
    int64_t at_once = (int64_t)model->processors * resident, outputs = core->batches * core->m * core->n;
    uint64_t slice_bytes = (uint64_t)bytes_of(arithmetic_type(core->arithmetic), outputs);
    int32_t slices = cuts_k ? choose_slices(&c, at_once, o->scratch_limit, slice_bytes) : 1;
    job->slicing.slices = slices;
    chunk_times times = times_of(&c, smaller(at_once, (int64_t)job->output_boxes * slices));
    int64_t blocks = larger(model->processors * blocks_for_each_processor(&c, times, resident) / slices, 1);
    blocks = pieces(job->output_boxes, pieces(job->output_boxes, blocks));
    if (!cuts_k && blocks == job->output_boxes) bytes -= used.stage;
    // A kernel that starts early piles up on the first processors that come free, which costs a long one
    // more.
    job->slicing.holds_back_next = times.moving_us > LONG_KERNEL_US;

    bandwidth_kernel kernel = cuts_k                  ? KERNEL_CHUNK_SUM
                              : job->slicing.is_plain ? KERNEL_CHUNK_PRODUCT
                                                      : KERNEL_CHUNK_FUSED;
    plan->launches[0] = (kernel_launch){
        .kernel = kernel, .grid = {(unsigned)blocks, (unsigned)slices, (unsigned)c.threads, (unsigned)bytes}};
    plan->least_architecture = TILE_SHAPES[job->tile].kind == BY_WARP ? TENSOR_ARCHITECTURE : 0;
    plan_prefetch(plan, model, c.settings, resident, larger(used.stage, 1));
    // Only the second kernel of a long sum has the whole epilogue.
    bool combines = cuts_k && (slices > 1 || !job->slicing.is_plain);
    o->estimate = (estimate){.us = chunks_us(&c, times, combines)};
    setting_set(&o->settings, CHUNK_TILE, job->tile);
    return combines ? plan_combining(core, plan, &o->estimate) : NULL;
}
