// What the planner chooses for fp8 and int8 on an H100.
#include "hopper_plans.h"

#include <stdio.h>

static void test_who_runs_what(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"matmul e4m3 8x4096x4096 layout=nt out=bf16", "hopper-decode:fit=least"},
        {"matmul e4m3 48x2048x7168 layout=nt out=bf16 scales=block", "hopper-decode:fit=least"},
        {"matmul i8 3000x3000x3000 out=i32", "hopper-8:fit=least"},
        {"matmul e5m2 2049x2051x2053 layout=tn out=f16", "hopper-8:fit=least"},
        {"matmul e4m3 4096x8192x2048 layout=nt out=e4m3 scales=block act=swiglu computed scale_d.block=1x128",
         "hopper-8:fit=least,tile=128x256"},
        // Where the vendor is faster, or alone.
        {"matmul e4m3 2352x576x960 layout=nt out=bf16", "cublaslt"},
        {"matmul e4m3 4096x4096x4096 layout=nt out=bf16 scales=mx", "cublaslt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plan_has(cases[i][0], cases[i][1]);
}

static void test_what_is_fused(void **state) {
    (void)state;
    static const struct {
        const char *words;
        bool by_tiles, by_decode;
    } cases[] = {
        {"out=bf16 scales=row bias beta=2 act=gelu_erf", true, true},
        {"out=e4m3 scales=block scale_d.axes=rows amax act=swiglu", true, true},
        {"out=i8 computed scale_d.block=1x128", true, false},
        {"out=e4m3 computed scale_d.block=1x128 invariant", false, false},
        {"out=e4m3 computed scale_d.block=1x32", false, false},
        {"out=e4m3 scale_d.axes=cols", false, false},
        {"out=f32 act=silu", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char spelled[200];
        (void)snprintf(spelled, sizeof spelled, "matmul e4m3 64x4096x1024 layout=nt %s", cases[i].words);
        candidate tiles = best_for(spelled, "hopper-8"), decode = best_for(spelled, "hopper-decode");
        if (tiles.declined || (tiles.fit.route == ROUTE_DIRECT) != cases[i].by_tiles || decode.declined ||
            (decode.fit.route == ROUTE_DIRECT) != cases[i].by_decode)
            fail_msg("%s", spelled);
    }
}

static void test_few_rows_read_weights_of_either_order_in_place(void **state) {
    (void)state;
    assert_int_equal(best_for("matmul i8 16x4096x4096 out=i32", NULL).offer.estimate.scratch, 0);
    assert_int_equal(best_for("matmul e4m3 16x4096x4096 out=bf16 scales=block", NULL).offer.estimate.scratch,
                     0);
}

static void test_a_scratch_limit_leaves_packing_to_panels(void **state) {
    (void)state;
    const uint64_t limit = 8 << 20;
    candidate best = best_on(cuda_model(&H100, 0), "matmul e4m3 4096x4096x4096 out=bf16", "hopper-8", limit);
    assert_null(best.declined);
    assert_int_equal(best.fit.staged, 1U << SLOT_B);
    assert_true(best.fit.scratch_bytes + best.offer.estimate.scratch <= limit);
}

static void test_what_they_decline(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"matmul e4m3fnuz 512x512x512 out=bf16", "hopper-8", "two of e4m3 or e5m2"},
        {"matmul e4m3 512x512x512 out=bf16 b.type=i8", "hopper-decode", "two of e4m3 or e5m2"},
        {"matmul e4m3 512x512x512 out=bf16 scales=mx", "hopper-8", "blocks of 128"},
        {"matmul e4m3 512x512x512 out=bf16 scales=block scale_b.block=128x1", "hopper-8:tile=128x256",
         "don't suit"},
        {"matmul i8 8x512x513 layout=nt out=i32", "hopper-decode:fit=least,shift=1", "don't suit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_declined(best_for(cases[i][0], cases[i][1]), cases[i][0], cases[i][2]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_who_runs_what),
        cmocka_unit_test(test_what_is_fused),
        cmocka_unit_test(test_few_rows_read_weights_of_either_order_in_place),
        cmocka_unit_test(test_a_scratch_limit_leaves_packing_to_panels),
        cmocka_unit_test(test_what_they_decline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
