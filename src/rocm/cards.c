#include "rocm/cards.h"

#include "core/blas_call.h"

#include <stdio.h>
#include <stdlib.h>

enum { FNUZ = BIT(WEFT_E4M3_FNUZ) | BIT(WEFT_E5M2_FNUZ), OCP = BIT(WEFT_E4M3) | BIT(WEFT_E5M2) };

// Rates are nominal ones, in the order 8-bit, 16-bit, TF32, f32, f64. They only rank solvers.
// On Radeon, HIP's processor is a pair of compute units.
static const card_family FAMILIES[] = {
    {0x908, 0x908, .is_instinct = true, .has_hipblaslt = true, .flops_per_clock = {1024, 1024, 256, 256, 64},
     .transfers_per_clock = 2},
    {0x90a, 0x90a, .is_instinct = true, .has_hipblaslt = true, .flushes_f16 = true,
     .flops_per_clock = {1024, 1024, 256, 256, 256}, .transfers_per_clock = 2},
    {0x940, 0x942, .is_instinct = true, .has_hipblaslt = true, .has_tf32 = true, .fp8_types = FNUZ,
     .flops_per_clock = {4096, 2048, 1024, 256, 256}, .transfers_per_clock = 4},
    {0x950, 0x950, .is_instinct = true, .has_hipblaslt = true, .rocblas_uses_hipblaslt = true,
     .fp8_types = OCP, .flops_per_clock = {8192, 4096, 256, 256, 128}, .transfers_per_clock = 4},
    {0x1000, 0x10ff, .flops_per_clock = {1024, 512, 256, 256, 16}, .transfers_per_clock = 16},
    {0x1100, 0x11ff, .has_hipblaslt = true, .flops_per_clock = {1024, 1024, 256, 256, 8},
     .transfers_per_clock = 16},
    {0x1200, 0x12ff, .has_hipblaslt = true, .rocblas_uses_hipblaslt = true, .fp8_types = OCP,
     .flops_per_clock = {4096, 2048, 256, 256, 8}, .transfers_per_clock = 16},
    {0, 0x907, .flops_per_clock = {256, 256, 128, 128, 16}, .transfers_per_clock = 2},
    // An unknown card may use whatever the libraries have kernel files for.
    {0, INT32_MAX, .has_hipblaslt = true, .rocblas_uses_hipblaslt = true,
     .flops_per_clock = {1024, 1024, 256, 256, 8}, .transfers_per_clock = 16},
};

const card_family *family_of(const device_model *model) {
    const card_family *family = FAMILIES;
    while (model->architecture < family->first || model->architecture > family->last)
        family++;
    return family;
}

device_model rocm_model(const hip_properties *card, int sm_limit) {
    device_model model = {.is_gpu = true,
                          .all_processors = card->processors,
                          .memory_bytes = card->memory_bytes,
                          .cache_bytes = (uint64_t)card->cache_bytes,
                          .launch_us = 4};
    (void)snprintf(model.name, sizeof model.name, "%.*s", (int)sizeof model.name - 1, card->name);
    (void)snprintf(model.target, sizeof model.target, "%.*s", (int)strcspn(card->isa, ":"), card->isa);
    model.architecture = (int)(strtoul(model.target + strlen("gfx"), NULL, 16) & INT32_MAX);
    model.processors = sm_limit > 0 && sm_limit < card->processors ? sm_limit : card->processors;

    // Integrated GPUs and virtual machines may report no clocks.
    const card_family *family = family_of(&model);
    double mhz = fmax(card->clock_khz / 1e3, 500), memory_mhz = fmax(card->memory_clock_khz / 1e3, 500);
    model.bytes_per_us = memory_mhz * family->transfers_per_clock * fmax(card->memory_bus_bits, 64) / 8;
    for (rate r = 0; r < RATE_COUNT; r++)
        model.flops_per_us[r] = mhz * model.processors * family->flops_per_clock[r];
    return model;
}

uint32_t rocm_narrow_types(const device_model *model) {
    return BIT(WEFT_F32) | BIT(WEFT_BF16) | BIT(WEFT_I8) |
           (family_of(model)->flushes_f16 ? 0 : BIT(WEFT_F16));
}

uint64_t rocm_workspace_bytes(const device_model *model) {
    return family_of(model)->is_instinct ? 32 << 20 : 4 << 20;
}

static void lower(int64_t *limit, int64_t most) {
    *limit = *limit ? smaller(*limit, most) : most;
}

// The faults start at 2^24 tiles of output, or a stride of 2^32. vendor_limits has bounded each matrix.
void rocm_limit_panels(const problem *p, needs *n) {
    enum { SMALLEST_TILE = 16, MOST_TILES = 1 << 23 };
    if (kind_of(p) != KIND_MATMUL) return;
    lower(&n->max_size, (int64_t)MOST_TILES * 2);
    lower(&n->max_batches, larger(1, MOST_TILES / (p->m / SMALLEST_TILE + 1) / (p->n / SMALLEST_TILE + 1)));
    for (slot which = SLOT_A; which <= SLOT_D; which++)
        if (p->operands[which].batch_stride > UINT32_MAX) n->max_batches = 1;
}
