// What the host and the kernels agree on about a ring of stages in shared memory. A stage holds one step
// along k of both sides of a product, as lines of 128 bytes. The left side has the tile's rows, and the right
// side its columns.
#ifndef WEFT_CUDA_HOPPER_STAGES_PARAMS_H
#define WEFT_CUDA_HOPPER_STAGES_PARAMS_H

#include "cuda/hopper/schedule.h"

#include <cuda.h>
#include <stdint.h>

enum {
    HOPPER_LINE_BYTES = 128,
    HOPPER_PIECE_BYTES = 16, // What copies are made of and aligned to.
    HOPPER_HALF_STEP = 64,   // Terms in a step of 16-bit values.
    HOPPER_MAX_STAGES = 24,
    HOPPER_MAX_SERIES = 4,
    HOPPER_SHORT_BOX_LINES = 16, // A ragged side's tile with few lines comes in such boxes.
    HOPPER_MAX_SHORT_BOXES = 4,
    HOPPER_BARRIER_BYTES = 512,  // At the start of shared memory.
    HOPPER_SWIZZLE_BYTES = 1024, // What a side's place in a stage is aligned to.
    HOPPER_PACK_THREADS = 1024,
    // For 16 bits, a block packs a run of pieces at once.
    HOPPER_RUN_THREADS = 256,
    HOPPER_RUN_PIECES = 4 * HOPPER_RUN_THREADS,
    HOPPER_RUN_BLOCKS = 4, // For each SM.
    HOPPER_MAX_SHARED_BYTES = 227 * 1024,
};

enum { HOPPER_LEFT, HOPPER_RIGHT, HOPPER_SIDES };

// Where a copy starts, relative to the corner of a tile and step.
typedef struct {
    int32_t across, along_k;
} hopper_box;

// An operand with `extent` rows or columns of k terms.
typedef struct {
    uint64_t address;
    int64_t line_stride, batch_stride, head_stride; // In bytes.
    int32_t extent;
    int32_t k_major;     // Lines run along k. Otherwise there is a line for each k.
    int32_t tile_stride; // From one tile to the next, within the extent.
    uint32_t offset;     // In a stage.
    // How wgmma reads it: the description but for the address, and the distance to the next product.
    uint32_t description_low, description_high, terms_stride;
    // The copy engine brings boxes, in series that alternate in the stage. A block brings its `own_series`.
    int32_t series, own_series, boxes, box_bytes, box_stride, box_line_bytes;
    hopper_box first_boxes[HOPPER_MAX_SERIES];
    // Where 1 << sharing blocks share the side, each brings one series to all. Their ranks differ in the bits
    // from `rank_shift` on, and `sharers` has a bit for each of those that share with rank 0.
    int32_t sharing, rank_shift;
    uint32_t sharers;
    // A warp takes 300 cycles or more to ask for a step, so two may take the even and the odd stages.
    int32_t alternates;
    // The copy engine takes some 8 cycles for each line that leaves the operand, so what lies past the extent
    // is left out where it can be, in runs of this many lines. Those sums are never stored.
    int32_t lines, trimmed_run;
    int32_t stand_in; // Where a trimmed series starts instead of past the extent.
    // Along k: what all series bring of a tile past the extent, and of one that it cuts.
    int32_t edge_lines[2];
    int32_t narrowed_bytes; // What the last box of a side across k lacks, as its lines end with the extent.
    int32_t is_ragged;      // Its tiles start and end on any row, as groups do, so a corner names a row.
    int32_t has_halves; // A tile has gates from one half of the extent, and their partners from the other.
    int32_t is_packed;  // It is a copy in scratch.
    int32_t scales;     // How many of its scales come with each step (block_scales.cuh).
    uint64_t cache_policy;
} hopper_side;

typedef struct {
    hopper_side sides[HOPPER_SIDES];
    int32_t k, is_bf16;
    int32_t is_swapped;              // B is the left side, and the product is B'A'.
    int32_t width;                   // A tile's lines of the right side.
    int32_t value_shift, step_terms; // A value has 1 << value_shift bytes, and a line has a step's terms.
    // Gates in halves and their partners alternate in runs of 64 lines, and not of 32 as chunks have them.
    int32_t has_long_gates;
    int32_t count;
    int32_t sharing, neighbours; // A cluster has 1 << sharing blocks. Each shares a side with so many others.
    uint32_t offset, stage_bytes;
    uint32_t arrivals; // That fill a stage.
    // The copy engine needs aligned lines. Where the left side's are not, the feeder's threads copy the
    // pieces that cover each, and the multipliers shift it into place. A line's ninth piece is kept among the
    // spills.
    uint32_t shifted_lines, spills_offset;
    uint32_t scale_bytes, scales_offset; // Of both sides' scales, for each stage.
} hopper_stages;

typedef struct {
    // Each side's, and then for its last box if that is shorter or narrower, or a ragged one's short boxes.
    CUtensorMap sides[2 * HOPPER_SIDES];
    CUtensorMap output; // See hopper_staging.
} hopper_maps;

// A side that is copied to scratch first, where its lines are whole pieces and lie back to back.
typedef struct {
    uint64_t from, to, end;                         // The end is that of the original.
    int64_t line_stride, batch_stride, head_stride; // In bytes, before the copy.
    hopper_divisor line_pieces, lines, heads;
    int32_t length;  // Of a line.
    uint32_t pieces; // 0 if the side is not copied.
} hopper_packed_side;

typedef struct {
    hopper_packed_side sides[HOPPER_SIDES];
} hopper_pack_params;

#endif
