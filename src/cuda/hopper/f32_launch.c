#include "cuda/hopper/f32_launch.h"

#include "cuda/hopper/groups.h"
#include "cuda/hopper/launch.h"

// A plane starts at the 16 bytes that hold its first value, and its lines are longer by that shift. Lines
// across k are counted in elements, since a box holds at most 256 units of one.
static weft_status map_planes(CUtensorMap *maps, const hopper_f32_operand *o, const problem *p,
                              int tile_rows) {
    int values = hopper_f32_values(p), unit = o->k_major ? 1 : values;
    int64_t lines = o->k_major ? o->extent : p->k, length = o->k_major ? p->k * values : o->extent;
    cuuint64_t plane_stride = (cuuint64_t)larger(o->line_stride, 1) * HOPPER_F32_PLANES * sizeof(float);
    // An axis of one element still needs a stride that the driver accepts.
    cuuint64_t strides[] = {plane_stride,
                            o->head_stride ? (cuuint64_t)o->head_stride * sizeof(float) : plane_stride,
                            o->batch_stride ? (cuuint64_t)o->batch_stride * sizeof(float) : plane_stride};
    CUtensorMapDataType type = unit == 1 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    const cuuint32_t every_element[] = {1, 1, 1, 1};
    for (int plane = 0; plane < HOPPER_F32_PLANES; plane++) {
        uint64_t first = o->address + (uint64_t)(plane * o->line_stride) * sizeof(float);
        uint64_t shift = first / sizeof(float) % HOPPER_F32_CHUNK;
        bool swizzled = o->k_major && !shift;
        cuuint32_t box[] = {
            (cuuint32_t)(o->k_major ? HOPPER_F32_STEP : tile_rows) + (swizzled ? 0 : HOPPER_F32_CHUNK),
            (cuuint32_t)(o->k_major ? tile_rows : HOPPER_F32_STEP / values) / HOPPER_F32_PLANES, 1, 1};
        cuuint64_t sizes[] = {(cuuint64_t)length + shift / (uint64_t)unit,
                              (cuuint64_t)divide_up(lines - plane, HOPPER_F32_PLANES),
                              o->head_stride ? (cuuint64_t)p->heads : 1,
                              o->batch_stride ? (cuuint64_t)larger(p->batches, p->groups) : 1};
        void *start = (void *)(uintptr_t)(first - shift * sizeof(float));
        if (plane >= lines) { // It only stands for rows outside the matrix, so any one value will do.
            start = (void *)(uintptr_t)(o->address & -(uint64_t)(HOPPER_F32_CHUNK * sizeof(float)));
            sizes[0] = sizes[1] = 1;
        }
        TRY(cuda_check(
            cu.encode_tensor_map(&maps[plane], type, 4, start, sizes, strides, box, every_element,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            "describing an operand to the copy engine"));
    }
    return WEFT_OK;
}

static hopper_f32_parts parts_in_scratch(const queue *q, const hopper_f32_choice *choice,
                                         const hopper_f32_operand *b, const hopper_tiling *tiling) {
    int64_t in_batch = (int64_t)tiling->tile_columns * (b->head_stride ? tiling->heads : 1);
    int64_t columns = in_batch * (b->batch_stride ? tiling->batches : 1) * choice->tile_columns;
    return (hopper_f32_parts){.address = q->scratch,
                              .roots_address =
                                  q->scratch + (uint64_t)(columns * tiling->steps * HOPPER_F32_STEP *
                                                          hopper_f32_part_bytes(choice)),
                              .batch_stride = b->batch_stride ? in_batch : 0,
                              .head_stride = b->head_stride ? tiling->tile_columns : 0};
}

// With `fast`, the blocks that share a group of columns: as many as have work, and run at once.
static unsigned blocks_for_group(uint32_t groups, uint32_t pieces_in_group, const device_model *model) {
    enum { PIECES_AT_ONCE = HOPPER_F32_PRESPLIT_THREADS / 128 };
    return (unsigned)hopper_f32_largest_cluster(model, groups, divide_up(pieces_in_group, PIECES_AT_ONCE));
}

static weft_status split_b(const queue *q, const hopper_f32_plan *plan, const hopper_f32_params *product,
                           const hopper_tiling *tiling) {
    uint32_t groups_in_tile = (uint32_t)product->tile_columns / 32;
    hopper_f32_presplit_params params = {
        .b = product->b,
        .parts = product->parts,
        .k = product->k,
        .pieces_in_group = hopper_divisor_of((uint32_t)divide_up(tiling->steps, HOPPER_F32_PRESPLIT_STEPS)),
        .groups_in_matrix = hopper_divisor_of(tiling->tile_columns * groups_in_tile),
        .heads = hopper_divisor_of(product->b.head_stride ? tiling->heads : 1),
        .groups_in_tile = hopper_divisor_of(groups_in_tile)};
    uint32_t groups =
        params.groups_in_matrix.value * params.heads.value * (product->b.batch_stride ? tiling->batches : 1);
    params.pieces = params.pieces_in_group.value * groups;
    hopper_geometry size = {
        (unsigned)smaller(params.pieces, plan->processors), 1, 1, HOPPER_F32_PRESPLIT_THREADS, 0, 1};
    if (plan->choice.is_fast) {
        size.cluster = blocks_for_group(groups, params.pieces_in_group.value, &q->device->model);
        size.x = groups * size.cluster;
    }
    return hopper_launch(q, plan->split_b, size, (void *[]){&params});
}

static weft_status list_tiles(const queue *q, const hopper_f32_plan *plan, const problem *panel,
                              hopper_f32_params *product, int places) {
    enum { WARP = 32 };
    hopper_groups groups =
        hopper_groups_of(q, panel, (hopper_group_tile){product->tile_columns, (int)panel->n, 1});
    product->group_tiles = (const hopper_f32_group_tile *)(uintptr_t)(q->scratch + plan->cut.parts_bytes);
    return hopper_launch(q, plan->list_tiles, (hopper_geometry){1, 1, 1, WARP, 0, 1},
                         (void *[]){&groups, &product->group_tiles, &places});
}

weft_status hopper_f32_launch(const queue *q, const hopper_f32_plan *plan, const problem *panel) {
    const hopper_f32_choice *choice = &plan->choice;
    int values = hopper_f32_values(panel);
    hopper_tiling tiling =
        hopper_f32_tiling(panel, choice, hopper_f32_columns(panel, choice), plan->processors);
    hopper_tiling scheduled = tiling;
    scheduled.tile_columns = (uint32_t)hopper_f32_places(panel, tiling.tile_columns);
    hopper_tiling one_tile = {1, 1, 1, 1, tiling.steps, 1, (uint32_t)plan->folds, HOPPER_SUM_IN_CLUSTER, 0};
    hopper_f32_params params = {.a = hopper_f32_operand_of(panel, hopper_f32_kernel_a(choice)),
                                .b = hopper_f32_operand_of(panel, hopper_f32_kernel_b(choice)),
                                .k = (int32_t)panel->k * values,
                                .tile_columns = choice->tile_columns,
                                .folds = hopper_schedule_of(&one_tile),
                                .schedule = hopper_schedule_of(&scheduled),
                                .slices_address = q->scratch + plan->cut.parts_bytes,
                                .output = {choice->swapped, hopper_output_is_simple(panel), *panel}};
    hopper_f32_maps maps = {0};
    TRY(map_planes(maps.a, &params.a, panel, HOPPER_F32_TILE_ROWS / values));
    if (panel->groups) TRY(list_tiles(q, plan, panel, &params, (int)scheduled.tile_columns));
    if (choice->presplit) {
        params.parts = parts_in_scratch(q, choice, &params.b, &tiling);
        TRY(split_b(q, plan, &params, &tiling));
    } else {
        TRY(map_planes(maps.b, &params.b, panel, choice->tile_columns));
    }

    bool in_cluster = choice->slices > 1 && choice->sum == HOPPER_SUM_IN_CLUSTER;
    unsigned items = params.schedule.items;
    hopper_geometry product = {in_cluster ? items : (unsigned)smaller(items, plan->processors),
                               1,
                               1,
                               HOPPER_F32_THREADS,
                               HOPPER_F32_SHARED_BYTES,
                               in_cluster ? (unsigned)choice->slices : 1};
    TRY(hopper_launch(q, plan->matmul, product, (void *[]){&params, &maps}));
    if (in_cluster || !tiling.sliced_tiles) return WEFT_OK;
    // A block has 16 warps, and a tile at most 128 rows.
    unsigned shares = (unsigned)smaller(plan->processors / tiling.sliced_tiles, 8);
    hopper_geometry sum = {tiling.sliced_tiles, shares, 1, HOPPER_F32_THREADS, HOPPER_F32_SHARED_BYTES, 1};
    return hopper_launch(q, plan->sum_slices, sum, (void *[]){&params});
}
