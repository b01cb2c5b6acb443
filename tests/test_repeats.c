// A matmul that is recalled by its outline must do just what the long way does, whatever has changed.
#include "api/repeats.h"
#include "support.h"

enum { SIDE = 4, ELEMENTS = 1024, PLACES = 6, CALLS = 7 };

static _Alignas(MAX_ALIGNMENT) float memory[ELEMENTS];
static int32_t offsets[] = {0, 1, SIDE};
static weft_context cpu;
static const weft_plan NO_PLAN;

typedef struct outcome {
    weft_status status;
    char message[MESSAGE_BYTES];
    float memory[ELEMENTS];
} outcome;

// All places are aligned alike, and so have one outline.
static weft_buffer place(int nth) {
    return weft_host(memory + (ptrdiff_t)nth * 64, 64 * sizeof *memory);
}

static weft_view matrix(int nth) {
    return weft_rows(place(nth), WEFT_F32, SIDE, SIDE);
}

static weft_matmul_args usual_call(int nth) {
    weft_matmul_args args = {.a = matrix(0), .b = matrix(1), .d = matrix(2)};
    weft_view row = weft_rows(place(4), WEFT_F32, 1, SIDE), one = weft_rows(place(5), WEFT_F32, 1, 1);
    if (nth == 1) args.alpha = weft_real(3), args.beta = weft_real(2), args.c = args.d, args.bias = row;
    if (nth == 2) args.beta = weft_real(0), args.c = matrix(3), args.d = weft_transposed(args.d);
    if (nth == 3) args.b = weft_transposed(args.a), args.triangle = WEFT_LOWER;
    if (nth == 4) args.alpha = weft_times(2, one), args.beta = weft_real(1), args.c = matrix(3);
    if (nth == 5) args.activation = WEFT_RELU, args.save_z = matrix(3), args.amax = one;
    if (nth == 6) {
        args.b = weft_batched(args.b, 2, (int64_t)SIDE * SIDE);
        args.group_offsets = weft_rows(weft_host_const(offsets, sizeof offsets), WEFT_I32, 3, 1);
    }
    return args;
}

static weft_status run_checked(session *s, const weft_matmul_args *args) {
    call c;
    call_start(&c, s, ROUTINE_MATMUL);
    TRY(matmul_call(&c, args));
    return session_run(s, &c.problem);
}

static weft_status the_long_way(weft_context on, const weft_matmul_args *args) {
    RETURN_IN_SESSION(on, "weft_matmul", run_checked(&s, args));
}

static void observe(weft_status (*way)(weft_context, const weft_matmul_args *), weft_context on,
                    const weft_matmul_args *args, outcome *seen) {
    for (int i = 0; i < ELEMENTS; i++)
        memory[i] = (float)(i * 7 % 11 - 5);
    seen->status = way(on, args);
    text to = text_over(seen->message, sizeof seen->message);
    text_add(&to, "%s", seen->status == WEFT_OK ? "" : weft_last_error());
    memcpy(seen->memory, memory, sizeof memory);
}

static void assert_ways_agree(weft_context on, const weft_matmul_args *args) {
    static outcome expected, seen;
    observe(the_long_way, on, args, &expected);
    observe(weft_matmul, on, args, &seen);
    assert_int_equal(seen.status, expected.status);
    assert_string_equal(seen.message, expected.message);
    assert_memory_equal(seen.memory, expected.memory, sizeof memory);
}

static const plan *recalled_plan(weft_context on, const weft_matmul_args *args, weft_plan named) {
    session s;
    call c;
    outline o;
    assert_ok(session_begin(&s, on, "is_recalled"));
    const kept_plan *kept = session_hold(&s, named.handle, HANDLE_PLAN);
    const plan *known = repeat_recall(&c, &s, args, kept ? kept->plan : NULL, &o);
    session_end(&s);
    return known;
}

static bool is_recalled(weft_context on, const weft_matmul_args *args, weft_plan named) {
    return recalled_plan(on, args, named) != NULL;
}

static weft_matmul_args known_call(weft_context on, int nth) {
    weft_matmul_args args = usual_call(nth);
    assert_ways_agree(on, &args);
    assert_true(is_recalled(on, &args, NO_PLAN));
    return args;
}

static int views_of(weft_matmul_args *args, weft_view **views) {
    weft_view *all[] = {&args->a,    &args->b,           &args->c,
                        &args->d,    &args->bias,        &args->save_z,
                        &args->amax, &args->alpha.times, &args->group_offsets};
    int count = 0;
    for (size_t i = 0; i < sizeof all / sizeof(weft_view *); i++)
        if (all[i]->type) views[count++] = all[i];
    return count;
}

// A wrong address or size of borrowed memory is the one lie that weft can't see through.
static bool vouches_for_memory(weft_matmul_args *args, const char *byte) {
    weft_view *views[SLOT_COUNT];
    for (int i = views_of(args, views); i--;)
        if (byte >= (char *)&views[i]->buffer && byte < (char *)&views[i]->buffer.handle) return true;
    return false;
}

static void no_byte_of_the_arguments_is_overlooked(void **state) {
    (void)state;
    static const char CHANGES[] = {1, 2, 0x40, -0x80};
    for (int nth = 0; nth < CALLS; nth++) {
        weft_close(cpu); // With the aliases that changed calls have filled it with.
        cpu = open_cpu();
        for (size_t at = 0; at < sizeof(weft_matmul_args); at++) {
            weft_matmul_args args = known_call(cpu, nth);
            char *byte = (char *)&args + at, usual = *byte;
            for (size_t i = 0; i < COUNT_OF(CHANGES) && !vouches_for_memory(&args, byte); i++) {
                *byte = (char)(usual ^ CHANGES[i]);
                assert_ways_agree(cpu, &args);
                *byte = usual;
            }
        }
    }
}

static void buffers_are_checked_each_time(void **state) {
    (void)state;
    generator g = generator_for(1, 0);
    long recalled = 0, calls = rounds(5000);
    for (long i = 0; i < calls; i++) {
        weft_context on = i % 2 ? cpu : weft_with_scratch(cpu, place(PLACES));
        weft_matmul_args args = known_call(on, (int)(i % CALLS));
        weft_view *views[SLOT_COUNT];
        int count = views_of(&args, views);
        weft_view *changed = views[random_between(&g, 0, count - 1)];
        if (changed != &args.group_offsets) changed->buffer = place((int)random_between(&g, 0, PLACES + 4));
        if (random_between(&g, 0, 3) == 0) changed->buffer.bytes = (uint64_t)random_between(&g, 0, 12);
        if (random_between(&g, 0, 15) == 0) changed->buffer.data = NULL;
        recalled += is_recalled(on, &args, NO_PLAN);
        assert_ways_agree(on, &args);
    }
    assert_in_range(recalled, calls / 5, calls * 4 / 5);
}

// Buffers that are aligned alike may not be so after the same offset, and a kernel relies on its plan's
// alignment.
static void an_offset_counts_in_the_alignment(void **state) {
    (void)state;
    for (int shift = 0; shift < 16; shift++) {
        for (int offset = 0; offset < 16; offset++) {
            weft_matmul_args args = usual_call(0);
            args.a.buffer = weft_host(memory + shift, 32 * sizeof *memory), args.a.offset = offset;
            assert_ways_agree(cpu, &args);
            const plan *known = recalled_plan(cpu, &args, NO_PLAN);
            assert_non_null(known);
            assert_int_equal(known->key.operands[SLOT_A].address,
                             alignment_of_address((uintptr_t)(memory + shift + offset)));
        }
    }
}

static void scalars_may_change_and_are_checked(void **state) {
    (void)state;
    weft_matmul_args args = known_call(cpu, 1);
    args.alpha = weft_real(-0.5), args.beta = weft_real(7);
    assert_true(is_recalled(cpu, &args, NO_PLAN));
    assert_ways_agree(cpu, &args);
    args.beta = weft_real(1e60);
    assert_refused(weft_matmul(cpu, &args), "outside the range of f32");
}

static void a_freed_buffer_is_noticed(void **state) {
    (void)state;
    weft_matmul_args args = usual_call(0);
    assert_ok(weft_new(cpu, &args.a, WEFT_F32, SIDE, SIDE));
    assert_ways_agree(cpu, &args);
    assert_true(is_recalled(cpu, &args, NO_PLAN));
    assert_ok(weft_free(cpu, args.a.buffer));
    assert_fails(weft_matmul(cpu, &args), WEFT_STALE_HANDLE, "a's buffer was freed");
}

static void a_pin_or_a_kept_plan_is_recalled_apart(void **state) {
    (void)state;
    weft_matmul_args args = known_call(cpu, 0);
    assert_refused(weft_matmul(weft_with_solver(cpu, "none"), &args), "is not one of this device's");
    weft_plan kept;
    assert_ok(weft_plan_matmul(cpu, &kept, &args, NULL));
    assert_false(is_recalled(cpu, &args, kept));
    assert_ok(weft_run(cpu, kept, &args));
    assert_true(is_recalled(cpu, &args, kept));
    assert_ok(weft_free_plan(cpu, kept));
    assert_fails(weft_run(cpu, kept, &args), WEFT_STALE_HANDLE, "the plan was freed");
}

static void calls_work_when_no_alias_has_room(void **state) {
    (void)state;
    weft_matmul_args first = known_call(cpu, 0), args = first;
    for (int64_t stride = 1; stride < 5000; stride++) {
        args.a.batch_stride = args.b.row_stride = stride % 16, args.a.offset = stride / 16 % 16;
        args.b.offset = stride / 256;
        args.b.buffer.bytes = 128 * sizeof *memory, args.d = matrix(3);
        assert_ways_agree(cpu, &args);
    }
    assert_false(is_recalled(cpu, &args, NO_PLAN));
    assert_true(is_recalled(cpu, &first, NO_PLAN));
}

static int open_context(void **state) {
    (void)state;
    cpu = open_cpu();
    return 0;
}

static int close_context(void **state) {
    (void)state;
    weft_close(cpu);
    return 0;
}

#define IN_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(no_byte_of_the_arguments_is_overlooked), IN_CONTEXT(buffers_are_checked_each_time),
        IN_CONTEXT(scalars_may_change_and_are_checked),     IN_CONTEXT(a_freed_buffer_is_noticed),
        IN_CONTEXT(a_pin_or_a_kept_plan_is_recalled_apart), IN_CONTEXT(calls_work_when_no_alias_has_room),
        IN_CONTEXT(an_offset_counts_in_the_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
