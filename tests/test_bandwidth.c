// The planner's choices for problems that are bound by memory, on described cards.
#include "cuda/device.h"
#include "gpu/bandwidth/box_layout.h"
#include "gpu/bandwidth/chunk_plan.h"
#include "plans.h"

#include <stdio.h>

static device_model card_of(int major, int minor) {
    cuda_card card = H100;
    card.major = major, card.minor = minor;
    return cuda_model(&card, 0);
}

static candidate best_for(const device_model *model, const char *spelled, plan_request request) {
    return best_among(cuda_backend.solvers, *model, spelled, request);
}

static void assert_chosen(const device_model *model, const char *spelled, const char *start_of_name) {
    const char *name =
        described(best_for(model, spelled, (plan_request){.scratch_limit = DEFAULT_SCRATCH_LIMIT}));
    if (strncmp(name, start_of_name, strlen(start_of_name)) != 0) fail_msg("%s gets %s", spelled, name);
}

static void each_kind_of_problem_gets_its_solver(void **state) {
    (void)state;
    static const char *const CHOICES[][2] = {
        {"matmul f32 3x3x3 batch=1000000", "chunk-product"},
        {"matmul c64 5x2x7 layout=tt batch=30000 a.axes=rows,cols", "chunk-product"},
        {"matmul bf16 16x16x16 batch=60000", "chunk-product:tile=16x16"},
        {"matmul f32 9x9x9 batch=100000 bias act=relu", "chunk-product"},
        {"matmul f64 4000001x8x8 layout=tn", "chunk-product"},
        {"matmul f16 5x3000001x11", "chunk-product"},
        {"matmul f64 2x8x8000000", "chunk-sum"},
        {"matmul f32 8x8x4000000 layout=tn b_is_a", "chunk-sum"},
        {"gemv f32 8192x8192", "matrix-vector"},
        {"ger f64 3000x2001 inc=2", "outer-product"},
        {"matmul f64 5214036x27x64 layout=tt", "chunk-product"},
        {"axpy f32 1000000 alpha_times", "vector-map"},
        {"nrm2 f64 100000", "vector-reduce"},
        {"dot f32 1000", "vector-reduce:slices=1"},
        {"matmul f64 4096x4096x4096", "cublas"},
        {"matmul f64 64x64x64 batch=5000", "cublas"},
    };
    device_model h100 = card_of(9, 0);
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++)
        assert_chosen(&h100, CHOICES[i][0], CHOICES[i][1]);
}

static void a_card_without_the_instruction_gets_no_tensor_tile(void **state) {
    (void)state;
    device_model turing = card_of(7, 5);
    plan_request request = {.solver = "chunk-product:tile=16x16"};
    assert_non_null(best_for(&turing, "matmul f16 16x16x16 batch=60000", request).declined);
    request.solver = "chunk-product";
    assert_null(best_for(&turing, "matmul f16 16x16x16 batch=60000", request).declined);
}

static void long_sums_keep_within_any_scratch_limit(void **state) {
    (void)state;
    device_model a100 = card_of(8, 0);
    static const char *const SUMS[][2] = {{"matmul f32 8x8x4000000 layout=tn", "chunk-sum"},
                                          {"nrm2 f32 100000000", "vector-reduce"}};
    for (size_t i = 0; i < COUNT_OF(SUMS); i++) {
        double slower_us = INFINITY;
        for (uint64_t limit = 0; limit < 1 << 20; limit = limit * 300 + 1000) {
            candidate best =
                best_for(&a100, SUMS[i][0], (plan_request){.solver = SUMS[i][1], .scratch_limit = limit});
            assert_null(best.declined);
            assert_true(best.offer.estimate.scratch <= limit && best.us < slower_us);
            slower_us = best.us;
        }
    }
}

static void an_h100_shares_short_sums_without_scratch(void **state) {
    (void)state;
    device_model h100 = card_of(9, 0);
    static const char *const SUMS[] = {"nrm2 f32 100000000", "dot f64 100000", "gemv f32 20x50000"};
    for (size_t i = 0; i < COUNT_OF(SUMS); i++) {
        candidate usual = best_for(&h100, SUMS[i], (plan_request){.scratch_limit = DEFAULT_SCRATCH_LIMIT});
        assert_int_equal(usual.offer.estimate.scratch, 0);
        assert_true(best_for(&h100, SUMS[i], (plan_request){0}).us == usual.us);
    }
}

static void every_small_size_fits_an_h100(void **state) {
    (void)state;
    static const char *const FLOATS[] = {"f16", "f32", "f64", "c32", "c64"}, *const LAYOUTS[] = {"nn", "nt",
                                                                                                 "tn", "tt"};
    device_model h100 = card_of(9, 0);
    for (int size = 0; size < 32 * 32 * 32; size++) {
        char spelled[96];
        (void)snprintf(spelled, sizeof spelled, "matmul %s %dx%dx%d layout=%s batch=1000000 beta=1",
                       FLOATS[size % 5], size / 1024 + 1, size / 32 % 32 + 1, size % 32 + 1,
                       LAYOUTS[size / 5 % 4]);
        problem core = parsed(spelled);
        offer o = {0};
        bandwidth_plan made;
        const char *why = plan_chunks(&core, &h100, false, &o, &made);
        if (why) fail_msg("%s: %s", spelled, why);
        assert_true(made.job.chunks.slicing.is_plain);
        assert_in_range(made.launches[0].grid.shared_bytes, 1, shared_memory_of(&h100).of_block);
    }
}

static void division_by_a_reciprocal_is_exact(void **state) {
    (void)state;
    for (int value = 1; value < 1 << 15; value++) {
        divisor by = divisor_of(value);
        for (uint64_t multiple = (uint64_t)value; multiple <= 1 << 16; multiple += (uint64_t)value) {
            assert_int_equal(multiple * by.reciprocal >> 32, (multiple - 1) / by.value);
            assert_int_equal((multiple + 1) * by.reciprocal >> 32, multiple / by.value);
        }
    }
}

static void groups_take_the_tensor_cores_where_those_are_no_slower(void **state) {
    (void)state;
    const device_model h100 = card_of(9, 0), for_graphics = card_of(8, 6), older = card_of(7, 5);
    assert_chosen(&h100, "matmul f64 8192x2048x2048 groups=8", "group-product:tile=128");
    assert_chosen(&h100, "matmul c64 200x130x5000 groups=5", "group-product:tile=32");
    assert_chosen(&h100, "matmul f32 8192x2048x96 groups=16", "group-product:tile");
    assert_declined(best_for(&for_graphics, "matmul f64 64x64x64 groups=8",
                             (plan_request){.solver = "group-product:tile=128"}),
                    "the largest tile", "shared memory");
    assert_chosen(&for_graphics, "matmul f32 8192x2048x96 groups=16", "group-product ");
    assert_chosen(&older, "matmul f64 8192x2048x2048 groups=8", "group-product ");
    assert_chosen(&h100, "matmul f64 256x1536x2048 layout=nt groups=128", "group-product");
    // Most of these groups are empty, which each solver's estimate must know.
    assert_chosen(&h100, "matmul f32 32x4096x1024 layout=nt groups=256", "hopper-f32");
    assert_chosen(&older, "matmul f32 256x1536x2048 layout=nt groups=128", "group-product");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_problem_gets_its_solver),
        cmocka_unit_test(a_card_without_the_instruction_gets_no_tensor_tile),
        cmocka_unit_test(long_sums_keep_within_any_scratch_limit),
        cmocka_unit_test(an_h100_shares_short_sums_without_scratch),
        cmocka_unit_test(groups_take_the_tensor_cores_where_those_are_no_slower),
        cmocka_unit_test(every_small_size_fits_an_h100),
        cmocka_unit_test(division_by_a_reciprocal_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
