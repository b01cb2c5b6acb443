// A child that is forked among busy threads gets a result on the CPU and an error on a GPU, and never hangs.
#include "fixture.h"
#include "groups.h"

#include <sys/wait.h>
#include <unistd.h>

// More threads than OpenBLAS is given at once, and a product large enough for it to use its own.
enum { THREADS = 20, SIDE = 96, PATIENCE_SECONDS = 120 };

typedef struct worker {
    pthread_t thread;
    weft_context on;
    weft_matmul_args args;
} worker;

static atomic_long calls;
static atomic_bool stops;

// With its plan cached, this allocates nothing, so a fork can't catch a sanitizer's allocator locked.
static void *multiply_until_stopped(void *argument) {
    worker *w = argument;
    for (; !stops; calls++)
        if (weft_matmul(w->on, &w->args) != WEFT_OK || weft_sync(w->on) != WEFT_OK) return w;
    return NULL;
}

static bool child_is_served(const worker *w) {
    if (here.info.is_gpu) {
        weft_context other;
        return weft_matmul(w->on, &w->args) == WEFT_UNSUPPORTED && strstr(weft_last_error(), "forked") &&
               weft_open(&other, &(weft_options){.device = here.info.name}) == WEFT_NO_DEVICE &&
               weft_close(w->on) == WEFT_UNSUPPORTED;
    }
    float last = 0;
    weft_copy_args read = {weft_block(w->args.d, SIDE - 1, SIDE - 1, 1, 1),
                           weft_rows(weft_host(&last, sizeof last), WEFT_F32, 1, 1)};
    return weft_matmul(w->on, &w->args) == WEFT_OK && weft_copy(w->on, &read) == WEFT_OK && last == SIDE &&
           weft_close(w->on) == WEFT_OK;
}

static void a_child_gets_a_result_or_an_error(void **state) {
    (void)state;
    static worker workers[THREADS + 1]; // The last is the children's.
    weft_context on = open_context();
    weft_view ones;
    assert_ok(weft_new(on, &ones, WEFT_F32, here.info.is_gpu ? 2 : SIDE, here.info.is_gpu ? 2 : SIDE));
    assert_ok(weft_fill(on, &(weft_fill_args){.value = weft_real(1), .to = ones}));
    for (worker *w = workers; w <= workers + THREADS; w++) {
        *w = (worker){.on = on, .args = {.a = ones, .b = ones}};
        assert_ok(weft_new(on, &w->args.d, WEFT_F32, ones.rows, ones.cols));
        for (int repeats = 0; repeats < 2 && w < workers + THREADS; repeats++)
            assert_ok(weft_matmul(on, &w->args));
    }
    for (worker *w = workers; w < workers + THREADS; w++)
        assert_int_equal(pthread_create(&w->thread, NULL, multiply_until_stopped, w), 0);

    int failures = 0;
    for (long i = 0; i < rounds(here.info.is_gpu ? 2 : 10) && !failures; i++) {
        for (long seen = calls; calls < seen + THREADS;)
            usleep(100);
        alarm(2 * PATIENCE_SECONDS); // A fork can also hang the parent's threads.
        pid_t child = fork();
        if (child == 0) alarm(PATIENCE_SECONDS);
        if (child == 0) _exit(child_is_served(&workers[THREADS]) ? 0 : 1);
        int status = -1;
        failures += waitpid(child, &status, 0) != child || status != 0;
    }
    stops = true;
    for (worker *w = workers; w < workers + THREADS; w++) {
        void *failed = NULL;
        failures += pthread_join(w->thread, &failed) != 0 || failed;
    }
    alarm(0);
    assert_ok(weft_close(on));
    assert_int_equal(failures, 0);
}

int test_forks(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_child_gets_a_result_or_an_error)};
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
