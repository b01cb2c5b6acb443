#include "cuda/hopper/eight.h"

#include "cuda/hopper/launch.h"

#include <stdlib.h>

enum { PACK_SHARED_BYTES = 2 * HOPPER_BYTE_PACK_GROUPS * HOPPER_BYTE_PACK_BUFFER };

static bool is_hopper_fp8(int type) {
    return type == WEFT_E4M3 || type == WEFT_E5M2;
}

static bool is_wide_float(int type) {
    return type == WEFT_F16 || type == WEFT_BF16 || type == WEFT_F32;
}

// A scale whose rows follow its operand's lines.
static operand scale_by_lines(const problem *p, slot which) {
    return which == SLOT_SCALE_B ? transposed_operand(p->operands[which]) : p->operands[which];
}

static bool has_block_scales(const problem *p) {
    return scale_runs_along_k(p, SLOT_SCALE_A) || scale_runs_along_k(p, SLOT_SCALE_B);
}

static bool has_other_steps(const problem *p, slot which) {
    return scale_runs_along_k(p, which) && scale_by_lines(p, which).block_cols != HOPPER_LINE_BYTES;
}

static const char *why_not(const problem *p, const device_model *model) {
    if (model->architecture != 90) return "it runs on compute capability 9.0 alone";
    int a = p->operands[SLOT_A].type, b = p->operands[SLOT_B].type;
    bool takes_types = a == WEFT_I8 ? b == WEFT_I8 : is_hopper_fp8(a) && is_hopper_fp8(b);
    if (p->routine != ROUTINE_MATMUL || !takes_types ||
        (p->arithmetic != ARITHMETIC_F32 && p->arithmetic != ARITHMETIC_I32))
        return "it multiplies two matrices of i8, or two of e4m3 or e5m2";
    if (has_other_steps(p, SLOT_SCALE_A) || has_other_steps(p, SLOT_SCALE_B))
        return "its scales may change along k only in blocks of 128";
    return NULL;
}

// It must not ask about m or the rows' strides, or an invariant problem's bits would depend on them.
static bool fuses_all_but_scale_d(const problem *p) {
    const operand *d = &p->operands[SLOT_D], *amax = &p->operands[SLOT_AMAX];
    if (d->type == WEFT_I32) return has_no_epilogue(p);
    const uint32_t fused = 1U << SLOT_A | 1U << SLOT_B | 1U << SLOT_C | 1U << SLOT_D | 1U << SLOT_BIAS |
                           1U << SLOT_SCALE_A | 1U << SLOT_SCALE_B | 1U << SLOT_SCALE_D | 1U << SLOT_AMAX;
    if (!has_only(p, fused | 1U << SLOT_OFFSETS) || p->triangle) return false;
    if (has(p, SLOT_C) && !is_wide_float(p->operands[SLOT_C].type)) return false;
    if (has(p, SLOT_BIAS) && !is_wide_float(p->operands[SLOT_BIAS].type)) return false;
    if (has(p, SLOT_AMAX) && (amax->type != WEFT_F32 || amax->col_stride)) return false;
    if (d->type == WEFT_F32) return p->activation <= WEFT_RELU;
    return is_wide_float(d->type) || is_hopper_fp8(d->type) || d->type == WEFT_I8;
}

static bool fuses_epilogue(const problem *p) {
    const operand *scale = &p->operands[SLOT_SCALE_D];
    bool takes_scale = scale->type == WEFT_F32 && !scale->col_stride && !p->computes_scale_d;
    return (takes_scale || !scale->type) && fuses_all_but_scale_d(p);
}

bool hopper_eight_computes_scales(const problem *p) {
    const operand *scale = &p->operands[SLOT_SCALE_D];
    // The decode kernel leaves them to a finish pass, which rounds in other places.
    if (!p->computes_scale_d || p->invariant || scale->type != WEFT_F32) return false;
    bool is_by_rows = p->m == 1 || (scale->row_stride && scale->block_rows == 1);
    bool is_in_blocks = scale->col_stride ? scale->block_cols == HOPPER_COMPUTED_BLOCK
                                          : output_cols(p) <= HOPPER_COMPUTED_BLOCK;
    return is_by_rows && is_in_blocks && type_bits(p->operands[SLOT_D].type) == 8 && fuses_all_but_scale_d(p);
}

const char *hopper_eight_needs(const problem *p, const device_model *model, int fit, needs *n) {
    const char *declined = why_not(p, model);
    if (declined) return declined;
    // Places are 32-bit numbers, and the copy engine's strides are below 2^40 bytes.
    *n = (needs){.epilogue = fuses_epilogue(p),
                 .scales = true,
                 .heads = true,
                 .max_size = 1 << 29,
                 .max_ld_bytes = (int64_t)1 << 39};
    for (slot which = SLOT_A; which <= SLOT_B; which++) {
        const operand *o = &p->operands[which];
        bool is_staged = fit >> which & 1,
             is_along_k = (which == SLOT_A ? o->col_stride : o->row_stride) == 1;
        if (is_staged && is_along_k && operand_alignment(o) >= HOPPER_PIECE_BYTES)
            return "this fit would stage an operand that is aligned already";
        declined = is_staged ? hopper_why_not_staged(p, which) : NULL;
        if (declined) return declined;
        order_need along_k = which == SLOT_A ? ORDER_ROWS : ORDER_COLUMNS;
        n->operands[which] = (operand_need){.type = o->type,
                                            .order = is_staged ? along_k : ORDER_EITHER,
                                            .alignment = is_staged ? HOPPER_PIECE_BYTES : 0,
                                            .no_broadcast = true};
        n->operands[which == SLOT_A ? SLOT_SCALE_A : SLOT_SCALE_B].type = WEFT_F32;
    }
    return NULL;
}

bool hopper_eight_is_invariant(const problem *p, const device_model *model) {
    return !why_not(p, model) && !p->groups;
}

int hopper_eight_invariant_slices(const problem *p) {
    if (!p->invariant || has_integer_sums(p)) return 0;
    return hopper_invariant_slices(p->n, divide_up(p->k, 2)); // As for 16-bit lines of the same bytes.
}

// The tile kernel is faster where half a chunk of columns shares a scale.
static int run_of_b(const problem *p, int a_side) {
    if (a_side != HOPPER_LEFT) return 1;
    const operand *scale = &p->operands[SLOT_SCALE_B];
    if (!scale_runs_along_k(p, SLOT_SCALE_B) || !scale->col_stride) return HOPPER_HALF_CHUNK;
    int64_t starts = scale->block_cols | (hopper_gates_in_halves(p) ? p->n / 2 : 0);
    return starts % HOPPER_HALF_CHUNK ? 1 : HOPPER_HALF_CHUNK;
}

bool hopper_plan_scales(const problem *core, const hopper_side_request requests[HOPPER_SIDES],
                        hopper_stages *stages) {
    enum { WARP_LANES = 32, PIECE_SCALES = HOPPER_PIECE_BYTES / sizeof(float) };
    // Panels along k add to D, which for i32 the kernels can't.
    if (core->operands[SLOT_D].type == WEFT_I32 && has(core, SLOT_C)) return false;
    // The feeder takes lines that are eight apart to start equally far into their pieces.
    if (stages->shifted_lines && stages->sides[HOPPER_LEFT].line_stride % 2) return false;
    if (!has_block_scales(core)) return true;
    if (stages->shifted_lines) return false; // No warp is left to bring the scales.
    int a_side = requests[HOPPER_LEFT].operand == SLOT_A ? HOPPER_LEFT : HOPPER_RIGHT;
    for (int which = 0; which < HOPPER_SIDES; which++) {
        hopper_side *side = &stages->sides[which];
        operand scale = scale_by_lines(core, which == a_side ? SLOT_SCALE_A : SLOT_SCALE_B);
        int count = requests[which].width / (which == a_side ? 1 : run_of_b(core, a_side));
        bool is_too_far = scale.col_stride && (double)llabs(scale.row_stride) * side->extent >
                                                  (double)INT32_MAX * scale.block_rows;
        if (count > HOPPER_MAX_SIDE_SCALES || is_too_far) return false;
        side->scales = (int32_t)round_up(count, PIECE_SCALES);
        stages->scale_bytes += (uint32_t)side->scales * sizeof(float);
    }
    stages->arrivals += WARP_LANES;
    return true;
}

static bool scales_sums(const problem *p) {
    return (has(p, SLOT_SCALE_A) && !scale_runs_along_k(p, SLOT_SCALE_A)) ||
           (has(p, SLOT_SCALE_B) && !scale_runs_along_k(p, SLOT_SCALE_B));
}

uint32_t hopper_kept_scale_bytes(const problem *core) {
    return scales_sums(core) || (has(core, SLOT_SCALE_D) && !core->computes_scale_d) ? HOPPER_KEPT_SCALE_BYTES
                                                                                     : 0;
}

// Ones, unless the scale is of the kind that is asked for.
static hopper_scales scales_of(const problem *p, slot which, bool along_k) {
    operand o = scale_by_lines(p, which);
    if (!has(p, which) || (o.col_stride != 0) != along_k) o = (operand){0};
    return (hopper_scales){.address = o.address,
                           .batch_stride = o.batch_stride,
                           .head_stride = o.head_stride,
                           .line_stride = o.row_stride,
                           .k_stride = o.col_stride,
                           .lines = hopper_divisor_of((uint32_t)o.block_rows)};
}

hopper_eight hopper_eight_of(const problem *core, int a_side) {
    int left = core->operands[a_side == HOPPER_LEFT ? SLOT_A : SLOT_B].type,
        right = core->operands[a_side == HOPPER_LEFT ? SLOT_B : SLOT_A].type, d = core->operands[SLOT_D].type;
    hopper_scales scale_d = scales_of(core, SLOT_SCALE_D, core->operands[SLOT_SCALE_D].col_stride != 0);
    return (hopper_eight){.types =
                              left == WEFT_I8 ? HOPPER_I8_I8 : 2 * (left == WEFT_E5M2) + (right == WEFT_E5M2),
                          .integer_sums = has_integer_sums(core),
                          .a_along_k = scales_of(core, SLOT_SCALE_A, true),
                          .b_along_k = scales_of(core, SLOT_SCALE_B, true),
                          .a = scales_of(core, SLOT_SCALE_A, false),
                          .b = scales_of(core, SLOT_SCALE_B, false),
                          .d = core->computes_scale_d ? (hopper_scales){0} : scale_d,
                          .computed = scale_d,
                          .b_run = run_of_b(core, a_side),
                          .scales_sums = scales_sums(core),
                          .stores_integers = d == WEFT_I32,
                          .stores_bytes = type_bits(d) == 8,
                          .quantises = type_bits(d) == 8 || has(core, SLOT_SCALE_D) || has(core, SLOT_AMAX),
                          .amax = core->operands[SLOT_AMAX]};
}

hopper_half_output hopper_eight_output_of(const problem *core) {
    if (core->operands[SLOT_D].type != WEFT_I32) return hopper_half_output_of(core);
    // The stores of f32 take any bits.
    problem as_floats = *core;
    as_floats.operands[SLOT_D].type = WEFT_F32;
    return hopper_half_output_of(&as_floats);
}

weft_status hopper_eight_load(const queue *q, cuda_module *module, const char *name, const offer *o,
                              void **state) {
    extern const unsigned char hopper_eight_pack[];
    static cuda_module pack = {.image = hopper_eight_pack};
    CUfunction packs = NULL;
    if (o->estimate.scratch)
        TRY(cuda_load_kernel(cuda_of(q), &pack, "weft_hopper_pack_bytes", PACK_SHARED_BYTES, &packs));
    TRY(hopper_half_load(q, module, name, &(offer){0}, state));
    ((hopper_half_kernels *)*state)->pack = packs;
    return WEFT_OK;
}

static hopper_byte_side byte_side(const problem *p, const hopper_side *from, const hopper_side *to) {
    int64_t lines = hopper_lines_of(p, from), length = hopper_line_length(p, from);
    int64_t across = divide_up(length, HOPPER_LINE_BYTES), down = divide_up(lines, HOPPER_LINE_BYTES);
    int64_t heads = to->head_stride ? p->heads : 1,
            batches = to->batch_stride ? larger(p->batches, p->groups) : 1;
    return (hopper_byte_side){.from = from->address,
                              .to = to->address,
                              .line_stride = from->line_stride,
                              .batch_stride = from->batch_stride,
                              .head_stride = from->head_stride,
                              .packed_line_stride = to->line_stride,
                              .packed_matrix_bytes = to->line_stride * to->extent,
                              .lines = (int32_t)lines,
                              .length = (int32_t)length,
                              .transposes = !from->k_major,
                              .across = hopper_divisor_of((uint32_t)across),
                              .down = hopper_divisor_of((uint32_t)down),
                              .heads = hopper_divisor_of((uint32_t)heads),
                              .matrices = (uint32_t)(heads * batches),
                              .squares = (uint32_t)(across * down * heads * batches)};
}

weft_status hopper_pack_bytes(const queue *q, const problem *p, CUfunction pack, const hopper_feed *feed) {
    hopper_byte_pack_params params = {0};
    for (int which = 0; which < HOPPER_SIDES; which++)
        if (feed->packed_bytes[which])
            params.sides[which] = byte_side(p, &feed->originals[which], &feed->stages.sides[which]);
    // With little to do, blocks are small enough for the matmul's to start beside them. Two squares for each
    // group let loads and stores overlap.
    int64_t squares = params.sides[HOPPER_LEFT].squares + params.sides[HOPPER_RIGHT].squares;
    int64_t blocks = smaller(squares, q->device->model.processors), of_block = divide_up(squares, blocks);
    unsigned groups = (unsigned)smaller(divide_up(of_block, 2), HOPPER_BYTE_PACK_GROUPS),
             buffers = of_block > groups ? 2 * groups : groups;
    hopper_geometry size = {(unsigned)blocks,
                            1,
                            1,
                            groups * HOPPER_PACK_THREADS / HOPPER_BYTE_PACK_GROUPS,
                            buffers * HOPPER_BYTE_PACK_BUFFER,
                            1};
    return hopper_launch(q, pack, size, (void *[]){&params});
}
