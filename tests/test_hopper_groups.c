// What hopper-groups chooses on an H100, and that no epilogue, layout or size leaves groups to `general`.
#include "hopper_plans.h"

static void test_choices(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"matmul bf16 32768x3072x1024 layout=nt groups=8 bias act=gelu_erf", "turns=1"},
        {"matmul f32 4096x14336x4096 layout=nt groups=8", "hopper-f32:fit=fused,tile=128x128,swap=1"},
        {"matmul f32 256x1536x2048 layout=nt groups=128", "hopper-f32:fit=fused,tile=128x64,swap=1"},
        {"matmul bf16 100x640x512 layout=nt groups=4", "tile=128x64,share=none,counter=0"},
        {"matmul f16 900x4096x4096 layout=nt groups=96", "share=none,counter=1"},
        // Weights that would have to be transposed are packed only where many rows use them.
        {"matmul e4m3 900x4096x4096 groups=96 out=bf16", "hopper-groups-turned"},
        {"matmul e4m3 60000x4096x4096 groups=4 out=bf16", "hopper-groups:"},
        {"matmul bf16 30000x4096x2048 groups=48 act=swiglu", "tile=128x256"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plan_has(cases[i][0], cases[i][1]);
    assert_non_null(best_for("matmul bf16 512x512x512", "hopper-groups").declined);
    assert_non_null(
        best_on(cuda_model(&A100, 0), "matmul bf16 64x64x64 groups=2", "hopper-groups", 0).declined);
}

static void test_large_problems_reach_it_within_the_scratch_limit(void **state) {
    (void)state;
    static const char *const cases[] = {
        "matmul bf16 65536x4096x4096 layout=nt groups=64 act=swiglu save_z",
        "matmul bf16 65536x4096x4096 layout=nt groups=64 act=swiglu save_z invariant",
        "matmul bf16 65536x4096x4096 layout=tn groups=64",
        "matmul f16 65536x4098x4097 layout=nt groups=64 act=swiglu",
        "matmul e4m3 65536x4096x4096 layout=nt groups=64 scales=block act=swiglu computed scale_d.block=1x32",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        candidate best = best_for(cases[i], NULL);
        assert_ptr_equal(best.solver, &hopper_groups_solver);
        assert_true(best.fit.scratch_bytes + best.offer.estimate.scratch <= DEFAULT_SCRATCH_LIMIT);
    }
}

static void test_any_a_runs_with_no_scratch(void **state) {
    (void)state;
    static const char *const cases[] = {"matmul bf16 9000x1024x1024 layout=nt groups=16 invariant",
                                        "matmul bf16 9000x1024x1024 layout=tt groups=16",
                                        "matmul bf16 9000x1024x1023 groups=16"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        candidate best = best_on(cuda_model(&H100, 0), cases[i], NULL, 0);
        assert_null(best.declined);
        assert_ptr_equal(best.solver, &hopper_groups_solver);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_choices),
        cmocka_unit_test(test_large_problems_reach_it_within_the_scratch_limit),
        cmocka_unit_test(test_any_a_runs_with_no_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
