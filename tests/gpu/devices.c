// Devices, borrowed memory and failures, on either GPU back end.
#include "fixture.h"

#include <stdio.h>

enum { SIDE = 8, BYTES = sizeof(float) * SIDE * SIDE };

static weft_view borrowed(uint64_t address, int64_t rows) {
    return weft_rows(weft_device((void *)address, (size_t)rows * SIDE * sizeof(float)), WEFT_F32, rows, SIDE);
}

static void the_threads_device_and_capture_mode_are_left_as_they_were(void **state) {
    (void)state;
    // -1 is a thread with no CUDA context. HIP has no such state.
    for (int device = strcmp(back_end(), "cuda") == 0 ? -1 : 0; device < STANDIN_DEVICES; device++) {
        int mode = 1;
        exchange_capture_mode(&mode);
        current_device = device;
        assert_ok(weft_close(gpu));
        assert_ok(weft_open(&gpu, NULL));
        weft_matmul_args args = ones_product(WEFT_F16, 32, 32, 32);
        assert_ok(weft_matmul(gpu, &args));
        assert_all(gpu, args.d, 32);
        args.b.rows--;
        assert_int_equal(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT);
        assert_int_equal(current_device, device);
        exchange_capture_mode(&mode);
        assert_int_equal(mode, 1);
    }
}

static void the_second_device_works_beside_the_first(void **state) {
    (void)state;
    char name[16];
    weft_context first = gpu;
    weft_matmul_args on_first = ones_product(WEFT_F16, 32, 32, 32);
    (void)snprintf(name, sizeof name, "%s:1", back_end());
    assert_ok(weft_open(&gpu, &(weft_options){.device = name}));
    weft_matmul_args on_second = ones_product(WEFT_F16, 32, 32, 64);
    assert_ok(weft_matmul(first, &on_first));
    assert_ok(weft_matmul(gpu, &on_second));
    assert_all(first, on_first.d, 32);
    assert_all(gpu, on_second.d, 64);
    assert_ok(weft_close(first));
}

static void memory_that_the_device_cannot_reach_is_refused(void **state) {
    (void)state;
    weft_matmul_args args = ones_product(WEFT_F32, SIDE, SIDE, SIDE);
    float host[SIDE * SIDE] = {0};
    args.a = weft_rows(weft_host(host, sizeof host), WEFT_F32, SIDE, SIDE);
    assert_fails(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT, "host");
    args.a = borrowed((uintptr_t)host, SIDE);
    assert_fails(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT, "weft_matmul: a");

    uint64_t address = 0;
    current_device = 1;
    assert_int_equal(allocate(&address, BYTES), SUCCESS);
    args.a = borrowed(address, SIDE);
    assert_fails(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT, "weft_matmul: a");
    release(address);

    current_device = 0;
    assert_int_equal(allocate(&address, BYTES - 1), SUCCESS);
    args.a = borrowed(address, SIDE);
    assert_fails(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT, "weft_matmul: a");
    release(address);
    assert_fails(weft_matmul(gpu, &args), WEFT_INVALID_ARGUMENT, "weft_matmul: a");
    assert_all(gpu, args.d, -1);
}

static void device_pinned_and_managed_memory_can_be_borrowed(void **state) {
    (void)state;
    uint64_t plain = 0, managed = 0;
    void *pinned = NULL;
    assert_int_equal(allocate(&plain, BYTES) | allocate_managed(&managed, BYTES, 1) |
                         allocate_pinned(&pinned, BYTES, 0),
                     SUCCESS);
    weft_matmul_args args = {
        .a = borrowed(plain, SIDE), .b = borrowed(managed, SIDE), .d = borrowed((uintptr_t)pinned, SIDE)};
    assert_ok(weft_fill(gpu, &(weft_fill_args){.value = weft_real(2), .to = args.a}));
    assert_ok(weft_fill(gpu, &(weft_fill_args){.value = weft_real(3), .to = args.b}));
    assert_ok(weft_matmul(gpu, &args));
    assert_ok(weft_sync(gpu));
    assert_true(((float *)pinned)[SIDE * SIDE - 1] == 6 * SIDE);
    assert_int_equal(release(plain) | release(managed) | release_pinned(pinned), SUCCESS);
}

static void another_solver_takes_what_lt_has_no_kernel_for(void **state) {
    (void)state;
    weft_matmul_args args = ones_product(WEFT_BF16, 64, 64, 256);
    standin_counts before = standin_count();
    standin_empty_heuristic(true);
    weft_status status = weft_matmul(gpu, &args);
    standin_empty_heuristic(false);
    assert_ok(status);
    assert_int_equal(standin_count().lt_calls, before.lt_calls);
    assert_all(gpu, args.d, 256);
}

// The loss lasts, so this comes last.
static void a_lost_device_is_reported_and_its_context_closes(void **state) {
    open_gpu(state);
    weft_matmul_args args = ones_product(WEFT_BF16, 32, 32, 256),
                     classic = ones_product(WEFT_C32, 32, 32, 32);
    assert_ok(weft_matmul(gpu, &args));
    assert_ok(weft_matmul(gpu, &classic));
    standin_lose_device();
    assert_fails(weft_sync(gpu), WEFT_DEVICE_LOST, "illegal memory access");
    assert_int_equal(weft_matmul(gpu, &args), WEFT_DEVICE_LOST);
    assert_int_equal(weft_matmul(gpu, &classic), WEFT_DEVICE_LOST);
    assert_int_equal(weft_new(gpu, &args.a, WEFT_F32, 1, 1), WEFT_DEVICE_LOST);
    assert_ok(weft_close(gpu));
}

static void an_estimate_prepares_nothing_and_knows_what_the_vendor_lacks(void **state) {
    (void)state;
    weft_view square = weft_rows(weft_no_buffer(), WEFT_BF16, 4096, 4096);
    weft_matmul_args args = {.a = square, .b = square, .d = square};
    weft_estimate plain, gated;
    long objects = standin_count().live_objects;
    assert_ok(weft_estimate_matmul(gpu, &args, &plain));
    assert_string_equal(plain.problem, "matmul bf16 4096x4096x4096");
    assert_true(plain.weft_us > 0 && plain.weft_us <= plain.vendor_us && !plain.is_tuned);

    args.d = weft_rows(weft_no_buffer(), WEFT_BF16, 4096, 2048);
    assert_ok(weft_parse_activation("swiglu", &args));
    assert_ok(weft_estimate_matmul(gpu, &args, &gated));
    assert_true(gated.weft_us > 0 && gated.vendor_us == 0);
    assert_int_equal(standin_count().live_objects, objects);
    assert_fails(weft_estimate_matmul(gpu, &args, NULL), WEFT_INVALID_ARGUMENT, "estimate is NULL");
    assert_fails(weft_parse_precision(NULL, &args), WEFT_INVALID_ARGUMENT, "needs one of: exact");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_threads_device_and_capture_mode_are_left_as_they_were),
        GPU_TEST(the_second_device_works_beside_the_first),
        GPU_TEST(memory_that_the_device_cannot_reach_is_refused),
        GPU_TEST(device_pinned_and_managed_memory_can_be_borrowed),
        GPU_TEST(another_solver_takes_what_lt_has_no_kernel_for),
        GPU_TEST(an_estimate_prepares_nothing_and_knows_what_the_vendor_lacks),
        cmocka_unit_test(a_lost_device_is_reported_and_its_context_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
