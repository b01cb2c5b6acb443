// A plain description of a device. Estimates are arithmetic on it, so they can be tested without the device.
#ifndef WEFT_CORE_MODEL_H
#define WEFT_CORE_MODEL_H

#include "core/problem.h"

typedef enum rate { RATE_8_BIT, RATE_16_BIT, RATE_TF32, RATE_F32, RATE_F64, RATE_COUNT } rate;

typedef struct device_model {
    char name[112];
    char target[32];  // Such as "sm_90" or "gfx942". Empty on the CPU.
    int architecture; // NVIDIA: 90 for compute capability 9.0. AMD: 0x942 for gfx942.
    int processors;   // SMs, compute units or cores, after the context's limit.
    int all_processors;
    bool is_gpu;
    uint64_t memory_bytes, cache_bytes;
    double launch_us;
    double bytes_per_us;
    double flops_per_us[RATE_COUNT]; // What the hardware's own units sustain on `processors`.
} device_model;

// The units that the hardware has for a problem's inputs, given its permissions.
rate native_rate(const problem *p);
// The time of one launch that reaches these shares of the native rate and of the memory's.
double roofline_us(const problem *p, const device_model *model, double rate_share, double memory_share);

// Limits that overlap in part add up to a little more than the larger: equal ones to 19% more, or 9%.
static inline double overlapped_us(double first, double second) {
    first *= first, second *= second;
    return sqrt(sqrt(first * first + second * second));
}

static inline double closely_overlapped_us(double first, double second) {
    return sqrt(overlapped_us(first * first, second * second));
}

static inline double all_overlapped_us(double first, double second, double third) {
    return overlapped_us(overlapped_us(first, second), third);
}

// How many times as long one processor's tensor cores take as an H100's, on which estimates were fitted.
static inline double tensor_slowness(const device_model *model) {
    return 800e6 / 132 * model->processors / model->flops_per_us[RATE_16_BIT];
}

#endif
