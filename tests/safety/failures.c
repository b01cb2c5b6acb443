// Fails the Nth call to the driver or a vendor's library, for every N, in each way that one can fail. Nothing
// leaks, and the context stays usable or says that the device is lost. It needs a stand-in.
#include "samples.h"
#include "standin.h"

// ROCm's libraries end the process if they can't free a handle, so weft leaves them once the device fails.
enum { ROCM_HANDLE_OBJECTS = 4 };

typedef struct scene {
    const sample *sample; // NULL: the calls that need none.
    weft_context context;
    weft_view memory;
} scene;

static weft_status use_each_service(weft_context base) {
    enum { M = 16, K = 256 };
    weft_context on;
    weft_view a, d;
    TRY(weft_new_stream(base, &on));
    TRY(weft_new(on, &a, WEFT_BF16, M, K));
    TRY(weft_new(on, &d, WEFT_F32, M, M));
    float one = 1, total = 0;
    TRY(weft_copy(on, &(weft_copy_args){weft_rows(weft_host(&one, sizeof one), WEFT_F32, 1, 1), a}));
    void *pointer = NULL;
    TRY(weft_pointer(on, a.buffer, &pointer));
    weft_matmul_args args = {.a = a, .b = weft_transposed(a), .activation = WEFT_RELU, .d = d};
    args.b.buffer = weft_device(pointer, a.buffer.bytes);
    weft_plan made;
    TRY(weft_plan_matmul(on, &made, &args, NULL));
    TRY(weft_run(on, made, &args));
    TRY(weft_wait_for(base, on));
    TRY(weft_asum(weft_with_solver(base, "general"),
                  &(weft_reduce_args){weft_vector(d.buffer, WEFT_F32, (int64_t)M * M, 1),
                                      weft_rows(weft_host(&total, sizeof total), WEFT_F32, 1, 1)}));
    assert_true(total == M * M * K);
    TRY(weft_free(on, a.buffer));
    return weft_sync(base);
}

static weft_status play(scene *s) {
    if (s->sample) return sample_run(s->sample, s->context, s->memory.buffer);
    if (!s->context.handle) TRY(weft_open(&s->context, NULL));
    return use_each_service(s->context);
}

static void judge(scene *s, standin_fault kind, long nth, weft_status status) {
    const char *name = s->sample ? s->sample->solver : "the services";
    if (status != WEFT_OK && kind == STANDIN_NO_MEMORY && status != WEFT_OUT_OF_MEMORY)
        fail_msg("call %ld of %s ran out of memory, but: %s", nth, name, weft_last_error());
    if (kind == STANDIN_LOSS) {
        if (status == WEFT_INVALID_ARGUMENT)
            fail_msg("call %ld of %s lost the device, but: %s", nth, name, weft_last_error());
        if (s->context.handle) assert_int_equal(weft_sync(s->context), WEFT_DEVICE_LOST);
        return;
    }
    assert_int_not_equal(status, WEFT_DEVICE_LOST);
    if (status != WEFT_OK && play(s) != WEFT_OK)
        fail_msg("after call %ld of %s: %s", nth, name, weft_last_error());
    if (s->sample) assert_sample(s->sample, sample_verify(s->sample, 0, s->context, s->memory.buffer));
}

// Gives false once N is past the last call.
static bool fail_once(const sample *of, standin_fault kind, long nth) {
    long objects = standin_count().live_objects;
    scene s = {.sample = of};
    if (of) {
        s.context = open_context();
        assert_ok(weft_new(s.context, &s.memory, WEFT_I8, 1, (int64_t)of->bytes));
        assert_ok(sample_load(of, 0, s.context, s.memory.buffer));
    }
    standin_inject(kind, nth);
    weft_status status = play(&s);
    bool failed_in_use = standin_fault_was_met();
    if (failed_in_use) judge(&s, kind, nth, status);
    if (!failed_in_use) assert_ok(status);
    if (s.context.handle) assert_ok(weft_close(s.context));
    bool was_met = standin_fail_call(0);
    standin_recover();

    bool may_leave_handles = is_on("rocm") && was_met && (kind == STANDIN_LOSS || !failed_in_use);
    if (standin_count().live_objects - objects > (may_leave_handles ? ROCM_HANDLE_OBJECTS : 0))
        fail_msg("call %ld of %s leaks", nth, of ? of->solver : "the services");
    return was_met;
}

static long fail_each_call(const sample *of) {
    long failures = 0;
    for (standin_fault kind = STANDIN_NO_MEMORY; kind <= STANDIN_LOSS; kind++)
        for (long nth = 1; fail_once(of, kind, nth); nth++)
            failures++;
    return failures;
}

// It comes first, and so meets the loading of the libraries and kernels.
static void any_call_of_the_services_can_fail(void **state) {
    (void)state;
    long failures = fail_each_call(NULL);
    print_message("%ld failures\n", failures);
    assert_true(failures > 100);
}

static void any_call_of_any_solver_can_fail(void **state) {
    (void)state;
    long failures = 0;
    for (const sample *s = samples(); s->solver; s++)
        failures += fail_each_call(s);
    print_message("%ld failures\n", failures);
    assert_true(failures > 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_of_the_services_can_fail),
        cmocka_unit_test(any_call_of_any_solver_can_fail),
    };
    int failed = cmocka_run_group_tests(tests, set_up_gpu, tear_down_machine);
    standin_lose_device(); // It excuses the handles that were left on ROCm.
    return failed;
}
