// One launch of the general code. Its items are independent, so a GPU gives each a thread and the CPU loops.
#ifndef WEFT_CORE_PASS_H
#define WEFT_CORE_PASS_H

#include "core/problem.h"

typedef enum pass_kind {
    PASS_STORE,    // An item is one strip of D.
    PASS_DENSE,    // One wide strip of a map's D.
    PASS_SCALES,   // One computed scale of D.
    PASS_GRADIENT, // One strip of column sums of y, or one row sum.
    PASS_MOVE,     // One run of a copy that changes no bits.
    PASS_REDUCE,   // One slice of one row of A.
    PASS_COMBINE,  // One slice of one row's partial results.
} pass_kind;

// Items that read across rows are numbered in tiles, so that neighbours share cache lines on both sides.
enum { TILE_ROWS = 32, TILE_STRIPS = 4 };

// A move's run is this many bytes for each column of a strip.
enum { MOVE_BYTES_PER_LANE = 4 };

enum { PARTIAL_BYTES = 48, SUMMARY_BLOCK = 256, PASS_THREADS = 256 };

// Columns in a strip: 16 bytes of f32 for a thread of a GPU, and a few vectors for a core.
#define GPU_STRIP 4
#define CPU_STRIP 64

// A GPU's thread spends hundreds of instructions on finding its strip and its way through the options. So the
// general code, which is built for each arithmetic, is built once more for large f32 maps with dense rows and
// only these slots, in wider strips.
#define DENSE_STRIP 16
enum { DENSE_BUILD = ARITHMETIC_COUNT, GENERAL_BUILDS };
enum { DENSE_SLOTS = 1 << SLOT_A | 1 << SLOT_C | 1 << SLOT_D | 1 << SLOT_BIAS | 1 << SLOT_Z };
enum { INTERLEAVED = 32 };

typedef struct pass {
    int64_t first, items; // A launch takes the items from `first` up to `items`, as far as its grid goes.
    int64_t located;      // The items that have a place. Any more only check a group's offsets.
    int64_t rows, strips; // The grid of one batch's items. A reduction's `strips` are its slices.
    int64_t block;        // Terms in each block of a long sum.
    int64_t partials;     // PASS_COMBINE: partial results for each row.
    uint64_t partials_in, partials_out; // With no partials_out, a reduction writes D.
    uint64_t fault_address;
    int32_t kind;
    int16_t tiled;
    int16_t shifted; // PASS_MOVE: D's rows may start inside a run, so each has one more.
} pass;

// The general code is compiled into these kernels, for each arithmetic that has a use for them.
typedef enum general_kernel {
    KERNEL_MATMUL_STORE,
    KERNEL_MATMUL_SUMMARY,
    KERNEL_MAP_STORE,
    KERNEL_MAP_SUMMARY,
    KERNEL_REDUCE,
    KERNEL_MOVE,      // f32's alone, whatever the type.
    KERNEL_MAP_DENSE, // The dense build's only one.
    GENERAL_KERNELS
} general_kernel;

INLINE int build_of_pass(const problem *p, const pass *s) {
    return s->kind == PASS_DENSE  ? (int)DENSE_BUILD
           : s->kind == PASS_MOVE ? (int)ARITHMETIC_F32
                                  : p->arithmetic;
}

INLINE general_kernel kernel_of(const problem *p, const pass *s) {
    bool is_matmul = kind_of(p) == KIND_MATMUL;
    switch (s->kind) {
    case PASS_STORE: return is_matmul ? KERNEL_MATMUL_STORE : KERNEL_MAP_STORE;
    case PASS_SCALES:
    case PASS_GRADIENT: return is_matmul ? KERNEL_MATMUL_SUMMARY : KERNEL_MAP_SUMMARY;
    case PASS_DENSE: return KERNEL_MAP_DENSE;
    case PASS_MOVE: return KERNEL_MOVE;
    default: return KERNEL_REDUCE;
    }
}

#endif
