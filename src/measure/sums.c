#include "measure/sums.h"

#include "measure/numbers.h"

#include <float.h>
#include <stdlib.h>

_Static_assert(LDBL_MANT_DIG > DBL_MANT_DIG, "the reference for f64 needs a wider type");

enum { CHUNK = 256 };

// A stretch along k of one scaled row of A or column of B, and what is known of the line so far.
typedef struct line {
    double real[CHUNK], imag[CHUNK], size[CHUNK];
    double size_sum, size_max;
} line;

wide value_at(const trial *t, slot which, position at) {
    const image *i = image_at(t, which);
    int64_t index = element_index(t, which, at);
    if (!is_whole(i)) index %= i->period;
    if (!is_complex(i->type)) return i->values[index];
    double imag = i->values[2 * index + 1];
    return wide_of(i->values[2 * index], t->call.operands[which].conjugate ? -imag : imag);
}

static bool sums_in_f64(const problem *p) {
    return p->arithmetic == ARITHMETIC_F64 || p->arithmetic == ARITHMETIC_C64;
}

double sum_epsilon(const problem *p) {
    return sums_in_f64(p) ? DBL_EPSILON : FLT_EPSILON;
}

double sum_underflow(const problem *p) {
    return sums_in_f64(p) ? DBL_TRUE_MIN : FLT_TRUE_MIN;
}

bool has_exact_terms(const trial *t) {
    bool small = t->recipe.data == DATA_INTEGERS || t->recipe.data == DATA_ONES;
    return small && !(t->call.precision & WEFT_ALLOW_F16_SUMS);
}

// Some terms along k, and how many times they come. Large operands repeat, and so do their products.
typedef struct stretch {
    int64_t start;
    int count;
    double repeats;
} stretch;

static int64_t period_along_k(const trial *t) {
    const problem *p = &t->call;
    const image *a = image_at(t, SLOT_A), *b = has(p, SLOT_B) ? image_at(t, SLOT_B) : a;
    bool is_scaled = has(p, SLOT_SCALE_A) || has(p, SLOT_SCALE_B);
    return is_whole(a) || is_whole(b) || a->period != b->period || is_scaled ? p->k : a->period;
}

// Start with all zero. False after the last.
static bool next_stretch(const trial *t, stretch *s) {
    int64_t k = t->call.k, period = period_along_k(t);
    s->start += s->count;
    if (s->start >= smaller(k, period)) return false;
    bool comes_once_more = s->start < k % period;
    int64_t repeats = k / period + comes_once_more;
    s->count = (int)smaller(CHUNK, (comes_once_more ? k % period : period) - s->start);
    s->repeats = (double)repeats;
    return true;
}

static void gather(const trial *t, slot which, position at, stretch terms, line *into) {
    const problem *p = &t->call;
    const image *i = image_at(t, which);
    bool runs_down = which == SLOT_B && kind_of(p) == KIND_MATMUL, is_pair = is_complex(i->type);
    int64_t *along = runs_down ? &at.row : &at.col;
    *along = terms.start;
    int64_t stride = runs_down ? p->operands[which].row_stride : p->operands[which].col_stride;
    int64_t index = element_index(t, which, at) % i->period,
            step = (stride % i->period + i->period) % i->period;
    double sign = p->operands[which].conjugate ? -1 : 1;
    slot scale = which == SLOT_A ? SLOT_SCALE_A : SLOT_SCALE_B;
    if (terms.start == 0) into->size_sum = into->size_max = 0;
    for (int j = 0; j < terms.count; j++, ++*along) {
        double real = i->values[is_pair ? 2 * index : index],
               imag = is_pair ? sign * i->values[2 * index + 1] : 0;
        if (has(p, scale)) real *= (double)creall(value_at(t, scale, at));
        double size = is_pair ? hypot(real, imag) : fabs(real);
        into->real[j] = real;
        into->imag[j] = imag;
        into->size[j] = size;
        into->size_sum += terms.repeats * size;
        if (size > into->size_max) into->size_max = size;
        index += index + step < i->period ? step : step - i->period;
    }
}

// Products of f32 values are exact in f64, and a chunk's sum loses nothing that f32 could show.
static long double dot(const double *x, const double *y, int count, bool of_f64) {
    if (of_f64) {
        // Intel's long double takes hundreds of cycles for each infinity or NaN, so those are summed apart.
        long double total = 0;
        double special = 0;
        for (int j = 0; j < count; j++)
            if (isfinite(x[j]) && isfinite(y[j]))
                total += (long double)x[j] * y[j];
            else
                special += x[j] * y[j];
        return total + special;
    }
    double lanes[4] = {0};
    int j = 0;
    for (; j + 4 <= count; j += 4)
        for (int lane = 0; lane < 4; lane++)
            lanes[lane] += x[j + lane] * y[j + lane];
    for (; j < count; j++)
        lanes[0] += x[j] * y[j];
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

static void add_products(const problem *p, const line *a, const line *b, stretch terms, sum *to) {
    int count = terms.count;
    bool of_f64 = sums_in_f64(p);
    long double real = dot(a->real, b->real, count, of_f64), imag = 0;
    if (is_complex(p->operands[SLOT_A].type)) {
        real -= dot(a->imag, b->imag, count, of_f64);
        imag = dot(a->real, b->imag, count, of_f64) + dot(a->imag, b->real, count, of_f64);
    }
    to->total.value += wide_of(terms.repeats * real, terms.repeats * imag);
    to->magnitude += terms.repeats * (double)dot(a->size, b->size, count, false);
}

// Small integers never leave f32's exact range on the way to a total of this size.
static bool is_exact_sum(const trial *t, wide total) {
    bool is_scaled = has(&t->call, SLOT_SCALE_A) || has(&t->call, SLOT_SCALE_B);
    return has_exact_terms(t) && fabsl(creall(total)) + fabsl(cimagl(total)) < (is_scaled ? 0x1p18 : 0x1p22);
}

// Hopper's tensor cores cut each term to 13 bits below the largest, so beside an outlier all the others lose.
static double fp8_share(const problem *p, const line *a, const line *b) {
    double k = (double)p->k;
    bool is_fast = p->precision & WEFT_ALLOW_FP8_FAST;
    bool has_outlier = k * a->size_max > 16 * a->size_sum || k * b->size_max > 16 * b->size_sum;
    if (has_outlier) return 0x1p-13 * (is_fast ? k : fmin(k, 128));
    return 0x1p-10 * (is_fast ? 1 + k / 128 : 1);
}

// What the permissions, and Hopper's fp8 tensor cores, add to a sum's error.
static double allowance(const trial *t, const line *a, const line *b, double magnitude) {
    const problem *p = &t->call;
    double k = (double)p->k, share = 0, extra = 0;
    double crossed = a->size_max * b->size_sum + b->size_max * a->size_sum;
    if (is_fp8(p->operands[SLOT_A].type) && is_fp8(p->operands[SLOT_B].type) &&
        t->queue->device->model.is_gpu)
        share += fp8_share(p, a, b);
    if (p->precision & WEFT_ALLOW_TF32) share += 0x1.01p-9; // Both inputs may be truncated.
    if (p->precision & WEFT_ALLOW_BF16) share += 0x1.01p-7;
    if (p->precision & WEFT_ALLOW_F16) {
        share += 0x1.01p-10;
        extra += 0x1p-24 * (a->size_sum + b->size_sum);
    }
    if (p->precision & WEFT_ALLOW_F16_SUMS) {
        share += (k + 8) * 0x1p-10;
        extra += k * 0x1p-24;
    }
    if (p->precision & WEFT_ALLOW_FAST) extra += 0x1p-20 * crossed;
    if (p->precision & WEFT_ALLOW_EMULATION) extra += sum_epsilon(p) * crossed;
    return share * magnitude + extra;
}

static void bound_sum(const trial *t, const line *a, const line *b, sum *s) {
    const problem *p = &t->call;
    bool is_identity = t->recipe.data == DATA_IDENTITY && !has(p, SLOT_SCALE_A) && !has(p, SLOT_SCALE_B);
    if (p->k == 0 || is_exact_sum(t, s->total.value)) return;
    s->total.error = allowance(t, a, b, s->magnitude);
    // Integer sums are exact, but the sums of scaled terms here are not.
    if (has_integer_sums(p) && (has(p, SLOT_SCALE_A) || has(p, SLOT_SCALE_B)))
        s->total.error += (double)p->k * DBL_EPSILON * s->magnitude;
    if (!is_identity && !has_integer_sums(p))
        s->total.error += (double)p->k * (sum_epsilon(p) * s->magnitude + sum_underflow(p));
}

static void take_map_terms(const trial *t, tile *into) {
    position at = into->origin;
    for (int r = 0; r < into->row_count; r++)
        for (int c = 0; c < into->col_count; c++) {
            at.row = into->rows[r];
            at.col = into->cols[c];
            wide term = has(&t->call, SLOT_A) ? value_at(t, SLOT_A, at) : 1;
            if (has(&t->call, SLOT_SCALE_A)) term *= creall(value_at(t, SLOT_SCALE_A, at));
            into->sums[r][c] =
                (sum){.total.value = term, .magnitude = hypot((double)creall(term), (double)cimagl(term))};
        }
}

static void add_chunk(const trial *t, bool with_loop, stretch terms, line *a, line *b, tile *into) {
    position at = into->origin;
    for (int r = 0; r < into->row_count; r++) {
        at.row = into->rows[r];
        gather(t, SLOT_A, at, terms, &a[r]);
    }
    for (int c = 0; c < into->col_count; c++) {
        at.col = into->cols[c];
        gather(t, SLOT_B, at, terms, &b[c]);
    }
    for (int r = 0; r < into->row_count; r++)
        for (int c = 0; c < into->col_count; c++) {
            sum *s = &into->sums[r][c];
            add_products(&t->call, &a[r], &b[c], terms, s);
            for (int j = 0; with_loop && j < terms.count; j++)
                s->loop = fmaf((float)a[r].real[j], (float)b[c].real[j], s->loop);
        }
}

weft_status tile_sum(const trial *t, bool with_loop, tile *into) {
    if (kind_of(&t->call) == KIND_MAP) {
        take_map_terms(t, into);
        return WEFT_OK;
    }
    line *a = calloc((size_t)into->row_count + (size_t)into->col_count, sizeof *a);
    if (!a) return OUT_OF_HOST_MEMORY();
    line *b = a + into->row_count;
    for (int r = 0; r < into->row_count; r++)
        memset(into->sums[r], 0, (size_t)into->col_count * sizeof(sum));
    for (stretch terms = {0}; next_stretch(t, &terms);)
        add_chunk(t, with_loop, terms, a, b, into);
    for (int r = 0; r < into->row_count; r++)
        for (int c = 0; c < into->col_count; c++)
            bound_sum(t, &a[r], &b[c], &into->sums[r][c]);
    free(a);
    return WEFT_OK;
}

// The contract's k e says nothing once k nears 1 / e. Sums made in blocks stay far below this.
static bounded bound_reduction(const trial *t, wide total, double magnitude) {
    if (is_exact_sum(t, total)) return (bounded){total, 0};
    double k = (double)t->call.k, roundings = fmin(k, 4 * sqrt(k) + 64) + 8;
    return (bounded){total, roundings * sum_epsilon(&t->call) * magnitude + k * sum_underflow(&t->call)};
}

bounded line_sum(const trial *t, slot which, position at) {
    line x = {0};
    wide total = 0;
    for (stretch terms = {0}; next_stretch(t, &terms);) {
        gather(t, which, at, terms, &x);
        for (int j = 0; j < terms.count; j++)
            total += wide_of((long double)terms.repeats * x.real[j], (long double)terms.repeats * x.imag[j]);
    }
    return bound_reduction(t, total, x.size_sum);
}

typedef struct largest {
    double size;
    int64_t index;
} largest;

static void find_largest(const problem *p, const line *x, int64_t start, int count, largest *best) {
    for (int j = 0; j < count && !isnan(best->size); j++) {
        double size = fabs(x->real[j]) + fabs(x->imag[j]);
        if (!sums_in_f64(p)) size = (float)size;
        if (!(size <= best->size)) *best = (largest){size, start + j};
    }
}

bounded reduce_row(const trial *t, position at) {
    const problem *p = &t->call;
    line x, y;
    sum products = {0};
    long double total = 0;
    largest best = {-1, -1};
    for (stretch terms = {0}; next_stretch(t, &terms);) {
        int count = terms.count;
        gather(t, SLOT_A, at, terms, &x);
        if (p->routine == ROUTINE_DOT) {
            gather(t, SLOT_B, at, terms, &y);
            add_products(p, &x, &y, terms, &products);
        } else if (p->routine == ROUTINE_NRM2) {
            total += terms.repeats * (dot(x.real, x.real, count, sums_in_f64(p)) +
                                      dot(x.imag, x.imag, count, sums_in_f64(p)));
        } else if (p->routine == ROUTINE_ASUM) {
            for (int j = 0; j < count; j++)
                total += terms.repeats * ((long double)fabs(x.real[j]) + fabs(x.imag[j]));
        } else {
            find_largest(p, &x, terms.start, count, &best);
        }
    }
    if (p->routine == ROUTINE_IAMAX) return (bounded){(long double)best.index, 0};
    if (p->routine == ROUTINE_DOT) return bound_reduction(t, products.total.value, products.magnitude);
    if (p->routine == ROUTINE_ASUM) return bound_reduction(t, total, (double)total);
    bounded norm = bound_reduction(t, sqrtl(total), (double)sqrtl(total));
    norm.error += 4 * sum_epsilon(p) * (double)sqrtl(total);
    return norm;
}
