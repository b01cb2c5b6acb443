// The solver `group-product`.
#include "core/blas_call.h"
#include "gpu/bandwidth/launch.h"
#include "gpu/bandwidth/solvers.h"

enum { SETTING_TILE };
enum { LARGEST_TILE = 128 };
static const setting_choice SIZES[] = {{"128", LARGEST_TILE}, {"64", 64}, {"32", 32}, {0}};
static const setting_spec SETTINGS[] = {{"tile", .choices = SIZES}, {0}};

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

// Where f64 is far slower than f32, as on most cards for graphics, 32-bit types keep to the ordinary cores.
static bool takes_tensor_cores(weft_type type, const device_model *model) {
    return nvidia_architecture(model) >= TENSOR_ARCHITECTURE && type > WEFT_BF16 &&
           (BIT(type) & DOUBLE_TYPES || model->flops_per_us[RATE_F64] >= model->flops_per_us[RATE_F32]);
}

static double ordinary_us(const problem *p, const device_model *model) {
    const double rate_share = 0.4, memory_share = 0.5, step_us = 0.7;
    weft_type type = arithmetic_type(p->arithmetic);
    double flops_per_us = model->flops_per_us[BIT(type) & DOUBLE_TYPES ? RATE_F64 : RATE_F32];
    return model->launch_us + problem_flops(p) / flops_per_us / rate_share +
           problem_bytes(p) / model->bytes_per_us / memory_share +
           (double)pieces(bytes_of(type, p->k), GROUP_STEP_BYTES) * step_us;
}

static int ring_bytes(weft_type type, int size) {
    int element = (int)bytes_of(type, 1);
    return GROUP_STAGES(size) * (GROUP_RING_SIDE_BYTES(element, GROUP_TENSOR_ROWS(type, size)) +
                                 GROUP_RING_SIDE_BYTES(element, size));
}

// Fitted to 210 timings on an H100, half of which it predicts to within 7%.
static double tensor_us(const problem *p, const device_model *model, int size) {
    const double start_us = 1.85, slowness = 1.19, line_us = 0.00283, lone_step_us = 0.164,
                 tile_start_us = 0.89, output_us = 0.000286, tail = 0.66, memory = 1.2, slot_us = 1.13;
    weft_type type = p->operands[SLOT_A].type;
    double m = (double)p->m, n = (double)p->n, k = (double)p->k, element = (double)bytes_of(type, 1);
    double used_groups = problem_used_groups(p), mean_rows = m / used_groups;
    double height = GROUP_TENSOR_ROWS(type, size), down = fmax(1, mean_rows / height + 0.5);
    double rows = fmin(fmax(GROUP_ROUND, mean_rows + GROUP_ROUND / 2.0) / down, height);
    double across = (double)pieces(p->n, size) / model->processors, waves = used_groups * down * across;

    double steps = ceil(k * element / GROUP_STEP_BYTES), resident = size == LARGEST_TILE ? 1 : 2;
    double products_us = slowness * rows * size * GROUP_STEP_BYTES / element * (is_complex(type) ? 8 : 2) *
                         model->processors / model->flops_per_us[RATE_F64];
    double loads_us = (fmin(rows, mean_rows) + fmin(size, n)) * line_us,
           ends_us = tile_start_us + rows * size * output_us;
    double tile_us = steps * overlapped_us(products_us, loads_us) + ends_us / resident;
    double busy_us = (waves + tail * fmin(1, waves)) * tile_us +
                     (floor(m / height) + (double)p->groups) * across * slot_us;
    return start_us +
           all_overlapped_us(busy_us, steps * (products_us + lone_step_us) + ends_us,
                             memory * element * (used_groups * n * k + m * k + m * n) / model->bytes_per_us);
}

// 0 if none fits. `us` gets its time.
static int best_size(const problem *p, const device_model *model, const settings *s, double *us) {
    int best = 0;
    for (const setting_choice *size = SIZES; size->name; size++) {
        if (setting_or(s, SETTING_TILE, size->value) != size->value ||
            ring_bytes(p->operands[SLOT_A].type, (int)size->value) > shared_memory_of(model).of_block)
            continue;
        double own_us = tensor_us(p, model, (int)size->value);
        if (!best || own_us < *us) best = (int)size->value, *us = own_us;
    }
    return best;
}

static const char *make_plan(const problem *p, const device_model *model, offer *o, bandwidth_plan *plan) {
    weft_type type = p->operands[SLOT_A].type;
    int size = GROUP_TILE, rows = GROUP_TILE;
    kernel_launch *launch = &plan->launches[0];
    *launch = (kernel_launch){.kernel = KERNEL_GROUP_PRODUCT,
                              .grid = {0, 1, MAX_BLOCK_THREADS, 2 * GROUP_SIDE_BYTES}};
    if (takes_tensor_cores(type, model)) {
        size = best_size(p, model, &o->settings, &o->estimate.us);
        if (!size) return "that tile needs more shared memory than the card has";
        rows = GROUP_TENSOR_ROWS(type, size);
        launch->kernel = KERNEL_GROUP_TENSOR_32 + size / 64;
        launch->grid.shared_bytes = (unsigned)ring_bytes(type, size);
        plan->least_architecture = TENSOR_ARCHITECTURE;
        setting_set(&o->settings, SETTING_TILE, size);
    } else {
        if (setting_or(&o->settings, SETTING_TILE, size) != size)
            return "on the ordinary cores its tile is 64";
        o->estimate.us = ordinary_us(p, model);
    }
    int64_t columns = pieces(p->n, size), slots = p->m / rows + p->groups;
    if (slots > INT64_MAX / columns) return "it has too many tiles";
    launch->grid.blocks = (unsigned)smaller(slots * columns, MOST_BLOCKS);
    plan->job.groups = (group_job){
        .only_scales = !has(p, SLOT_C) && has_plain_epilogue(p), .slots = slots, .tile_columns = columns};
    return NULL;
}

static const char *make_offer(const problem *core, const device_model *model, offer *o) {
    return make_plan(core, model, o, &(bandwidth_plan){0});
}

static int list_variants(const queue *q, const problem *core, const offer *base, offer *variants,
                         int capacity) {
    int count = 0;
    for (const setting_choice *size = SIZES; size->name && count < capacity && !base->settings.given;
         size++) {
        variants[count] = *base;
        setting_set(&variants[count].settings, SETTING_TILE, size->value);
        count += !make_offer(core, &q->device->model, &variants[count]);
    }
    return count;
}

static weft_status prepare(const queue *q, const problem *core, offer *o, void **state) {
    TRY(bandwidth_prepare(q, core, make_plan, BIT(SETTING_TILE), o, state));
    ((bandwidth_plan *)*state)->job.groups.fault_address = q->device->fault_address;
    return WEFT_OK;
}

const solver group_product_solver = {.name = "group-product",
                                     .settings = SETTINGS,
                                     .needs = state_needs,
                                     .estimate = make_offer,
                                     .is_invariant = is_invariant,
                                     .variants = list_variants,
                                     .prepare = prepare,
                                     .run = bandwidth_run,
                                     .release = bandwidth_release};
