// The solver of half_strided.cu. It is what lets an invariant problem run under any scratch limit.
#include "cuda/hopper/half.h"
#include "cuda/hopper/launch.h"

enum { WARPS = 4, THREADS = 32 * WARPS, BLOCKS_ON_PROCESSOR = 4 };

static double least_us(const problem *p, const device_model *model) {
    const double start_us = 4, step_us = 2;
    (void)model;
    return p->invariant ? start_us + step_us * (double)hopper_half_steps(p->k) : INFINITY;
}

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    if (!p->invariant) return "it is only for batch_invariant";
    const char *declined = hopper_half_needs(p, model, fit, n);
    n->operands[SLOT_A] = n->operands[SLOT_B] = (operand_need){0};
    n->max_ld_bytes = 0;
    return declined;
}

static double patches_of(const problem *p) {
    return (double)divide_up(p->m, HOPPER_PATCH_ROWS) * (double)divide_up(p->n, HOPPER_CHUNK) *
           (double)p->batches * (double)p->heads;
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    if (patches_of(core) > 0x1p30) return "it has too many tiles";
    double waves = patches_of(core) / (WARPS * BLOCKS_ON_PROCESSOR * model->processors);
    o->estimate = (estimate){least_us(core, model) * (1 + 8 * waves), waves, 0};
    return NULL;
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)core, (void)o;
    extern const unsigned char hopper_half_strided[];
    static cuda_module module = {.image = hopper_half_strided};
    return cuda_load_kernel(cuda_of(q), &module, "weft_hopper_16_strided", 0, (CUfunction *)state);
}

static weft_status run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    hopper_strided_params params = {
        .a = core->operands[SLOT_A],
        .b = core->operands[SLOT_B],
        .k = (int32_t)core->k,
        .slice_steps =
            (int32_t)divide_up(hopper_half_steps(core->k), hopper_invariant_slices(core->n, core->k)),
        .chunks = hopper_divisor_of((uint32_t)divide_up(core->n, HOPPER_CHUNK)),
        .bands = hopper_divisor_of((uint32_t)divide_up(core->m, HOPPER_PATCH_ROWS)),
        .heads = hopper_divisor_of((uint32_t)core->heads),
        .patches = (uint32_t)patches_of(core),
        .output = hopper_half_output_of(core)};
    int64_t blocks =
        smaller(divide_up(params.patches, WARPS), BLOCKS_ON_PROCESSOR * (int64_t)q->device->model.processors);
    return hopper_launch(q, state, (hopper_geometry){(unsigned)blocks, 1, 1, THREADS, 0, 1},
                         (void *[]){&params});
}

const solver hopper_strided_solver = {.name = "hopper-strided",
                                      .needs = state_needs,
                                      .estimate = make_offer,
                                      .least_us = least_us,
                                      .is_invariant = hopper_half_is_invariant,
                                      .prepare = prepare,
                                      .run = run};
