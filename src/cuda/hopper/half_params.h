// What the host and the 16-bit kernels agree on.
#ifndef WEFT_CUDA_HOPPER_HALF_PARAMS_H
#define WEFT_CUDA_HOPPER_HALF_PARAMS_H

#include "core/problem.h"
#include "cuda/hopper/schedule.h"
#include "cuda/hopper/stages_params.h"

enum {
    // The epilogue takes a tile's columns a chunk at a time. Where the gates are one half of z, a chunk is
    // half gates and half their partners.
    HOPPER_CHUNK = 64,
    HOPPER_HALF_CHUNK = HOPPER_CHUNK / 2,
    HOPPER_WEIGHT_TERMS = 5,

    HOPPER_TILE_ROWS = 128,
    HOPPER_TILE_THREADS = 384,
    HOPPER_TILE_GRAIN = 16,    // Of a tile's width.
    HOPPER_NARROW_WIDTH = 128, // Wider tiles have a kernel of their own.
    HOPPER_WIDEST = 256,
    HOPPER_DOUBLED_WIDTH = 192, // The widest where a warpgroup has twice the sums: in turns, or with slices.
    HOPPER_COARSE_GRAIN = 32,   // In turns, or with a shift.
    HOPPER_LEAST_TURNS_WIDTH = 96,
    HOPPER_FINISHING_WARPS = 8, // Of a tile's block, or of one that adds up slices.
    HOPPER_PATCH_ROWS = 16,     // A warp finishes these rows of a chunk at once.
    HOPPER_PATCH_BYTES = HOPPER_PATCH_ROWS * HOPPER_LINE_BYTES,
    HOPPER_PATCH_SUMS_BYTES = HOPPER_PATCH_ROWS * HOPPER_CHUNK * 4,
    HOPPER_SECTOR_VALUES = 16,
    // The shared memory that is not stages: barriers and biases, and then each warp's staging.
    HOPPER_TILE_FIXED_BYTES = 3 * 1024,
    HOPPER_LEAST_STAGING_BYTES = 3 * 1024,
    HOPPER_DECODE_WEIGHTS = 64, // The columns of z that one warpgroup of the decode kernel takes.
};

// The ways from a warp's registers to D.
typedef enum {
    HOPPER_STORE_SINGLY,  // Any type and strides.
    HOPPER_STORE_PAIRS,   // f32.
    HOPPER_STORE_ALIGNED, // 16 bits in aligned rows.
    HOPPER_STORE_SHIFTED, // 16 bits at any alignment.
    // With the rest the copy engine stores, while the warp goes on. They take no addends one by one.
    HOPPER_STORE_BOXES, // Aligned rows, a patch at a time.
    HOPPER_STORE_ROWS,  // Any alignment, a tile's row at a time.
    HOPPER_STORE_RUN,   // The same, where a tile's rows follow each other in D.
} hopper_store;

// Each warp's shared memory for the epilogue. What the copy engine reads lies apart from all else.
typedef struct {
    int32_t bytes;
    hopper_store store;
    int32_t store_offset;
    int32_t boxes; // That the warp fills in turn.
    int32_t pitch; // Of rows, which is D's but for a multiple of 16 bytes.
    // A write of part of a sector is several times as slow as that of a whole one. So tiles may overlap by a
    // sector's columns, and each row then passes from one to the next where a sector starts.
    int32_t overlap;
    int32_t c_offset; // Of a patch of C, which arrives while the one before is finished. Negative if none.
} hopper_staging;

// z = alpha sums + beta C + bias, then an activation and a gate.
typedef struct {
    operand d, c, bias;
    float alpha, beta;
    int32_t m, columns; // Of D.
    int32_t activation, gate;
    // Place j of a chunk is half_offsets[j / 32] + j % 32 columns of z from its start.
    int32_t half_offsets[2], half_limits[2];
    // A smooth activation is z (1 + tanh(z P(min(z^2, cap)))) / 2, and these are P's coefficients, highest
    // first.
    float weight_terms[HOPPER_WEIGHT_TERMS], weight_cap;
    int32_t c_in_pairs, d_in_pairs, d_in_pieces; // What the layouts allow.
    hopper_staging staging;                      // For the tile kernels.
} hopper_half_output;

typedef struct {
    hopper_stages stages;
    hopper_schedule schedule; // Where blocks share sides, its tiles are their clusters'.
    int32_t slice_steps;      // The tensor cores sum this many steps, and then start anew.
    uint64_t partials;        // The sums of the slices that go to scratch (dense_schedule.cuh).
    int32_t patch_warps;      // That share a patch when those are added up: 1, 2 or 8.
    hopper_half_output output;
} hopper_tile_params;

// A warp takes a patch, with no stages.
typedef struct {
    operand a, b;
    int32_t k, slice_steps;
    hopper_divisor chunks, bands, heads; // A matrix has bands of a patch's rows.
    uint32_t patches;
    hopper_half_output output;
} hopper_strided_params;

// The kernel computes B'A'. Its grid is (slice, tile along n), tiles along m, matrices.
typedef struct {
    hopper_stages stages;
    int32_t steps, slice_steps;
    hopper_divisor slices, heads;
    int32_t loads_early;      // The weights are loaded before the previous kernel has ended.
    int32_t prefetched_steps; // Of the weights, that each block asks L2 for by then.
    int32_t delays_next;      // The next kernel starts only once the last loads are under way.
    int32_t inbox_pairs;      // The pairs of rows that a block may have to finish.
    hopper_half_output output;
} hopper_decode_params;

#endif
