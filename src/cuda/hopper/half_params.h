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
    HOPPER_TILE_OWN_BYTES = 25 * 1024, // The shared memory that is not stages.
    HOPPER_DECODE_WEIGHTS = 64,        // The columns of z that one warpgroup of the decode kernel takes.
};

// z = alpha sums + beta C + bias, then an activation and a gate.
typedef struct {
    operand d, c, bias;
    float alpha, beta;
    int32_t m, columns; // Of D.
    int32_t activation, gate;
    // The column of z in place j of chunk i is i * chunk_stride + half_offsets[j / 32] + j % 32.
    int32_t chunk_stride, half_offsets[2], half_limits[2];
    // A smooth activation is z / (1 + 2^(z P(min(z^2, cap)))), and these are P's coefficients, highest first.
    float weight_terms[HOPPER_WEIGHT_TERMS], weight_cap;
    // What the layouts allow.
    int32_t c_in_pairs, d_in_pairs, d_in_lines, d_in_pieces;
} hopper_half_output;

typedef struct {
    hopper_stages stages;
    hopper_schedule schedule; // With paired blocks, its tiles are pairs.
    int32_t slice_steps;      // The tensor cores sum this many steps, and then start anew.
    hopper_half_output output;
} hopper_tile_params;

// The kernel computes B'A'. Its grid is (slice, tile along n), tiles along m, matrices.
typedef struct {
    hopper_stages stages;
    int32_t steps, slice_steps;
    hopper_divisor slices, heads;
    int32_t loads_early;      // The weights are loaded before the previous kernel has ended.
    int32_t prefetched_steps; // Of the weights, that are otherwise on their way to L2 by then.
    int32_t delays_next;      // The next kernel starts only once the last loads are under way.
    int32_t inbox_pairs;      // The pairs of rows that a block may have to finish.
    hopper_half_output output;
} hopper_decode_params;

#endif
