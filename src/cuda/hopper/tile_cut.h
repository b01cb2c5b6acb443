// How hopper-16 cuts a problem into tiles and slices. It is plain arithmetic, cheap enough to try many times.
#ifndef WEFT_CUDA_HOPPER_TILE_CUT_H
#define WEFT_CUDA_HOPPER_TILE_CUT_H

#include "cuda/hopper/staging.h"

// The solver's settings.
enum { TILE_WIDTH, TILE_TURNS, TILE_SHARE, TILE_SHIFT, TILE_SWAP, TILE_OVERLAP, TILE_SLICES, TILE_SETTINGS };
enum { HOPPER_MAX_TILE_SLICES = 132 };

// What no setting changes.
typedef struct {
    const problem *p;
    const device_model *model;
    hopper_input inputs[2]; // By slot.
    hopper_half_output output;
    int32_t steps;
    int invariant_slices; // 0 if any number will do.
    double matrices;
} hopper_tile_problem;

typedef struct {
    hopper_side_request sides[HOPPER_SIDES];
    hopper_staging staging;
    hopper_tiling tiling; // Of clusters, where blocks share sides.
    int sharing;          // A cluster has 1 << sharing blocks.
    bool in_turns;
    bool adds_slices; // In registers.
    int takers;       // The blocks or clusters that fit on the card.
    int slice_steps, stages;
    uint64_t packed_bytes, partial_bytes;
} hopper_tile_cut;

void hopper_tile_problem_of(const problem *p, const device_model *model, hopper_tile_problem *facts);
// The clusters of 1 << sharing blocks that run at once.
int hopper_tile_takers(const device_model *model, int sharing);
// False where the settings don't go together, or don't suit the problem.
bool hopper_cut_tiles(const hopper_tile_problem *facts, const int64_t *values, hopper_tile_cut *cut);
// The slices that make the most of the SMs that the last wave leaves idle.
int hopper_filling_slices(const hopper_tile_problem *facts, const int64_t *values);

static inline int hopper_own_bytes(const hopper_tile_cut *cut) {
    return HOPPER_TILE_FIXED_BYTES + HOPPER_FINISHING_WARPS * cut->staging.bytes;
}

#endif
