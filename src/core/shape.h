// Host-side questions about a problem, and the ways to rewrite one.
#ifndef WEFT_CORE_SHAPE_H
#define WEFT_CORE_SHAPE_H

#include "core/types.h"

// The problem's size that an operand's rows or columns follow.
typedef enum dimension { DIM_M, DIM_N, DIM_K, DIM_OUTPUT_N, DIM_OFFSETS, DIM_NONE } dimension;

typedef struct axes {
    dimension rows, cols;
} axes;

typedef struct extents {
    int64_t batches, heads, rows, cols;
} extents;

// A box of a problem: where it starts and how large it is.
typedef struct region {
    int64_t batch, head, m, n, k;
} region;

region whole_region(const problem *p);
// Steps through the boxes that tile `whole`, of size `step` or less at the edges: m first, then n, heads and
// batches, and never k. Start with both `at` and `size` all zero. False after the last.
bool next_box(region whole, region step, region *at, region *size);

axes slot_axes(const problem *p, slot which);
// The elements that an operand covers, broadcast ones included. With groups, `batches` counts the groups.
extents problem_extents(const problem *p, slot which);
// The elements that it stores: 1 along an axis whose stride is 0, and one for each block.
extents stored_extents(const problem *p, slot which);
bool slot_is_output(const problem *p, slot which);

// A dense row-major operand at `address`, with rows `ld` elements apart.
operand dense_operand(weft_type type, uint64_t address, extents size, int64_t ld);
operand transposed_operand(operand o);
// Neighbours in a column are nearer in memory than neighbours in a row.
bool runs_down_columns(const operand *o);
// The largest power of two, up to MAX_ALIGNMENT, that divides the byte address of every line of `o`:
// its address and each stride but one of a single element.
int operand_alignment(const operand *o);
// The leading dimension with which BLAS would read `o` by rows (or by columns), or 0 if it can't.
// Where there is a single line, any value would do, and the one given keeps 16-byte alignment.
int64_t leading_dimension(const operand *o, int64_t rows, int64_t cols, bool by_rows);

// What the types of the operands call for.
arithmetic arithmetic_of(const problem *p);
// Zeroes the strides of axes that have one element, drops C if beta is 0 and permissions that can't matter,
// and sets `arithmetic`. Whoever makes a problem from a call or from text ends with this.
void problem_normalise(problem *p);
// Only the strides.
void problem_tidy_strides(problem *p);
// Reduces addresses to their alignment and host scalars to their class.
void problem_key(const problem *p, problem *key);

static inline uint64_t alignment_of_address(uint64_t address) {
    address |= MAX_ALIGNMENT;
    return address & -address;
}

static inline host_number class_of_scalar(host_number x) {
    if (x.imag != 0) return (host_number){2, 1};
    return (host_number){x.real == 0 ? 0 : x.real == 1 ? 1 : 2, 0};
}

// There is no product to compute: an empty size, or a host alpha of 0.
bool problem_is_trivial(const problem *p);
bool has_device_scalars(const problem *p);
bool is_one(host_number x);
bool is_zero(host_number x);
// Nothing but these slots is present. `allowed` has bit 1 << slot for each.
bool has_only(const problem *p, uint32_t allowed);
// D is the sums, rounded: no scalar, scale, addend, activation, side output or triangle.
bool has_no_epilogue(const problem *p);
// Each element of D follows from its own sum alone, so that finish_strip is the whole epilogue.
bool has_elementwise_epilogue(const problem *p);

// D' = B'A'. Not for gates, groups or reductions.
void problem_transpose(problem *p);
// Folds heads into batches and, where every operand allows it, batches into rows, and a map's rows into one.
void problem_fold(problem *p);
// Transposes a problem whose output is nearer to column-major, and folds it. Solvers see the result.
void problem_orient(problem *p);
// Narrows a problem to a box. Block scales need a start that is a multiple of their block.
void problem_slice(problem *p, region start, region size);

int64_t common_divisor(int64_t a, int64_t b);
double problem_flops(const problem *p);
// Each stored element moved once.
double operand_bytes(const problem *p, slot which);
double problem_bytes(const problem *p);
// The groups that have rows, if their sizes are uneven. The others' weights are never read.
double problem_used_groups(const problem *p);

#endif
