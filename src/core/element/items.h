// One item of any general kernel. A constant `kernel` leaves only that kernel's code.
#ifndef WEFT_CORE_ELEMENT_ITEMS_H
#define WEFT_CORE_ELEMENT_ITEMS_H

#include "core/element/move.h"
#include "core/element/output.h"
#include "core/element/reduce.h"

INLINE void run_item(general_kernel kernel, const problem *p, const pass *s, int64_t item) {
    switch (kernel) {
    case KERNEL_MATMUL_STORE: store_item(p, s, item, true); break;
    case KERNEL_MAP_STORE: store_item(p, s, item, false); break;
#if !IS_INTEGER
    case KERNEL_MATMUL_SUMMARY: summary_item(p, s, item, true); break;
    case KERNEL_MAP_SUMMARY: summary_item(p, s, item, false); break;
    case KERNEL_REDUCE: reduce_item(p, s, item); break;
#endif
#if ARITHMETIC == 0
    case KERNEL_MOVE: move_item(p, s, item); break;
#endif
#if IS_DENSE
    case KERNEL_MAP_DENSE: dense_item(p, s, item); break;
#endif
    default: break;
    }
}

#endif
