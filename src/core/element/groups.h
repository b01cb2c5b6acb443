// Group offsets, which only the device may be able to read, and so must check.
#ifndef WEFT_CORE_ELEMENT_GROUPS_H
#define WEFT_CORE_ELEMENT_GROUPS_H

#include "core/problem.h"

INLINE int64_t group_offset(const problem *p, int64_t group) {
    const operand *offsets = &p->operands[SLOT_OFFSETS];
    int64_t index = group * offsets->col_stride;
    return offsets->type == WEFT_I32 ? ((const int32_t *)offsets->address)[index]
                                     : ((const int64_t *)offsets->address)[index];
}

INLINE bool group_is_valid(const problem *p, int64_t group) {
    int64_t start = group_offset(p, group), end = group_offset(p, group + 1);
    return start >= 0 && start <= end && end <= p->rows_before + p->m + p->rows_after;
}

// Where a group starts among the panel's rows, whatever the offsets hold.
INLINE int64_t group_start(const problem *p, int64_t group) {
    return smaller(larger(group_offset(p, group), p->rows_before) - p->rows_before, p->m);
}

// The group of a row, or -1. Whatever the offsets hold, it is a group that exists.
INLINE int64_t group_of_row(const problem *p, int64_t row) {
    row += p->rows_before;
    int64_t low = 0, high = p->groups;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (group_offset(p, middle) <= row)
            low = middle;
        else
            high = middle;
    }
    return group_offset(p, low) <= row && row < group_offset(p, low + 1) ? low : -1;
}

#endif
