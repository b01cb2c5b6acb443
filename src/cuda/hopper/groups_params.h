// What the host and the kernels agree on about groups of rows whose offsets only the device can read.
#ifndef WEFT_CUDA_HOPPER_GROUPS_PARAMS_H
#define WEFT_CUDA_HOPPER_GROUPS_PARAMS_H

#include "cuda/hopper/schedule.h"

// With paired blocks, the tiles are pairs.
typedef struct {
    uint64_t offsets, fault_address;
    uint64_t counter; // Of the tiles that blocks have asked for. If there is none, they take them in turn.
    int64_t offset_stride;         // In bytes.
    int64_t rows_before, all_rows; // The offsets count the rows of the call, which this may be a panel of.
    int32_t offsets_are_wide;
    int32_t count, rows;
    hopper_divisor height;            // The most rows of a tile.
    int32_t grain_shift;              // Groups are cut at multiples of 1 << grain_shift rows.
    uint32_t tile_columns, band_rows; // A group's tiles go in bands, as a matrix's do in schedule.h.
} hopper_groups;

#endif
