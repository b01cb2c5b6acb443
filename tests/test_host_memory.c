// Fails the library's Nth allocation, for every N. The linker sends its calls here, and ASan finds any leak.
#include "support.h"

#include <errno.h>
#include <unistd.h>

static long countdown;

static bool fails(void) {
    return countdown && --countdown == 0;
}

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t bytes);
void *__real_reallocarray(void *old, size_t count, size_t size);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
char *__real_strdup(const char *string);

void *__wrap_malloc(size_t bytes) {
    return fails() ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t bytes) {
    return fails() ? NULL : __real_realloc(old, bytes);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size) {
    return fails() ? NULL : __real_reallocarray(old, count, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    return fails() ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

char *__wrap_strdup(const char *string) {
    return fails() ? NULL : __real_strdup(string);
}

// After a failure, the same call must succeed.
#define EVENTUALLY(call)                                                                                     \
    do {                                                                                                     \
        weft_status status = (call);                                                                         \
        if (status == WEFT_OK) break;                                                                        \
        assert_int_equal(status, WEFT_OUT_OF_MEMORY);                                                        \
        assert_ok(call);                                                                                     \
    } while (0)

static void use_a_context(void) {
    enum { SIDE = 64 };
    weft_context c, second;
    weft_view a, d;
    EVENTUALLY(weft_open(&c, &(weft_options){.solvers = "-hopper*"}));
    EVENTUALLY(weft_new_stream(c, &second));
    EVENTUALLY(weft_new(c, &a, WEFT_BF16, SIDE, SIDE));
    EVENTUALLY(weft_new(c, &d, WEFT_BF16, SIDE, SIDE));
    EVENTUALLY(weft_fill(weft_with_solver(c, "general"), &(weft_fill_args){.value = weft_real(1), .to = a}));

    weft_matmul_args args = {.a = a, .b = a, .activation = WEFT_SILU, .d = d};
    weft_plan plan;
    weft_plan_info best[2];
    size_t count = 0;
    EVENTUALLY(weft_candidates(c, &args, NULL, best, 2, &count));
    EVENTUALLY(weft_plan_matmul(c, &plan, &args, &(weft_plan_options){.solver = best[0].solver}));
    EVENTUALLY(weft_run(c, plan, &args));

    float corners[4] = {0};
    weft_view host = weft_strided(weft_host(corners, sizeof corners), WEFT_F32, 1, 2, 0, 2);
    EVENTUALLY(weft_copy(c, &(weft_copy_args){weft_block(d, SIDE - 1, SIDE - 2, 1, 2), host}));
    assert_true(corners[0] == SIDE && corners[2] == SIDE);
    assert_ok(weft_close(c));
}

static char wisdom_path[] = "/tmp/weft-wisdom-XXXXXX";

static weft_matmul_args small_product(void) {
    weft_view shape = weft_rows(weft_no_buffer(), WEFT_F32, 2, 2);
    return (weft_matmul_args){.a = shape, .b = shape, .d = shape};
}

static void tune(void) {
    weft_matmul_args args = small_product();
    weft_context c;
    EVENTUALLY(weft_open(&c, &(weft_options){.device = "cpu", .wisdom = ""}));
    // A candidate that runs out of memory is rejected, as one is that fails in any other way.
    weft_tune_options options = {.save_to = wisdom_path};
    if (weft_tune(weft_with_solver(c, "general"), &args, &options, NULL) != WEFT_OK)
        assert_true(countdown == 0 && weft_sync(c) == WEFT_OK);
    assert_ok(weft_close(c));
}

static void load_wisdom(void) {
    weft_matmul_args args = small_product();
    weft_context c;
    weft_estimate estimate;
    EVENTUALLY(weft_open(&c, &(weft_options){.device = "cpu", .wisdom = wisdom_path}));
    EVENTUALLY(weft_estimate_matmul(c, &args, &estimate));
    assert_true(estimate.is_tuned);
    assert_ok(weft_close(c));
}

// Gives the number of allocations.
static long fail_each_allocation(void (*use)(void)) {
    long nth = 0;
    do {
        countdown = ++nth;
        use();
    } while (!countdown);
    countdown = 0;
    return nth - 1;
}

static void any_allocation_of_a_call_can_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(use_a_context) >= 15);
}

static void any_allocation_for_wisdom_can_fail(void **state) {
    (void)state;
    assert_int_equal(close(mkstemp(wisdom_path)), 0);
    assert_true(fail_each_allocation(tune) >= 15);
    assert_true(fail_each_allocation(load_wisdom) >= 8);
    assert_int_equal(unlink(wisdom_path), 0);
}

int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_of_a_call_can_fail),
                                       cmocka_unit_test(any_allocation_for_wisdom_can_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
