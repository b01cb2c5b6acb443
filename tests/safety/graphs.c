// Graphs of every solver, on a GPU.
#include "groups.h"
#include "samples.h"

enum { CALLS_IN_A_GRAPH = 3, LAUNCHES = 4 };

// Two sets of operands and two streams, in a context that has run nothing yet.
typedef struct pair {
    weft_context on[DATA_SETS];
    weft_buffer memory[DATA_SETS];
} pair;

static pair open_pair(void) {
    pair p = {.on = {open_context()}};
    assert_ok(weft_new_stream(p.on[0], &p.on[1]));
    for (int set = 0; set < DATA_SETS; set++) {
        weft_view view;
        assert_ok(weft_new(p.on[0], &view, WEFT_I8, 1, (int64_t)largest_sample()));
        p.memory[set] = view.buffer;
    }
    return p;
}

// ROCm's libraries can't make their handles during a capture.
static void warm_up_on_rocm(const pair *p, const sample *s) {
    if (!is_on("rocm")) return;
    for (int set = 0; set < DATA_SETS; set++)
        assert_sample(s, sample_try(s, set, p->on[set], p->memory[set]));
}

static void two_graphs_of_one_context_replay_at_once(void **state) {
    (void)state;
    pair p = open_pair();
    for (const sample *s = samples(); s->solver; s++) {
        warm_up_on_rocm(&p, s);
        // Both come from one stream, so nothing that is kept for each stream can tell them apart.
        void *graphs[DATA_SETS];
        for (int set = 0; set < DATA_SETS; set++) {
            start_capture(p.on[0]);
            for (int i = 0; i < CALLS_IN_A_GRAPH; i++)
                assert_sample(s, sample_run(s, p.on[0], p.memory[set]));
            graphs[set] = finish_capture(p.on[0]);
        }
        for (long round = 0; round < rounds(1); round++) {
            for (int set = 0; set < DATA_SETS; set++)
                assert_ok(sample_load(s, set, p.on[set], p.memory[set]));
            for (int i = 0; i < (is_real_card() ? LAUNCHES : 1) * DATA_SETS; i++)
                assert_int_equal(driver()->launch_graph(graphs[i % DATA_SETS], p.on[i % DATA_SETS].stream),
                                 0);
            for (int set = 0; set < DATA_SETS; set++)
                assert_sample(s, sample_verify(s, set, p.on[set], p.memory[set]));
        }
        for (int set = 0; set < DATA_SETS; set++)
            assert_int_equal(driver()->free_executable(graphs[set]), 0);
    }
    assert_ok(weft_close(p.on[0]));
}

// Kernels whose blocks wait for each other must get on however many launches crowd the card.
static void many_streams_run_one_solver_at_once(void **state) {
    (void)state;
    enum { STREAMS = 24, MOST_BYTES = 5 << 20 };
    int streams = is_real_card() ? STREAMS : 3;
    weft_context on[STREAMS] = {open_context()};
    weft_view memory[STREAMS];
    void *graphs[STREAMS];
    for (int i = 0; i < streams; i++) {
        assert_ok(weft_new_stream(on[0], &on[i]));
        assert_ok(weft_new(on[0], &memory[i], WEFT_I8, 1, smaller(MOST_BYTES, (int64_t)largest_sample())));
    }
    for (const sample *s = samples(); s->solver; s++) {
        if (s->bytes > MOST_BYTES || !filter_allows("-*blas*,-general", s->solver)) continue;
        for (int i = 0; i < streams; i++)
            assert_ok(sample_load(s, i % DATA_SETS, on[i], memory[i].buffer));
        // A graph puts far more launches in the queue than the host could in the time that one takes.
        for (int i = 0; i < streams; i++) {
            start_capture(on[i]);
            for (int call = 0; call < (is_real_card() ? 40 : 1); call++)
                assert_sample(s, sample_run(s, on[i], memory[i].buffer));
            graphs[i] = finish_capture(on[i]);
        }
        for (int i = 0; i < streams; i++)
            assert_int_equal(driver()->launch_graph(graphs[i], on[i].stream), 0);
        for (int i = 0; i < streams; i++) {
            assert_sample(s, sample_verify(s, i % DATA_SETS, on[i], memory[i].buffer));
            assert_int_equal(driver()->free_executable(graphs[i]), 0);
        }
    }
    assert_ok(weft_close(on[0]));
}

static void a_first_use_on_another_stream_leaves_a_capture_whole(void **state) {
    (void)state;
    pair p = open_pair();
    for (const sample *s = samples(); s->solver; s++) {
        warm_up_on_rocm(&p, s);
        assert_ok(sample_load(s, 0, p.on[0], p.memory[0]));
        start_capture(p.on[0]);
        assert_sample(s, sample_try(s, 1, p.on[1], p.memory[1]));
        assert_sample(s, sample_run(s, p.on[0], p.memory[0]));
        void *graph = finish_capture(p.on[0]);
        assert_int_equal(driver()->launch_graph(graph, p.on[0].stream), 0);
        assert_sample(s, sample_verify(s, 0, p.on[0], p.memory[0]));
        assert_int_equal(driver()->free_executable(graph), 0);
    }
    assert_ok(weft_close(p.on[0]));
}

static void what_waits_for_the_device_spares_another_contexts_capture(void **state) {
    (void)state;
    weft_context captured = open_context(), other = open_context();
    weft_view x;
    assert_ok(weft_new(other, &x, WEFT_F32, 1, 1));
    start_capture(captured);
    assert_fails(weft_free(other, x.buffer), WEFT_UNSUPPORTED, "capture");
    assert_fails(weft_close(other), WEFT_UNSUPPORTED, "capture");
    assert_ok(weft_fill(captured, &(weft_fill_args){.value = weft_real(1), .to = x}));
    assert_int_equal(driver()->free_executable(finish_capture(captured)), 0);
    assert_ok(weft_free(other, x.buffer));
    assert_ok(weft_close(other));
    assert_ok(weft_close(captured));
}

int test_graphs(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_graphs_of_one_context_replay_at_once),
        cmocka_unit_test(a_first_use_on_another_stream_leaves_a_capture_whole),
        cmocka_unit_test(what_waits_for_the_device_spares_another_contexts_capture),
        cmocka_unit_test(many_streams_run_one_solver_at_once),
    };
    return cmocka_run_group_tests(tests, set_up_gpu, tear_down_machine);
}
