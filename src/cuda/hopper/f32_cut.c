#include "cuda/hopper/f32_cut.h"

#include "cuda/hopper/launch.h"

const hopper_f32_kernel *hopper_f32_kernels(const problem *p) {
#define ENTRY(name, columns, presplit, kind) {#name, columns, presplit, kind},
    static const hopper_f32_kernel OF_F32[] = {HOPPER_F32_FAST_KERNELS(ENTRY) HOPPER_F32_KERNELS(ENTRY)
                                                   HOPPER_F32_FOLDING_KERNELS(ENTRY){0}};
    static const hopper_f32_kernel OF_C32[] = {HOPPER_C32_KERNELS(ENTRY){0}};
    static const hopper_f32_kernel OF_GROUPS[] = {HOPPER_F32_GROUPS_KERNELS(ENTRY){0}};
    return p->groups ? OF_GROUPS : p->arithmetic == ARITHMETIC_C32 ? OF_C32 : OF_F32;
}

hopper_f32_operand hopper_f32_operand_of(const problem *p, slot which) {
    const operand *o = &p->operands[which];
    int64_t along_k = which == SLOT_A ? o->col_stride : o->row_stride;
    int64_t across_k = which == SLOT_A ? o->row_stride : o->col_stride;
    bool k_major = along_k == 1;
    int values = hopper_f32_values(p);
    return (hopper_f32_operand){.address = o->address,
                                .line_stride = (k_major ? across_k : along_k) * values,
                                .batch_stride = o->batch_stride * values,
                                .head_stride = o->head_stride * values,
                                .extent = (int32_t)(which == SLOT_A ? p->m : p->n),
                                .k_major = k_major,
                                .conjugate = o->conjugate};
}

hopper_tiling hopper_f32_tiling(const problem *p, const hopper_f32_choice *choice, int64_t columns,
                                int processors) {
    int values = hopper_f32_values(p);
    hopper_tiling tiling = {
        .tile_rows = (uint32_t)divide_up((choice->swapped ? p->n : p->m) * values, HOPPER_F32_TILE_ROWS),
        .tile_columns = (uint32_t)divide_up(columns, choice->tile_columns),
        .batches = (uint32_t)p->batches,
        .heads = (uint32_t)p->heads,
        .steps = (uint32_t)divide_up(p->k * values, HOPPER_F32_STEP),
        .slices = (uint32_t)choice->slices,
        .sum = choice->sum};
    uint32_t tiles = hopper_tile_count(&tiling);
    if (choice->slices > 1)
        tiling.sliced_tiles = choice->sum == HOPPER_SUM_IN_CLUSTER ? tiles : tiles % (uint32_t)processors;
    return tiling;
}

static uint64_t slices_bytes(const hopper_f32_choice *choice, uint64_t tiles) {
    if (choice->slices == 1 || choice->sum != HOPPER_SUM_IN_SCRATCH) return 0;
    return tiles * (uint64_t)(choice->slices * choice->tile_columns) * HOPPER_F32_TILE_ROWS * sizeof(float);
}

uint64_t hopper_f32_strip_bytes(const problem *p, const hopper_f32_choice *choice,
                                const hopper_tiling *tiling) {
    if (!choice->presplit) return 0;
    uint64_t column_bytes =
        (uint64_t)tiling->steps * HOPPER_F32_STEP * (uint64_t)hopper_f32_part_bytes(choice) +
        (choice->is_fast ? sizeof(float) : 0);
    return (uint64_t)(hopper_stored_matrices(p, hopper_f32_kernel_b(choice)) * choice->tile_columns) *
           column_bytes;
}

// A panel could start in the middle of one.
static bool has_blocks_of_scales(const problem *p) {
    for (slot which = SLOT_SCALE_A; which <= SLOT_SCALE_D; which++)
        if (p->operands[which].block_rows > 1 || p->operands[which].block_cols > 1) return true;
    return false;
}

hopper_f32_cut hopper_f32_cut_of(const problem *p, const hopper_f32_choice *choice, int processors,
                                 uint64_t scratch_limit) {
    int64_t columns = hopper_f32_columns(p, choice);
    hopper_tiling tiling = hopper_f32_tiling(p, choice, columns, processors);
    uint64_t strip_bytes = hopper_f32_strip_bytes(p, choice, &tiling);
    hopper_f32_cut cut = {
        columns, 1, strip_bytes * tiling.tile_columns, slices_bytes(choice, tiling.sliced_tiles), 0, tiling};
    if (p->groups)
        cut.list_bytes = (uint64_t)hopper_f32_places(p, tiling.tile_columns) * sizeof(hopper_f32_group_tile);
    if (hopper_f32_scratch(&cut) <= scratch_limit) return cut;

    cut.slices_bytes = slices_bytes(choice, (uint64_t)processors - 1);
    uint64_t other_bytes = cut.slices_bytes + cut.list_bytes;
    if (!strip_bytes || strip_bytes + other_bytes > scratch_limit || has_blocks_of_scales(p))
        return (hopper_f32_cut){0};
    int64_t most_strips = (int64_t)((scratch_limit - other_bytes) / strip_bytes);
    int64_t strips = divide_up(tiling.tile_columns, larger(1, divide_up(tiling.tile_columns, most_strips)));
    cut.panel_columns = strips * choice->tile_columns;
    cut.panels = divide_up(tiling.tile_columns, larger(1, strips));
    cut.parts_bytes = strip_bytes * (uint64_t)strips;
    cut.tiling = hopper_f32_tiling(p, choice, cut.panel_columns, processors);
    return cut;
}

int hopper_f32_largest_cluster(const device_model *model, int64_t clusters, int64_t useful) {
    int blocks = (int)smaller(useful, HOPPER_F32_MAX_CLUSTER);
    while (blocks > 1 && hopper_clusters_at_once(model, blocks) < clusters)
        blocks--;
    return (int)larger(blocks, 1);
}

// As many as one row needs to fill the card, but long enough to cost a large m little.
int hopper_f32_invariant_slices(const problem *p, const device_model *model) {
    enum { FEWEST_TERMS = 512 };
    if (!p->invariant) return 1;
    return hopper_f32_largest_cluster(model, divide_up(p->n, HOPPER_F32_TILE_ROWS), p->k / FEWEST_TERMS);
}

static bool is_by_rows(const problem *p, slot which) {
    const operand *o = &p->operands[which];
    return o->type == p->operands[SLOT_A].type && o->col_stride == 1 &&
           (o->type == WEFT_F32 || (!o->conjugate && o->address % (2 * sizeof(float)) == 0));
}

bool hopper_output_is_simple(const problem *p) {
    const operand *bias = &p->operands[SLOT_BIAS];
    for (int which = SLOT_BIAS + 1; which < SLOT_COUNT; which++)
        if (has(p, (slot)which)) return false;
    // The two epilogues round differently, and an addend's strides change with m.
    if (p->invariant && (has(p, SLOT_C) || has(p, SLOT_BIAS))) return false;
    return !p->triangle && is_by_rows(p, SLOT_D) && (!has(p, SLOT_C) || is_by_rows(p, SLOT_C)) &&
           (!has(p, SLOT_BIAS) ||
            (p->arithmetic == ARITHMETIC_F32 && bias->type == WEFT_F32 && bias->row_stride == 0));
}
