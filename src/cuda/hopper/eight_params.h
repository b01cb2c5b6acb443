// What the host and the 8-bit kernels agree on, beyond what the 16-bit kernels take.
#ifndef WEFT_CUDA_HOPPER_EIGHT_PARAMS_H
#define WEFT_CUDA_HOPPER_EIGHT_PARAMS_H

#include "cuda/hopper/half_params.h"

enum {
    HOPPER_MAX_SIDE_SCALES = 128, // That come with one step of one side.
    HOPPER_COMPUTED_BLOCK = 128,  // The columns of D that share a scale which the tile kernel chooses.
    // The tile kernel keeps a tile's scales for the epilogue: those of B, and of A and D by row.
    HOPPER_KEPT_SCALE_BYTES = 2 * (256 + HOPPER_TILE_ROWS) * 4,

    HOPPER_BYTE_PACK_GROUPS = 4, // In a block. Each has two buffers, for a square of lines.
    HOPPER_BYTE_PACK_BUFFER = HOPPER_LINE_BYTES * (HOPPER_LINE_BYTES + HOPPER_PIECE_BYTES + 1),
};

// The types of the left and the right side.
typedef enum {
    HOPPER_E4M3_E4M3,
    HOPPER_E4M3_E5M2,
    HOPPER_E5M2_E4M3,
    HOPPER_E5M2_E5M2,
    HOPPER_I8_I8,
} hopper_byte_types;

// The f32 scales of an operand's lines, which are the rows of A and D, and the columns of B.
typedef struct {
    uint64_t address; // 0 if all are 1.
    int64_t batch_stride, head_stride, line_stride, k_stride;
    hopper_divisor lines; // That share a scale.
} hopper_scales;

typedef struct {
    int32_t types;
    int32_t integer_sums; // They are kept as the bits of floats.
    // An input's scale changes along k, and so is applied to each step, or it is left to the epilogue.
    hopper_scales a_along_k, b_along_k, a, b, d;
    hopper_scales computed; // D's, where the kernel chooses them. Its k_stride goes from block to block.
    int32_t b_run; // The adjacent places of a chunk that share one of B's scales in a stage: 1 or 32.
    int32_t scales_sums, stores_integers, stores_bytes;
    int32_t quantises;           // There is an amax, a scale of D or an 8-bit D.
    uint32_t kept_scales_offset; // In shared memory. 0 if the epilogue has no scale.
    operand amax;
} hopper_eight;

// A side that is copied to scratch with its lines along k, a square of lines at a time.
typedef struct {
    uint64_t from, to;
    int64_t line_stride, batch_stride, head_stride; // Before the copy.
    int64_t packed_line_stride, packed_matrix_bytes;
    int32_t lines, length, transposes;
    hopper_divisor across, down, heads; // Squares along a line, and over the lines.
    uint32_t matrices, squares;         // 0 if the side is not copied.
} hopper_byte_side;

typedef struct {
    hopper_byte_side sides[HOPPER_SIDES];
} hopper_byte_pack_params;

#endif
