// Sixteen threads run every solver while their contexts close under them. Each call gives the right bits or a
// stale handle. Under TSan, this is also the search for races.
#include "groups.h"
#include "samples.h"

#include <unistd.h>

enum { THREADS = 16, MANY_CONTEXTS = 6, NEW_SHAPES = 40 };

typedef struct crowd {
    int context_count, sample_count;
    // Relaxed, so that the test orders nothing that the library should.
    _Atomic uint64_t handles[MANY_CONTEXTS];
    atomic_long right, stale, faults;
    atomic_bool stops;
} crowd;

#define PEEK(value) atomic_load_explicit(&(value), memory_order_relaxed)
#define COUNT(value) atomic_fetch_add_explicit(&(value), 1, memory_order_relaxed)

typedef struct worker {
    pthread_t thread;
    crowd *crowd;
    generator g;
} worker;

// On the default stream, since a stream of its own is gone once it closes.
static weft_context any_context(worker *w) {
    return (weft_context){.handle =
                              PEEK(w->crowd->handles[random_between(&w->g, 0, w->crowd->context_count - 1)])};
}

// Plans that are new to the cache, and so evict others.
static weft_status plan_new_shapes(worker *w, weft_context on) {
    for (int i = 0; i < NEW_SHAPES; i++) {
        int64_t m = random_between(&w->g, 1, 5000);
        weft_view a = weft_rows(weft_no_buffer(), WEFT_F32, m, 64), b = weft_block(a, 0, 0, 1, 64);
        weft_plan made;
        weft_plan_info info;
        TRY(weft_plan_matmul(
            on, &made, &(weft_matmul_args){.a = a, .b = weft_transposed(b), .d = weft_block(a, 0, 0, m, 1)},
            NULL));
        TRY(weft_describe_plan(on, made, &info));
        if (!one_in(&w->g, 4)) TRY(weft_free_plan(on, made));
    }
    return WEFT_OK;
}

// The operands belong to one context and are used through another, either of which may close.
static weft_status use_contexts(worker *w, const sample *s) {
    weft_context owner = any_context(w), on = any_context(w);
    weft_view memory;
    if (!one_in(&w->g, 4)) TRY(weft_new_stream(on, &on));
    if (one_in(&w->g, 4)) TRY(plan_new_shapes(w, on));
    TRY(weft_new(owner, &memory, WEFT_I8, 1, (int64_t)s->bytes));
    int set = (int)random_between(&w->g, 0, DATA_SETS - 1);
    TRY(sample_load(s, set, on, memory.buffer));
    for (int64_t runs = random_between(&w->g, 1, is_real_card() ? 30 : 2); runs > 0; runs--)
        TRY(sample_run(s, on, memory.buffer));
    TRY(weft_wait_for(owner, on));
    TRY(sample_verify(s, set, owner, memory.buffer));
    return one_in(&w->g, 4) ? WEFT_OK : weft_free(owner, memory.buffer);
}

static void *work(void *argument) {
    worker *w = argument;
    crowd *c = w->crowd;
    while (!PEEK(c->stops)) {
        // Threads mostly take the same sample, and so the same plan, at the same time.
        const sample *s = &samples()[(PEEK(c->right) / 2 + random_between(&w->g, 0, 1)) % c->sample_count];
        weft_status status = use_contexts(w, s);
        COUNT(*(status == WEFT_OK ? &c->right : status == WEFT_STALE_HANDLE ? &c->stale : &c->faults));
        if (status == WEFT_STALE_HANDLE) usleep(200);
        if (status != WEFT_OK && status != WEFT_STALE_HANDLE)
            (void)fprintf(stderr, "'%s' on %s: %s\n", s->spelled, s->solver, weft_last_error());
    }
    return NULL;
}

static void run_crowd(int context_count) {
    static worker workers[THREADS];
    static crowd c;
    c = (crowd){.context_count = context_count};
    while (samples()[c.sample_count].solver)
        c.sample_count++;
    for (int i = 0; i < context_count; i++)
        c.handles[i] = open_context().handle;
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.crowd = &c, .g = generator_for(test_seed(), (uint64_t)i)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    long closes = rounds(here.info.is_gpu ? 8 : 40), between = larger(THREADS, c.sample_count / 4 + 1);
    for (long closed = 0; closed < closes && !PEEK(c.faults); closed++) {
        for (long goal = PEEK(c.right) + between; PEEK(c.right) < goal && !PEEK(c.faults);)
            usleep(200);
        _Atomic uint64_t *victim = &c.handles[closed % context_count];
        assert_ok(weft_close((weft_context){.handle = PEEK(*victim)}));
        atomic_store_explicit(victim, open_context().handle, memory_order_relaxed);
    }
    c.stops = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < context_count; i++)
        assert_ok(weft_close((weft_context){.handle = c.handles[i]}));
    print_message("%ld closes, %ld right results, %ld stale handles\n", closes, (long)c.right, (long)c.stale);
    assert_int_equal(c.faults, 0);
    assert_true(c.stale > 0);
}

static void one_context_closes_under_sixteen_threads(void **state) {
    (void)state;
    run_crowd(1);
}

static void many_contexts_close_under_sixteen_threads(void **state) {
    (void)state;
    run_crowd(MANY_CONTEXTS);
}

int test_threads(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_context_closes_under_sixteen_threads),
        cmocka_unit_test(many_contexts_close_under_sixteen_threads),
    };
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
