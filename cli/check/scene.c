#include "check/scene.h"

weft_status scene_set_up(scene *s, int index, data_kind data, const char *spelled) {
    problem key;
    TRY(problem_parse(spelled, &key));
    recipe how = {.data = data, .seed = s->checker->seed + (uint64_t)index};
    TRY(trial_new(&s->checker->machine->session.queue, &key, &how, &s->trials[index]));
    s->args[index] = matmul_arguments(&s->trials[index].call, s->trials[index].host_slots);
    return WEFT_OK;
}

weft_status scene_verify(scene *s, int index) {
    TRY(weft_sync(s->context));
    reference r;
    weft_status status = reference_new(&s->trials[index], &r);
    if (status == WEFT_OK) status = trial_verify(&s->trials[index], &r, &s->verdict);
    reference_free(&r);
    return status;
}

void scene_play(checker *c, const char *title, weft_status (*run)(scene *)) {
    scene_play_on(c, title, NULL, run);
}

void scene_play_on(checker *c, const char *title, const char *pin, weft_status (*run)(scene *)) {
    if (c->solvers || !case_begins(c)) return;
    // The default plans might use a solver that can't be judged.
    scene s = {.checker = c,
               .title = title,
               .pin = pin,
               .context = weft_with_solver(c->machine->context, c->skip ? "general" : NULL)};
    weft_status status = run(&s);
    record_scenario(c, title, status, s.verdict.fault);
    for (int i = 0; i < MAX_TRIALS; i++)
        trial_free(&s.trials[i]);
}
