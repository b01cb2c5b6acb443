// Integer sums on the CPU stay exact where f32 would round them, and wrap as i32 does.
#include "support.h"

static void assert_exact(const char *solver, int64_t k, uint64_t scratch) {
    enum { SIDE = 3 };
    const size_t bytes = (size_t)(SIDE * k);
    int8_t *values = malloc(bytes);
    assert_non_null(values);
    memset(values, INT8_MIN, bytes);
    // One odd product, which a sum past 2^24 would lose.
    for (int row = 0; row < SIDE; row++)
        values[row * k] = 1;
    int32_t sums[SIDE * SIDE];
    weft_context cpu;
    assert_ok(weft_open(&cpu, &(weft_options){.device = "cpu", .scratch_limit = weft_at_most(scratch)}));
    weft_view a = weft_rows(weft_host_const(values, bytes), WEFT_I8, SIDE, k);
    weft_view d = weft_rows(weft_host(sums, sizeof sums), WEFT_I32, SIDE, SIDE);
    assert_ok(weft_matmul(weft_with_solver(cpu, solver),
                          &(weft_matmul_args){.a = a, .b = weft_transposed(a), .d = d}));
    for (int i = 0; i < SIDE * SIDE; i++)
        assert_int_equal((uint32_t)sums[i], (uint32_t)(1 + (k - 1) * INT8_MIN * INT8_MIN));
    assert_ok(weft_close(cpu));
    free(values);
}

static void the_largest_products_sum_exactly(void **state) {
    (void)state;
    static const int64_t LENGTHS[] = {1024, 1025, 1026, 5000, 300000};
    for (size_t i = 0; i < sizeof LENGTHS / sizeof *LENGTHS; i++) {
        assert_exact("openblas-i8", LENGTHS[i], 1 << 26);
        assert_exact("openblas-i8", LENGTHS[i], 1 << 16); // The planner cuts k too.
        assert_exact("openblas", LENGTHS[i], 1 << 26);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_largest_products_sum_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
