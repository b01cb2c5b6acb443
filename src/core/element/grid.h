// From the number of an item in a pass to its place.
#ifndef WEFT_CORE_ELEMENT_GRID_H
#define WEFT_CORE_ELEMENT_GRID_H

#include "core/element/strip.h"
#include "core/pass.h"

// Takes the last digit, in base `radix`, off a number.
INLINE int64_t take_digit(int64_t *value, int64_t radix) {
    int64_t rest = *value < radix ? 0 : quotient(*value, radix), digit = *value - rest * radix;
    *value = rest;
    return digit;
}

// The place's `col` is the number of the strip. False for an item that only pads a tile.
INLINE bool locate(const problem *p, const pass *s, int64_t item, place *at) {
    if (!IS_DENSE && s->tiled) {
        int64_t col = item % TILE_STRIPS, row = item / TILE_STRIPS % TILE_ROWS;
        item /= (int64_t)TILE_STRIPS * TILE_ROWS;
        at->col = take_digit(&item, (s->strips + TILE_STRIPS - 1) / TILE_STRIPS) * TILE_STRIPS + col;
        at->row = take_digit(&item, (s->rows + TILE_ROWS - 1) / TILE_ROWS) * TILE_ROWS + row;
    } else {
        at->col = take_digit(&item, s->strips);
        at->row = take_digit(&item, s->rows);
    }
    at->head = take_digit(&item, p->heads);
    at->batch = item;
    at->count = at->step = 1;
    return at->col < s->strips && at->row < s->rows;
}

// The strip that starts at `col`, and ends at `end` or before.
INLINE place strip_at(place at, int64_t col, int64_t end) {
    at.col = col;
    at.count = (int)smaller(STRIP, end - col);
    return at;
}

#endif
