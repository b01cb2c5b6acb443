// A vendor's call may turn out slow once it is prepared. The planner then weighs its own solvers again.
#include "check/check.h"
#include "core/general.h"
#include "support.h"

enum { USUAL_US = 100, OWN_US = 110 };
static double prepared_us;
static weft_status own_preparation;
static int vendor_states;

static const char *takes_all(const problem *p, const device_model *model, int way, needs *n) {
    (void)p, (void)model, (void)way;
    n->epilogue = true;
    return NULL;
}

static const char *estimate_vendor(const problem *core, const device_model *model, offer *o) {
    (void)core, (void)model;
    o->estimate.us = USUAL_US;
    return NULL;
}

static const char *estimate_own(const problem *core, const device_model *model, offer *o) {
    (void)core, (void)model;
    o->estimate.us = OWN_US;
    return NULL;
}

static weft_status prepare_vendor(const queue *q, const problem *core, offer *o, void **state) {
    (void)q, (void)core, (void)state;
    o->estimate.us = prepared_us;
    vendor_states++;
    return WEFT_OK;
}

static weft_status prepare_own(const queue *q, const problem *core, offer *o, void **state) {
    (void)q, (void)core, (void)o, (void)state;
    return own_preparation;
}

static void release_vendor(device *on, void *state) {
    (void)on, (void)state;
    vendor_states--;
}

static const solver VENDOR = {.name = "vendor",
                              .is_vendor = true,
                              .needs = takes_all,
                              .estimate = estimate_vendor,
                              .prepare = prepare_vendor,
                              .release = release_vendor},
                    OWN = {
                        .name = "own", .needs = takes_all, .estimate = estimate_own, .prepare = prepare_own};

static void test_a_slow_kernel_loses_its_place(void **state) {
    (void)state;
    static const struct {
        double prepared_us;
        weft_status own_preparation;
        const char *pin, *filter, *chosen;
    } cases[] = {
        {USUAL_US, WEFT_OK, NULL, NULL, "vendor"},
        {120, WEFT_OK, NULL, NULL, "vendor"}, // Within what the estimates err.
        {150, WEFT_OK, NULL, NULL, "own"},
        {150, WEFT_UNSUPPORTED, NULL, NULL, "vendor"},
        {150, WEFT_OK, "vendor", NULL, "vendor"},
        {1e12, WEFT_OK, NULL, "vendor", "vendor"}, // Not even the general solver gets past a list.
        {150, WEFT_DEVICE_ERROR, NULL, NULL, NULL},
    };
    machine m;
    assert_int_equal(machine_open(&m, "cpu", NO_WISDOM), EXIT_DONE);
    const queue *q = &m.session.queue;
    backend with_both = *q->device->backend;
    with_both.solvers = (const solver *const[]){&general_solver, &VENDOR, &OWN, NULL};
    q->device->backend = &with_both;
    problem key = parsed("matmul f32 2048x2048x2048");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        prepared_us = cases[i].prepared_us, own_preparation = cases[i].own_preparation;
        plan_request request = {.solver = cases[i].pin, .filter = cases[i].filter};
        plan *made = NULL;
        assert_int_equal(plan_new(q, &key, &request, &made), cases[i].chosen ? WEFT_OK : own_preparation);
        if (cases[i].chosen) {
            assert_string_equal(made->chosen.solver->name, cases[i].chosen);
            weft_plan_info listed[2];
            size_t count = 0;
            assert_ok(plan_list(q, &key, &request, listed, COUNT_OF(listed), &count));
            assert_string_equal(listed->solver, cases[i].chosen);
        }
        plan_release(q->device, made);
        assert_int_equal(vendor_states, 0);
    }
    machine_close(&m);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_slow_kernel_loses_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
