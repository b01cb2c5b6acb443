// Calls while the GPU's memory is full. It takes all that is free, so the card must be idle.
#include "fixture.h"
#include "groups.h"

enum { MAX_HOARDS = 4096, SMALLEST_HOARD = 512 };

static uint64_t hoards[MAX_HOARDS];
static int hoard_count;

static void fill_memory(void) {
    for (uint64_t bytes = (uint64_t)1 << 36; bytes >= SMALLEST_HOARD; bytes /= 2)
        while (driver()->allocate(&hoards[hoard_count], bytes) == 0)
            assert_true(++hoard_count < MAX_HOARDS);
}

static int empty_memory(void **state) {
    (void)state;
    int code = 0;
    while (hoard_count)
        code |= driver()->release(hoards[--hoard_count]);
    return code;
}

static weft_view filled(weft_context on, weft_type type, int64_t rows, int64_t cols, double value) {
    weft_view view;
    assert_ok(weft_new(on, &view, type, rows, cols));
    // From the host, so that no kernel is loaded yet.
    size_t bytes = view.buffer.bytes;
    weft_view host = weft_rows(weft_host(test_malloc(bytes), bytes), type, rows, cols);
    weft_context cpu = open_cpu();
    assert_ok(weft_fill(cpu, &(weft_fill_args){.value = weft_real(value), .to = host}));
    assert_ok(weft_copy(on, &(weft_copy_args){host, view}));
    assert_ok(weft_close(cpu));
    test_free((void *)host.buffer.data);
    return view;
}

static weft_matmul_args product_of_ones(weft_context on, weft_type type, int64_t side, int64_t k) {
    return (weft_matmul_args){.a = filled(on, type, side, k, 1),
                              .b = filled(on, type, k, side, 1),
                              .d = filled(on, type, side, side, -1)};
}

static double last_element(weft_context on, weft_view d) {
    double stored[2], value[2] = {0};
    weft_view host = weft_rows(weft_host(stored, sizeof stored), d.type, 1, 1);
    weft_context cpu = open_cpu();
    assert_ok(weft_copy(on, &(weft_copy_args){weft_block(d, d.rows - 1, d.cols - 1, 1, 1), host}));
    assert_ok(
        weft_copy(cpu, &(weft_copy_args){host, weft_rows(weft_host(value, sizeof value), WEFT_C64, 1, 1)}));
    assert_ok(weft_close(cpu));
    return value[0];
}

static weft_plan_info plan_of(weft_context on, const weft_matmul_args *args) {
    weft_plan made;
    weft_plan_info info;
    assert_ok(weft_plan_matmul(on, &made, args, NULL));
    assert_ok(weft_describe_plan(on, made, &info));
    return info;
}

// It comes first, while neither weft's kernels nor the vendor's are loaded.
static void a_first_use_fails_cleanly_and_leaves_no_trace(void **state) {
    static const weft_type TYPES_TRIED[] = {WEFT_BF16, WEFT_F32, WEFT_F64, WEFT_C64};
    enum { K = 256 };
    weft_context on = open_context();
    weft_matmul_args args[COUNT_OF(TYPES_TRIED)];
    for (size_t i = 0; i < COUNT_OF(args); i++)
        args[i] = product_of_ones(on, TYPES_TRIED[i], is_real_card() ? 1024 : 32, K);
    fill_memory();
    for (size_t i = 0; i < COUNT_OF(args); i++) {
        weft_status status = weft_matmul(on, &args[i]);
        print_message("%s: %s\n", weft_type_name(TYPES_TRIED[i]),
                      status == WEFT_OK ? "it ran" : weft_last_error());
        assert_true(status == WEFT_OK || status == WEFT_OUT_OF_MEMORY);
        assert_true(last_element(on, args[i].d) == (status == WEFT_OK ? K : -1));
    }
    assert_int_equal(empty_memory(state), 0);

    weft_context fresh = open_context();
    for (size_t i = 0; i < COUNT_OF(args); i++) {
        assert_ok(weft_matmul(on, &args[i]));
        assert_true(last_element(on, args[i].d) == K);
        weft_plan_info kept = plan_of(on, &args[i]), usual = plan_of(fresh, &args[i]);
        assert_string_equal(kept.solver, usual.solver);
    }
    assert_ok(weft_close(fresh));
    assert_ok(weft_close(on));
}

static void a_call_says_how_to_get_by_with_less_scratch(void **state) {
    enum { K = 2048 };
    weft_context on = open_context();
    weft_matmul_args args = product_of_ones(on, WEFT_BF16, is_real_card() ? 1024 : 32, K);
    args.a.offset = K - 1, args.a.col_stride = -1; // No fast solver takes this as it is.
    weft_plan frugal;
    assert_ok(weft_plan_matmul(on, &frugal, &args, &(weft_plan_options){.scratch_limit = weft_at_most(0)}));
    assert_true(plan_of(on, &args).scratch_bytes > 0);
    // The kernels of both plans are loaded through another context, whose pool goes with it.
    weft_context other = open_context();
    weft_matmul_args elsewhere = args;
    elsewhere.d = filled(other, WEFT_BF16, args.d.rows, args.d.cols, 0);
    assert_ok(weft_matmul(other, &elsewhere));
    assert_ok(weft_run(on, frugal, &elsewhere));
    assert_ok(weft_close(other));

    fill_memory();
    weft_view more;
    assert_fails(weft_new(on, &more, WEFT_F32, 1024, 1024), WEFT_OUT_OF_MEMORY, "4194304 bytes");
    assert_fails(weft_matmul(on, &args), WEFT_OUT_OF_MEMORY, "a lower scratch_limit, down to 0");
    print_message("%s\n", weft_last_error());
    assert_true(last_element(on, args.d) == -1);
    assert_ok(weft_run(on, frugal, &args));
    assert_true(last_element(on, args.d) == K);
    assert_int_equal(empty_memory(state), 0);

    args.alpha = weft_real(2);
    assert_ok(weft_matmul(on, &args));
    assert_true(last_element(on, args.d) == 2 * K);
    assert_ok(weft_close(on));
}

int test_full_memory(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_first_use_fails_cleanly_and_leaves_no_trace, empty_memory),
        cmocka_unit_test_teardown(a_call_says_how_to_get_by_with_less_scratch, empty_memory),
    };
    return cmocka_run_group_tests(tests, set_up_gpu, tear_down_machine);
}
