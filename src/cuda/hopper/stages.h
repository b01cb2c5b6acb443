// Lays out the ring of stages for a product of 8 or 16 bits, and gets its operands ready for the copy engine.
#ifndef WEFT_CUDA_HOPPER_STAGES_H
#define WEFT_CUDA_HOPPER_STAGES_H

#include "core/shape.h"
#include "cuda/device.h"
#include "cuda/hopper/half_params.h"

typedef struct {
    slot operand; // SLOT_A or SLOT_B.
    int width;    // The tile's rows or columns.
    int sharing;  // 1 << sharing blocks load it once between them.
    bool is_read_once;
    bool is_shifted;  // Otherwise a side that is not aligned is packed.
    bool pairs_gates; // The kernel can pair up long gates on this side.
    int overlap;      // What a tile has in common with the next.
} hopper_side_request;

typedef struct {
    hopper_stages stages;
    // A packed side has the strides of its copy, and the original is here.
    hopper_side originals[HOPPER_SIDES];
    uint64_t packed_bytes[HOPPER_SIDES];
} hopper_feed;

typedef struct {
    int value_bytes;
    int64_t line_length, lines; // Of a matrix.
    int box_line_bytes, box_lines;
    int pitch;          // From line to line in shared memory.
    bool fetches_least; // L2 fetches only the sectors that are read, and not their whole lines.
} hopper_map_shape;

// What the search for settings needs to know of a 16-bit A or B.
typedef struct {
    bool k_major, is_packable;
    int alignment;         // Of the lines that are read, up to a whole line's bytes.
    uint64_t packed_bytes; // 0 if the copy engine can read it as it is.
} hopper_input;

// Whether the inputs have 8 bits. Otherwise they have 16.
static inline bool hopper_has_bytes(const problem *p) {
    return type_bits(p->operands[SLOT_A].type) == 8;
}

static inline int hopper_value_bytes(const problem *p) {
    return hopper_has_bytes(p) ? 1 : 2;
}

static inline int hopper_step_terms(const problem *p) {
    return hopper_has_bytes(p) ? HOPPER_LINE_BYTES : HOPPER_HALF_STEP;
}

static inline int64_t hopper_steps(const problem *p) {
    return hopper_has_bytes(p) ? divide_up(p->k, HOPPER_LINE_BYTES) : divide_up(p->k, HOPPER_HALF_STEP);
}

static inline int64_t hopper_lines_of(const problem *p, const hopper_side *side) {
    return side->k_major ? side->extent : p->k;
}

static inline int64_t hopper_line_length(const problem *p, const hopper_side *side) {
    return side->k_major ? p->k : side->extent;
}

// The first column of z in each half of a chunk.
void hopper_half_offsets(const problem *p, int32_t offsets[2]);

static inline bool hopper_gates_in_halves(const problem *p) {
    return p->gate == WEFT_GATE_FIRST_HALF || p->gate == WEFT_GATE_SECOND_HALF;
}

// For a side that has gates in halves.
static inline bool hopper_takes_long_gates(bool k_major, const hopper_side_request *request) {
    return !k_major && request->pairs_gates && request->width % (2 * HOPPER_HALF_STEP) == 0;
}

// Each block that shares a side brings an equal part of it.
static inline bool hopper_comes_in_whole_boxes(const problem *p, bool k_major,
                                               const hopper_side_request *request) {
    int lines = request->operand == SLOT_B && hopper_gates_in_halves(p)
                    ? HOPPER_HALF_CHUNK << larger(request->sharing, 1)
                : k_major ? HOPPER_SWIZZLE_BYTES / HOPPER_LINE_BYTES << request->sharing
                          : 1;
    return (request->width & (lines - 1)) == 0;
}

static inline uint64_t hopper_feed_scratch(const hopper_feed *feed) {
    return feed->packed_bytes[HOPPER_LEFT] + feed->packed_bytes[HOPPER_RIGHT];
}

// Whether only a shift can read SLOT_A or SLOT_B in place. Ask this for an offer and never in a run, where a
// panel may be better aligned than the plan's key.
bool hopper_has_use_for_shift(const problem *p, slot which);
hopper_input hopper_input_of(const problem *p, slot which);
// All but the ring's length and place. False if the sides can't be loaded like that.
bool hopper_plan_feed(const problem *p, const hopper_side_request requests[HOPPER_SIDES], hopper_feed *feed);
// The shared memory for one stage.
uint32_t hopper_bytes_for_each_stage(const hopper_stages *stages);
// Puts `count` stages after the kernel's own bytes, and gives the size of all.
uint32_t hopper_place_stages(hopper_stages *stages, uint32_t own_bytes, int count);
// Describes a side's address and strides to the copy engine. Boxes are swizzled over their pitch.
weft_status hopper_map_lines(const problem *p, const hopper_side *side, hopper_map_shape shape,
                             CUtensorMap *map);
// Packs the sides that need it, and describes both to the copy engine.
weft_status hopper_start_feed(const queue *q, const problem *p, CUfunction pack, hopper_feed *feed,
                              hopper_maps *maps);

#endif
