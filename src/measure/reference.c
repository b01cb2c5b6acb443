// Chooses the elements to work out, and turns their values into expectations for every output.
#include "measure/reference.h"

#include "measure/formula.h"
#include "measure/numbers.h"

#include <float.h>
#include <stdlib.h>

enum { MAX_SAMPLED_LINES = 24, MAX_SAMPLED_BATCHES = 16, RMS_RULE_ELEMENTS = 16384 };

typedef struct budget {
    double elements, terms;
} budget;

static const budget TIMED = {0x1p14, 0x1p22}, CHECKED = {0x1p18, 0x1p26};

// What is gathered for one element of amax, a computed scale or a gradient.
typedef struct tally {
    wide total;
    double error, magnitude;
    double least_max, greatest_max;
    bool is_seen, has_nan, is_unknown;
} tally;

typedef struct builder {
    const trial *t;
    reference *r;
    tally *tallies[SLOT_COUNT];
    int64_t lines; // The most rows, and columns, to take from a batch.
    double loop_squares;
    tile tile;
} builder;

static weft_status expect_range(reference *r, expectation item) {
    if (r->count == r->capacity) {
        size_t capacity = r->capacity ? 2 * r->capacity : 1024;
        expectation *items = realloc(r->items, capacity * sizeof *items);
        if (!items) return OUT_OF_HOST_MEMORY();
        r->items = items;
        r->capacity = capacity;
    }
    r->items[r->count++] = item;
    return WEFT_OK;
}

static weft_status expect(builder *b, slot which, position at, bounded x, double magnitude) {
    for (int part = 0; part < parts_of(b->t->call.operands[which].type); part++) {
        long double value = part ? cimagl(x.value) : creall(x.value), error = isfinite(value) ? x.error : 0;
        expectation item = {
            at, (double)(value - error), (double)(value + error), (double)value, magnitude, which, part};
        bool is_real_sum =
            kind_of(&b->t->call) == KIND_REDUCE && !is_complex(b->t->call.operands[which].type);
        if (isinf(x.error) && (isfinite(value) || !is_real_sum)) {
            item.low = -INFINITY;
            item.high = INFINITY;
        }
        TRY(expect_range(b->r, item));
    }
    return WEFT_OK;
}

static void add_to_tallies(builder *b, position at, bounded y) {
    for (slot s = SLOT_SCALE_D; s <= SLOT_GRADIENT; s++) {
        if (!b->tallies[s]) continue;
        tally *into = &b->tallies[s][element_index(b->t, s, at)];
        double size = (double)cabsl(y.value);
        into->is_seen = true;
        into->total += y.value;
        into->error += y.error;
        into->magnitude += size;
        into->least_max = fmax(into->least_max, size - y.error);
        into->greatest_max = fmax(into->greatest_max, size + y.error);
        into->has_nan |= isnan(size);
        into->is_unknown |= isinf(y.error);
    }
}

static weft_status expect_output(builder *b, position at, bounded y, double magnitude) {
    const problem *p = &b->t->call;
    add_to_tallies(b, at, y);
    if (has(p, SLOT_SCALE_D) && !p->computes_scale_d) {
        long double scale = creall(value_at(b->t, SLOT_SCALE_D, at));
        bool is_unknown = isinf(y.error);
        y = (bounded){creall(y.value) / scale, y.error / (double)fabsl(scale)};
        if (!has_exact_terms(b->t)) y.error += 2 * sum_epsilon(p) * (double)fabsl(creall(y.value));
        if (is_unknown || isinf(creall(y.value))) y.error = is_unknown ? INFINITY : 0;
    }
    if (p->routine == ROUTINE_SWAP) TRY(expect(b, SLOT_A, at, (bounded){value_at(b->t, SLOT_D, at), 0}, 0));
    return expect(b, SLOT_D, at, y, magnitude);
}

// With gates, the tile has each output's gate and up columns side by side.
static weft_status expect_element(builder *b, int r, int c, int64_t col) {
    const trial *t = b->t;
    position at = b->tile.origin;
    at.row = b->tile.rows[r];
    at.col = col;
    if (!is_in_use(t, SLOT_D, at)) return WEFT_OK;
    const sum *sums = &b->tile.sums[r][c];
    bounded z[2] = {{0, 0}, {0, 0}};
    for (int i = 0; i < (t->call.gate ? 2 : 1); i++) {
        position of_z = at;
        of_z.col = b->tile.cols[c + i];
        z[i] = formula_z(t, of_z, &sums[i]);
        if (has(&t->call, SLOT_Z) && !t->call.backward) TRY(expect(b, SLOT_Z, of_z, z[i], 0));
    }
    if (b->r->has_rms_rule && sums->magnitude > 0) {
        double error = (double)(sums->loop - creall(sums->total.value)) / sums->magnitude;
        b->loop_squares += error * error;
    }
    return expect_output(b, at, formula_y(t, at, z[0], z[1]), sums->magnitude);
}

// The i-th of `count` distinct indices below `size`, one from each stretch: the two ends, the start of the
// last tile, and otherwise a seeded one.
static int64_t pick(const builder *b, int64_t i, int64_t count, int64_t size) {
    if (i == count - 1) return size - 1;
    if (i == 0 || count == size) return i;
    int64_t first = i * size / count, last = (i + 1) * size / count - 1, edge = (size - 1) / 128 * 128;
    // The same for each tile of a batch, so that a gradient's sums are whole.
    generator g = generator_for(b->t->recipe.seed + (uint64_t)b->tile.origin.batch, (uint64_t)last);
    return edge >= first && edge <= last ? edge : random_between(&g, first, last);
}

static weft_status expect_rows(builder *b, int64_t cols) {
    const problem *p = &b->t->call;
    tile *part = &b->tile;
    int width = p->gate ? 2 : 1;
    for (int64_t start = 0; start < cols; start += TILE / width) {
        int64_t outputs[TILE];
        int count = (int)smaller(TILE / width, cols - start);
        part->col_count = 0;
        for (int c = 0; c < count; c++) {
            outputs[c] = pick(b, start + c, cols, output_cols(p));
            part->cols[part->col_count++] = gate_column(p, outputs[c]);
            if (p->gate) part->cols[part->col_count++] = up_column(p, outputs[c]);
        }
        TRY(tile_sum(b->t, b->r->has_rms_rule, part));
        for (int r = 0; r < part->row_count; r++)
            for (int c = 0; c < count; c++)
                TRY(expect_element(b, r, c * width, outputs[c]));
    }
    return WEFT_OK;
}

static weft_status expect_batch(builder *b, position origin) {
    const problem *p = &b->t->call;
    int64_t first = p->groups ? b->t->offsets[origin.batch] : 0;
    int64_t size = p->groups ? b->t->offsets[origin.batch + 1] - first : p->m;
    // A gradient needs all that it sums. A vector's one row leaves room for more columns.
    int64_t rows = p->gradient == GRADIENT_Y_COLUMNS ? size : smaller(size, b->lines);
    int64_t cols = smaller(output_cols(p), kind_of(p) == KIND_MAP && rows == 1 ? 8 * b->lines : b->lines);
    if (p->gradient == GRADIENT_Y_ROWS) cols = output_cols(p);
    b->tile.origin = origin;
    for (int64_t start = 0; start < rows; start += TILE) {
        b->tile.row_count = (int)smaller(TILE, rows - start);
        for (int r = 0; r < b->tile.row_count; r++) {
            origin.row = b->tile.rows[r] = first + pick(b, start + r, rows, size);
            if (kind_of(p) == KIND_REDUCE) TRY(expect(b, SLOT_D, origin, reduce_row(b->t, origin), 0));
        }
        if (kind_of(p) != KIND_REDUCE) TRY(expect_rows(b, cols));
    }
    return WEFT_OK;
}

static weft_status expect_maximum(builder *b, slot which, position at, const tally *seen) {
    expectation item = {at, seen->least_max, seen->greatest_max, seen->greatest_max, 0, which, false};
    bool is_nan = seen->has_nan;
    if (which == SLOT_SCALE_D) {
        weft_type type = b->t->call.operands[which].type;
        double top = format_of(b->t->call.operands[SLOT_D].type)->max, slack = 2 * sum_epsilon(&b->t->call);
        double *ends[] = {&item.low, &item.high, &item.truth};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            double x = *ends[i] / top * (ends[i] == &item.low ? 1 - slack : 1 + slack);
            *ends[i] = type_bits(type) == 8 ? round_up_to_type(type, x) : fmax(x, FLT_MIN);
        }
        if (seen->least_max == 0) item.high = fmax(item.high, 1);
        if (seen->greatest_max == 0) item.low = item.high = item.truth = 1;
        is_nan |= isinf(seen->least_max);
    }
    if (b->r->is_sample) { // The largest element may be one that was left out.
        if (seen->greatest_max == 0) item.low = 0;
        item.high = INFINITY;
    }
    if (is_nan) item.low = item.high = item.truth = NAN;
    if (seen->is_unknown) {
        item.low = -INFINITY;
        item.high = INFINITY;
    }
    return expect_range(b->r, item);
}

static weft_status expect_gradient(builder *b, position at) {
    const trial *t = b->t;
    const problem *p = &t->call;
    bounded total;
    if (b->tallies[SLOT_GRADIENT]) {
        const tally *seen = &b->tallies[SLOT_GRADIENT][element_index(t, SLOT_GRADIENT, at)];
        if (seen->is_unknown) return expect(b, SLOT_GRADIENT, at, (bounded){0, INFINITY}, 0);
        double terms = (double)(p->gradient == GRADIENT_Y_COLUMNS ? p->m : p->n);
        total = (bounded){seen->total, seen->error + (terms + 8) * sum_epsilon(p) * seen->magnitude};
    } else {
        total = line_sum(t, p->gradient == GRADIENT_A ? SLOT_A : SLOT_B, at);
    }
    if (p->add_gradient) {
        wide before = value_at(t, SLOT_GRADIENT, at);
        total.error += 2 * sum_epsilon(p) * (double)(cabsl(before) + cabsl(total.value));
        total.value += before;
    }
    return expect(b, SLOT_GRADIENT, at, total, 0);
}

static weft_status expect_side_outputs(builder *b) {
    const trial *t = b->t;
    for (slot s = SLOT_SCALE_D; s <= SLOT_GRADIENT; s++) {
        if (!b->tallies[s] && !(s == SLOT_GRADIENT && has(&t->call, s))) continue;
        for (walk w = walk_start(&t->call, s); !w.done; walk_next(&w)) {
            const tally *seen = b->tallies[s] ? &b->tallies[s][element_index(t, s, w.at)] : NULL;
            if (!is_in_use(t, s, w.at) || (seen && b->r->is_sample && !seen->is_seen)) continue;
            TRY(seen && s != SLOT_GRADIENT ? expect_maximum(b, s, w.at, seen) : expect_gradient(b, w.at));
        }
    }
    return WEFT_OK;
}

static bool needs_tally(const problem *p, slot which) {
    if (which == SLOT_GRADIENT) return p->gradient == GRADIENT_Y_COLUMNS || p->gradient == GRADIENT_Y_ROWS;
    return which == SLOT_SCALE_D ? p->computes_scale_d : which == SLOT_AMAX && has(p, which);
}

static bool has_rms_rule(const trial *t, double elements) {
    const problem *p = &t->call;
    return kind_of(p) == KIND_MATMUL && p->operands[SLOT_A].type == WEFT_F32 &&
           p->operands[SLOT_D].type == WEFT_F32 && has_no_epilogue(p) && !p->groups &&
           !(p->precision & ~WEFT_NATIVE) && t->recipe.data <= DATA_WIDE && elements >= RMS_RULE_ELEMENTS;
}

static weft_status build(builder *b) {
    const trial *t = b->t;
    const problem *p = &t->call;
    budget most = t->recipe.is_for_timing ? TIMED : CHECKED;
    for (slot s = SLOT_SCALE_D; s <= SLOT_GRADIENT; s++) {
        if (!needs_tally(p, s)) continue;
        b->tallies[s] = calloc((size_t)t->images[s].elements, sizeof(tally));
        if (!b->tallies[s]) return OUT_OF_HOST_MEMORY();
    }
    double elements = (double)p->batches * (double)p->heads * (double)p->m * (double)p->n, k = (double)p->k;
    if (elements == 0) return p->gradient >= GRADIENT_A ? expect_side_outputs(b) : WEFT_OK;
    b->r->is_sample = elements > most.elements || elements * k > most.terms;
    b->r->has_rms_rule = !b->r->is_sample && has_rms_rule(t, elements);

    int64_t all = p->groups ? p->groups : p->batches * p->heads;
    int64_t batches = b->r->is_sample ? smaller(all, MAX_SAMPLED_BATCHES) : all;
    b->lines = b->r->is_sample ? MAX_SAMPLED_LINES : (int64_t)elements;
    while (b->r->is_sample && b->lines > 2 && (double)(batches * b->lines * b->lines) * k > most.terms)
        b->lines = b->lines * 3 / 4;
    if (b->r->is_sample && b->tallies[SLOT_GRADIENT]) b->lines = smaller(b->lines, 4);
    for (int64_t i = 0; i < batches; i++) {
        int64_t batch = pick(b, i, batches, all);
        TRY(expect_batch(b, (position){.batch = batch / p->heads, .head = batch % p->heads}));
    }
    b->r->loop_rms = sqrt(b->loop_squares / elements);
    return expect_side_outputs(b);
}

weft_status reference_new(const trial *t, reference *r) {
    *r = (reference){0};
    if (t->recipe.data == DATA_BAD_OFFSETS && t->call.groups) return WEFT_OK;
    builder *b = malloc(sizeof *b);
    if (!b) return OUT_OF_HOST_MEMORY();
    memset(b, 0, offsetof(builder, tile));
    b->t = t;
    b->r = r;
    b->tile.origin = (position){0};
    weft_status status = build(b);
    for (slot s = 0; s < SLOT_COUNT; s++)
        free(b->tallies[s]);
    free(b);
    return status;
}

void reference_free(reference *r) {
    free(r->items);
    *r = (reference){0};
}
