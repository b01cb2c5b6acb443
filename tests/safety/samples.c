#include "samples.h"

#include "measure/reference.h"

enum { MAX_SAMPLES = 256, MOST_FOR_EACH_SOLVER_OFF_A_CARD = 2 };

// Keeps the addresses apart from those of a key, which stand for no memory.
static const uint64_t SAMPLE_BASE = 1 << 20;
static const double SLOWEST_US = 2000;

// For a card: more tiles than multiprocessors, or sums so long that blocks share them. Then the same, small.
static const char *const PROBLEMS[][2] = {
    {"matmul bf16 2048x2304x128 layout=nt bias act=relu", "matmul bf16 24x16x128 layout=nt bias act=relu"},
    {"matmul f32 130x70x2500 a.inc=-1", "matmul f32 9x8x200 a.inc=-1"},
    {"matmul f32 1100x1200x160", "matmul f32 16x16x128"},
    {"matmul f32 512x384x512 layout=nt precision=fast", "matmul f32 16x16x512 layout=nt precision=fast"},
    {"matmul f32 900x256x256 layout=nt groups=5", "matmul f32 20x16x128 layout=nt groups=3"},
    {"matmul bf16 256x128x4096 out=f32", "matmul bf16 16x8x512 out=f32"},
    {"matmul f16 257x301x515 layout=tn", "matmul f16 9x11x131 layout=tn"},
    {"matmul bf16 8x384x3072 layout=nt constant", "matmul bf16 8x64x128 layout=nt constant"},
    {"matmul bf16 40x72x200 b.inc=2 invariant", "matmul bf16 4x8x16 b.inc=2 invariant"},
    {"matmul bf16 600x256x256 layout=nt groups=5", "matmul bf16 20x16x128 layout=nt groups=3"},
    {"matmul e4m3 384x256x1024 layout=nt out=bf16 scales=block", "matmul e4m3 16x16x128 layout=nt out=bf16"},
    {"matmul e4m3 300x256x256 layout=nt out=bf16 scales=row groups=3 amax",
     "matmul e5m2 4x4x16 out=f16 amax"},
    {"matmul e4m3 300x256x256 out=bf16 groups=9", "matmul e4m3 9x16x16 out=bf16 groups=3"},
    {"matmul i8 256x256x1024 layout=nt out=i32", "matmul i8 16x16x128 layout=nt out=i32"},
    {"matmul c32 256x192x320", "matmul c32 8x8x128"},
    {"matmul c64 192x128x256", "matmul c64 4x4x16"},
    {"matmul c32 24x20x9000 layout=tn", "matmul c32 4x4x300 layout=tn"},
    {"matmul f64 8x8x8 batch=2000", "matmul f64 4x4x4 batch=9"},
    {"matmul f32 8x8x60000 layout=tn", "matmul f32 4x4x1000 layout=tn"},
    {"matmul bf16 200x300x260 a.inc=2 invariant", "matmul bf16 8x8x16 a.inc=2 invariant"},
    {"matmul f32 500x512x1", "matmul f32 9x16x1"},
    {"gemv f32 16x30000", "gemv f32 2x3000"},
    {"gemv f32 2000x300 layout=t", "gemv f32 300x8 layout=t"},
    {"dot f32 500000", "dot f32 5000"},
    {"iamax f64 300000", "iamax f64 3000"},
    {"copy f32 300000", "copy f32 1000"},
};

static sample list[MAX_SAMPLES + 1];
static int count;

static weft_matmul_args arguments_in(const sample *s, weft_buffer memory) {
    weft_matmul_args args = matmul_arguments(&s->call, 0);
    for (slot which = 0; which < SLOT_COUNT; which++) {
        weft_view *view = has(&s->call, which) ? slot_view(&args, which) : NULL;
        if (view) rebase_view(view, memory, (uintptr_t)view->buffer.data - SAMPLE_BASE);
    }
    return args;
}

weft_status sample_load(const sample *s, int set, weft_context on, weft_buffer memory) {
    return upload_bytes(on, memory, s->before[set], s->bytes);
}

weft_status sample_run(const sample *s, weft_context on, weft_buffer memory) {
    weft_matmul_args args = arguments_in(s, memory);
    return call_routine(weft_with_solver(on, s->solver), s->call.routine, &args);
}

weft_status sample_verify(const sample *s, int set, weft_context on, weft_buffer memory) {
    uint8_t *seen = malloc(s->bytes);
    if (!seen) return OUT_OF_HOST_MEMORY();
    weft_status status = download_bytes(on, seen, memory, s->bytes);
    if (status == WEFT_OK && computes(s->solver) && memcmp(seen, s->after[set], s->bytes) != 0)
        status = FAIL(WEFT_NO_DEVICE, "the operands have other bits than after a run alone");
    free(seen);
    return status;
}

weft_status sample_try(const sample *s, int set, weft_context on, weft_buffer memory) {
    TRY(sample_load(s, set, on, memory));
    TRY(sample_run(s, on, memory));
    return sample_verify(s, set, on, memory);
}

// ---- Making them ----

typedef struct workshop {
    weft_context context;
    trial trials[DATA_SETS];
    reference references[DATA_SETS];
    sample common;
} workshop;

static weft_buffer arena_of(const trial *t) {
    return borrow(t->arena, t->set_bytes);
}

static const uint8_t *snapshot(const workshop *w, int set) {
    uint8_t *bytes = malloc(w->common.bytes);
    assert_ok(download_bytes(w->context, bytes, arena_of(&w->trials[set]), w->common.bytes));
    return bytes;
}

static bool is_quick_on(const solver *s, const problem *key) {
    static candidate ranked[MAX_CANDIDATES];
    int ways = 0;
    plan_request pinned = {.solver = s->name, .scratch_limit = DEFAULT_SCRATCH_LIMIT};
    assert_ok(planner_rank(device_solvers(), &here.session.queue.device->model, key, &pinned, ranked, &ways));
    return !ranked[0].declined && ranked[0].us < SLOWEST_US;
}

static bool is_wanted(const solver *s, const problem *key) {
    int known = 0;
    for (int i = 0; i < count; i++)
        known += list[i].solver == s->name;
    return (is_real_card() || known < MOST_FOR_EACH_SOLVER_OFF_A_CARD) && is_quick_on(s, key);
}

static void make_operands(workshop *w, const problem *key) {
    for (int set = 0; set < DATA_SETS; set++) {
        trial *t = &w->trials[set];
        // Whole numbers, so that a solver which must take another kernel, as in a graph, gives the same bits.
        recipe how = {.data = DATA_INTEGERS, .seed = test_seed() * DATA_SETS + (uint64_t)set};
        assert_ok(trial_new(&here.session.queue, key, &how, t));
        t->recipe.is_for_timing = true; // A sample of a large output will do.
        assert_ok(reference_new(t, &w->references[set]));
        w->common.bytes = t->set_bytes;
        w->common.before[set] = snapshot(w, set);
    }
    w->common.call = w->trials[0].call;
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(key, which)) w->common.call.operands[which].address += SAMPLE_BASE - w->trials[0].arena;
}

// False if the solver declines after all.
static bool add_sample(const workshop *w, const char *solver_name) {
    sample s = w->common;
    s.solver = solver_name;
    for (int set = 0; set < DATA_SETS; set++) {
        const trial *t = &w->trials[set];
        assert_ok(sample_load(&s, set, w->context, arena_of(t)));
        weft_status status = sample_run(&s, w->context, arena_of(t));
        if (status == WEFT_UNSUPPORTED && !set) return false;
        assert_sample(&s, status);
        s.after[set] = snapshot(w, set);
        verdict found = {0};
        if (computes(solver_name)) assert_ok(trial_verify(t, &w->references[set], &found));
        if (found.fault[0]) fail_msg("'%s' on %s: %s", s.spelled, s.solver, found.fault);
    }
    assert_true(count < MAX_SAMPLES);
    list[count++] = s;
    return true;
}

static void add_problem(weft_context on, const char *spelled) {
    workshop w = {.context = on, .common.spelled = spelled};
    problem key;
    assert_ok(problem_parse(spelled, &key));
    bool is_used = false;
    for (const solver *const *s = device_solvers(); *s; s++) {
        if (!is_wanted(*s, &key)) continue;
        if (!w.common.bytes) make_operands(&w, &key);
        is_used |= add_sample(&w, (*s)->name);
    }
    for (int set = 0; set < DATA_SETS; set++) {
        if (!is_used) free((void *)w.common.before[set]);
        reference_free(&w.references[set]);
        trial_free(&w.trials[set]);
    }
}

const sample *samples(void) {
    static bool is_whole_list;
    if (is_whole_list) return list;
    assert_int_equal(count, 0);
    weft_context on = open_context();
    for (size_t i = 0; i < COUNT_OF(PROBLEMS); i++)
        add_problem(on, PROBLEMS[i][!is_real_card()]);
    assert_ok(weft_close(on));
    print_message("%d samples:", count);
    for (const solver *const *s = device_solvers(); *s; s++) {
        int known = 0;
        for (int i = 0; i < count; i++)
            known += list[i].solver == (*s)->name;
        print_message(" %s %d%s", (*s)->name, known, s[1] ? "," : "\n");
        // The stand-in for an H100 can run every solver, so there one without a sample needs a row above.
        assert_true(known || !is_on("cuda") || is_real_card());
    }
    is_whole_list = true;
    return list;
}

size_t largest_sample(void) {
    size_t most = 0;
    for (const sample *s = samples(); s->solver; s++)
        most = s->bytes > most ? s->bytes : most;
    return most;
}
