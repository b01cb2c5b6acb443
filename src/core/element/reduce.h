// The general reductions. An item reduces one slice of a row, and later passes combine the slices in a fixed
// order, so no thread waits for another and every run gives the same bits.
#ifndef WEFT_CORE_ELEMENT_REDUCE_H
#define WEFT_CORE_ELEMENT_REDUCE_H

#include "core/element/grid.h"

#if !IS_INTEGER

// Blue's method for nrm2: values whose squares could overflow or underflow are scaled, and summed apart.
#if IS_WIDE
#define TINY_BELOW 0x1p-511
#define TINY_SCALE 0x1p537
#define HUGE_ABOVE 0x1p486
#define HUGE_SCALE 0x1p-538
#else
#define TINY_BELOW 0x1p-63F
#define TINY_SCALE 0x1p86F
#define HUGE_ABOVE 0x1p44F
#define HUGE_SCALE 0x1p-84F
#endif

typedef struct partial {
    number sum; // For iamax, the largest size.
    real tiny, huge;
    int64_t index; // -1 for none.
} partial;

INLINE partial no_terms(void) {
    partial none = {make_number(0, 0), 0, 0, -1};
    return none;
}

// A NaN is larger than any number.
INLINE bool is_larger(real size, real rival) {
    return !(size <= rival) && rival == rival;
}

// The first of the largest wins.
INLINE bool outranks(real size, int64_t index, partial best) {
    real rival = real_part(best.sum);
    if (index < 0 || best.index < 0) return index >= 0;
    return index < best.index ? !is_larger(rival, size) : is_larger(size, rival);
}

INLINE partial merged(int what, partial a, partial b) {
    if (what == ROUTINE_IAMAX) return outranks(real_part(b.sum), b.index, a) ? b : a;
    partial both = {plus(a.sum, b.sum), a.tiny + b.tiny, a.huge + b.huge, -1};
    return both;
}

// Without branches, which a GPU would take for each element.
INLINE void add_square(partial *to, real x) {
    bool is_huge = REAL_ABS(x) > HUGE_ABOVE, is_tiny = REAL_ABS(x) < TINY_BELOW;
    real huge = REAL_FMA(x * HUGE_SCALE, x * HUGE_SCALE, to->huge);
    real tiny = REAL_FMA(x * TINY_SCALE, x * TINY_SCALE, to->tiny);
    real middle = REAL_FMA(x, x, real_part(to->sum));
    to->huge = is_huge ? huge : to->huge;
    to->tiny = is_tiny ? tiny : to->tiny;
    to->sum = is_huge || is_tiny ? to->sum : make_number(middle, 0);
}

INLINE real norm_of(partial squares) {
    real middle = real_part(squares.sum);
    if (squares.huge == 0 && squares.tiny == 0) return REAL_SQRT(middle);
    if (squares.huge > 0) return REAL_SQRT(squares.huge + middle * HUGE_SCALE * HUGE_SCALE) / HUGE_SCALE;
    real tiny = REAL_SQRT(squares.tiny) / TINY_SCALE;
    if (middle == 0) return tiny;
    middle = REAL_SQRT(middle);
    return middle * REAL_SQRT(REAL_FMA(tiny / middle, tiny / middle, 1));
}

INLINE real size_of(number x) {
    return REAL_ABS(real_part(x)) + REAL_ABS(imag_part(x));
}

// One term of a dot, which alone has a `y`, of an nrm2 or of an asum.
INLINE void add_term(int what, number x, number y, partial *to) {
    if (what == ROUTINE_DOT) to->sum = multiply_add(x, y, to->sum);
    if (what == ROUTINE_ASUM) to->sum = plus(to->sum, make_number(size_of(x), 0));
    if (what == ROUTINE_NRM2) add_square(to, real_part(x));
    if (what == ROUTINE_NRM2 && IS_COMPLEX) add_square(to, imag_part(x));
}

INLINE void add_strip(const problem *p, place at, partial *to) {
    number x[STRIP], y[STRIP];
    load_strip(&p->operands[SLOT_A], at, x);
    switch (p->routine) {
    case ROUTINE_DOT:
        load_strip(&p->operands[SLOT_B], at, y);
        FOR_LANES(i, at.count) add_term(ROUTINE_DOT, x[i], y[i], to);
        break;
    case ROUTINE_NRM2: FOR_LANES(i, at.count) add_term(ROUTINE_NRM2, x[i], x[i], to); break;
    case ROUTINE_ASUM: FOR_LANES(i, at.count) add_term(ROUTINE_ASUM, x[i], x[i], to); break;
    case ROUTINE_IAMAX:
        FOR_LANES(i, at.count) {
            if (!outranks(size_of(x[i]), at.col + i, *to)) continue;
            to->sum = make_number(size_of(x[i]), 0);
            to->index = at.col + i;
        }
        break;
    default:
        if (IS_REAL && has(p, SLOT_SCALE_A)) apply_scales(&p->operands[SLOT_SCALE_A], at, x);
        FOR_LANES(i, at.count) to->sum = plus(to->sum, x[i]);
    }
}

INLINE void store_result(const problem *p, place at, partial result) {
    const operand *d = &p->operands[SLOT_D];
    at.col = 0;
    if (p->routine == ROUTINE_IAMAX) {
        if (d->type == WEFT_I32)
            ((int32_t *)d->address)[element_index(d, at)] = (int32_t)result.index;
        else
            ((int64_t *)d->address)[element_index(d, at)] = result.index;
        return;
    }
    number value = p->routine == ROUTINE_NRM2 ? make_number(norm_of(result), 0) : result.sum;
    if (has(p, SLOT_C)) value = plus(value, load_one(&p->operands[SLOT_C], at));
    store_one(d, at, value);
}

// Slices interleave, so that neighbouring items read neighbouring memory.
INLINE void reduce_item(const problem *p, const pass *s, int64_t item) {
    place at;
    if (!locate(p, s, item, &at)) return;
    int64_t slice = at.col, row = (at.batch * p->heads + at.head) * p->m + at.row;
    partial total = no_terms();
    if (s->kind == PASS_COMBINE) {
        const partial *parts = (const partial *)s->partials_in + row * s->partials;
        for (int64_t part = slice; part < s->partials; part += s->strips)
            total = merged(p->routine, total, parts[part]);
    } else {
        for (int64_t col = slice * STRIP; col < p->k;) {
            partial block = no_terms();
            ROLLED for (int64_t terms = 0; terms < s->block && col < p->k; terms += STRIP) {
                add_strip(p, strip_at(at, col, p->k), &block);
                col += s->strips * STRIP;
            }
            total = merged(p->routine, total, block);
        }
    }
    if (s->partials_out)
        ((partial *)s->partials_out)[row * s->strips + slice] = total;
    else
        store_result(p, at, total);
}

#endif

#endif
