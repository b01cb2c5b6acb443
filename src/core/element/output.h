// The general passes that make a matmul's or a map's outputs. They differ only in where the sums come from.
#ifndef WEFT_CORE_ELEMENT_OUTPUT_H
#define WEFT_CORE_ELEMENT_OUTPUT_H

#include "core/element/epilogue.h"
#include "core/element/grid.h"
#include "core/element/groups.h"
#include "core/element/product.h"

INLINE void source_sums(const problem *p, const pass *s, place at, bool is_product, number sums[STRIP]) {
    if (is_product) {
        product_sums(p, s, at, sums);
    } else if (has(p, SLOT_A)) {
        load_strip(&p->operands[SLOT_A], at, sums);
    } else {
        FOR_LANES(i, at.count) sums[i] = make_number(1, 0);
    }
}

// The columns of z that are the gates of D's columns, or their partners.
INLINE place gated_place(const problem *p, place at, bool is_gate) {
    bool second = is_gate == (p->gate == WEFT_GATE_SECOND_HALF || p->gate == WEFT_GATE_ODD);
    if (p->gate == WEFT_GATE_EVEN || p->gate == WEFT_GATE_ODD) {
        at.col = 2 * at.col + second;
        at.step *= 2;
    } else if (second) {
        at.col += p->n / 2;
    }
    return at;
}

INLINE void compute_y(const problem *p, const pass *s, place at, bool is_product, bool saves,
                      number y[STRIP]) {
    bool gated = IS_REAL && p->gate;
    FOR_LANES(i, at.count) y[i] = make_number(0, 0);
    ROLLED for (int partner = 0; partner <= gated; partner++) {
        place in_z = gated ? gated_place(p, at, !partner) : at;
        number z[STRIP];
        source_sums(p, s, in_z, is_product, z);
        sums_to_z(p, in_z, z);
        if (saves) save_z(p, in_z, z);
        if (!partner) z_to_y(p, in_z, z);
        FOR_LANES(i, at.count) y[i] = partner ? times(y[i], z[i]) : z[i];
    }
}

// False for a row that is in no group.
INLINE bool enter_group(const problem *p, place *at) {
    if (p->groups) at->batch = group_of_row(p, at->row);
    return at->batch >= 0;
}

INLINE void store_item(const problem *p, const pass *s, int64_t item, bool is_product) {
    if (is_product && item < p->groups && !group_is_valid(p, item)) *(volatile int32_t *)s->fault_address = 1;
    place at;
    if (item >= s->located || !locate(p, s, item, &at) || !enter_group(p, &at)) return;
    at = within_triangle(p, strip_at(at, at.col * STRIP, output_cols(p)));
    if (!at.count) return;
    number y[STRIP];
    compute_y(p, s, at, is_product, true, y);
    store_y(p, at, y);
}

// INTERLEAVED neighbouring items share a stretch of a row, and take its columns in turn. So their accesses
// are adjacent however the row is aligned, and on an H100 faster than 16 adjacent columns for each.
INLINE void dense_item(const problem *p, const pass *s, int64_t item) {
    place at;
    locate(p, s, item, &at);
    at.col = at.col / INTERLEAVED * INTERLEAVED * STRIP + at.col % INTERLEAVED;
    at.count = (int)smaller((output_cols(p) - at.col + INTERLEAVED - 1) / INTERLEAVED, STRIP);
    at.step = INTERLEAVED;
    if (at.count <= 0) return;
    // The host sees to this, and the registers that it saves keep the strip out of local memory.
    at.batch = (uint32_t)at.batch, at.head = 0, at.row = (uint32_t)at.row, at.col = (uint32_t)at.col;
    number y[STRIP];
    compute_y(p, s, at, false, true, y);
    store_y(p, at, y);
}

#if IS_REAL
// The scale with which a block whose largest magnitude is `peak` just fits D's type.
INLINE real fitting_scale(const problem *p, magnitude_bits peak) {
    real size;
    COPY_BYTES(&size, &peak, sizeof size);
    if (size == 0) return 1;
    if (size - size != 0) return size - size; // NaN, also for an infinity.
    int type = p->operands[SLOT_D].type, scale_type = p->operands[SLOT_SCALE_D].type;
    real largest = type == WEFT_I8 ? 127 : from_minifloat(minifloat_of(type), minifloat_of(type).largest);
    real scale = size / largest;
    if (scale_type == WEFT_F32) return scale < (real)0x1p-126 ? (real)0x1p-126 : scale;

    // The division may have rounded down onto a value of the scale's type, and ue4m3 rounds to nearest.
    minifloat e4m3 = minifloat_of(WEFT_UE4M3);
    bool is_power = scale_type == WEFT_UE8M0;
    uint32_t code = is_power ? to_ue8m0(narrowed(scale)) : to_minifloat(e4m3, narrowed(scale), e4m3.largest);
    uint32_t last = is_power ? UE8M0_NAN - 1 : e4m3.largest;
    if ((is_power ? from_ue8m0(code) : from_minifloat(e4m3, code)) * largest < size && code < last) code++;
    return is_power ? from_ue8m0(code) : from_minifloat(e4m3, code);
}
#endif

#if !IS_INTEGER
// One computed scale, or a part of the gradient, from a rectangle of y. It computes y again and so needs no
// scratch. It must run before the store pass, which may overwrite C.
INLINE void summary_item(const problem *p, const pass *s, int64_t item, bool is_product) {
    place cell;
    if (!locate(p, s, item, &cell)) return;
    const operand *scale = &p->operands[SLOT_SCALE_D], *sum = &p->operands[SLOT_GRADIENT];
    bool is_scale = s->kind == PASS_SCALES, sums_columns = p->gradient == GRADIENT_Y_COLUMNS;
    int64_t cols = output_cols(p), height = sums_columns ? p->m : 1, width = sums_columns ? STRIP : cols;
    if (is_scale) {
        height = scale->row_stride ? scale->block_rows : p->m;
        width = scale->col_stride ? scale->block_cols : cols;
    }
    int64_t top = cell.row * height, left = cell.col * width, right = smaller(left + width, cols), terms = 0;

    number total[STRIP], block[STRIP];
    FOR_LANES(i, STRIP) total[i] = block[i] = make_number(0, 0);
#if IS_REAL
    magnitude_bits peak = 0;
#endif
    place at = cell;
    for (at.row = top; at.row < smaller(top + height, p->m); at.row++) {
        if (!enter_group(p, &at)) return;
        ROLLED for (int64_t col = left; col < right; col += STRIP) {
            number y[STRIP];
            at = strip_at(at, col, right);
            compute_y(p, s, at, is_product, false, y);
#if IS_REAL
            FOR_LANES(i, at.count) peak = magnitude_of(y[i]) > peak ? magnitude_of(y[i]) : peak;
#endif
            FOR_LANES(i, at.count) block[i] = plus(block[i], y[i]);
            if (++terms % SUMMARY_BLOCK) continue;
            FOR_LANES(i, STRIP) total[i] = plus(total[i], block[i]), block[i] = make_number(0, 0);
        }
    }
#if IS_REAL
    if (is_scale) {
        store_one(scale, cell, fitting_scale(p, peak));
        return;
    }
#endif
    FOR_LANES(i, STRIP) total[i] = plus(total[i], block[i]);
    if (sums_columns) {
        cell = strip_at(cell, left, right);
    } else {
        FOR_UP_TO(i, STRIP - 1, STRIP - 1) total[0] = plus(total[0], total[i + 1]);
    }
    if (p->add_gradient) {
        load_strip(sum, cell, block);
        FOR_LANES(i, cell.count) total[i] = plus(total[i], block[i]);
    }
    store_strip(sum, cell, total);
}
#endif

#endif
