// What hopper-f32 chooses on an H100, and that its schedules cover each problem exactly once.
#include "cuda/hopper/f32_borrow.h"
#include "cuda/hopper/f32_choose.h"
#include "hopper_plans.h"

static void test_choices(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        // The smaller operand is the one that is split ahead.
        {"matmul f32 16384x4096x768 layout=nt", "hopper-f32:fit=fused,tile=128x128,swap=0,presplit=1"},
        {"matmul f32 4096x50257x768 layout=nt", "hopper-f32:fit=fused,tile=128x128,swap=1,presplit=1"},
        // A narrow side becomes the tiles' width.
        {"matmul f32 180x12000x4000", "hopper-f32:fit=fused,tile=128x96,swap=1,presplit=1"},
        // Too few tiles for the card are cut along k: a few times in a cluster, or often through scratch.
        {"matmul f32 1000x1000x1000 layout=nt", "splitk=2,sum=cluster"},
        {"matmul f32 256x256x16384 layout=tn", "presplit=0,splitk=32,sum=scratch"},
        {"matmul f32 400x900x800", "hopper-f32"},
        {"matmul f32 4095x4095x4095 a.align=4 b.align=4", "hopper-f32"},
        // The shared epilogue is fused where k is long enough to hide it.
        {"matmul f32 8192x8192x4096 bias beta=1 act=gelu_erf out=bf16", "hopper-f32:fit=fused"},
        {"matmul f32 4096x4096x256 out=bf16", "hopper-f32:fit=bare"},
        {"matmul c32 1024x1024x1024 layout=tn a.conj", "hopper-f32"},
        // `fast` is taken only where it gains, and never where it would change a row's bits with m.
        {"matmul f32 2048x2048x2048 precision=fast", "products=3"},
        {"matmul f32 512x512x512 precision=fast", "products=6"},
        {"matmul f32 2048x2048x2048 precision=fast invariant", "products=6"},
        {"matmul f32 8x4096x4096 layout=nt invariant", "tile=128x32,swap=1,presplit=0,splitk=3"},
        // Where the vendor is faster.
        {"matmul f32 64x64x128", "cublaslt"},
        {"matmul f32 4096x4096x4096 layout=nt precision=tf32", "cublaslt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plan_has(cases[i][0], cases[i][1]);
}

static void test_what_it_declines(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"matmul f32 4096x4096x127", "hopper-f32", "accuracy contract"},
        {"matmul f32 4096x4096x4096 precision=native", "hopper-f32", "native"},
        {"matmul f64 4096x4096x4096", "hopper-f32", "f32 or c32 matrices only"},
        {"matmul c32 4096x4096x63", "hopper-f32", "accuracy contract"},
        {"matmul f32 4096x4096x4096", "hopper-f32:products=3", "permission fast"},
        {"matmul f32 4096x4096x4096", "hopper-f32:borrow=1,swap=1", "no other setting"},
        {"matmul f32 3x4096x4096", "hopper-f32", "4 rows"},
        {"matmul f32 4096x4096x4096", "hopper-f32:splitk=2,sum=cluster", "don't suit"},
        {"matmul f32 128x128x128", "hopper-f32:splitk=5", "don't suit"},
        {"matmul f32 4096x4096x4096", "hopper-f32:tile=128x32,presplit=1", "don't suit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_declined(best_for(cases[i][0], cases[i][1]), cases[i][0], cases[i][2]);
    assert_non_null(best_on(cuda_model(&A100, 0), "matmul f32 4096x4096x4096", "hopper-f32", 0).declined);
}

static void test_what_is_staged(void **state) {
    (void)state;
    assert_int_equal(best_for("matmul f32 301x303x305 a.align=4 b.align=4", "hopper-f32").fit.staged, 0);
    assert_int_equal(best_for("matmul f32 300x304x305 batch=9", "hopper-f32").fit.staged, 0);
    assert_int_equal(best_for("matmul c32 301x303x305 a.align=8 b.conj", "hopper-f32").fit.staged, 0);
    assert_int_equal(best_for("matmul c32 301x303x305 a.align=4", "hopper-f32").fit.staged, 1U << SLOT_A);
    assert_int_equal(best_for("matmul f32 301x304x305 batch=9", "hopper-f32").fit.staged, 1U << SLOT_A);
}

static void test_limits_on_scratch_and_sms(void **state) {
    (void)state;
    static const char *const problems[] = {"matmul f32 8192x8192x8192", "matmul f32 200x300x16000",
                                           "matmul f32 2000x2100x2200 batch=3"};
    static const uint64_t limits[] = {0, 1 << 20, 40 << 20, DEFAULT_SCRATCH_LIMIT};
    static const int sm_limits[] = {0, 1, 7, 120};
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        for (size_t j = 0; j < COUNT_OF(limits) * COUNT_OF(sm_limits); j++) {
            device_model model = cuda_model(&H100, sm_limits[j / COUNT_OF(limits)]);
            uint64_t limit = limits[j % COUNT_OF(limits)];
            candidate best = best_on(model, problems[i], "hopper-f32", limit);
            hopper_f32_choice choice = hopper_f32_choice_of(&best.offer.settings);
            assert_null(best.declined);
            assert_true(best.offer.estimate.scratch <= limit);
            if (choice.sum == HOPPER_SUM_IN_CLUSTER) assert_true(choice.slices <= model.processors);
        }
}

static void test_parts_that_do_not_fit_go_in_panels(void **state) {
    (void)state;
    problem p;
    assert_int_equal(problem_parse("matmul f32 8192x8192x8192", &p), WEFT_OK);
    hopper_f32_choice choice = {.tile_columns = 128, .presplit = true, .slices = 1};
    hopper_f32_cut cut = hopper_f32_cut_of(&p, &choice, 132, DEFAULT_SCRATCH_LIMIT);
    assert_int_equal(cut.panels, 2);
    assert_int_equal(cut.panel_columns, 4096);
    assert_int_equal(cut.parts_bytes, 4096 * 8192 * 6);
    assert_int_equal(hopper_f32_cut_of(&p, &choice, 132, 128 * 8192 * 6 - 1).panels, 0);
    assert_int_equal(problem_parse("matmul f32 8192x8192x8192 scale_d.block=1x100", &p), WEFT_OK);
    assert_int_equal(hopper_f32_cut_of(&p, &choice, 132, DEFAULT_SCRATCH_LIMIT).panels, 0);
}

// Each band but the last must find its scratch in the rows after it.
static int checked_bands(const char *spelling) {
    device_model model = cuda_model(&H100, 0);
    problem p, band;
    offer whole;
    hopper_f32_band bands[HOPPER_F32_MAX_BANDS];
    assert_int_equal(problem_parse(spelling, &p), WEFT_OK);
    assert_int_equal(hopper_f32_offers(&p, &model, &(offer){0}, &whole, 1), 1);
    int count = hopper_f32_bands(&p, &model, &whole, bands);
    uint64_t end = p.operands[SLOT_D].address + (uint64_t)bytes_of(p.operands[SLOT_D].type, p.m * p.n);
    int64_t rows = 0;
    for (int i = 0; i < count; rows += bands[i++].rows) {
        hopper_f32_band_of(&p, rows, bands[i].rows, &band);
        uint64_t scratch = bands[i].offer.estimate.scratch;
        assert_true(i < count - 1 ? hopper_f32_address_after(&band) + scratch <= end : scratch == 0);
    }
    assert_int_equal(rows, p.m);
    return count;
}

static void test_borrowing_from_d(void **state) {
    (void)state;
    static const char *const borrow[] = {
        "matmul f32 8192x8192x8192", "matmul f32 4100x4101x1030 d.align=4 beta=2 bias",
        "matmul f32 9001x1500x700 layout=tn precision=fast", "matmul c32 2100x3001x600 layout=nt"};
    static const char *const do_not[] = {
        "matmul f32 4096x4096x4096 beta=1 c_is_d", "matmul f32 4096x4096x4096 d.ld=4100",
        "matmul f32 4096x4096x4096 triangle=lower", "matmul f32 4096x4096x4096 batch=2"};
    for (size_t i = 0; i < COUNT_OF(borrow); i++)
        assert_true(checked_bands(borrow[i]) > 1);
    for (size_t i = 0; i < COUNT_OF(do_not); i++)
        assert_int_equal(checked_bands(do_not[i]), 1);
    candidate best = best_on(cuda_model(&H100, 0), borrow[0], NULL, 0);
    assert_true(best.solver == &hopper_f32_solver && hopper_f32_borrows(&best.offer.settings));
}

static void test_divisors(void **state) {
    (void)state;
    static const uint32_t values[] = {1,        2, 3, 7, 12, 132, 641, 65535, 65537, 1U << 30, (1U << 30) + 1,
                                      INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        for (size_t j = 0; j < 2 * COUNT_OF(values); j++) {
            uint32_t number = values[j / 2] - j % 2, remainder = number;
            assert_int_equal(hopper_divide(&remainder, hopper_divisor_of(values[i])), number / values[i]);
            assert_int_equal(remainder, number % values[i]);
        }
}

static void assert_covers_once(const hopper_tiling *tiling) {
    hopper_schedule schedule = hopper_schedule_of(tiling);
    size_t count = (size_t)hopper_tile_count(tiling) * tiling->steps;
    uint8_t *visits = test_calloc(count, 1);
    for (uint32_t index = 0; index < schedule.items; index++) {
        hopper_item item = hopper_item_at(&schedule, index);
        hopper_tile tile = hopper_tile_at(&schedule, item.tile);
        assert_true(tile.row < tiling->tile_rows && tile.column < tiling->tile_columns);
        assert_true(tile.batch < tiling->batches && tile.head < tiling->heads);
        assert_true(item.steps > 0 && item.first_step + item.steps <= tiling->steps);
        if (tiling->sum == HOPPER_SUM_IN_CLUSTER) assert_int_equal(item.slice, index % tiling->slices);
        size_t matrix = (size_t)tile.batch * tiling->heads + tile.head;
        size_t place = (matrix * tiling->tile_rows + tile.row) * tiling->tile_columns + tile.column;
        for (uint32_t step = 0; step < item.steps; step++)
            visits[place * tiling->steps + item.first_step + step]++;
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(visits[i], 1);
    test_free(visits);
}

static void test_schedules(void **state) {
    (void)state;
    // Rows, columns, batches, heads, steps, sliced tiles, slices.
    static const hopper_tiling tilings[] = {
        {1, 1, 1, 1, 4, 0, 1, HOPPER_SUM_IN_CLUSTER, 0},
        {24, 5, 1, 1, 4, 0, 1, HOPPER_SUM_IN_CLUSTER, 0},
        {25, 7, 3, 2, 5, 0, 1, HOPPER_SUM_IN_CLUSTER, 0},
        {25, 7, 3, 2, 5, 0, 1, HOPPER_SUM_IN_CLUSTER, 8},
        {3, 2, 2, 1, 23, 12, 7, HOPPER_SUM_IN_CLUSTER, 0},
        {13, 11, 1, 1, 31, 11, 12, HOPPER_SUM_IN_SCRATCH, 0},
        {2, 2, 1, 3, 9, 12, 9, HOPPER_SUM_IN_SCRATCH, 0},
        {12, 11, 1, 1, 8, 0, 2, HOPPER_SUM_IN_SCRATCH, 0},
    };
    for (size_t i = 0; i < COUNT_OF(tilings); i++)
        assert_covers_once(&tilings[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_choices),
        cmocka_unit_test(test_what_it_declines),
        cmocka_unit_test(test_what_is_staged),
        cmocka_unit_test(test_limits_on_scratch_and_sms),
        cmocka_unit_test(test_parts_that_do_not_fit_go_in_panels),
        cmocka_unit_test(test_borrowing_from_d),
        cmocka_unit_test(test_divisors),
        cmocka_unit_test(test_schedules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
