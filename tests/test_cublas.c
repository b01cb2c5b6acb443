// How the cuBLAS solvers fit problems to an H100, what their settings need, and the faults that they avoid.
#include "core/general.h"
#include "cuda/cublas/faults.h"
#include "cuda/cublas/settings.h"
#include "plans.h"

#include <stdio.h>
#include <stdlib.h>

static const solver *const SOLVERS[] = {&cublaslt_solver, &cublas_solver, &general_solver, NULL};

static candidate best_for(const char *spelling, const char *pin, uint64_t scratch_limit) {
    return best_among(SOLVERS, cuda_model(&H100, 0), spelling,
                      (plan_request){.solver = pin, .scratch_limit = scratch_limit});
}

static void test_fits(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"matmul bf16 4096x4096x4096 layout=nt", "cublaslt:fit=least "},
        {"matmul bf16 4095x4095x4095 layout=nt", "cublaslt:fit=aligned stage a, b; repack d"},
        {"matmul bf16 1x4096x4095 layout=nt", "cublaslt:fit=least "},
        {"matmul bf16 197x64x197 batch=768", "cublaslt:fit=least "},
        {"matmul f32 4095x4095x4095", "cublaslt:fit=least "},
        {"matmul f32 4096x4096x4096 precision=bf16", "cublaslt:fit=wide stage a, b"},
        {"matmul bf16 4096x4096x4096 bias beta=1 act=gelu_tanh z", "cublaslt:fit=least "},
        {"matmul bf16 4096x4096x4096 act=gelu_tanh backward", "cublaslt:fit=least "},
        {"matmul f32 4096x4096x4096 act=gelu_tanh", "cublaslt:fit=least finish in place"},
        {"matmul bf16 4096x4096x4096 act=gelu_erf", "cublaslt:fit=least finish"},
        {"matmul bf16 4096x4096x4096 act=relu", "cublaslt:fit=least "},
        {"matmul bf16 4096x4096x4096 beta=1 c_is_d", "cublaslt:fit=least finish"},
        {"matmul bf16 4096x4096x4095 layout=tn", "cublaslt:fit=least "},
        {"matmul bf16 4096x4096x4095 layout=nt a.ld=4096 b.ld=4096", "cublaslt:fit=aligned stage a, b"},
        {"nrm2 f32 1000000", "general "},
        {"matmul bf16 72x80x96 layout=nt bias.align=2 beta=1", "cublaslt:fit=least stage bias"},
        {"matmul bf16 4096x4096x4096 bias.type=f32", "cublaslt:fit=least finish"},
        {"matmul bf16 4096x4096x4096 alpha_times", "cublaslt:fit=least finish"},
        {"matmul e4m3 4096x4096x4096 layout=nt out=bf16 scales=block", "cublaslt:fit=least "},
        {"matmul e4m3 4096x4096x4096 layout=nt out=bf16 scales=row", "cublaslt:fit=least "},
        {"matmul e4m3 4096x4096x4096 layout=nt out=bf16 scales=tensor scale_a.align=4",
         "cublaslt:fit=least stage scale_a"},
        {"matmul e4m3 4096x4096x4096 out=bf16", "cublaslt:fit=least stage b"},
        {"matmul i8 4096x4100x4100 layout=nt out=i32", "cublaslt:fit=aligned stage a, b"},
        {"matmul i8 8x1444x1284 layout=nt out=i32", "cublaslt:fit=least "},
        {"matmul f64 4096x4096x4096 b_is_a triangle=lower", "cublas:fit=least "},
        {"gemv f32 8192x8192 inc=-2", "cublas:fit=least "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *found = described(best_for(cases[i][0], NULL, DEFAULT_SCRATCH_LIMIT));
        if (strcmp(found, cases[i][1]) != 0) fail_msg("%s gets %s", cases[i][0], found);
    }
}

static void test_no_large_matmul_is_left_to_the_general_solver(void **state) {
    (void)state;
    static const char *const types[] = {"f16",
                                        "bf16",
                                        "f32",
                                        "f64",
                                        "c32 a.conj",
                                        "c64",
                                        "i8 out=i32",
                                        "i8 out=i8",
                                        "e4m3 out=e4m3",
                                        "e5m2 out=f16",
                                        "e4m3fnuz out=f32",
                                        "e2m1 out=bf16 scales=nvfp4",
                                        "e4m3 out=bf16 scales=mx",
                                        "e4m3 out=bf16 scales=block",
                                        "bf16 b.type=i8",
                                        "f16 b.type=e2m1"};
    static const char *const rest[] = {"",
                                       "layout=tn batch=3",
                                       "layout=nt d.order=t a.inc=-2",
                                       "beta=2 bias",
                                       "triangle=upper",
                                       "heads=2 batch=2 b.axes=rows,cols,head"};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (size_t r = 0; r < COUNT_OF(rest); r++) {
            char spelling[256];
            int type_length = (int)strcspn(types[t], " ");
            (void)snprintf(spelling, sizeof spelling, "matmul %.*s 9001x9001x5001%s %s", type_length,
                           types[t], types[t] + type_length, rest[r]);
            if (!best_for(spelling, NULL, DEFAULT_SCRATCH_LIMIT).solver->is_vendor) fail_msg("%s", spelling);
        }
    }
}

static void test_a_plain_matmul_needs_no_scratch(void **state) {
    (void)state;
    candidate best = best_for("matmul bf16 4095x4095x4095 layout=nt", NULL, 0);
    assert_ptr_equal(best.solver, &cublaslt_solver);
    assert_int_equal(best.fit.scratch_bytes + best.offer.estimate.scratch, 0);
}

// Times of cuBLAS 13.1's default on an H100.
static void test_estimates_are_near_measured_times(void **state) {
    (void)state;
    static const struct {
        const char *problem;
        double us;
    } cases[] = {
        {"matmul bf16 512x512x512 layout=nt", 3.78},
        {"matmul bf16 4096x4096x4096 layout=nt", 178.6},
        {"matmul bf16 8x4096x14336 layout=nt", 43.7},
        {"matmul bf16 4095x4095x4095 layout=nt", 1018},
        {"matmul bf16 4096x4100x4100 layout=nt", 528},
        {"matmul bf16 16x16x16 batch=60000", 181.8},
        {"matmul f32 4096x4096x4096", 2641},
        {"matmul f64 64x64x64 batch=5000", 165},
        {"matmul e4m3 4096x4096x4096 layout=nt out=bf16", 101.4},
        {"matmul e4m3 64x2048x7168 layout=nt out=bf16 scales=block", 15.8},
        {"matmul e4m3 2x1648x9792 layout=nt out=bf16 scales=row", 25.9},
        {"matmul i8 16x4096x4096 layout=nt out=i32", 10.5},
        {"matmul i8 4096x4100x4100 layout=nt out=i32", 321},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double us = best_for(cases[i].problem, "cublaslt:fit=least", DEFAULT_SCRATCH_LIMIT).us;
        if (fabs(log(us / cases[i].us)) > log(1.25))
            fail_msg("%s is estimated at %.1f us", cases[i].problem, us);
    }
}

static lt_call lt_call_for(const problem *p) {
    device_model model = cuda_model(&H100, 0);
    lt_features features = cublaslt_vendor.features(&model);
    lt_call call;
    assert_null(lt_call_of(p, &features, &model, &call));
    return call;
}

static double tiled_us(const char *spelling, int64_t algorithm, int tile, int cluster, int splits) {
    device_model model = cuda_model(&H100, 0);
    problem key = parsed(spelling);
    lt_call call = lt_call_for(&key);
    settings kernel = {.values = {[SETTING_ALGO] = algorithm,
                                  [SETTING_TILE] = tile,
                                  [SETTING_CLUSTER] = cluster,
                                  [SETTING_SPLITK] = splits}};
    return cublaslt_tiled_us(&call, &kernel, &model);
}

// Of each pair of f16, the heuristic of cuBLAS 13.1 lists the slower first.
static void test_a_kernels_estimate_follows_its_tile(void **state) {
    (void)state;
    static const struct {
        const char *problem;
        int tile, cluster, splits;
        double measured_us;
    } cases[] = {
        {"matmul f16 320x9848x14632 layout=tt", CUBLASLT_MATMUL_TILE_384x64, CUBLASLT_CLUSTER_SHAPE_2x1x1, 1,
         289},
        {"matmul f16 320x9848x14632 layout=tt", CUBLASLT_MATMUL_TILE_160x192, CUBLASLT_CLUSTER_SHAPE_2x1x1, 1,
         158},
        {"matmul f16 824x464x12344 layout=tn", CUBLASLT_MATMUL_TILE_96x64, CUBLASLT_CLUSTER_SHAPE_1x1x1, 2,
         44.0},
        {"matmul f16 824x464x12344 layout=tn", CUBLASLT_MATMUL_TILE_128x96, CUBLASLT_CLUSTER_SHAPE_4x2x1, 3,
         24.6},
        {"matmul e4m3 2976x3920x16400 layout=nt out=bf16 scales=row", CUBLASLT_MATMUL_TILE_128x128,
         CUBLASLT_CLUSTER_SHAPE_1x1x1, 1, 545},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double us = tiled_us(cases[i].problem, CUBLASLT_HOPPER_ALGORITHM, cases[i].tile, cases[i].cluster,
                             cases[i].splits);
        if (!(fabs(log(us / cases[i].measured_us)) < 0.2))
            fail_msg("%s: %.1f us, but %.1f were measured", cases[i].problem, us, cases[i].measured_us);
    }
    const int tile = CUBLASLT_MATMUL_TILE_128x128;
    assert_true(isnan(tiled_us("matmul f16 512x512x512", 21, tile, 0, 1)));
    assert_true(isnan(tiled_us("matmul e4m3 512x512x512 layout=nt out=bf16 precision=fp8-fast",
                               CUBLASLT_HOPPER_ALGORITHM, tile, 0, 1)));
    assert_true(isnan(tiled_us("matmul f32 512x512x512", CUBLASLT_HOPPER_ALGORITHM, tile, 0, 1)));
    assert_true(isnan(tiled_us("matmul f16 512x512x512", CUBLASLT_HOPPER_ALGORITHM, UINT16_MAX, 0, 1)));
}

static void test_a_pin_needs_the_permissions_that_it_uses(void **state) {
    (void)state;
    // The problem, what makes the settings right, the settings, and the reason without that.
    static const char *const cases[][4] = {
        {"matmul f32 64x64x64", "precision=tf32", "compute=tf32", "permission tf32"},
        {"matmul f16 64x64x64", "precision=f16-sums", "compute=f16-sums", "permission f16-sums"},
        {"matmul f16 64x64x64", "precision=f16-sums", "splitk=2,reduction=inplace", "partial sums"},
        {"matmul bf16 64x64x64", "out=f32", "reductions=7", "partial sums"},
        {"matmul e4m3 64x64x64 layout=nt out=f16", "precision=fp8-fast", "fast_accum=1",
         "permission fp8-fast"},
        {"matmul f64 64x64x64", "precision=emulation", "compute=fixed-point,mantissa=fixed",
         "permission emulation"},
        {"matmul f32 64x64x63", "a.ld=64", "align_a=16", "promises more"},
        {"matmul f32 64x64x64", NULL, "compute=f64", "other types"},
        {"matmul f32 64x64x64 precision=emulation", NULL, "compute=bf16x9", "card lacks"},
        {"matmul f64 64x64x64 precision=emulation", NULL, "strategy=eager", "needs compute"},
        {"matmul f32 64x64x64", NULL, "search=by-algo", "needs algo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char pin[128];
        char permitted[128];
        (void)snprintf(pin, sizeof pin, "cublaslt:fit=least,%s", cases[i][2]);
        const char *why = best_for(cases[i][0], pin, DEFAULT_SCRATCH_LIMIT).declined;
        if (!why || !strstr(why, cases[i][3]))
            fail_msg("%s on %s: %s", pin, cases[i][0], why ? why : "accepted");
        if (!cases[i][1]) continue;
        (void)snprintf(permitted, sizeof permitted, "%s %s", cases[i][0], cases[i][1]);
        why = best_for(permitted, pin, DEFAULT_SCRATCH_LIMIT).declined;
        if (why) fail_msg("%s on %s: %s", pin, permitted, why);
    }
}

static bool has_fault(const char *spelling, int version) {
    problem p = parsed(spelling);
    lt_call call = lt_call_for(&p);
    return cublas_call_fault(version, &call.gemm, &p) ||
           cublaslt_call_fault(version, &call, &(settings){0}) ||
           cublaslt_algorithm_fault(version, &call, 66, 1);
}

static void test_faults_end_with_the_release_that_fixed_them(void **state) {
    (void)state;
    static const struct {
        const char *problem;
        int last_wrong, first_right;
    } cases[] = {
        {"matmul i8 64x64x64 layout=nt out=i32", 130000, 130002},
        {"matmul bf16 1x64x64 bias", 120803, 120804},
        {"matmul f32 1x65536x65536", 120803, 120804},
        {"matmul e4m3 64x64x64 layout=nt out=bf16 act=gelu_tanh beta=1 c_is_d", 120302, 120304},
        {"matmul e4m3 64x64x64 layout=nt out=bf16 scales=row", 120805, 120900},
        {"matmul bf16 2x64x64 a.ld=1073741824", 130201, 130300},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!has_fault(cases[i].problem, cases[i].last_wrong) ||
            has_fault(cases[i].problem, cases[i].first_right))
            fail_msg("%s", cases[i].problem);
    problem thin = parsed("matmul bf16 64x64x1 act=gelu_tanh backward");
    lt_call call = lt_call_for(&thin);
    assert_non_null(cublaslt_call_fault(130700, &call, &(settings){0}));
    assert_false(cublaslt_search_spoils_captures(130400));
    assert_true(cublaslt_search_spoils_captures(130600));
    assert_false(cublaslt_search_spoils_captures(130700));
}

static void test_algorithm_66_splits_k_unevenly_only_where_that_is_right(void **state) {
    (void)state;
    problem p = parsed("matmul bf16 64x64x4098");
    lt_call call = lt_call_for(&p);
    assert_non_null(cublaslt_algorithm_fault(130100, &call, 66, 4)); // Four times 1024, and 2 left over.
    assert_null(cublaslt_algorithm_fault(130100, &call, 66, 2));
    assert_null(cublaslt_algorithm_fault(130100, &call, 66, 5));
    assert_null(cublaslt_algorithm_fault(130100, &call, 21, 4));
    assert_null(cublaslt_algorithm_fault(120600, &call, 66, 4));
}

static void test_an_epilogue_gets_only_algorithms_that_keep_the_contract(void **state) {
    (void)state;
    static const struct {
        const char *problem;
        int id, splits;
        bool is_right;
    } cases[] = {
        {"matmul bf16 64x64x64 bias act=gelu_tanh", 66, 2, true},
        {"matmul bf16 64x64x64 bias act=gelu_tanh", 13, 1, false},
        {"matmul bf16 64x64x64 bias", 24, 1, true},
        {"matmul bf16 64x64x64 bias", 24, 2, false},
        {"matmul bf16 64x64x64 bias out=f32", 24, 2, true},
        {"matmul bf16 64x64x64 bias beta=1", 23, 1, false},
        {"matmul bf16 64x64x64 act=gelu_tanh backward", 66, 1, false},
        {"matmul bf16 64x64x64 act=gelu_tanh backward", 39, 1, true},
        {"matmul f32 64x64x64 act=relu", 20, 1, false},
        {"matmul f32 64x64x64 act=relu", 55, 1, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        problem p = parsed(cases[i].problem);
        lt_call call = lt_call_for(&p);
        if (!cublaslt_algorithm_fault(130100, &call, cases[i].id, cases[i].splits) != cases[i].is_right)
            fail_msg("algorithm %d on %s", cases[i].id, cases[i].problem);
    }
}

static void test_three_products_for_a_complex_one_need_a_permission(void **state) {
    (void)state;
    problem p = parsed("matmul c64 64x64x64");
    lt_call call = lt_call_for(&p);
    assert_true(cublaslt_forbidden_numerics(&call, &p) & CUBLASLT_NUMERICAL_IMPL_FLAGS_GAUSSIAN);
    assert_non_null(cublas_vendor.why_not(&call.gemm, &p));
    p.precision = WEFT_ALLOW_EMULATION;
    assert_false(cublaslt_forbidden_numerics(&call, &p) & CUBLASLT_NUMERICAL_IMPL_FLAGS_GAUSSIAN);
    assert_null(cublas_vendor.why_not(&call.gemm, &p));
}

static void test_the_environment_grants_no_permission(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"NVIDIA_TF32_OVERRIDE", "matmul f32 8x8x8", "matmul f32 8x8x8 precision=tf32"},
        {"CUBLAS_EMULATE_SINGLE_PRECISION", "matmul c32 8x8x8", "matmul c32 8x8x8 precision=emulation"},
        {"CUBLAS_EMULATE_DOUBLE_PRECISION", "matmul f64 8x8x8", "matmul f64 8x8x8 precision=emulation"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(cases[i][0], "1", 1);
        assert_true(has_fault(cases[i][1], 130100));
        assert_false(has_fault(cases[i][2], 130100));
        assert_false(has_fault("matmul bf16 8x8x8", 130100));
        setenv(cases[i][0], "0", 1);
        assert_false(has_fault(cases[i][1], 130100));
    }
}

// Its setters check each attribute's id and size, and need no GPU.
static void test_the_real_library_takes_every_attribute(void **state) {
    (void)state;
    if (cublaslt_load() != WEFT_OK || !cublaslt.new_emulation) skip();
    problem p = parsed("matmul e4m3 64x256x256 layout=nt out=bf16 scales=block bias act=gelu_tanh z beta=1");
    lt_matmul m = {.vendor = &cublaslt_vendor, .call = lt_call_for(&p)};
    for (int i = LT_SHARED_SETTINGS; i < SETTING_COUNT; i++)
        setting_set(&m.settings, i, 1);
    assert_int_equal(lt_matmul_open(&m, &p), WEFT_OK);
    assert_non_null(m.extra);
    lt_matmul_close(&m);

    void *preference = NULL;
    assert_int_equal(cublaslt.shared.new_preference(&preference), 0);
    assert_int_equal(cublaslt_apply(&m.settings, OF_PREFERENCE, preference), 0);
    cublaslt.shared.free_preference(preference);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fits),
        cmocka_unit_test(test_no_large_matmul_is_left_to_the_general_solver),
        cmocka_unit_test(test_a_plain_matmul_needs_no_scratch),
        cmocka_unit_test(test_estimates_are_near_measured_times),
        cmocka_unit_test(test_a_kernels_estimate_follows_its_tile),
        cmocka_unit_test(test_a_pin_needs_the_permissions_that_it_uses),
        cmocka_unit_test(test_faults_end_with_the_release_that_fixed_them),
        cmocka_unit_test(test_algorithm_66_splits_k_unevenly_only_where_that_is_right),
        cmocka_unit_test(test_an_epilogue_gets_only_algorithms_that_keep_the_contract),
        cmocka_unit_test(test_three_products_for_a_complex_one_need_a_permission),
        cmocka_unit_test(test_the_environment_grants_no_permission),
        cmocka_unit_test(test_the_real_library_takes_every_attribute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
