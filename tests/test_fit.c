// Fitting must meet any solver's needs. Here the conformance suite runs on a solver with awkward ones, which
// checks each core against them and then leaves the arithmetic to the general code.
#include "check/check.h"
#include "core/general.h"
#include "plan/steps.h"
#include "support.h"

enum { PADDED, SMALL_LIMITS, PACKED_SCALES, C_IN_D };
static const char *const WAYS[] = {"padded", "small-limits", "packed-scales", "c-in-d", NULL};
static int way_under_test;

static const char *picky_needs(const problem *p, const device_model *model, int way, needs *n) {
    (void)model;
    if (kind_of(p) != KIND_MATMUL || way != way_under_test) return "it is not under test";
    operand_need *a = &n->operands[SLOT_A], *b = &n->operands[SLOT_B], *d = &n->operands[SLOT_D];
    *a = (operand_need){.order = ORDER_ROWS, .alignment = 16};
    *b = (operand_need){.order = ORDER_COLUMNS, .alignment = 16, .conjugate = CONJUGATE_BY_COLUMNS};
    *d = (operand_need){.order = ORDER_ROWS, .alignment = 16};
    n->epilogue = n->scales = n->groups = true;
    if (way == PADDED) {
        n->k_multiple = 16, n->n_multiple = 8;
        n->scales = false;
        if (!has_integer_sums(p)) a->type = b->type = arithmetic_type(p->arithmetic);
        n->operands[SLOT_BIAS] = (operand_need){.order = ORDER_ROWS, .alignment = 32, .no_broadcast = true};
    } else if (way == SMALL_LIMITS) {
        a->order = b->order = ORDER_EITHER;
        n->max_size = 128, n->max_batches = 2, n->max_matrix_bytes = 1 << 17;
    } else if (way == PACKED_SCALES) {
        n->operands[SLOT_SCALE_A] = (operand_need){.order = ORDER_COLUMNS, .packed = 1, .no_broadcast = true};
        n->operands[SLOT_SCALE_B] = (operand_need){.order = ORDER_COLUMNS, .packed = 4, .no_broadcast = true};
        n->epilogue = false;
    } else {
        n->c_in_d = n->heads = true;
        d->alignment = 0;
    }
    return NULL;
}

static const char *picky_estimate(const problem *core, const device_model *model, offer *o) {
    (void)core, (void)model;
    o->estimate.us = 1;
    return NULL;
}

// Keeps the core's key, to see that each run has the core that was prepared.
static weft_status picky_prepare(const queue *q, const problem *core, offer *o, void **state) {
    (void)q, (void)o;
    *state = malloc(sizeof *core);
    assert_non_null(*state);
    memcpy(*state, core, sizeof *core);
    return WEFT_OK;
}

static weft_status picky_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o;
    const problem *prepared = state;
    problem key;
    problem_key(core, &key);
    for (slot which = 0; which < SLOT_COUNT; which++) {
        assert_true(key.operands[which].address >= prepared->operands[which].address);
        key.operands[which].address = prepared->operands[which].address;
        key.operands[which].nibble |= prepared->operands[which].nibble;
    }
    assert_memory_equal(&key, prepared, sizeof key);

    needs stated = {0};
    picky_needs(core, NULL, way_under_test, &stated);
    for (slot which = 0; which < SLOT_COUNT; which++)
        assert_true(meets_need(&stated, core, which));
    assert_true(stated.heads || core->heads == 1);
    assert_true(!stated.c_in_d || !has(core, SLOT_C) || core->c_is_d);
    assert_true(!stated.k_multiple || (core->k % stated.k_multiple == 0 && core->n % stated.n_multiple == 0));
    assert_true(!stated.max_size || larger(core->m, larger(core->n, core->k)) <= stated.max_size);
    assert_true(!stated.max_batches || core->batches <= stated.max_batches);
    return general_run(q, core);
}

static void picky_release(device *on, void *state) {
    (void)on;
    free(state);
}

static const solver PICKY = {.name = "picky",
                             .fits = WAYS,
                             .needs = picky_needs,
                             .estimate = picky_estimate,
                             .prepare = picky_prepare,
                             .run = picky_run,
                             .release = picky_release};

static void suite_passes(void **state) {
    way_under_test = *(int *)*state;
    machine m;
    assert_int_equal(machine_open(&m, "cpu", NO_WISDOM), EXIT_DONE);
    device *cpu = m.session.queue.device;
    backend with_picky = *cpu->backend;
    with_picky.solvers = (const solver *const[]){&general_solver, &PICKY, NULL};
    cpu->backend = &with_picky;
    checker c = {.machine = &m,
                 .seed_word = "1",
                 .seed = 1,
                 .solvers = "picky",
                 .only = "alignments,scalars,batches,groups,epilogues,scales,triangles,scratch,combinations"};
    assert_true(check_suite(&c));
    machine_close(&m);
    assert_int_equal(c.counts[FAILED], 0);
    assert_true(c.counts[PASSED] > 1000);
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(WAYS) - 1];
    int ways[COUNT_OF(tests)];
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        ways[i] = (int)i;
        tests[i] = (struct CMUnitTest){.name = WAYS[i], .test_func = suite_passes, .initial_state = &ways[i]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
