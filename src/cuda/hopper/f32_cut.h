// The ways to run an f32 matmul on Hopper, and the tiles, panels and scratch that follow from each.
#ifndef WEFT_CUDA_HOPPER_F32_CUT_H
#define WEFT_CUDA_HOPPER_F32_CUT_H

#include "core/solver.h"
#include "cuda/hopper/f32_params.h"

typedef struct {
    int tile_columns;
    bool swapped;  // The kernel computes B'A'.
    bool presplit; // A kernel of its own splits the kernel's B into scratch first.
    int slices;    // Along k: of every tile in a cluster, and of the last wave's tiles in scratch.
    hopper_slice_sum sum;
    bool is_fast; // Three products of f16 parts, not six of bf16.
} hopper_f32_choice;

// The kernel's B goes in panels where its parts would not fit in scratch at once.
typedef struct {
    int64_t panel_columns, panels;      // No panels: it does not fit.
    uint64_t parts_bytes, slices_bytes; // The first includes the roots of `fast`.
    uint64_t list_bytes;                // Of the groups' tiles.
    hopper_tiling tiling;               // Of the first panel.
} hopper_f32_cut;

typedef struct {
    const char *name;
    int tile_columns;
    bool presplit;
    hopper_f32_kind kind;
} hopper_f32_kernel;

// Those for the problem's type, ended by a NULL name.
const hopper_f32_kernel *hopper_f32_kernels(const problem *p);
// The problem's A, or its B transposed.
hopper_f32_operand hopper_f32_operand_of(const problem *p, slot which);
// The tiles of a panel with this many of the kernel's columns.
hopper_tiling hopper_f32_tiling(const problem *p, const hopper_f32_choice *choice, int64_t columns,
                                int processors);
// The scratch for one column of tiles of B.
uint64_t hopper_f32_strip_bytes(const problem *p, const hopper_f32_choice *choice,
                                const hopper_tiling *tiling);
hopper_f32_cut hopper_f32_cut_of(const problem *p, const hopper_f32_choice *choice, int processors,
                                 uint64_t scratch_limit);
// The most blocks, up to `useful`, that each of this many clusters can have and still run at once. At
// least 1.
int hopper_f32_largest_cluster(const device_model *model, int64_t clusters, int64_t useful);
// With batch_invariant, the slices in which every tile is summed, by one block or by several. Otherwise 1.
int hopper_f32_invariant_slices(const problem *p, const device_model *model);
bool hopper_output_is_simple(const problem *p);

// The floats in an element.
static inline int hopper_f32_values(const problem *p) {
    return p->arithmetic == ARITHMETIC_C32 ? 2 : 1;
}

// The columns of tiles that the kernel goes through. Each group that starts inside a tile adds one.
static inline int64_t hopper_f32_places(const problem *p, int64_t tile_columns) {
    return tile_columns + larger(smaller(p->groups, p->m) - 1, 0);
}

static inline uint64_t hopper_f32_scratch(const hopper_f32_cut *cut) {
    return cut->parts_bytes + cut->slices_bytes + cut->list_bytes;
}

// For each float of B, once split.
static inline int hopper_f32_part_bytes(const hopper_f32_choice *choice) {
    return choice->is_fast ? 4 : 6;
}

static inline slot hopper_f32_kernel_a(const hopper_f32_choice *choice) {
    return choice->swapped ? SLOT_B : SLOT_A;
}

static inline slot hopper_f32_kernel_b(const hopper_f32_choice *choice) {
    return choice->swapped ? SLOT_A : SLOT_B;
}

static inline int64_t hopper_f32_columns(const problem *p, const hopper_f32_choice *choice) {
    return choice->swapped ? p->m : p->n;
}

// The matrices that an operand stores: a broadcast one is split once.
static inline int64_t hopper_stored_matrices(const problem *p, slot which) {
    const operand *o = &p->operands[which];
    return (o->batch_stride ? p->batches : 1) * (o->head_stride ? p->heads : 1);
}

#endif
