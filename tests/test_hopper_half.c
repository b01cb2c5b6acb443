// What the 16-bit solvers choose on an H100, and which solvers an invariant problem can reach.
#include "hopper_plans.h"

#include <stdio.h>

static void test_choices(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"matmul bf16 4x1024x2048 layout=nt", "hopper-decode:fit=least,rows=8"},
        {"matmul bf16 24x512x8192 layout=nt bias act=swiglu", "hopper-decode:fit=least,rows=32"},
        {"matmul bf16 16x248077x2560 layout=nt", "hopper-decode:fit=least,rows=16"},
        // An epilogue after a short k hides behind the other warpgroup's products.
        {"matmul f16 8192x4096x1024 layout=nt bias act=gelu_erf", "turns=1"},
        // A large A that few tiles read is not worth packing, and one that many read is.
        {"matmul bf16 8192x512x30001", "shift=1"},
        {"matmul bf16 6001x6001x6001", "shift=0"},
        // A tile can be just as high as the rows, and few tiles are cut along k.
        {"matmul bf16 208x16384x8192 layout=nt act=silu", "tile=128x208"},
        {"matmul bf16 500x500x60000 layout=nt act=silu", "hopper-16"},
        // Lines that start inside a sector cost L2 so much that more blocks share them.
        {"matmul bf16 776x3792x6152 layout=tn bias act=geglu_tanh", "share=ab4"},
        // Where the vendor is faster.
        {"matmul bf16 768x768x16384 layout=tn", "cublaslt"},
        {"matmul bf16 320x4096x8192 layout=nt", "cublaslt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plan_has(cases[i][0], cases[i][1]);
    cuda_card smaller_card = H100;
    smaller_card.sm_count = 114;
    candidate paired = best_on(cuda_model(&smaller_card, 0),
                               "matmul bf16 776x3792x6152 layout=tn bias act=geglu_tanh", "hopper-16", 0);
    assert_true(strstr(described(paired), "share=a,") || strstr(described(paired), "share=b,"));
    assert_non_null(best_on(cuda_model(&A100, 0), "matmul bf16 64x64x64", "hopper-16", 0).declined);
}

static void test_an_odd_output_needs_no_scratch(void **state) {
    (void)state;
    candidate best = best_for("matmul bf16 2048x50257x1024 layout=nt bias d.align=2", NULL);
    assert_ptr_equal(best.solver, &hopper_16_solver);
    assert_int_equal(best.fit.route, ROUTE_DIRECT);
    assert_int_equal(best.fit.scratch_bytes + best.offer.estimate.scratch, 0);
}

static void test_what_goes_to_a_finish_pass(void **state) {
    (void)state;
    static const char *const cases[] = {"matmul bf16 512x512x512 out=f32 act=gelu_erf",
                                        "matmul bf16 512x512x512 amax", "matmul bf16 512x520x512 act=swiglu",
                                        "matmul bf16 512x512x512 alpha_times"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        candidate best = best_for(cases[i], "hopper-16");
        assert_null(best.declined);
        assert_int_not_equal(best.fit.route, ROUTE_DIRECT);
    }
}

static void test_scaled_inputs_are_not_rounded_to_16_bits(void **state) {
    (void)state;
    assert_non_null(best_for("matmul bf16 512x512x512 scales=nvfp4", "hopper-16").declined);
    assert_non_null(best_for("matmul f16 8x512x512 scale_a.axes=cols", "hopper-decode").declined);
    assert_null(best_for("matmul f16 8x512x512 scales=row", "hopper-decode").declined);
}

static void test_a_limit_on_sms_holds(void **state) {
    (void)state;
    device_model few = cuda_model(&H100, 8);
    assert_null(
        best_on(few, "matmul bf16 8x512x4096 layout=nt", "hopper-decode:columns=64,slices=1", 0).declined);
    assert_non_null(
        best_on(few, "matmul bf16 8x512x4096 layout=nt", "hopper-decode:columns=64,slices=2", 0).declined);
    assert_non_null(
        best_on(cuda_model(&H100, 1), "matmul bf16 512x512x512", "hopper-16:share=a", 0).declined);
    assert_null(best_on(few, "matmul bf16 512x512x512", "hopper-16:share=ab4", 0).declined);
    assert_non_null(
        best_on(cuda_model(&H100, 7), "matmul bf16 512x512x512", "hopper-16:share=ab4", 0).declined);
}

// A block waits for exactly the bytes that its sharers bring, and tells exactly them that it is done.
static void test_sharers_bring_a_side_between_them(void **state) {
    (void)state;
    static const char *const problems[] = {"matmul bf16 600x704x512 layout=nt",
                                           "matmul bf16 600x704x512 layout=tn",
                                           "matmul bf16 600x704x512 act=swiglu"};
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        for (const setting_choice *share = HOPPER_SHARES; share->name; share++) {
            problem p = parsed(problems[i]);
            const hopper_side_request requests[] = {
                {.operand = SLOT_A, .width = 128, .sharing = hopper_sharing(share->value, SLOT_A)},
                {.operand = SLOT_B,
                 .width = 256,
                 .pairs_gates = true,
                 .sharing = hopper_sharing(share->value, SLOT_B)}};
            hopper_feed feed;
            assert_true(hopper_plan_feed(&p, requests, &feed));
            const hopper_side *sides = feed.stages.sides;
            assert_int_equal(sides[0].sharers & sides[1].sharers & ~1U, 0);
            assert_int_equal(__builtin_popcount(sides[0].sharers | sides[1].sharers | 1),
                             1 + feed.stages.neighbours);
            for (int which = 0; which < HOPPER_SIDES; which++) {
                const hopper_side *side = &sides[which];
                assert_int_equal(side->series * side->boxes * side->box_bytes,
                                 requests[which].width * HOPPER_LINE_BYTES);
                assert_int_equal(__builtin_popcount(side->sharers | 1) * side->own_series, side->series);
                if (side->trimmed_run)
                    assert_int_equal(side->stand_in < side->extent, sides[0].sharing && sides[1].sharing);
            }
        }
}

static void test_invariant_problems_keep_their_order_of_summation(void **state) {
    (void)state;
    static const char *const rests[] = {"x256x7168 layout=nt", "x4099x1001 d.order=t",
                                        "x2048x2048 layout=tn"};
    for (size_t i = 0; i < COUNT_OF(rests); i++)
        for (int m = 1; m < 100000; m = 3 * m - 1) {
            char spelled[96];
            (void)snprintf(spelled, sizeof spelled, "matmul bf16 %d%s invariant", m, rests[i]);
            candidate best = best_for(spelled, NULL);
            assert_null(best.declined);
            assert_true(best.solver == &hopper_16_solver || best.solver == &hopper_decode_solver);
            assert_true(best.fit.whole.m == m && best.fit.panel.n == best.fit.whole.n &&
                        best.fit.panel.k == best.fit.whole.k);
        }
    assert_int_equal(hopper_invariant_slices(256, 7168), 8);
    assert_non_null(best_for("matmul bf16 8x256x7168 invariant", "hopper-decode:slices=4").declined);
    assert_non_null(best_for("matmul bf16 8x256x7168 invariant", "hopper-16:tile=128x256,slices=1").declined);
    assert_plan_has("matmul f32 1x256x7168 invariant", "splitk=8");
    assert_plan_has("matmul f32 100x256x7168 invariant", "splitk=8");
}

static void test_invariance_is_never_given_up(void **state) {
    (void)state;
    assert_non_null(best_for("matmul bf16 512x512x512 invariant", "cublaslt").declined);
    assert_ptr_equal(best_for("matmul f64 512x512x512 invariant", NULL).solver, &general_solver);
    candidate elsewhere = best_on(cuda_model(&A100, 0), "matmul bf16 512x512x512 invariant", NULL, 0);
    assert_null(elsewhere.declined);
    assert_ptr_equal(elsewhere.solver, &general_solver);
}

static void test_an_invariant_problem_runs_under_any_limit(void **state) {
    (void)state;
    static const struct {
        const char *type, *rest;
        bool needs_scratch;
    } cases[] = {{"bf16", "x511x511", false},
                 {"bf16", "x512x512 a.inc=2 b.inc=3 bias act=swiglu", false},
                 {"f16", "x512x512 act=relu save_z", true},
                 {"f32", "x512x512 a.inc=2", true},
                 {"f32", "x511x511 b.inc=2", true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (uint64_t limit = 0; limit < 4 << 20; limit = 2 * limit + 700) {
            int on_general = 0, count = 0;
            for (int m = 1; m < 10000; m = 5 * m - 1, count++) {
                char spelled[96];
                (void)snprintf(spelled, sizeof spelled, "matmul %s %d%s invariant", cases[i].type, m,
                               cases[i].rest);
                candidate best = best_on(cuda_model(&H100, 0), spelled, NULL, limit);
                assert_null(best.declined);
                on_general += best.solver == &general_solver;
            }
            // Its bits are its own, so it takes every m or none.
            assert_true(on_general == 0 || on_general == count);
            if (!limit || limit > 2 << 20) assert_int_equal(on_general > 0, !limit && cases[i].needs_scratch);
        }
}

// A plan tries few settings, and a pin searches all that it leaves open.
static void test_the_short_search_finds_good_settings(void **state) {
    (void)state;
    for (int m = 130; m < 9000; m = m * 7 / 4)
        for (int n = 264; n < 30000; n = n * 3 + 8) {
            char spelled[96];
            (void)snprintf(spelled, sizeof spelled, "matmul bf16 %dx%dx%d layout=nt", m, n,
                           2048 + m % 4 * 1001);
            double least =
                fmin(best_for(spelled, "hopper-16:swap=0").us, best_for(spelled, "hopper-16:swap=1").us);
            assert_true(best_for(spelled, "hopper-16").us < 1.15 * least);
        }
}

static void test_a_staged_b_is_not_constant(void **state) {
    (void)state;
    static const char *const cases[] = {"matmul bf16 8x512x512 constant",
                                        "matmul bf16 8x512x512 constant b.inc=2"};
    for (int is_staged = 0; is_staged < 2; is_staged++) {
        candidate best = best_for(cases[is_staged], "hopper-decode");
        problem key, core;
        assert_ok(problem_parse(cases[is_staged], &key));
        assert_true(fit_core(&best.fit, &key, 0, &core));
        assert_int_equal(core.constant, !is_staged);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_choices),
        cmocka_unit_test(test_an_odd_output_needs_no_scratch),
        cmocka_unit_test(test_what_goes_to_a_finish_pass),
        cmocka_unit_test(test_scaled_inputs_are_not_rounded_to_16_bits),
        cmocka_unit_test(test_a_limit_on_sms_holds),
        cmocka_unit_test(test_sharers_bring_a_side_between_them),
        cmocka_unit_test(test_invariant_problems_keep_their_order_of_summation),
        cmocka_unit_test(test_invariance_is_never_given_up),
        cmocka_unit_test(test_an_invariant_problem_runs_under_any_limit),
        cmocka_unit_test(test_the_short_search_finds_good_settings),
        cmocka_unit_test(test_a_staged_b_is_not_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
