// Shares out the memory that a tile kernel's warps have for the epilogue. The more there is, the more of a
// tile's stores go on while the next is multiplied.
#ifndef WEFT_CUDA_HOPPER_STAGING_H
#define WEFT_CUDA_HOPPER_STAGING_H

#include "cuda/hopper/half.h"

// A tile's width and overlap are those of its right side.
typedef struct {
    int width, overlap;
    bool is_swapped;
} hopper_staged_tile;

// The best use of at most `room` bytes for each warp. Only with enough for whole rows can tiles overlap.
hopper_staging hopper_staging_of(const hopper_half_output *output, hopper_staged_tile tile, int room);
// Describes D to the copy engine, if the staging has boxes.
weft_status hopper_map_output(const problem *p, const hopper_half_output *output, hopper_maps *maps);

#endif
