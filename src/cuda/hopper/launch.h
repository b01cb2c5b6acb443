// Launches a kernel that waits for the one before it by itself, so that its start may overlap that one's end.
#ifndef WEFT_CUDA_HOPPER_LAUNCH_H
#define WEFT_CUDA_HOPPER_LAUNCH_H

#include "cuda/device.h"

enum { HOPPER_WHOLE_CARD_SMS = 132 };

typedef struct {
    unsigned x, y, z, threads, shared_bytes, cluster;
} hopper_geometry;

// The clusters of up to 8 blocks that the whole card runs at once, with one block to an SM.
int64_t hopper_clusters_at_once(const device_model *model, int blocks);
weft_status hopper_launch(const queue *q, CUfunction kernel, hopper_geometry size, void **arguments);

#endif
