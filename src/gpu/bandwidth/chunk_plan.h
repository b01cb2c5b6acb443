// Cuts a problem into chunks for the kernels of chunks.h, and says what that costs. All of it is pure.
#ifndef WEFT_GPU_BANDWIDTH_CHUNK_PLAN_H
#define WEFT_GPU_BANDWIDTH_CHUNK_PLAN_H

#include "gpu/bandwidth/launch.h"

// A product with a side longer than this is cut along it.
enum { NARROW = 64 };

typedef enum chunk_setting {
    CHUNK_AHEAD,
    CHUNK_TILE,
    CHUNK_THREADS,
    CHUNK_KIB,      // The memory that one chunk moves, roughly.
    CHUNK_RESIDENT, // Blocks for each processor.
    CHUNK_WIDTH,    // The outputs along a side that is cut, where k or the other side is cut too.
    CHUNK_SLICES,
} chunk_setting;

typedef struct tile_shape {
    int rows, cols; // For each thread.
    tile_kind kind;
} tile_shape;

extern const tile_shape TILE_SHAPES[WORKER_TILE_COUNT];

// The choices, as they are made one after the other.
typedef struct chunking {
    const problem *problem;
    const device_model *model;
    const settings *settings;
    bool cuts_k;
    int element_bytes, threads;
    double bytes; // The problem's.
    chunk_job *job;
} chunking;

// Gives NULL and the plan with its estimate, or the reason for declining. It sets the tile that it chose.
const char *plan_chunks(const problem *core, const device_model *model, bool cuts_k, offer *o,
                        bandwidth_plan *plan);

// ---- Costs, in a processor's clock cycles for one chunk ----

typedef struct chunk_cost {
    double busy;    // While it keeps the processor from other blocks' work.
    double latency; // From the first instruction to the last, with the processor to itself.
} chunk_cost;

static inline int tile_height(tile_shape tile) {
    return tile.rows * (tile.kind == BY_WARP ? WARP_ROWS : 1);
}

static inline int tile_width(tile_shape tile) {
    return tile.cols * (tile.kind == BY_WARP ? WARP_COLS : 1);
}

static inline int tile_threads(tile_shape tile) {
    return tile.kind == BY_WARP ? WARP_THREADS : 1;
}

// The threads that one batch or split of a chunk takes.
static inline int64_t layer_threads(chunk_size size, tile_shape tile) {
    return pieces(size.m, tile_height(tile)) * pieces(size.n, tile_width(tile)) * tile_threads(tile);
}

chunk_cost tile_cost(const chunking *c, tile_shape tile);

// What the whole problem would take if only one thing held it back.
typedef struct chunk_times {
    double busy_us, waiting_us, moving_us;
    double one_chunk_us;
} chunk_times;

// With this many blocks at work at once.
chunk_times times_of(const chunking *c, int64_t blocks);
double chunks_us(const chunking *c, chunk_times times, bool combines);

#endif
