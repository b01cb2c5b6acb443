// The planner asks only the solvers that may win. That must never change its choice.
#include "plans.h"

#include "bench/bench.h"
#include "cuda/device.h"

static void assert_same_choice(const device_model *model, const problem *key, uint64_t scratch_limit) {
    static candidate ranked[MAX_CANDIDATES], best;
    plan_request request = {.scratch_limit = scratch_limit};
    int count = 0;
    assert_ok(planner_rank(cuda_backend.solvers, model, key, &request, ranked, &count));
    assert_ok(planner_best(cuda_backend.solvers, model, key, &request, &best));
    assert_int_equal(!best.declined, !ranked->declined);
    if (best.declined) return;

    fitting shared;
    fitting_start(&shared, key, model, scratch_limit, 0);
    for (const candidate *c = ranked; c < ranked + count && !c->declined; c++)
        if (c->solver->least_us && c->us < c->solver->least_us(&shared.view, model))
            fail_msg("%s: %s estimates %g us, under its least_us", spell(key).text, c->solver->name, c->us);
    if (best.solver != ranked->solver || best.way != ranked->way)
        fail_msg("%s: %s at %g us, but the ranking has %s at %g us", spell(key).text, best.solver->name,
                 best.us, ranked->solver->name, ranked->us);
    assert_true(best.us == ranked->us);
}

static void the_best_is_the_first_of_the_ranking(void **state) {
    (void)state;
    const device_model models[] = {cuda_model(&H100, 0), cuda_model(&H100, 24), cuda_model(&A100, 0)};
    for (const family *f = FAMILIES; f->name; f++) {
        list drawn = {0};
        for (long seed = 0; seed < rounds(2) && f->draw; seed++)
            assert_ok(draw_sweep(f, models, (uint64_t)seed, &drawn));
        for (size_t i = 0; i < drawn.count; i++) {
            assert_same_choice(models, &drawn.entries[i].key, DEFAULT_SCRATCH_LIMIT);
            assert_same_choice(&models[i % COUNT_OF(models)], &drawn.entries[i].key, i % 2 << 20);
        }
        list_free(&drawn);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_best_is_the_first_of_the_ranking)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
