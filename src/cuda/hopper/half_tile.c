// The solver of half_tile.cu and half_sum.cu.
#include "cuda/hopper/launch.h"
#include "cuda/hopper/tile_choose.h"
#include "cuda/hopper/tile_estimate.h"

static weft_status cut_as_offered(const queue *q, const problem *core, const offer *o,
                                  hopper_tile_problem *facts, hopper_tile_cut *cut) {
    hopper_tile_problem_of(core, &q->device->model, facts);
    return hopper_cut_tiles(facts, o->settings.values, cut)
               ? WEFT_OK
               : FAIL(WEFT_UNSUPPORTED, "the operands are not those that hopper-16 was planned for");
}

static const char *kernel_name(const hopper_tile_cut *cut) {
    if (cut->in_turns) return "weft_hopper_16_turns";
    if (cut->adds_slices) return "weft_hopper_16_invariant";
    if (cut->sides[HOPPER_LEFT].is_shifted) return "weft_hopper_16_shifted";
    return cut->sides[HOPPER_RIGHT].width > HOPPER_NARROW_WIDTH ? "weft_hopper_16_wide"
                                                                : "weft_hopper_16_narrow";
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    extern const unsigned char hopper_half_tile[], hopper_half_sum[];
    static cuda_module module = {.image = hopper_half_tile}, sum_module = {.image = hopper_half_sum};
    hopper_tile_problem facts;
    hopper_tile_cut cut;
    TRY(cut_as_offered(q, core, o, &facts, &cut));
    CUfunction sum = NULL;
    if (cut.partial_bytes) TRY(cuda_load_kernel(cuda_of(q), &sum_module, "weft_hopper_16_sum", 0, &sum));
    TRY(hopper_half_load(q, &module, kernel_name(&cut), o, state));
    ((hopper_half_kernels *)*state)->sum = sum;
    return WEFT_OK;
}

static weft_status add_up_slices(const queue *q, CUfunction kernel, hopper_tile_params *params) {
    const hopper_stages *stages = &params->stages;
    int64_t tiles = params->schedule.sliced_tiles.value << stages->sharing;
    int64_t patches = stages->is_swapped ? 2 * stages->width / HOPPER_PATCH_ROWS
                                         : HOPPER_FINISHING_WARPS * divide_up(stages->width, HOPPER_CHUNK);
    int64_t warps = 2 * (int64_t)HOPPER_FINISHING_WARPS * q->device->model.processors; // That run at once.
    params->patch_warps = 8 * tiles * patches <= warps || params->schedule.slices.value > 12 ? 8
                          : 2 * tiles * patches <= warps                                     ? 2
                                                                                             : 1;
    hopper_geometry size = {(unsigned)tiles,
                            (unsigned)divide_up(patches * params->patch_warps, HOPPER_FINISHING_WARPS),
                            1,
                            HOPPER_FINISHING_WARPS * 32,
                            0,
                            1};
    return hopper_launch(q, kernel, size, (void *[]){params});
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    const hopper_half_kernels *kernels = state;
    hopper_tile_problem facts;
    hopper_tile_cut cut;
    hopper_feed feed;
    TRY(cut_as_offered(q, core, o, &facts, &cut));
    if (!hopper_plan_feed(core, cut.sides, &feed))
        return FAIL(WEFT_UNSUPPORTED, "hopper-16 can't load these operands");
    uint32_t shared_bytes = hopper_place_stages(&feed.stages, (uint32_t)hopper_own_bytes(&cut), cut.stages);
    hopper_maps maps = {0};
    TRY(hopper_start_feed(q, core, kernels->pack, &feed, &maps));
    hopper_tile_params params = {.stages = feed.stages,
                                 .schedule = hopper_schedule_of(&cut.tiling),
                                 .slice_steps = cut.slice_steps,
                                 .partials = q->scratch + cut.packed_bytes,
                                 .output = facts.output};
    // As in hopper-decode, only the last slice is short.
    params.schedule.short_slice_steps = (uint32_t)cut.slice_steps;
    params.schedule.long_slices = 0;
    params.output.staging = cut.staging;
    TRY(hopper_map_output(core, &params.output, &maps));
    unsigned blocks = (unsigned)smaller(params.schedule.items, cut.takers) << cut.sharing;
    hopper_geometry size = {blocks, 1, 1, HOPPER_TILE_THREADS, shared_bytes, 1U << cut.sharing};
    TRY(hopper_launch(q, kernels->matmul, size, (void *[]){&params, &maps}));
    params.output.staging = facts.output.staging;
    return cut.partial_bytes ? add_up_slices(q, kernels->sum, &params) : WEFT_OK;
}

const solver hopper_16_solver = {.name = "hopper-16",
                                 .fits = HOPPER_HALF_FITS,
                                 .settings = HOPPER_TILE_SETTINGS,
                                 .needs = hopper_half_needs,
                                 .estimate = hopper_tile_offer,
                                 .least_us = hopper_tile_least_us,
                                 .is_invariant = hopper_half_is_invariant,
                                 .variants = hopper_tile_variants,
                                 .prepare = prepare,
                                 .run = run,
                                 .release = hopper_half_release};
