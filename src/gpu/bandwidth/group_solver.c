// The solver `group-product`.
#include "gpu/bandwidth/launch.h"
#include "gpu/bandwidth/solvers.h"

static const char *state_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (!p->groups) return "it takes only groups";
    if (has_integer_sums(p)) return "it has no integer sums";
    n->groups = true;
    if (!bandwidth_product_needs(p, n)) return NULL;
    // Staging converts and aligns the inputs, and applies the scales that change along k.
    weft_type type = arithmetic_type(p->arithmetic);
    n->epilogue = has_elementwise_epilogue(p);
    n->operands[SLOT_A] = n->operands[SLOT_B] = (operand_need){.type = type, .alignment = UNIT_BYTES};
    return NULL;
}

// Narrower types are left to the solver that a card may have for them. These are never staged, so no limit on
// scratch can make the call fail.
static bool is_invariant(const problem *p, const device_model *model) {
    (void)model;
    int type = p->operands[SLOT_A].type;
    needs n = {0};
    return p->groups && (type == WEFT_F32 || type == WEFT_F64) && !bandwidth_product_needs(p, &n) &&
           n.epilogue;
}

static const char *make_plan(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    const double rate_share = 0.4, memory_share = 0.5, step_us = 0.7;
    int64_t columns = pieces(p->n, GROUP_TILE), slots = p->m / GROUP_TILE + p->groups;
    if (slots > INT64_MAX / columns) return "it has too many tiles";
    plan->job.groups = (group_job){.tiles = slots * columns, .tile_columns = columns};
    plan->launches[0] = (kernel_launch){.kernel = KERNEL_GROUP_PRODUCT,
                                        .grid = {(unsigned)smaller(slots * columns, MOST_BLOCKS), 1,
                                                 MAX_BLOCK_THREADS, 2 * GROUP_SIDE_BYTES}};
    weft_type type = arithmetic_type(p->arithmetic);
    double flops_per_us = model->flops_per_us[type == WEFT_F64 || type == WEFT_C64 ? RATE_F64 : RATE_F32];
    o->estimate.us = model->launch_us + problem_flops(p) / flops_per_us / rate_share +
                     problem_bytes(p) / model->bytes_per_us / memory_share +
                     (double)pieces(bytes_of(type, p->k), GROUP_STEP_BYTES) * step_us;
    return NULL;
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return make_plan(core, model, o, &(bandwidth_plan){0});
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    TRY(bandwidth_prepare(q, core, make_plan, 0, o, state));
    ((bandwidth_plan *)*state)->job.groups.fault_address = q->device->fault_address;
    return WEFT_OK;
}

const solver group_product_solver = {.name = "group-product",
                                     .needs = state_needs,
                                     .estimate = make_offer,
                                     .is_invariant = is_invariant,
                                     .prepare = prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};
