// Contexts, handles, plans and sized structs, through the public API.
#include "support.h"

#include <stddef.h>

enum { SIDE = 8 };

typedef struct product {
    float a[SIDE * SIDE], d[SIDE * SIDE];
    weft_matmul_args args;
} product;

// D = A A, with A all ones.
static void set_up(product *p, int side) {
    for (int i = 0; i < SIDE * SIDE; i++)
        p->a[i] = 1, p->d[i] = -1;
    weft_view a = weft_rows(weft_host_const(p->a, sizeof p->a), WEFT_F32, side, side);
    p->args = (weft_matmul_args){
        .a = a, .b = a, .d = weft_rows(weft_host(p->d, sizeof p->d), WEFT_F32, side, side)};
}

static void open_names_what_is_wrong(void **state) {
    (void)state;
    weft_context c;
    assert_refused(weft_open(NULL, NULL), "weft_open: context is NULL");
    assert_refused(weft_open(&c, &(weft_options){.device = "gpu"}),
                   "device is 'gpu', but must be cpu, cuda or rocm");
    assert_refused(weft_open(&c, &(weft_options){.device = "cpu:-1"}), "device is 'cpu:-1'");
    assert_fails(weft_open(&c, &(weft_options){.device = "CPU:1"}), WEFT_NO_DEVICE, "the last is cpu:0");
    assert_refused(weft_open(&c, &(weft_options){.solvers = "opneblas"}), "leaves no solver");
    assert_refused(weft_open(&c, &(weft_options){.precision = WEFT_EXACT | WEFT_ALLOW_TF32}), "WEFT_EXACT");
    assert_refused(weft_open(&c, &(weft_options){.sm_limit = -1}), "sm_limit is -1");
    assert_fails(weft_sync(c), WEFT_STALE_HANDLE, "the context was never opened");
}

static void handles_go_stale(void **state) {
    (void)state;
    weft_context cpu = open_cpu(), other = open_cpu();
    weft_view freed, reused, orphan;
    assert_ok(weft_new(cpu, &freed, WEFT_F32, 2, 2));
    assert_refused(weft_free(other, freed.buffer), "another context");
    assert_ok(weft_free(cpu, freed.buffer));
    assert_ok(weft_new(cpu, &reused, WEFT_F32, 2, 2));
    assert_fails(weft_free(cpu, freed.buffer), WEFT_STALE_HANDLE, "freed");

    assert_ok(weft_new(other, &orphan, WEFT_F32, 2, 2));
    assert_ok(weft_copy(cpu, &(weft_copy_args){orphan, reused}));
    assert_ok(weft_close(other));
    assert_fails(weft_copy(cpu, &(weft_copy_args){orphan, reused}), WEFT_STALE_HANDLE,
                 "from's buffer was freed");
    assert_fails(weft_close(other), WEFT_STALE_HANDLE, "the context was closed");
    assert_fails(weft_sync((weft_context){.handle = reused.buffer.handle}), WEFT_STALE_HANDLE, "closed");

    reused.buffer.bytes *= 2, reused.rows *= 2;
    assert_refused(weft_fill(cpu, &(weft_fill_args){.value = weft_real(1), .to = reused}),
                   "its buffer has 16");
    assert_refused(weft_new(cpu, &reused, WEFT_F32, INT64_MAX, 2), "no valid size");
    assert_fails(weft_new(cpu, &reused, WEFT_C64, 1 << 24, 1 << 24), WEFT_OUT_OF_MEMORY, "bytes");
    weft_close(cpu);
}

static void messages_give_the_field_the_value_and_the_rule(void **state) {
    (void)state;
    weft_context cpu = open_cpu();
    product p;
    set_up(&p, SIDE);
    p.args.b = weft_transposed(weft_rows(weft_host(p.a, sizeof p.a - 1), WEFT_F32, SIDE, SIDE));
    assert_int_equal(weft_matmul(cpu, &p.args), WEFT_INVALID_ARGUMENT);
    assert_string_equal(weft_last_error(),
                        "weft_matmul: b (f32 8 x 8, strides 1, 8) needs 256 bytes, but its buffer has 255");
    p.args.b = weft_block(p.args.a, 0, 0, 7, SIDE);
    assert_refused(weft_matmul(cpu, &p.args), "has 7 rows, but must have 8 to go with a (f32 8 x 8");
    p.args.b = weft_rows(weft_device(p.a, sizeof p.a), WEFT_F32, SIDE, SIDE);
    assert_refused(weft_matmul(cpu, &p.args), "b is in device memory, but the context is on the CPU");
    p.args.b = p.args.a;
    memset(&p.args.scale_d.computed, 2, 1);
    assert_refused(weft_matmul(cpu, &p.args), "scale_d.computed is 2, but must be false or true");
    p.args.scale_d.computed = false;
    p.args.alpha.real = 2;
    assert_refused(weft_matmul(cpu, &p.args), "alpha must be made by weft_real");
    p.args.alpha = weft_real(1e-60);
    assert_refused(weft_matmul(cpu, &p.args), "outside the range of f32");
    p.args.alpha = weft_complex(1, 1);
    assert_refused(weft_matmul(cpu, &p.args), "the operands are real");
    assert_true(p.d[0] == -1);
    weft_close(cpu);
}

static void structs_of_other_releases_run(void **state) {
    (void)state;
    weft_context cpu = open_cpu();
    product p;
    set_up(&p, SIDE);
    p.args.triangle = WEFT_UPPER;
    assert_ok(weft_matmul_sized(cpu, &p.args, offsetof(weft_matmul_args, group_offsets)));
    assert_true(p.d[SIDE] == SIDE);

    struct {
        weft_matmul_args known;
        int64_t newer;
    } longer = {p.args, 0};
    assert_ok(weft_matmul_sized(cpu, &longer.known, sizeof longer));
    longer.newer = 1;
    assert_refused(weft_matmul_sized(cpu, &longer.known, sizeof longer), "sets a field that weft");
    weft_close(cpu);
}

static void a_list_is_checked_whole_before_it_runs(void **state) {
    (void)state;
    weft_context cpu = open_cpu();
    product first, second;
    set_up(&first, 3), set_up(&second, 5);
    weft_matmul_args list[] = {first.args, second.args};
    list[1].a.cols = 4;
    assert_refused(weft_matmul_list(cpu, list, 2), "weft_matmul_list: list[1]: b");
    assert_true(first.d[0] == -1);
    list[1] = second.args;
    assert_ok(weft_matmul_list(cpu, list, 2));
    assert_true(first.d[8] == 3 && second.d[24] == 5);
    weft_close(cpu);
}

static void a_plan_runs_its_own_problem_at_any_alignment(void **state) {
    (void)state;
    weft_context cpu = open_cpu();
    weft_view shape = weft_rows(weft_no_buffer(), WEFT_F32, 4, 4);
    weft_plan plan;
    weft_plan_info info;
    assert_ok(weft_plan_matmul(cpu, &plan, &(weft_matmul_args){.a = shape, .b = shape, .d = shape},
                               &(weft_plan_options){.solver = "general"}));
    assert_ok(weft_describe_plan(cpu, plan, &info));
    assert_string_equal(info.problem, "matmul f32 4x4x4");
    assert_string_equal(info.solver, "general");
    assert_false(info.is_vendor);

    product p;
    set_up(&p, 4);
    p.args.d.offset = 1;
    p.args.alpha = weft_real(3);
    assert_ok(weft_run(cpu, plan, &p.args));
    assert_true(p.d[0] == -1 && p.d[16] == 12);
    set_up(&p, 5);
    assert_refused(weft_run(cpu, plan, &p.args), "the plan is for 'matmul f32 4x4x4', but");
    assert_refused(weft_matmul(cpu, &(weft_matmul_args){.a = shape, .b = shape, .d = shape}),
                   "a has no buffer");
    assert_ok(weft_free_plan(cpu, plan));
    assert_fails(weft_run(cpu, plan, &p.args), WEFT_STALE_HANDLE, "the plan was freed");
    weft_close(cpu);
}

static void a_call_takes_back_its_contexts_permissions(void **state) {
    (void)state;
    weft_context cpu;
    assert_ok(weft_open(&cpu, &(weft_options){.device = "cpu", .precision = WEFT_ALLOW_TF32}));
    weft_view shape = weft_rows(weft_no_buffer(), WEFT_F32, 4, 4);
    weft_matmul_args args = {.a = shape, .b = shape, .d = shape};
    weft_plan_info info;
    size_t count = 0;
    assert_ok(weft_candidates(cpu, &args, NULL, &info, 1, &count));
    assert_string_equal(info.problem, "matmul f32 4x4x4 precision=tf32");
    args.precision = WEFT_EXACT;
    assert_ok(weft_candidates(cpu, &args, NULL, &info, 1, &count));
    assert_string_equal(info.problem, "matmul f32 4x4x4");
    weft_close(cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(open_names_what_is_wrong),
        cmocka_unit_test(handles_go_stale),
        cmocka_unit_test(messages_give_the_field_the_value_and_the_rule),
        cmocka_unit_test(structs_of_other_releases_run),
        cmocka_unit_test(a_list_is_checked_whole_before_it_runs),
        cmocka_unit_test(a_plan_runs_its_own_problem_at_any_alignment),
        cmocka_unit_test(a_call_takes_back_its_contexts_permissions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
