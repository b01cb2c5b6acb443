// What the host and the f32 kernels agree on. A and B are the kernel's, which may be the problem's B' and A'.
// Terms, strides and a tile's rows count floats, so a complex element counts twice.
#ifndef WEFT_CUDA_HOPPER_F32_PARAMS_H
#define WEFT_CUDA_HOPPER_F32_PARAMS_H

#include "cuda/hopper/output.h"
#include "cuda/hopper/schedule.h"

#include <cuda.h>

enum {
    HOPPER_F32_TILE_ROWS = 128,
    HOPPER_F32_STEP = 32, // Terms that the tensor cores sum. At 64 their truncation breaks the contract.
    HOPPER_F32_THREADS = 512,
    HOPPER_F32_SHARED_BYTES = 227 * 1024,
    HOPPER_F32_MAX_CLUSTER = 8,
    HOPPER_F32_FOLDING_COLUMNS = 128,
    HOPPER_F32_MIRRORED_COLUMNS = 32, // This tile has the other tiles' bits when it is swapped.
    // Copies start on 16 bytes, so a line of an operand lands 0 to 3 values into its slot: its shift. Lines
    // four apart have the same shift, whatever the stride. So an operand is read as four planes, each with
    // a tensor map of its own, with line i in plane i % 4.
    HOPPER_F32_PLANES = 4,
    HOPPER_F32_CHUNK = 4,
    // A warpgroup of the kernel that splits B ahead takes pieces of 32 columns and this many steps.
    HOPPER_F32_PRESPLIT_STEPS = 2,
    HOPPER_F32_PRESPLIT_THREADS = 1024,
};

typedef enum {
    HOPPER_F32_EXACT,
    HOPPER_F32_FOLDING, // Exact, and sums a whole tile in slices. That would cost the others a microsecond.
    HOPPER_F32_FAST,
} hopper_f32_kind;

// The matmul kernels that are built: X(name, the tile's columns, whether B was split ahead, kind). The
// planner tries them in this order, so the likeliest come first.
#define HOPPER_F32_KERNELS(X)                                                                                \
    X(weft_hopper_f32_presplit_128, 128, true, HOPPER_F32_EXACT)                                             \
    X(weft_hopper_f32_presplit_96, 96, true, HOPPER_F32_EXACT)                                               \
    X(weft_hopper_f32_presplit_64, 64, true, HOPPER_F32_EXACT)                                               \
    X(weft_hopper_f32_128, 128, false, HOPPER_F32_EXACT)                                                     \
    X(weft_hopper_f32_96, 96, false, HOPPER_F32_EXACT)                                                       \
    X(weft_hopper_f32_64, 64, false, HOPPER_F32_EXACT)                                                       \
    X(weft_hopper_f32_32, 32, false, HOPPER_F32_EXACT)
#define HOPPER_F32_FOLDING_KERNELS(X)                                                                        \
    X(weft_hopper_f32_folding_presplit_128, 128, true, HOPPER_F32_FOLDING)                                   \
    X(weft_hopper_f32_folding_128, 128, false, HOPPER_F32_FOLDING)
#define HOPPER_F32_FAST_KERNELS(X)                                                                           \
    X(weft_hopper_f32_fast_128, 128, true, HOPPER_F32_FAST)                                                  \
    X(weft_hopper_f32_fast_96, 96, true, HOPPER_F32_FAST)
#define HOPPER_F32_GROUPS_KERNELS(X)                                                                         \
    X(weft_hopper_f32_groups_128, 128, true, HOPPER_F32_EXACT)                                               \
    X(weft_hopper_f32_groups_64, 64, true, HOPPER_F32_EXACT)
#define HOPPER_C32_KERNELS(X)                                                                                \
    X(weft_hopper_c32_fast_128, 128, true, HOPPER_F32_FAST)                                                  \
    X(weft_hopper_c32_presplit_128, 128, true, HOPPER_F32_EXACT)                                             \
    X(weft_hopper_c32_presplit_64, 64, true, HOPPER_F32_EXACT)                                               \
    X(weft_hopper_c32_128, 128, false, HOPPER_F32_EXACT)                                                     \
    X(weft_hopper_c32_64, 64, false, HOPPER_F32_EXACT)

// A, or B transposed: `extent` rows of k terms, which memory holds as lines of adjacent elements.
typedef struct {
    uint64_t address;
    int64_t line_stride, batch_stride, head_stride;
    int32_t extent;
    int32_t k_major; // Lines run along k. Otherwise there is a line for each element along k.
    int32_t conjugate;
} hopper_f32_operand;

// B split ahead, in scratch. A strip is a column of tiles of one matrix, and has, for each step, the parts as
// the tensor cores read them. With `fast` it also has the inverse square root of each column's scale.
typedef struct {
    uint64_t address, roots_address;
    int64_t batch_stride, head_stride; // In strips.
} hopper_f32_parts;

typedef struct {
    hopper_f32_operand b;
    hopper_f32_parts parts;
    int32_t k;
    uint32_t pieces;
    hopper_divisor pieces_in_group, groups_in_matrix,
        heads;                     // What a piece's index is made of, fastest first.
    hopper_divisor groups_in_tile; // Groups are of 32 columns.
} hopper_f32_presplit_params;

// With groups, what a column of the schedule's tiles stands for (f32_groups.cu). All zeros: nothing.
typedef struct __attribute__((aligned(16))) {
    int32_t group, tile;
    int32_t first, end; // The group's rows, within the tile.
} hopper_f32_group_tile;

typedef struct {
    hopper_f32_operand a, b;
    hopper_f32_parts parts;
    int32_t k, tile_columns;
    hopper_schedule schedule;
    uint64_t slices_address; // Scratch: a dense tile for each slice of each sliced tile.
    hopper_output output;
    hopper_schedule folds; // Of one tile: the slices in which a folding kernel sums a tile that it has whole.
    const hopper_f32_group_tile *group_tiles; // In scratch.
} hopper_f32_params;

typedef struct {
    CUtensorMap a[HOPPER_F32_PLANES], b[HOPPER_F32_PLANES];
} hopper_f32_maps;

#endif
