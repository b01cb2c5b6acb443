// Problems that are larger than any memory, and so are only checked and planned.
#include "fixture.h"
#include "groups.h"

// LU and its like need every pair of disjoint blocks of one matrix to be accepted.
static void blocks_of_one_matrix_are_judged_exactly(void **state) {
    (void)state;
    enum { SIZE = 40000, SIDE = 3000 };
    weft_context cpu = open_cpu();
    generator g = generator_for(2, 0);
    // Planning checks overlaps and touches no memory, so the matrix can be larger than any that is there.
    static float anchor;
    weft_view matrix =
        weft_columns(weft_host(&anchor, sizeof(float) * SIZE * SIZE), WEFT_F32, SIZE - 7, SIZE, SIZE);
    for (long i = 0; i < rounds(5000); i++) {
        int64_t m = random_between(&g, 0, 1) ? 1 : SIDE, n = random_between(&g, 1, SIDE),
                k = random_between(&g, 1, SIDE);
        int64_t row = SIDE + random_between(&g, -1, 1) * m + random_between(&g, 0, 1),
                col = random_between(&g, 0, 2L * SIDE);
        bool overlaps = row < SIDE + m && SIDE < row + m && col < SIDE + n && SIDE < col + k;
        weft_matmul_args args = {.a = weft_block(matrix, row, col, m, k),
                                 .b = weft_rows(weft_no_buffer(), WEFT_F32, k, n),
                                 .d = weft_block(matrix, SIDE, SIDE, m, n)};
        size_t count = 0;
        assert_int_equal(weft_candidates(cpu, &args, NULL, NULL, 0, &count),
                         overlaps ? WEFT_INVALID_ARGUMENT : WEFT_OK);
    }
    weft_close(cpu);
}

// Up to the 2^48 elements that a view may have, so that UBSan sees each estimate's arithmetic at its limits.
static problem any_huge_problem(generator *g) {
    static const int64_t SIZES[] = {
        1, 2, 7, 64, 1000, 1 << 16, 1 << 24, (1 << 29) + 1, INT32_MAX, 1LL << 32, 1LL << 40, 1LL << 47};
    static const char *const TYPES_USED[] = {"bf16", "f32", "f64", "c32", "c64", "e4m3", "i8"};
    static const char *const OPTIONS[] = {"",
                                          "",
                                          "invariant",
                                          "bias beta=2",
                                          "a.inc=-1",
                                          "d.order=t",
                                          "precision=fast",
                                          "out=f32 scales=block",
                                          "batch=70000",
                                          "batch=4294967296",
                                          "groups=9",
                                          "groups=70000"};
    static const char *const LAYOUTS[] = {"nn", "nt", "tn", "tt"};
    for (;;) {
        char spelled[128];
        problem key;
        long m = RANDOM_CHOICE(g, SIZES), n = RANDOM_CHOICE(g, SIZES), k = RANDOM_CHOICE(g, SIZES);
        const char *type = RANDOM_CHOICE(g, TYPES_USED), *layout = RANDOM_CHOICE(g, LAYOUTS);
        (void)snprintf(spelled, sizeof spelled, "matmul %s %ldx%ldx%ld layout=%s %s", type, m, n, k, layout,
                       RANDOM_CHOICE(g, OPTIONS));
        if (problem_parse(spelled, &key) == WEFT_OK && check_callable(&key) == WEFT_OK &&
            validate_key(&here.session, &key) == WEFT_OK)
            return key;
    }
}

static void each_offer_for_a_huge_problem_can_be_pinned(void **state) {
    (void)state;
    static candidate ranked[MAX_CANDIDATES], again[MAX_CANDIDATES];
    const device_model *model = &here.session.queue.device->model;
    generator g = generator_for(test_seed(), 3);
    for (long i = 0; i < rounds(1000); i++) {
        problem key = any_huge_problem(&g);
        plan_request request = {.scratch_limit = DEFAULT_SCRATCH_LIMIT};
        int count = 0, pinned = 0;
        assert_ok(planner_rank(device_solvers(), model, &key, &request, ranked, &count));
        assert_true(key.invariant || !ranked[0].declined);
        for (const candidate *c = ranked; c < ranked + count && !c->declined; c++) {
            char name[MAX_SOLVER_NAME + 1];
            text to = text_over(name, sizeof name);
            candidate_name(c, &to);
            request.solver = name;
            if (planner_rank(device_solvers(), model, &key, &request, again, &pinned) != WEFT_OK ||
                again[0].declined)
                fail_msg("'%s' on %s: %s", spell(&key).text, name,
                         pinned && again[0].declined ? again[0].declined : error_reason());
            assert_true(c->us >= 0 && isfinite(c->us));
        }
    }
}

int test_huge(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_one_matrix_are_judged_exactly),
        cmocka_unit_test(each_offer_for_a_huge_problem_can_be_pinned),
    };
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
