// Any arguments: each call is refused with nothing written, or gives the reference's result and writes
// nothing else. Calls run in batches, back to back on one stream, between one upload and one download.
#include "any_call.h"
#include "groups.h"

#include "core/general.h"

#include <sanitizer/asan_interface.h>

enum {
    ARENA_BYTES = 24 << 20,
    BATCH = 256,
    BATCHES_IN_A_CONTEXT = 24,
    FAMILY = 6,
    MAX_SOLVERS = 32,
    MAX_VARIANTS = 24,
    MAX_FAULTS = 20
};

typedef struct fuzzer {
    weft_context owner, context, closed; // The arena's, the calls', and one that is gone.
    weft_view arena;
    uint64_t address, dead_handles[3];
    uint8_t *before, *after, *hosted; // `hosted` has the operands that a GPU is given in host memory.
    any_call calls[BATCH];
    weft_buffer on_host[BATCH];
    int count, solver_count;
    long judged, accepted, compared, faults, by_solver[MAX_SOLVERS];
} fuzzer;

static void report(fuzzer *f, any_call *c, long number, const char *fault) {
    print_error("call %ld of seed %lu, '%s' on %s: %s\n", number, (unsigned long)test_seed(),
                spell_call(c).text, c->pin[0] ? c->pin : "the default plan", fault);
    assert_true(++f->faults < MAX_FAULTS);
}

// ---- The ways to make a call ----

static weft_status call_by_plan(weft_context on, const weft_matmul_args *args) {
    weft_plan made;
    TRY(weft_plan_matmul(on, &made, args, NULL));
    weft_status status = weft_run(on, made, args);
    assert_ok(weft_free_plan(on, made));
    return status;
}

static weft_status call_somehow(weft_context on, any_call *c, const weft_matmul_args *args) {
    on = weft_with_solver(weft_with_scratch(on, c->scratch), c->pin[0] ? c->pin : NULL);
    if (getenv("WEFT_TEST_VERBOSE"))
        print_error("'%s' %s\n", c->is_spoiled ? "a spoiled call" : spell_call(c).text, c->pin);
    if (c->routine != ROUTINE_MATMUL || !one_in(&c->way, 4)) return call_routine(on, c->routine, args);
    return one_in(&c->way, 3) ? weft_matmul_list(on, args, 1) : call_by_plan(on, args);
}

static void pin_any_variant(const fuzzer *f, any_call *c, const weft_matmul_args *args, const solver *s) {
    static weft_plan_info variants[MAX_VARIANTS];
    size_t count = 0;
    bool is_listed = c->routine == ROUTINE_MATMUL && one_in(&c->way, s->is_vendor ? 16 : 2) &&
                     weft_candidates(weft_with_solver(weft_with_scratch(f->context, c->scratch), s->name),
                                     args, NULL, variants, MAX_VARIANTS, &count) == WEFT_OK &&
                     count;
    text pin = text_over(c->pin, sizeof c->pin);
    text_add(&pin, "%s",
             is_listed ? variants[random_between(&c->way, 0, (int64_t)count - 1)].solver : s->name);
}

// Solvers are asked in a random order, and those that take nearly every problem mostly last.
static weft_status call_pinned(fuzzer *f, any_call *c, const weft_matmul_args *args) {
    weft_status status = WEFT_UNSUPPORTED;
    for (int tries = 0; tries < 3 * f->solver_count && status == WEFT_UNSUPPORTED; tries++) {
        int index = (int)random_between(&c->way, 0, f->solver_count - 1);
        const solver *s = device_solvers()[index];
        if ((s->is_vendor || s == &general_solver) && tries < f->solver_count && !one_in(&c->way, 8))
            continue;
        pin_any_variant(f, c, args, s);
        status = call_somehow(f->context, c, args);
        if (status == WEFT_OK && args->a.cols && args->d.rows && args->d.cols && args->d.batches &&
            (!args->alpha.given || args->alpha.real != 0))
            f->by_solver[index]++;
    }
    return status;
}

static void vary_memory(fuzzer *f, any_call *c, weft_matmul_args *args, weft_buffer *on_host) {
    bool takes_host = c->routine == ROUTINE_COPY || c->routine >= ROUTINE_DOT;
    if (here.info.is_gpu && takes_host && !c->is_spoiled && args->a.buffer.data != args->d.buffer.data &&
        one_in(&c->way, 16)) {
        weft_buffer *moved =
            c->routine == ROUTINE_COPY && one_in(&c->way, 2) ? &args->a.buffer : &args->d.buffer;
        uint64_t offset = (uintptr_t)moved->data - f->address;
        *on_host = *moved =
            weft_host(memcpy(f->hosted + offset, f->before + offset, moved->bytes), moved->bytes);
        return;
    }
    if (!one_in(&c->way, 4)) return;
    FOR_EACH_SLOT (which) {
        weft_view *v = slot_view(args, which);
        if (is_sound(v) && one_in(&c->g, 2))
            rebase_view(v, f->arena.buffer, (uintptr_t)v->buffer.data - f->address);
    }
}

// On the CPU, ASan then also sees a read outside the buffers.
static void expose_only_buffers(any_call *c) {
    if (here.info.is_gpu) return;
    ASAN_POISON_MEMORY_REGION((void *)(uintptr_t)c->start, c->end - c->start);
    if (c->scratch.data) ASAN_UNPOISON_MEMORY_REGION(c->scratch.data, c->scratch.bytes);
    FOR_EACH_SLOT (which) {
        const weft_view *v = slot_view(&c->args, which);
        if (is_sound(v)) ASAN_UNPOISON_MEMORY_REGION(v->buffer.data, v->buffer.bytes);
    }
}

static void run_call(fuzzer *f, int index) {
    any_call *c = &f->calls[index];
    weft_matmul_args args = c->args;
    f->on_host[index] = weft_no_buffer();
    vary_memory(f, c, &args, &f->on_host[index]);
    expose_only_buffers(c);
    if (one_in(&c->way, 100)) {
        weft_context dead = {.handle = one_in(&c->way, 2) ? f->closed.handle : random_bits(&c->way)};
        assert_int_equal(c->status = call_somehow(dead, c, &args), WEFT_STALE_HANDLE);
        return;
    }
    bool is_pinned = !one_in(&c->way, 3);
    c->status = is_pinned ? call_pinned(f, c, &args) : call_somehow(f->context, c, &args);
    bool is_excused = c->status == WEFT_UNSUPPORTED ? is_pinned || args.batch_invariant
                                                    : c->is_spoiled && c->status <= WEFT_STALE_HANDLE;
    if (c->status != WEFT_OK && !is_excused) report(f, c, f->judged + index, weft_last_error());
    assert_int_not_equal(c->status, WEFT_DEVICE_LOST);
}

// ---- Batches ----

static void run_batch(fuzzer *f) {
    size_t bytes = f->calls[f->count - 1].end - f->address;
    assert_ok(upload_bytes(f->context, f->arena.buffer, f->before, bytes));
    for (int i = 0; i < f->count; i++)
        run_call(f, i);
    if (!here.info.is_gpu) ASAN_UNPOISON_MEMORY_REGION((void *)(uintptr_t)f->address, bytes);
    weft_status synced = weft_sync(f->context);
    if (synced != WEFT_OK && synced != WEFT_INVALID_ARGUMENT) {
        for (int i = 0; i < f->count; i++)
            if (f->calls[i].status == WEFT_OK)
                print_error("'%s' %s\n", spell_call(&f->calls[i]).text, f->calls[i].pin);
        fail_msg("after those calls: %s", weft_last_error());
    }
    assert_ok(download_bytes(f->context, f->after, f->arena.buffer, bytes));

    bool has_bad_offsets = false;
    for (int i = 0; i < f->count; i++, f->judged++) {
        any_call *c = &f->calls[i];
        const weft_buffer *hosted = &f->on_host[i];
        if (hosted->data)
            memcpy(f->after + ((const uint8_t *)hosted->data - f->hosted), hosted->data, hosted->bytes);
        judgement found = {0};
        judge_call(c, f->before + (c->start - f->address), f->after + (c->start - f->address), &found);
        if (found.verdict.fault[0]) report(f, c, f->judged, found.verdict.fault);
        has_bad_offsets |= found.has_bad_offsets;
        f->accepted += c->status == WEFT_OK, f->compared += found.values_were_compared;
    }
    assert_true(synced == WEFT_OK || has_bad_offsets);
    f->count = 0;
}

// False if the arena has no room left for it.
static bool add_call(fuzzer *f, long number) {
    any_call *c = &f->calls[f->count];
    // A family has one valid call, made twice and then spoiled, since the API recalls what it has seen.
    bool is_in_family = number / FAMILY % 3 == 0, is_rehearsal = is_in_family && number % FAMILY < 2;
    generator g = generator_for(test_seed(), (uint64_t)(is_in_family ? number / FAMILY * FAMILY : number));
    do {
        *c = (any_call){.g = {random_bits(&g)}, .start = f->count ? c[-1].end : f->address};
        draw_call(c);
        c->way = c->g, c->g = generator_for(random_bits(&g), (uint64_t)number);
        if (!is_rehearsal && one_in(&c->g, 2)) spoil_call(c, f->dead_handles);
    } while (!is_quick(c) || c->end - c->start > ARENA_BYTES);
    if (c->end > f->address + ARENA_BYTES) return false;
    // All ones is a NaN in each float type that has one, so a read of a gap shows in the result.
    fill_inputs(c, memset(f->before + (c->start - f->address), 0xff, c->end - c->start));
    f->count++;
    return true;
}

static void set_up(fuzzer *f) {
    weft_view freed, orphan;
    f->owner = open_context(), f->context = open_context(), f->closed = open_context();
    assert_ok(weft_new(f->closed, &orphan, WEFT_I8, 1, ARENA_BYTES));
    assert_ok(weft_new(f->context, &freed, WEFT_I8, 1, ARENA_BYTES));
    assert_ok(weft_close(f->closed));
    assert_ok(weft_free(f->context, freed.buffer));
    memcpy(f->dead_handles, (uint64_t[]){orphan.buffer.handle, freed.buffer.handle, f->owner.handle},
           sizeof f->dead_handles);
    assert_ok(weft_new(f->owner, &f->arena, WEFT_I8, 1, ARENA_BYTES));
    f->address = address_of(f->owner, f->arena.buffer);
    static _Alignas(MAX_ALIGNMENT) uint8_t copies[3][ARENA_BYTES];
    f->before = copies[0], f->after = copies[1], f->hosted = copies[2];
    while (device_solvers()[f->solver_count])
        assert_true(++f->solver_count < MAX_SOLVERS);
}

static void each_call_is_refused_or_right(void **state) {
    (void)state;
    static fuzzer f;
    set_up(&f);
    long calls = rounds(here.info.is_gpu ? 2500 : 20000);
    const char *from = getenv("WEFT_TEST_FROM");
    long first = f.judged = from ? strtol(from, NULL, 10) : 0;
    for (long number = first, batches = 1; number < calls; batches++) {
        while (number < calls && f.count < BATCH && add_call(&f, number))
            number++;
        run_batch(&f);
        if (batches % BATCHES_IN_A_CONTEXT) continue;
        if (is_real_card()) print_message("%ld calls so far\n", number - first);
        // A context recalls only so many calls, and the later ones should meet that path too.
        assert_ok(weft_close(f.context));
        f.context = open_context();
    }
    assert_ok(weft_close(f.owner));
    assert_ok(weft_close(f.context));
    calls -= first;
    print_message("%ld calls, %ld accepted, %ld compared with the reference. Pinned:", calls, f.accepted,
                  f.compared);
    for (int i = 0; i < f.solver_count; i++)
        print_message(" %s %ld%s", device_solvers()[i]->name, f.by_solver[i],
                      i + 1 < f.solver_count ? "," : "\n");
    assert_int_equal(f.faults, 0);
    assert_in_range(f.accepted, calls / 2, calls * 4 / 5);
    assert_true(f.compared > f.accepted * 3 / 4);
}

int test_arguments(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_call_is_refused_or_right)};
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
