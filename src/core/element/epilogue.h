// What happens to a strip of sums on its way to D, for every solver of weft's own:
//
//   z = alpha scale_a scale_b sums + beta scale_c C + bias
//   y = f(z)  |  f(z_gate) z_up  |  z f'(saved z)
//   D = y / scale_d
#ifndef WEFT_CORE_ELEMENT_EPILOGUE_H
#define WEFT_CORE_ELEMENT_EPILOGUE_H

#include "core/element/activation.h"

// The divisor's slot follows the factor's.
INLINE number scalar_value(const problem *p, host_number host, slot factor, place at) {
    number value = from_host(host);
    ROLLED for (int divides = 0; divides < 2 && !IS_DENSE && !is_nothing(value); divides++) {
        const operand *o = &p->operands[factor + divides];
        if (o->type == WEFT_NO_TYPE) continue;
        number stored = load_one(o, at);
        value = divides ? over(value, stored) : times(stored, value);
    }
    return value;
}

INLINE void scale_sums(const problem *p, place at, number alpha, number sums[STRIP]) {
#if IS_REAL
    if (uses(p, SLOT_SCALE_A) || uses(p, SLOT_SCALE_B)) {
        // In f64, since extreme scales may leave f32's range on the way to a result within it.
        double factors[STRIP];
        FOR_LANES(i, at.count) factors[i] = alpha;
        ROLLED for (int which = SLOT_SCALE_A; which <= SLOT_SCALE_B; which++) {
            if (!has(p, (slot)which) || scale_runs_along_k(p, (slot)which)) continue;
            number scales[STRIP];
            load_scales(&p->operands[which], at, scales);
            FOR_LANES(i, at.count) factors[i] *= scales[i];
        }
        FOR_LANES(i, at.count) sums[i] = (number)(sums[i] * factors[i]);
        return;
    }
#endif
    (void)p;
    FOR_LANES(i, at.count) sums[i] = times(sums[i], alpha);
}

// Turns sums into z. A scalar of zero keeps its term's NaNs out.
SHARED_STEP void sums_to_z(const problem *p, place at, number z[STRIP]) {
    number alpha = scalar_value(p, p->alpha, SLOT_ALPHA_TIMES, at), term[STRIP];
    if (is_nothing(alpha)) {
        FOR_LANES(i, at.count) z[i] = make_number(0, 0);
    } else {
        scale_sums(p, at, alpha, z);
    }
    if (has(p, SLOT_C)) {
        number beta = scalar_value(p, p->beta, SLOT_BETA_TIMES, at);
        if (!is_nothing(beta)) {
            load_strip(&p->operands[SLOT_C], at, term);
            if (IS_REAL && uses(p, SLOT_SCALE_C)) apply_scales(&p->operands[SLOT_SCALE_C], at, term);
            FOR_LANES(i, at.count) z[i] = plus(z[i], times(term[i], beta));
        }
    }
    if (has(p, SLOT_BIAS)) {
        load_strip(&p->operands[SLOT_BIAS], at, term);
        FOR_LANES(i, at.count) z[i] = plus(z[i], term[i]);
    }
}

INLINE void save_z(const problem *p, place at, const number z[STRIP]) {
    if (has(p, SLOT_Z) && !p->backward) store_strip(&p->operands[SLOT_Z], at, z);
}

// Turns z into y, or a gate's z into its factor.
INLINE void z_to_y(const problem *p, place at, number z[STRIP]) {
#if IS_REAL
    if (p->backward) {
        number slope[STRIP];
        load_strip(&p->operands[SLOT_Z], at, slope);
        differentiate(p->activation, at.count, slope);
        FOR_LANES(i, at.count) z[i] *= slope[i];
        return;
    }
#endif
#if IS_COMPLEX
    (void)p, (void)at, (void)z;
#else
    activate(p->activation, at.count, z);
#endif
}

#if IS_REAL

// The bits of |x| are ordered as its values are, with NaN above infinity, so a maximum needs no float
// atomics.
#if IS_WIDE
typedef unsigned long long magnitude_bits;
#else
typedef unsigned magnitude_bits;
#endif

INLINE magnitude_bits magnitude_of(real x) {
    magnitude_bits bits;
    COPY_BYTES(&bits, &x, sizeof bits);
    return bits << 1 >> 1;
}

INLINE void raise_to(magnitude_bits *peak, magnitude_bits value) {
    // Reading first spares nearly all the atomics.
    if (value <= *(volatile magnitude_bits *)peak) return;
#if defined(__CUDA_ARCH__)
    atomicMax(peak, value);
#elif ON_GPU
    __atomic_fetch_max(peak, value, __ATOMIC_RELAXED);
#else
    *peak = value;
#endif
}

INLINE void raise_amax(const operand *amax, place at, const number y[STRIP]) {
    magnitude_bits *first = (magnitude_bits *)amax->address + element_index(amax, at), peak = 0;
    if (amax->col_stride) {
        FOR_LANES(i, at.count) raise_to(first + i * amax->col_stride, magnitude_of(y[i]));
        return;
    }
    FOR_LANES(i, at.count) peak = magnitude_of(y[i]) > peak ? magnitude_of(y[i]) : peak;
    raise_to(first, peak);
}

#endif

SHARED_STEP void store_y(const problem *p, place at, number y[STRIP]) {
    if (uses(p, SLOT_KEPT_Y)) {
        // It has the arithmetic's type, and rows that are dense.
        number *kept =
            (number *)p->operands[SLOT_KEPT_Y].address + element_index(&p->operands[SLOT_KEPT_Y], at);
        FOR_LANES(i, at.count) kept[i * p->operands[SLOT_KEPT_Y].col_stride] = y[i];
    }
#if IS_REAL
    if (uses(p, SLOT_AMAX)) raise_amax(&p->operands[SLOT_AMAX], at, y);
    if (uses(p, SLOT_SCALE_D)) {
        number scales[STRIP];
        load_scales(&p->operands[SLOT_SCALE_D], at, scales);
        FOR_LANES(i, at.count) y[i] /= scales[i];
    }
#endif
    store_strip(&p->operands[SLOT_D], at, y);
}

// Drops the columns outside the triangle, which may leave none.
INLINE place within_triangle(const problem *p, place at) {
    int64_t edge = at.row + p->diagonal - at.col;
    if (p->triangle == WEFT_LOWER) at.count = (int)larger(0, smaller(at.count, edge + 1));
    if (p->triangle == WEFT_UPPER && edge > 0) {
        at.col += edge;
        at.count = (int)larger(0, at.count - edge);
    }
    return at;
}

// The whole epilogue of a problem with no gate, gradient or computed scale, for at.count (1 to STRIP) sums of
// adjacent columns (at.step is 1). It overwrites them.
INLINE void finish_strip(const problem *p, place at, number sums[STRIP]) {
    if (p->triangle) {
        place inside = within_triangle(p, at);
        if (!inside.count) return;
        ROLLED for (; at.col < inside.col; at.col++) FOR_UP_TO(i, STRIP - 1, at.count - 1) sums[i] =
            sums[i + 1];
        at = inside;
    }
    sums_to_z(p, at, sums);
    save_z(p, at, sums);
    z_to_y(p, at, sums);
    store_y(p, at, sums);
}

#endif
