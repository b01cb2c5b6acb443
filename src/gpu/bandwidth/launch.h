// Loads and launches the kernels of kernels.cu, on either kind of GPU.
#ifndef WEFT_GPU_BANDWIDTH_LAUNCH_H
#define WEFT_GPU_BANDWIDTH_LAUNCH_H

#include "core/solver.h"
#include "gpu/bandwidth/jobs.h"
#include "gpu/device.h"

enum { TENSOR_ARCHITECTURE = 80 }; // The first whose tensor cores these kernels use.

// HIP takes fewer than 2^32 threads in a launch.
enum { MOST_BLOCKS = (1 << 24) - 1 };

// The time that a launch of these kernels saves by overlapping the one before, and that a second one adds.
double launch_gap_us(const device_model *model);
static const double COMBINE_US = 2, MAIL_US = 0.8;

// divide_up for what is never empty, as no size is that a solver sees.
static inline int64_t pieces(int64_t whole, int64_t size) {
    return 1 + (whole - 1) / size;
}

typedef struct shared_memory_limits {
    int of_block, of_processor;
} shared_memory_limits;

shared_memory_limits shared_memory_of(const device_model *model);
// The NVIDIA architecture whose instructions the kernels may use, or 0 on another maker's card.
int nvidia_architecture(const device_model *model);
// Why an operand is not one that the kernels can read as elements of `type`, or NULL.
const char *why_not_elements(const operand *o, weft_type type);

// D has the inputs' type, and the epilogue is only host scalars and a C of that type.
bool has_plain_epilogue(const problem *p);
// What every solver here asks of a product's, or a matrix map's, operands.
const char *bandwidth_product_needs(const problem *p, needs *n);

// Every solver's first setting: the rounds that the first blocks prefetch.
#define AHEAD_SPEC                                                                                           \
    { "ahead", 0, 64, NULL }

typedef struct kernel_launch {
    bandwidth_kernel kernel;
    gpu_grid grid; // No blocks: the launch is left out.
    gpu_kernel loaded;
} kernel_launch;

// Any kernel's second argument.
typedef union bandwidth_job {
    slicing slicing;
    chunk_job chunks;
    group_job groups;
    line_job lines;
    warp_job warps;
    vector_job vector;
} bandwidth_job;

// A prepared core: a kernel, and then perhaps one that combines its slices.
typedef struct bandwidth_plan {
    kernel_launch launches[2];
    int least_architecture; // NVIDIA's, where it counts on instructions that older ones lack.
    bandwidth_job job;
} bandwidth_plan;

// These complete a plan whose first launch and slices are set.
void plan_prefetch(bandwidth_plan *plan, const device_model *model, const settings *s, int resident_blocks,
                   int64_t round_bytes);
bool can_mail(const device_model *model, int64_t letters);
void plan_mail(bandwidth_plan *plan);
// Adds the launch that combines a product's slices, and its scratch. Gives NULL or the reason for declining.
const char *plan_combining(const problem *core, bandwidth_plan *plan, estimate *cost);

// Pure. It fills in a plan that starts as zeros, the estimate and the settings that it chose, or declines.
typedef const char *bandwidth_planner(const problem *core, const device_model *, offer *, bandwidth_plan *);

// A solver's state is its plan. Where the driver compiled an older card's code for this one, the problem is
// planned again for that card, without the settings in the mask `card_settings`.
weft_status bandwidth_prepare(const queue *q, const problem *core, bandwidth_planner *make_plan,
                              uint32_t card_settings, offer *o, void **state);
weft_status bandwidth_run(const queue *q, const problem *core, const offer *o, void *state);
void bandwidth_release(device *on, void *state);

#endif
