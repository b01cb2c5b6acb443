// Draws a valid call of any routine, with any types, layouts and options.
#include "any_call.h"

enum { MAX_ELEMENTS = 1 << 17, GAP_BYTES = 64 };

typedef struct draft {
    any_call *call;
    generator *g;
    bool is_neat; // Dense and aligned, as the tuned solvers like it.
    extents d;
    int64_t groups;
    weft_type side; // Of C, the bias and z.
} draft;

#define ANY_OF(d, ...) RANDOM_CHOICE((d)->g, ((const int[]){__VA_ARGS__}))

static int64_t one_or(draft *d, int64_t size) {
    return one_in(d->g, 2) ? 1 : size;
}

static weft_buffer place(draft *d, uint64_t bytes, int64_t alignment) {
    uint64_t address = (uint64_t)round_up((int64_t)d->call->end + GAP_BYTES, MAX_ALIGNMENT);
    if (!d->is_neat && one_in(d->g, 2)) address += (uint64_t)(alignment * random_between(d->g, 1, 8));
    d->call->end = address + bytes;
    return borrow(address, bytes);
}

static weft_view lay_out(draft *d, weft_type type, extents size, bool is_output) {
    weft_view v = weft_rows(weft_no_buffer(), type, size.rows, size.cols);
    v.batches = size.batches, v.heads = size.heads;
    bool by_columns = one_in(d->g, d->is_neat && is_output ? 8 : 2);
    int64_t *strides[] = {by_columns ? &v.row_stride : &v.col_stride,
                          by_columns ? &v.col_stride : &v.row_stride, &v.head_stride, &v.batch_stride};
    int64_t sizes[] = {by_columns ? v.rows : v.cols, by_columns ? v.cols : v.rows, v.heads, v.batches};
    int64_t span = 1, last = 0;
    for (int axis = 0; axis < 4; axis++) {
        if (!d->is_neat && one_in(d->g, axis ? 2 : 6))
            span =
                axis && one_in(d->g, 2) ? round_up(span, 16) : span + random_between(d->g, 1, axis ? 3 : 1);
        int64_t length = span * larger(sizes[axis] - 1, 0), sign = d->is_neat || !one_in(d->g, 12) ? 1 : -1;
        *strides[axis] = !is_output && !d->is_neat && one_in(d->g, 30) ? 0 : sign * span;
        if (*strides[axis] < 0) v.offset += length;
        last += length;
        span *= larger(sizes[axis], 1);
    }
    int64_t lead = d->is_neat ? 0 : random_between(d->g, 0, 1);
    v.offset += lead;
    v.conjugate = !is_output && one_in(d->g, 4);
    v.buffer =
        place(d, (uint64_t)bytes_of(type, lead + last + 1), bytes_of(type, 1) / (is_complex(type) ? 2 : 1));
    v.buffer.read_only = !is_output && one_in(d->g, 2);
    return v;
}

static weft_view output(draft *d, weft_type type, int64_t rows, int64_t cols) {
    return lay_out(d, type, (extents){d->d.batches, d->d.heads, rows, cols}, true);
}

static weft_view input(draft *d, weft_type type, int64_t rows, int64_t cols) {
    bool is_shared = one_in(d->g, 5);
    extents size = {is_shared ? one_or(d, d->d.batches) : d->d.batches,
                    is_shared ? one_or(d, d->d.heads) : d->d.heads, rows, cols};
    return lay_out(d, type, size, false);
}

static weft_scale any_scale(draft *d, int64_t rows, int64_t cols, bool rows_are_grouped, bool computed) {
    int high = rows_are_grouped ? 1 : ANY_OF(d, 1, 1, 3, 128), wide = ANY_OF(d, 1, 2, 16, 32, 128);
    weft_type type = one_in(d->g, 4) ? ANY_OF(d, WEFT_UE8M0, WEFT_UE4M3) : WEFT_F32;
    if (!computed && one_in(d->g, 2))
        return (weft_scale){.values = input(d, type, one_or(d, rows), one_or(d, cols))};
    weft_view values = (computed ? output : input)(d, type, divide_up(rows, high), divide_up(cols, wide));
    return (weft_scale){values, high, wide, computed};
}

// The scales that 8-bit models use: for the tensor, for each line, or for 1 x 128 of A and 128 x 128 of B.
static void add_usual_scales(draft *d, weft_matmul_args *m) {
    int64_t kind = random_between(d->g, 0, 2), blocks = kind == 2 ? divide_up(m->a.cols, 128) : 1;
    int block = kind == 2 ? 128 : 1;
    m->scale_a = (weft_scale){input(d, WEFT_F32, kind ? m->a.rows : 1, blocks), 1, block, false};
    m->scale_b =
        (weft_scale){input(d, WEFT_F32, blocks, kind ? divide_up(m->b.cols, block) : 1), block, block, false};
}

static weft_scalar any_scalar(draft *d, weft_type type) {
    bool is_whole = type == WEFT_I32;
    double real = ANY_OF(d, 4, 4, 8, 8, -12, -12, 0, is_whole ? -4 : -5) / 4.0;
    weft_scalar x = weft_complex(real, is_complex(type) && one_in(d->g, 2) ? 0.5 : 0);
    weft_type on_device = is_whole || is_complex(type) || type == WEFT_F64 ? type : WEFT_F32;
    if (one_in(d->g, 8)) x.times = input(d, on_device, 1, 1);
    if (one_in(d->g, 16) && !is_whole) x.over = input(d, on_device, 1, 1);
    return x;
}

static int64_t any_size(draft *d, int64_t most) {
    if (most <= 5 || one_in(d->g, 6)) return one_in(d->g, 12) ? 0 : random_between(d->g, 1, 5);
    int64_t size = random_between(d->g, 1, most >> random_between(d->g, 0, 2));
    return d->is_neat && !one_in(d->g, 4) ? round_up(size, ANY_OF(d, 8, 16, 16, 64)) : size;
}

// Sets A's, B's and D's.
static void draw_types(draft *d, bool may_mix, weft_type types[3]) {
    weft_type a = ANY_OF(d, WEFT_F16, WEFT_BF16, WEFT_BF16, WEFT_F32, WEFT_F32, WEFT_F64, WEFT_C32, WEFT_C64);
    types[0] = types[1] = types[2] = d->side = a;
    if (may_mix && one_in(d->g, 3)) {
        types[0] = types[1] =
            ANY_OF(d, WEFT_E4M3, WEFT_E4M3, WEFT_E4M3, WEFT_I8, WEFT_I8, WEFT_E5M2, WEFT_E2M1);
        if (one_in(d->g, 6)) types[0] = ANY_OF(d, WEFT_BF16, WEFT_F16);
        if (one_in(d->g, 6) && types[0] != WEFT_I8) types[1] = ANY_OF(d, WEFT_E5M2, WEFT_E4M3_FNUZ);
        types[2] = d->side =
            types[0] == WEFT_I8 && one_in(d->g, 2) ? WEFT_I32 : ANY_OF(d, WEFT_BF16, WEFT_F32);
    }
    if (is_complex(d->side) || d->side == WEFT_I32) return;
    if (one_in(d->g, 8)) d->side = WEFT_F32;
    if (one_in(d->g, 6)) types[2] = ANY_OF(d, WEFT_F32, WEFT_F32, WEFT_F16);
    if (may_mix && one_in(d->g, 8))
        types[2] = ANY_OF(d, WEFT_E4M3, WEFT_E4M3, WEFT_E5M2_FNUZ, WEFT_I8, WEFT_E2M1);
}

static void add_addends(draft *d, weft_matmul_args *m, int64_t cols) {
    if (one_in(d->g, 3)) m->alpha = any_scalar(d, d->side);
    if (one_in(d->g, 3)) {
        m->beta = any_scalar(d, d->side);
        bool is_full = !one_in(d->g, 4);
        m->c = !m->gate && one_in(d->g, 2) ? m->d
                                           : input(d, d->side, is_full ? d->d.rows : one_or(d, d->d.rows),
                                                   is_full ? cols : one_or(d, cols));
    }
}

static void add_float_options(draft *d, weft_matmul_args *m) {
    int64_t rows = d->d.rows, cols = d->d.cols, n = m->b.cols, k = m->a.cols;
    if (m->gate || one_in(d->g, 3)) m->activation = random_between(d->g, WEFT_RELU, WEFT_SILU);
    if (m->activation && !m->gate && one_in(d->g, 5)) m->backward_z = input(d, d->side, rows, n);
    if (!m->backward_z.type && one_in(d->g, 10)) m->save_z = output(d, d->side, rows, n);
    if (type_bits(m->a.type) <= 8 && !one_in(d->g, 4)) add_usual_scales(d, m);
    if (one_in(d->g, 16)) m->scale_a = any_scale(d, rows, k, d->groups, false);
    if (one_in(d->g, 16)) m->scale_b = any_scale(d, k, n, false, false);
    if (m->c.type && one_in(d->g, 16)) m->scale_c = any_scale(d, rows, n, d->groups, false);
    bool is_quantised = type_bits(m->d.type) <= 8;
    if (one_in(d->g, is_quantised ? 2 : 30))
        m->scale_d = any_scale(d, rows, cols, d->groups, is_quantised && !m->triangle && one_in(d->g, 2));
    if (one_in(d->g, 12)) {
        extents size = {one_or(d, d->d.batches), 1, one_in(d->g, 4) ? rows : 1, 1};
        m->amax = lay_out(d, m->a.type == WEFT_F64 ? WEFT_F64 : WEFT_F32, size, true);
    }
    if (d->groups || m->triangle || !one_in(d->g, 12)) return;
    m->gradient_source = random_between(d->g, WEFT_GRADIENT_OF_Y, WEFT_GRADIENT_OF_B);
    bool of_b = m->gradient_source == WEFT_GRADIENT_OF_B,
         is_row = of_b || (!m->gradient_source && one_in(d->g, 2));
    m->bias_gradient = output(d, d->side, is_row ? 1 : rows, of_b ? n : is_row ? cols : 1);
    m->add_gradient = one_in(d->g, 2);
}

static void draw_matmul(draft *d, weft_matmul_args *m, int64_t k) {
    weft_type types[3];
    draw_types(d, true, types);
    bool is_real_float = !is_complex(d->side) && d->side != WEFT_I32;
    if (one_in(d->g, 8)) d->groups = random_between(d->g, 1, 5), d->d.batches = d->d.heads = 1;
    if (!d->groups && one_in(d->g, 16)) m->triangle = ANY_OF(d, WEFT_LOWER, WEFT_UPPER);
    if (is_real_float && !m->triangle && one_in(d->g, 10)) m->gate = random_between(d->g, 1, WEFT_GATE_ODD);
    int64_t n = m->gate ? 2 * d->d.cols : d->d.cols;
    m->a = input(d, types[0], d->d.rows, k);
    m->b = d->groups ? lay_out(d, types[1], (extents){d->groups, 1, k, n}, false) : input(d, types[1], k, n);
    m->d = output(d, types[2], d->d.rows, d->d.cols);
    if (d->groups) m->group_offsets = input(d, ANY_OF(d, WEFT_I32, WEFT_I64), 1, d->groups + 1);
    if (one_in(d->g, 5))
        m->precision = (uint32_t)ANY_OF(d, WEFT_ALLOW_FAST, WEFT_ALLOW_FAST, WEFT_ALLOW_TF32, WEFT_ALLOW_BF16,
                                        WEFT_ALLOW_FP8_FAST, WEFT_ALLOW_EMULATION, WEFT_NATIVE);
    m->constant_b = one_in(d->g, 6);
    m->batch_invariant = one_in(d->g, 20);
    if (!m->gate && one_in(d->g, 3)) return;
    add_addends(d, m, n);
    if (one_in(d->g, 3))
        m->bias = input(d, d->side, one_in(d->g, 4) ? d->d.rows : 1, one_in(d->g, 6) ? 1 : n);
    if (is_real_float) add_float_options(d, m);
}

// gemv and ger.
static void draw_update(draft *d, weft_matmul_args *m, int64_t k) {
    weft_type types[3];
    draw_types(d, false, types);
    bool is_gemv = d->call->routine == ROUTINE_GEMV;
    m->a = input(d, types[0], d->d.rows, is_gemv ? k : 1);
    m->b = is_gemv ? input(d, types[1], k, 1) : input(d, types[1], 1, d->d.cols);
    m->d = output(d, types[2], d->d.rows, is_gemv ? 1 : d->d.cols);
    if (one_in(d->g, 2)) m->alpha = any_scalar(d, d->side);
    if (is_gemv && one_in(d->g, 2)) m->beta = any_scalar(d, d->side);
}

static void draw_map(draft *d, weft_matmul_args *m) {
    routine what = d->call->routine;
    weft_type types[3];
    draw_types(d, what != ROUTINE_SWAP, types);
    if (what == ROUTINE_SWAP) types[2] = types[0];
    if (d->side == WEFT_I32 || (d->side == WEFT_F64 && types[2] != WEFT_F64)) d->side = WEFT_F32;
    if (one_in(d->g, 2)) d->d.cols *= d->d.rows, d->d.rows = 1;
    int64_t rows = d->d.rows, cols = d->d.cols;
    bool repeats = what == ROUTINE_COPY && one_in(d->g, 4);
    m->d = output(d, types[2], rows, cols);
    if (what != ROUTINE_FILL && what != ROUTINE_SCAL) {
        m->a = what == ROUTINE_SWAP ? output(d, types[0], rows, cols)
                                    : input(d, types[0], repeats ? one_or(d, rows) : rows, cols);
        if (one_in(d->g, 10)) m->a = m->d;
    }
    if (what == ROUTINE_COPY || what == ROUTINE_SWAP) return;
    if (what == ROUTINE_AXPBY) m->beta = any_scalar(d, d->side);
    if (what != ROUTINE_TRANSFORM) {
        m->alpha = any_scalar(d, d->side);
        return;
    }
    add_addends(d, m, cols);
    if (is_complex(d->side)) return;
    if (one_in(d->g, 4)) m->scale_a = any_scale(d, rows, cols, false, false);
    if (one_in(d->g, 3)) m->scale_d = any_scale(d, rows, cols, false, type_bits(types[2]) <= 8);
}

static void draw_reduction(draft *d, weft_matmul_args *m) {
    weft_type types[3];
    draw_types(d, false, types);
    routine what = d->call->routine;
    int64_t length = d->d.rows * d->d.cols;
    m->a = input(d, types[0], 1, length);
    if (what == ROUTINE_DOT) m->b = input(d, types[1], 1, length);
    if (what != ROUTINE_DOT && is_complex(types[2])) types[2] = types[2] == WEFT_C32 ? WEFT_F32 : WEFT_F64;
    m->d = output(d, what == ROUTINE_IAMAX ? (weft_type)ANY_OF(d, WEFT_I32, WEFT_I64) : types[2], 1, 1);
}

void draw_call(any_call *c) {
    draft d = {.call = c, .g = &c->g};
    bool is_large = one_in(d.g, is_real_card() ? 4 : 300);
    int64_t most = is_large ? 400 : one_in(d.g, 5) ? 40 : 5, k = 0;
    d.is_neat = one_in(d.g, is_large ? 2 : 4);
    do {
        d.d = (extents){one_in(d.g, 4) ? any_size(&d, most / 10) : 1, one_in(d.g, 10) ? 2 : 1,
                        any_size(&d, most), any_size(&d, most)};
        k = any_size(&d, is_large && one_in(d.g, 6) ? 16 * most : most);
        if (is_large && one_in(d.g, 2)) k += 128; // Some solvers take no shorter sums.
    } while (larger(d.d.batches, 1) * d.d.heads * (d.d.rows * d.d.cols + k * (d.d.rows + d.d.cols)) >
             MAX_ELEMENTS);

    c->end = c->start;
    c->routine =
        one_in(d.g, is_large ? 5 : 2) ? random_between(d.g, ROUTINE_GEMV, ROUTINE_IAMAX) : ROUTINE_MATMUL;
    c->data = ANY_OF(&d, DATA_NORMAL, DATA_NORMAL, DATA_INTEGERS, DATA_INTEGERS, DATA_SPECIAL);
    if (c->routine == ROUTINE_MATMUL)
        draw_matmul(&d, &c->args, k);
    else if (c->routine <= ROUTINE_GER)
        draw_update(&d, &c->args, k);
    else
        (c->routine < ROUTINE_DOT ? draw_map : draw_reduction)(&d, &c->args);
    if (one_in(d.g, 8))
        c->scratch = place(&d, (uint64_t)ANY_OF(&d, 1, 700, 700, 4000, is_large ? 200000 : 20000), 1);
    c->end = (uint64_t)round_up((int64_t)c->end + GAP_BYTES, MAX_ALIGNMENT);
}
