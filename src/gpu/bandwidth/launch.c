#include "gpu/bandwidth/launch.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAIL_ARCHITECTURE = 90, // The first with atomics of 16 bytes.
    PREFETCHED_SHARE = 4,   // Of the cache, which the kernel before is still using.
    MOST_EARLY_ROUNDS = 16,
};

int nvidia_architecture(const device_model *model) {
    return strncmp(model->target, "sm_", 3) == 0 ? model->architecture : 0;
}

double launch_gap_us(const device_model *model) {
    return nvidia_architecture(model) >= OVERLAPPING_ARCHITECTURE ? 0.5 : 0;
}

shared_memory_limits shared_memory_of(const device_model *model) {
    int architecture = nvidia_architecture(model);
    if (architecture < 80) return (shared_memory_limits){64 << 10, 64 << 10};
    int kib = architecture == 80 ? 164 : architecture >= 90 && architecture < 120 ? 228 : 100;
    return (shared_memory_limits){(kib - 1) << 10, kib << 10};
}

const char *why_not_elements(const operand *o, weft_type type) {
    if (type < WEFT_F16 || type > WEFT_C64) return "it takes only floats of 16 bits or more";
    if (o->type != type) return "its operands must have one type";
    return o->address % (uint64_t)bytes_of(type, 1) ? "complex elements must be aligned to their size" : NULL;
}

bool has_plain_epilogue(const problem *p) {
    weft_type type = p->operands[SLOT_A].type;
    for (slot which = SLOT_C; which <= SLOT_D; which++) {
        const operand *o = &p->operands[which];
        if (o->type && (why_not_elements(o, type) || (o->batch_stride | o->row_stride | o->col_stride) < 0))
            return false;
    }
    return has_only(p, ((2U << SLOT_D) - 1) | 1U << SLOT_OFFSETS) && !p->activation && !p->triangle;
}

const char *bandwidth_product_needs(const problem *p, needs *n) {
    weft_type type = p->operands[SLOT_A].type;
    const char *why = why_not_elements(&p->operands[SLOT_A], type);
    if (!why && kind_of(p) == KIND_MATMUL) why = why_not_elements(&p->operands[SLOT_B], type);
    if (why) return why;
    if (scale_runs_along_k(p, SLOT_SCALE_A) || scale_runs_along_k(p, SLOT_SCALE_B))
        return "it takes no scales that change along k";
    n->epilogue = has_elementwise_epilogue(p);
    for (slot which = 0; which < SLOT_COUNT; which++)
        n->operands[which].conjugate = CONJUGATE_ANY;
    return NULL;
}

void plan_prefetch(bandwidth_plan *plan, const device_model *model, const settings *s, int resident_blocks,
                   int64_t round_bytes) {
    if (nvidia_architecture(model) < OVERLAPPING_ARCHITECTURE) return;
    gpu_grid grid = plan->launches[0].grid;
    int64_t in_all = larger((int64_t)model->cache_bytes / PREFETCHED_SHARE / round_bytes, 1);
    int64_t blocks = smaller(
        smaller((int64_t)grid.blocks * grid.slices, (int64_t)model->processors * resident_blocks), in_all);
    int64_t rounds = in_all / blocks;
    plan->job.slicing.early_blocks = (int16_t)blocks;
    plan->job.slicing.early_rounds = (int16_t)setting_or(s, 0, smaller(rounds, MOST_EARLY_ROUNDS));
}

bool can_mail(const device_model *model, int64_t letters) {
    return nvidia_architecture(model) >= MAIL_ARCHITECTURE && letters <= MOST_LETTERS;
}

void plan_mail(bandwidth_plan *plan) {
    plan->job.slicing.tag = 1; // Each run puts its own here.
    plan->launches[0].grid.slices++;
    plan->least_architecture = MAIL_ARCHITECTURE;
}

const char *plan_combining(const problem *core, bandwidth_plan *plan, estimate *cost) {
    int32_t slices = plan->job.slicing.slices;
    int64_t outputs = core->batches * core->m * core->n, blocks = pieces(outputs, combined_outputs(slices));
    if (blocks > MOST_BLOCKS) return "it has too many outputs for this epilogue";
    plan->launches[1] =
        (kernel_launch){.kernel = KERNEL_CHUNK_COMBINE,
                        .grid = {(unsigned)blocks, 1, MAX_BLOCK_THREADS, MAX_BLOCK_THREADS * UNIT_BYTES}};
    cost->scratch = (uint64_t)bytes_of(arithmetic_type(core->arithmetic), outputs * slices);
    return NULL;
}

static weft_status load(gpu_device *gpu, weft_type type, kernel_launch *launch) {
    static const char *const NAMES[BANDWIDTH_KERNELS] = {
        "chunk_product",  "chunk_fused",   "chunk_sum",       "chunk_combine",   "lines_along",
        "lines_across",   "lines_outer",   "warp_product",    "vector_map",      "vector_reduce",
        "vector_combine", "group_product", "group_tensor_32", "group_tensor_64", "group_tensor_128"};
    _Atomic(void *) *known = &gpu->bandwidth[type - WEFT_F16][launch->kernel];
    launch->loaded.function = *known;
    launch->loaded.architecture = gpu->portable_architecture;
    if (launch->loaded.function) return WEFT_OK;
    char name[32];
    (void)snprintf(name, sizeof name, "%s_%s", NAMES[launch->kernel], TYPES[type].name);
    bool is_roomy = launch->kernel <= KERNEL_CHUNK_SUM || launch->kernel >= KERNEL_GROUP_TENSOR_32;
    int shared_bytes = is_roomy ? shared_memory_of(&gpu->base.model).of_block : 0;
    TRY(gpu->runtime->load_bandwidth(gpu, type, name, shared_bytes, &launch->loaded));
    gpu->portable_architecture = launch->loaded.architecture;
    *known = launch->loaded.function;
    return WEFT_OK;
}

weft_status bandwidth_prepare(const queue *q, const problem *core, bandwidth_planner *make_plan,
                              uint32_t card_settings, offer *o, void **state) {
    device_model model = q->device->model;
    bandwidth_plan plan;
    for (;;) {
        plan = (bandwidth_plan){0};
        const char *why = make_plan(core, &model, o, &plan);
        if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
        for (size_t i = 0; i < COUNT_OF(plan.launches) && plan.launches[i].grid.blocks; i++)
            TRY(load(gpu_of(q), core->operands[SLOT_A].type, &plan.launches[i]));
        model.architecture = plan.launches[0].loaded.architecture;
        if (model.architecture >= plan.least_architecture) break;
        o->settings.given &= ~card_settings;
    }
    *state = malloc(sizeof plan);
    if (!*state) return OUT_OF_HOST_MEMORY();
    memcpy(*state, &plan, sizeof plan);
    return WEFT_OK;
}

// A stream keeps to one mailbox, which so stays in the cache, and which other streams seldom use.
static uint64_t new_tag(const void *stream) {
    static _Atomic uint64_t launches;
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return ++launches * MAILBOXES + ((uintptr_t)stream * golden_ratio >> 32) % MAILBOXES;
}

weft_status bandwidth_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    bandwidth_plan plan = *(const bandwidth_plan *)state;
    plan.job.slicing.partials = q->scratch;
    if (plan.job.slicing.tag) plan.job.slicing.tag = new_tag(q->stream);
    void *arguments[] = {(void *)core, &plan.job};
    for (size_t i = 0; i < COUNT_OF(plan.launches) && plan.launches[i].grid.blocks; i++)
        TRY(gpu_launch(q, plan.launches[i].loaded, plan.launches[i].grid, arguments));
    return WEFT_OK;
}

void bandwidth_release(device *on, void *state) {
    (void)on;
    free(state);
}
