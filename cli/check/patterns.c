// Turns a pattern into cases, for every solver or for one form of one.
#include "check/check.h"

// Spells the `choice`-th problem of a pattern. False once they are used up.
static bool expand(const char *pattern, int choice, text *to) {
    for (const char *open; (open = strchr(pattern, '{'));) {
        text_add(to, "%.*s", (int)(open - pattern), pattern);
        pattern = strchr(open, '}') + 1;
        int options = 1;
        for (const char *at = open; at < pattern; at++)
            options += *at == '|';
        for (int i = 0; i < choice % options; i++)
            open = strchr(open + 1, '|');
        text_add(to, "%.*s", (int)strcspn(open + 1, "|}"), open + 1);
        choice /= options;
    }
    text_add(to, "%s", pattern);
    return choice == 0;
}

void check_pattern(checker *c, const check_case *how, const char *pattern) {
    for (int choice = 0;; choice++) {
        spelling spelled;
        text to = text_over(spelled.text, sizeof spelled.text);
        if (!expand(pattern, choice, &to)) return;
        problem key;
        weft_status status = problem_parse(spelled.text, &key);
        if (status == WEFT_OK) status = check_callable(&key);
        if (status == WEFT_OK)
            check_key(c, how, &key);
        else
            record_scenario(c, spelled.text, status, "");
    }
}

bool allows_solver_of(const char *filter, const char *form) {
    char name[MAX_SOLVER_NAME + 1];
    text to = text_over(name, sizeof name);
    text_add(&to, "%.*s", (int)strcspn(form, ":"), form);
    return filter_allows(filter, name);
}

bool checks_form(const checker *c, const char *form) {
    const device_model *model = &c->machine->session.queue.device->model;
    bool has_kernels = allows_solver_of("hopper*", form) ? model->architecture == 90 : model->is_gpu;
    return has_kernels &&
           allows_solver_of(c->solvers ? c->solvers : c->machine->session.request.filter, form);
}

void check_form_as(checker *c, const char *form, const check_case *how, const char *pattern) {
    if (!checks_form(c, form)) return;
    const char *wanted = c->solvers;
    c->solvers = form;
    check_pattern(c, how, pattern);
    c->solvers = wanted;
}

void check_form(checker *c, const char *form, data_kind data, const char *pattern) {
    check_form_as(c, form, &(check_case){.recipe.data = data}, pattern);
}
