#include "cuda/hopper/stages.h"

#include "cuda/hopper/eight.h"
#include "cuda/hopper/launch.h"

enum {
    SWIZZLED_LINES = 8,
    SECTOR_BYTES = 32,
    STEP_PRODUCTS = 4, // The instructions that a step takes.
};

// What the instruction createpolicy gives for all of a copy's lines.
static const uint64_t EVICT_NORMALLY = 0x1000000000000000, EVICT_FIRST = 0x12F0000000000000;

// The pieces of both sides are numbered in 31 bits.
static const double MAX_PACKED_BYTES = 0x1p33;

void hopper_half_offsets(const problem *p, int32_t offsets[2]) {
    offsets[0] = p->gate == WEFT_GATE_SECOND_HALF ? (int32_t)(p->n / 2) : 0;
    offsets[1] = hopper_gates_in_halves(p) ? (int32_t)(p->n / 2) - offsets[0] : HOPPER_HALF_CHUNK;
}

static int64_t batches_of(const problem *p) {
    return p->groups ? p->groups : p->batches;
}

static bool is_aligned(const hopper_side *side) {
    return (side->address | (uint64_t)(side->line_stride | side->batch_stride | side->head_stride)) %
               HOPPER_PIECE_BYTES ==
           0;
}

static hopper_side locate_side(const problem *p, slot which) {
    operand o = which == SLOT_A ? p->operands[SLOT_A] : transposed_operand(p->operands[SLOT_B]);
    int64_t extent = which == SLOT_A ? p->m : p->n, value_bytes = hopper_value_bytes(p);
    int64_t along_k = leading_dimension(&o, extent, p->k, true) * value_bytes;
    int64_t across_k = leading_dimension(&o, extent, p->k, false) * value_bytes;
    // A vector can be read both ways.
    bool k_major = along_k && (!across_k || along_k % HOPPER_PIECE_BYTES == 0);
    return (hopper_side){.address = o.address,
                         .line_stride = k_major ? along_k : across_k,
                         .batch_stride = o.batch_stride * value_bytes,
                         .head_stride = o.head_stride * value_bytes,
                         .extent = (int32_t)extent,
                         .k_major = k_major};
}

bool hopper_has_use_for_shift(const problem *p, slot which) {
    hopper_side side = locate_side(p, which);
    return !is_aligned(&side) || (p->groups && which == SLOT_A && !side.k_major);
}

// Gives a side the strides of its packed copy, and returns that one's size.
static double lay_out_packed(const problem *p, hopper_side *side) {
    // Lines are read fastest from the start of a sector, and long ones from that of a cache line.
    int64_t bytes = hopper_line_length(p, side) * hopper_value_bytes(p);
    side->line_stride =
        round_up(bytes, bytes > 4 * (int64_t)HOPPER_LINE_BYTES ? HOPPER_LINE_BYTES : SECTOR_BYTES);
    double matrix = (double)side->line_stride * (double)hopper_lines_of(p, side);
    double batch = matrix * (double)(side->head_stride ? p->heads : 1);
    if (side->head_stride) side->head_stride = (int64_t)fmin(matrix, MAX_PACKED_BYTES);
    if (side->batch_stride) side->batch_stride = (int64_t)fmin(batch, MAX_PACKED_BYTES);
    return batch * (double)(side->batch_stride ? batches_of(p) : 1);
}

hopper_input hopper_input_of(const problem *p, slot which) {
    hopper_side side = locate_side(p, which);
    double bytes = 0;
    if (!is_aligned(&side)) bytes = lay_out_packed(p, &side), side.address = 0;
    uint64_t starts = side.address | (uint64_t)(side.line_stride | HOPPER_LINE_BYTES);
    return (hopper_input){side.k_major, bytes <= MAX_PACKED_BYTES, 1 << __builtin_ctzll(starts),
                          (uint64_t)round_up((int64_t)fmin(bytes, MAX_PACKED_BYTES), MAX_ALIGNMENT)};
}

// The PTX manual's "matrix descriptor", for lines that are swizzled over all their bytes.
static void describe_to_wgmma(const problem *p, hopper_side *side) {
    uint32_t line_bytes = (uint32_t)side->box_line_bytes;
    uint32_t across_bytes = (uint32_t)hopper_step_terms(p) * line_bytes;
    uint32_t to_next_block = side->k_major ? HOPPER_PIECE_BYTES : across_bytes;
    uint32_t swizzle = line_bytes == HOPPER_LINE_BYTES ? 1 : 2;
    side->description_low = to_next_block / HOPPER_PIECE_BYTES << 16;
    side->description_high = SWIZZLED_LINES * line_bytes / HOPPER_PIECE_BYTES | swizzle << 30;
    side->terms_stride =
        (side->k_major ? HOPPER_LINE_BYTES : across_bytes) / STEP_PRODUCTS / HOPPER_PIECE_BYTES;
}

// A series brings the gates of chunks, and the next their partners. Across k they come faster in long runs,
// which are whole lines. Four sharers then each bring half of a step's terms, and otherwise every other run.
static void box_gates(const problem *p, hopper_side *side, int width, bool are_long) {
    int32_t offsets[2];
    hopper_half_offsets(p, offsets);
    int parts = side->sharing > 1 ? 2 : 1, terms = HOPPER_HALF_STEP / parts;
    side->has_halves = true;
    side->tile_stride = width / 2;
    side->series = 2 * parts;
    side->box_stride = are_long ? HOPPER_CHUNK : parts * HOPPER_HALF_CHUNK;
    side->boxes = side->tile_stride / side->box_stride;
    side->box_bytes = (are_long ? terms : HOPPER_HALF_CHUNK) * HOPPER_LINE_BYTES;
    for (int i = 0; i < side->series; i++)
        side->first_boxes[i] = are_long ? (hopper_box){offsets[i / parts], i % parts * terms}
                                        : (hopper_box){offsets[i % 2] + i / 2 * HOPPER_HALF_CHUNK, 0};
    if (!are_long && !side->k_major) side->box_line_bytes = HOPPER_HALF_CHUNK * sizeof(uint16_t);
}

static void box_lines(hopper_side *side, int lines, int terms) {
    side->lines = lines;
    side->trimmed_run = side->is_ragged ? 0 : side->k_major ? 1 : terms;
    side->series = 1 << side->sharing;
    side->boxes = side->k_major ? 1 : lines / terms;
    side->box_stride = terms;
    side->box_bytes = (side->k_major ? lines : terms) * HOPPER_LINE_BYTES >> side->sharing;
    for (int i = 1; i < side->series; i++)
        side->first_boxes[i] = side->k_major ? (hopper_box){i * lines >> side->sharing, 0}
                                             : (hopper_box){0, i * terms >> side->sharing};
}

// The low bits of a block's rank give its place among those that share the left side.
static void share_sides(hopper_stages *stages) {
    for (hopper_side *side = stages->sides; side < stages->sides + HOPPER_SIDES; side++) {
        side->rank_shift = stages->sharing;
        for (int i = 0; side->sharing && i < side->series; i++)
            side->sharers |= 1U << (i << side->rank_shift);
        stages->sharing += side->sharing;
        stages->neighbours += (1 << side->sharing) - 1;
    }
}

// A block that got nothing from a neighbour could run a lap ahead of it, and mark that one's stage empty in
// the place of a third. So where some blocks of a cluster are no neighbours, a series with nothing to bring
// repeats the side's last box.
static void trim_edges(const hopper_stages *stages, hopper_side *side) {
    int in_last_tile = (side->extent - 1) % side->lines + 1;
    side->stand_in = side->extent;
    side->edge_lines[1] = in_last_tile;
    if (stages->neighbours + 1 == 1 << stages->sharing) return;
    int box_extent = side->k_major ? side->box_bytes / HOPPER_LINE_BYTES : stages->step_terms;
    int in_last_box = (side->extent - 1) % box_extent + 1;
    side->stand_in -= in_last_box;
    side->edge_lines[0] = side->series * in_last_box;
    side->edge_lines[1] += (side->lines - in_last_tile) / box_extent * in_last_box;
}

// A box whose lines are narrower keeps their pitch in shared memory. It must be the last of any tile that
// reaches the extent, so tiles must start where boxes do.
static void narrow_last_box(hopper_side *side) {
    int values = side->extent % HOPPER_HALF_STEP;
    if (!values || (side->tile_stride % HOPPER_HALF_STEP && side->extent > side->tile_stride)) return;
    int bytes = (int)round_up(values * (int64_t)sizeof(uint16_t),
                              side->is_packed ? SECTOR_BYTES : HOPPER_PIECE_BYTES);
    side->narrowed_bytes = (HOPPER_LINE_BYTES - bytes) * HOPPER_HALF_STEP;
}

bool hopper_plan_feed(const problem *p, const hopper_side_request requests[HOPPER_SIDES], hopper_feed *feed) {
    hopper_stages *stages = &feed->stages;
    *stages = (hopper_stages){.k = (int32_t)p->k,
                              .is_bf16 = p->operands[SLOT_A].type == WEFT_BF16,
                              .is_swapped = requests[HOPPER_LEFT].operand == SLOT_B,
                              .width = requests[HOPPER_RIGHT].width,
                              .value_shift = hopper_value_bytes(p) / 2,
                              .step_terms = hopper_step_terms(p)};
    for (int which = 0; which < HOPPER_SIDES; which++) {
        const hopper_side_request *request = &requests[which];
        hopper_side *side = &stages->sides[which];
        *side = locate_side(p, request->operand);
        feed->packed_bytes[which] = 0;
        // wgmma reads 8-bit values only along k, but hopper-decode transposes a line's width of B itself.
        bool is_turned = which == HOPPER_LEFT && request->operand == SLOT_B &&
                         request->width == HOPPER_LINE_BYTES && !hopper_gates_in_halves(p);
        bool is_across = !stages->value_shift && !side->k_major && !is_turned;
        if (is_across || (!is_aligned(side) && !request->is_shifted)) {
            feed->originals[which] = *side;
            side->is_packed = true;
            side->k_major |= !stages->value_shift;
            double bytes = lay_out_packed(p, side);
            if (bytes > MAX_PACKED_BYTES || request->is_shifted) return false;
            feed->packed_bytes[which] = (uint64_t)round_up((int64_t)bytes, MAX_ALIGNMENT);
        }
        side->is_ragged = p->groups && request->operand == SLOT_A;
        side->tile_stride = side->is_ragged ? 1 : request->width - request->overlap;
        side->offset = stages->stage_bytes;
        side->sharing = request->sharing;
        side->box_line_bytes = HOPPER_LINE_BYTES;
        side->cache_policy = request->is_read_once ? EVICT_FIRST : EVICT_NORMALLY;

        bool has_gates = request->operand == SLOT_B && hopper_gates_in_halves(p);
        int lines = (int)round_up(request->width, side->k_major ? 1 : stages->step_terms);
        // The copy engine can't start just anywhere in a line.
        if (side->is_ragged && !side->k_major && !request->is_shifted) return false;
        if (request->is_shifted) {
            if (has_gates || side->sharing || which != HOPPER_LEFT) return false;
            stages->shifted_lines = (uint32_t)lines;
        } else if (!hopper_comes_in_whole_boxes(p, side->k_major, request)) {
            return false;
        } else if (has_gates) {
            stages->has_long_gates = hopper_takes_long_gates(side->k_major, request);
            box_gates(p, side, request->width, stages->has_long_gates);
        } else {
            box_lines(side, lines, stages->step_terms);
            if (request->overlap) side->trimmed_run = 0; // A short box would suit only one tile.
            side->alternates = stages->value_shift && !p->groups && (side->boxes > 1 || side->sharing);
            if (stages->value_shift && side->trimmed_run > 1) narrow_last_box(side);
        }
        describe_to_wgmma(p, side);
        side->own_series = side->series >> side->sharing;
        stages->arrivals += (uint32_t)side->own_series;
        stages->stage_bytes += (uint32_t)lines * HOPPER_LINE_BYTES;
    }
    stages->arrivals += stages->shifted_lines;
    share_sides(stages);
    for (hopper_side *side = stages->sides; side < stages->sides + HOPPER_SIDES; side++)
        if (side->trimmed_run) trim_edges(stages, side);
    return true;
}

uint32_t hopper_bytes_for_each_stage(const hopper_stages *stages) {
    return stages->stage_bytes + stages->shifted_lines * HOPPER_PIECE_BYTES + stages->scale_bytes;
}

uint32_t hopper_place_stages(hopper_stages *stages, uint32_t own_bytes, int count) {
    uint32_t spills = (uint32_t)count * stages->shifted_lines;
    stages->count = count;
    stages->offset = (uint32_t)round_up(own_bytes, HOPPER_SWIZZLE_BYTES);
    stages->spills_offset = stages->offset + (uint32_t)count * stages->stage_bytes;
    stages->scales_offset = stages->spills_offset + spills * HOPPER_PIECE_BYTES;
    return stages->scales_offset + (uint32_t)count * stages->scale_bytes;
}

weft_status hopper_map_lines(const problem *p, const hopper_side *side, hopper_map_shape shape,
                             CUtensorMap *map) {
    const cuuint32_t box[] = {(cuuint32_t)(shape.box_line_bytes / shape.value_bytes),
                              (cuuint32_t)shape.box_lines, 1, 1};
    const cuuint32_t every_value[] = {1, 1, 1, 1};
    const cuuint64_t sizes[] = {(cuuint64_t)shape.line_length, (cuuint64_t)shape.lines,
                                side->head_stride ? (cuuint64_t)p->heads : 1,
                                side->batch_stride ? (cuuint64_t)batches_of(p) : 1};
    // An axis of one element still needs a stride that the driver accepts.
    const cuuint64_t strides[] = {(cuuint64_t)side->line_stride,
                                  (cuuint64_t)(side->head_stride ? side->head_stride : side->line_stride),
                                  (cuuint64_t)(side->batch_stride ? side->batch_stride : side->line_stride)};
    return cuda_check(
        cu.encode_tensor_map(
            map, shape.value_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
            COUNT_OF(sizes), (void *)(uintptr_t)side->address, sizes, strides, box, every_value,
            CU_TENSOR_MAP_INTERLEAVE_NONE,
            shape.pitch == HOPPER_LINE_BYTES ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_64B,
            shape.fetches_least ? CU_TENSOR_MAP_L2_PROMOTION_NONE : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describing an operand to the copy engine");
}

static weft_status map_side(const problem *p, const hopper_side *side, CUtensorMap *whole,
                            CUtensorMap *edge) {
    int value_bytes = hopper_value_bytes(p), pitch = side->box_line_bytes;
    hopper_map_shape shape = {.value_bytes = value_bytes,
                              .line_length = hopper_line_length(p, side),
                              .lines = hopper_lines_of(p, side),
                              .box_line_bytes = pitch,
                              .box_lines = side->box_bytes / pitch,
                              .pitch = pitch};
    // Across k, the rest of a cache line is another block's. Over a large matrix the two drift too far apart.
    const int64_t large_bytes = 50 << 20;
    shape.fetches_least = !side->k_major && side->cache_policy == EVICT_FIRST &&
                          shape.lines * shape.line_length * value_bytes > large_bytes;
    // A packed line ends in zeros, which are faster to read than its edge.
    if (side->is_packed && value_bytes == 2) shape.line_length = side->line_stride / value_bytes;
    TRY(hopper_map_lines(p, side, shape, whole));
    hopper_map_shape last = shape;
    last.box_line_bytes -= side->narrowed_bytes / HOPPER_HALF_STEP;
    if (side->is_ragged) last.box_lines = HOPPER_SHORT_BOX_LINES;
    if (side->trimmed_run == 1) last.box_lines = (side->extent - 1) % shape.box_lines + 1;
    *edge = *whole;
    if (last.box_lines == shape.box_lines && !side->narrowed_bytes) return WEFT_OK;
    return hopper_map_lines(p, side, last, edge);
}

static hopper_packed_side packed_side(const problem *p, const hopper_side *from, const hopper_side *to) {
    int64_t line_pieces = to->line_stride / HOPPER_PIECE_BYTES, heads = to->head_stride ? p->heads : 1;
    int64_t last_line = (batches_of(p) - 1) * from->batch_stride + (p->heads - 1) * from->head_stride +
                        (hopper_lines_of(p, from) - 1) * from->line_stride;
    return (hopper_packed_side){
        .from = from->address,
        .end = from->address + (uint64_t)(last_line + hopper_line_length(p, from) * hopper_value_bytes(p)),
        .to = to->address,
        .line_stride = from->line_stride,
        .batch_stride = from->batch_stride,
        .head_stride = from->head_stride,
        .line_pieces = hopper_divisor_of((uint32_t)line_pieces),
        .lines = hopper_divisor_of((uint32_t)hopper_lines_of(p, to)),
        .heads = hopper_divisor_of((uint32_t)heads),
        .length = (int32_t)hopper_line_length(p, to),
        .pieces = (uint32_t)(line_pieces * hopper_lines_of(p, to) * heads *
                             (to->batch_stride ? batches_of(p) : 1))};
}

weft_status hopper_start_feed(const queue *q, const problem *p, CUfunction pack, hopper_feed *feed,
                              hopper_maps *maps) {
    hopper_pack_params params = {0};
    for (int which = 0; which < HOPPER_SIDES; which++) {
        hopper_side *side = &feed->stages.sides[which];
        if (side->is_packed) {
            side->address = q->scratch + (which == HOPPER_LEFT ? 0 : feed->packed_bytes[HOPPER_LEFT]);
            params.sides[which] = packed_side(p, &feed->originals[which], side);
        }
        if (side->series) TRY(map_side(p, side, &maps->sides[which], &maps->sides[HOPPER_SIDES + which]));
    }
    int64_t pieces = params.sides[HOPPER_LEFT].pieces + params.sides[HOPPER_RIGHT].pieces;
    if (!pieces) return WEFT_OK;
    if (hopper_has_bytes(p)) return hopper_pack_bytes(q, p, pack, feed);
    int64_t blocks = smaller(divide_up(pieces, HOPPER_RUN_PIECES) + 1,
                             HOPPER_RUN_BLOCKS * (int64_t)q->device->model.processors);
    return hopper_launch(q, pack, (hopper_geometry){(unsigned)blocks, 1, 1, HOPPER_RUN_THREADS, 0, 1},
                         (void *[]){&params});
}
