// Calls that other libraries refuse or get wrong, each with the result that it must have.
#include "check/check.h"

// The values of A, B and C. Scales are 1, and the bias counts up from `bias` in steps of `bias_step`.
typedef struct constants {
    double a, b, c, bias, bias_step;
} constants;

static double constant_value(const void *values, slot which, position at, generator *g) {
    (void)g;
    const constants *given = values;
    switch (which) {
    case SLOT_A: return given->a;
    case SLOT_B: return given->b;
    case SLOT_C: return given->c;
    case SLOT_BIAS: return given->bias + given->bias_step * (double)at.col;
    default: return 1;
    }
}

// The first half of the sum alone passes f16's largest value.
static double opposed_halves(const void *unused, slot which, position at, generator *g) {
    (void)unused;
    (void)g;
    return which == SLOT_B && at.row >= 256 ? -32 : 32;
}

static double uniform_value(const void *unused, slot which, position at, generator *g) {
    (void)unused;
    (void)which;
    (void)at;
    return random_uniform(g, -1, 1);
}

// clang-format off
static const struct {
    const char *pattern;
    constants given;
    double result, error;
} CONSTANT_CASES[] = {
    {"matmul e4m3 64x64x64 layout={nn|nt|tn|tt} out=bf16 scales=tensor", {.a = 1, .b = 1}, 64, 0},
    {"matmul e4m3 {63x64x64|64x63x64} layout=nt out=bf16 scales=tensor", {.a = 1, .b = 1}, 64, 0},
    {"matmul f32 1x1x1", {.a = 1024.5, .b = 1}, 1024.5, 0},
    {"matmul f32 225x1x4 batch={65535|65536}", {.a = 1, .b = 1}, 4, 0},
    {"matmul f16 64x64x64 bias {a|b|d}.align=2", {.a = 1, .b = 1}, 64, 0},
    {"matmul f16 64x64x64 bias.align=2", {.a = 1, .b = 1, .bias = 1}, 65, 0},
    {"matmul f32 3x3x0 beta=1", {.c = 5}, 5, 0},
    {"matmul f16 {8x8x8 batch=0|0x8x8|8x0x8}", {.a = 1, .b = 1}, 0, 0},
    {"nrm2 f32 1", {.a = 1e20}, 1e20F, 0},
    {"matmul f32 32x32x32 batch=32 a.axes=rows,cols", {.a = 1, .b = 1}, 32, 0},
    {"matmul bf16 64x64x64 out=f32 bias.type=bf16", {.a = 1, .b = 1, .bias = 0.5}, 64.5, 0},
    {"matmul f32 1x1x1 act=gelu_erf {|bias}", {.a = 1, .b = 1}, 0.841345, 1e-6},
    {"matmul f32 1x1x1 act=gelu_tanh {|bias}", {.a = 1, .b = 1}, 0.841192, 1e-6},
    {"matmul f32 1x1x1 act=gelu_erf", {.a = -2.7, .b = 1}, -0.009361, 1e-6},
    {"matmul f32 1x1x1 act=gelu_tanh", {.a = -2.7, .b = 1}, -0.008888, 1e-6},
    // Every byte is 0x40 in both.
    {"matmul e4m3fnuz 16x16x16 out=f32 scales=tensor", {.a = 1, .b = 1}, 16, 0},
    {"matmul e4m3 16x16x16 out=f32 scales=tensor", {.a = 2, .b = 2}, 64, 0},
};
// clang-format on

static check_case giving(double result, recipe data) {
    return (check_case){.recipe = data, .is_exempt_from_quick = true, .column_count = 1, .columns = {result}};
}

static void check_constants(checker *c) {
    for (size_t i = 0; i < COUNT_OF(CONSTANT_CASES); i++) {
        check_case how =
            giving(CONSTANT_CASES[i].result,
                   (recipe){.override = constant_value, .override_context = &CONSTANT_CASES[i].given});
        how.column_error = CONSTANT_CASES[i].error;
        check_pattern(c, &how, CONSTANT_CASES[i].pattern);
    }
    static const constants COUNTING_BIAS = {.a = 1, .b = 1, .bias = 1, .bias_step = 1},
                           NAN_IN_C = {.a = 1, .b = 1, .c = NAN};
    check_case how = {.recipe = {.override = constant_value, .override_context = &COUNTING_BIAS},
                      .column_count = 3,
                      .columns = {9, 10, 11}};
    check_pattern(c, &how, "matmul f32 4x3x8 bias {|act=relu}");
    how = giving(8,
                 (recipe){.data = DATA_ZERO_BETA, .override = constant_value, .override_context = &NAN_IN_C});
    check_pattern(c, &how, "matmul f16 8x8x8 beta=2 {|c_is_d}");
}

static void check_sums(checker *c) {
    check_pattern(c, &(check_case){0}, "matmul i8 8x64x64 out=i32");
    check_pattern(c, &(check_case){0}, "matmul f32 5x5x5 bias");
    check_case how = giving(0, (recipe){.override = opposed_halves});
    check_pattern(c, &how, "matmul f16 64x64x512");
    // Sums in f32 are off by less than this before D is rounded, and partial sums in bf16 by about 0.1.
    how = (check_case){.recipe.override = uniform_value, .max_error = 0.004};
    check_pattern(c, &how, "matmul bf16 64x4096x14336 layout=nt");
    how = (check_case){.recipe.data = DATA_TINY_SCALES};
    check_pattern(c, &how, "matmul e5m2 96x128x512 layout=nt out=bf16 scales=tensor b.type=e4m3");
}

// Special data puts e4m3's largest value among small ones, which the tensor cores then cut short by up to 1.
static void check_fp8_outliers(checker *c) {
    static const char SPELLED[] = "matmul e4m3 512x512x128 layout=nt out=f32";
    check_case how = {.recipe.data = DATA_SPECIAL};
    check_pattern(c, &how, SPELLED);
    if (c->solvers || strcmp(c->machine->session.queue.device->backend->name, "cuda") != 0) return;
    how.max_error = 0.125;
    c->solvers = "cublaslt:fit=wide";
    check_pattern(c, &how, SPELLED);
    c->solvers = NULL;
}

static void check_scratch_and_graphs(checker *c) {
    check_case how = giving(8192, (recipe){.data = DATA_ONES});
    how.is_captured = true;
    check_pattern(c, &how, "matmul f32 64x64x8192");
    how.is_captured = false;
    how.scratch = CALLERS_SCRATCH;
    how.scratch_bytes = 4 << 20;
    check_pattern(c, &how, "matmul bf16 64x64x8192");
    check_pattern(c, &(check_case){.recipe.data = DATA_INTEGERS, .is_captured = true},
                  "matmul bf16 640x640x32768");
}

static void check_large(checker *c) {
    check_case how = giving(65133, (recipe){.data = DATA_ONES});
    how.is_large = true;
    check_pattern(c, &how, "{gemv f32 35783x65133|matmul f32 35783x1x65133}");
    how.columns[0] = 48;
    check_pattern(c, &how, "matmul bf16 4194432x256x48 layout=tt d.order=t");
    how = (check_case){.recipe.data = DATA_TINY_SCALES, .is_large = true};
    if (!c->machine->info.is_gpu) return;
    check_pattern(c, &how, "matmul e5m2 9216x3072x16384 layout=nt out=bf16 scales=tensor b.type=e4m3");
    how = (check_case){.is_large = true, .runs = 1000};
    check_pattern(c, &how, "matmul e4m3 8192x512x4096 layout=nt out=bf16 scales=block");
}

void check_pitfalls(checker *c) {
    check_constants(c);
    check_sums(c);
    check_fp8_outliers(c);
    check_scratch_and_graphs(c);
    check_large(c);
}
