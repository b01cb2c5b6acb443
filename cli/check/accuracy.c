// The table of each f32 solver's error beside that of a loop of fused multiply-adds.
#include "check/check.h"

typedef struct column {
    const char *title, *pin;
    uint16_t permission;
} column;

// Beside each solver's own choice. At the table's size those cut k into slices, which lowers the error.
static const column MORE_COLUMNS[] = {
    {"hopper-f32, k uncut", "hopper-f32:splitk=1", 0},
    {"fast, k uncut", "hopper-f32:splitk=1,products=3", WEFT_ALLOW_FAST},
    {"tf32", "cublaslt:compute=tf32", WEFT_ALLOW_TF32},
};

double positive_and_wide_value(const void *unused, slot which, position at, generator *g) {
    (void)unused, (void)which, (void)at;
    double fraction = random_uniform(g, 1, 2);
    return ldexp(fraction, (int)random_between(g, -30, 30));
}

static bool is_shown(const checker *c, const column *shown, problem key) {
    weft_plan_info info;
    plan_request request = {.solver = shown->pin, .scratch_limit = DEFAULT_SCRATCH_LIMIT};
    key.precision = shown->permission;
    return allows_solver_of(c->solvers, shown->pin) &&
           machine_plan(c->machine, &key, &request, &info) == WEFT_OK;
}

// The columns with a permission come last, and are only measured.
static weft_status print_cell(const checker *c, const column *shown, const trial *t, reference *r,
                              bool *holds) {
    problem call = t->call;
    call.precision = shown->permission;
    for (size_t i = 0; i < r->count && shown->permission; i++)
        r->items[i].low = -INFINITY, r->items[i].high = INFINITY;
    TRY(trial_reset(t, false));
    weft_status status = call_public(weft_with_solver(c->machine->context, shown->pin), &call, t->host_slots);
    if (status == WEFT_UNSUPPORTED) {
        say(" declines |");
        return WEFT_OK;
    }
    TRY(status);
    TRY(weft_sync(c->machine->context));
    verdict found = {0};
    TRY(trial_verify(t, r, &found));
    bool fails = found.fault[0] && !shown->permission;
    double share = found.rms / r->loop_rms;
    say(" %.*f%s |", share < 10 ? 2 : 0, share, fails ? " (fails)" : "");
    *holds &= !fails;
    return WEFT_OK;
}

static weft_status key_for(int k, problem *key) {
    spelling spelled;
    text to = text_over(spelled.text, sizeof spelled.text);
    text_add(&to, "matmul f32 128x128x%d layout=nt", k);
    return problem_parse(spelled.text, key);
}

static weft_status print_row(const checker *c, const column *shown, recipe how, int k, bool *holds) {
    problem key;
    TRY(key_for(k, &key));
    trial t;
    reference r = {0};
    how.seed = c->seed;
    weft_status status = trial_new(&c->machine->session.queue, &key, &how, &t);
    if (status == WEFT_OK) status = reference_new(&t, &r);
    if (status == WEFT_OK)
        say("| %s%s | %d | %.1e |", how.override ? "positive and " : "", DATA_NAMES[how.data], k, r.loop_rms);
    for (; shown->pin && status == WEFT_OK; shown++)
        status = print_cell(c, shown, &t, &r, holds);
    say("\n");
    reference_free(&r);
    trial_free(&t);
    return status;
}

int print_accuracy(const checker *c) {
    static const int DEPTHS[] = {128, 512, 4096};
    static const recipe RECIPES[] = {{.data = DATA_NORMAL},
                                     {.data = DATA_POSITIVE},
                                     {.data = DATA_CANCELLING},
                                     {.data = DATA_WIDE},
                                     {.data = DATA_WIDE, .override = positive_and_wide_value}};
    column shown[MAX_CANDIDATES + COUNT_OF(MORE_COLUMNS) + 1] = {0};
    int count = 0;
    problem key;
    if (key_for(DEPTHS[1], &key) != WEFT_OK) return complain(EXIT_FAILED, "%s", error_reason());
    for (const solver *const *s = c->machine->session.queue.device->backend->solvers;
         *s && count < MAX_CANDIDATES; s++) {
        column own = {(*s)->name, (*s)->name, 0};
        if (is_shown(c, &own, key)) shown[count++] = own;
    }
    for (size_t i = 0; i < COUNT_OF(MORE_COLUMNS); i++)
        if (is_shown(c, &MORE_COLUMNS[i], key)) shown[count++] = MORE_COLUMNS[i];

    say("RMS of error / |A||B| over 128 x 128 elements: a loop of f32 fused multiply-adds, and each solver "
        "over it\n\n| Data | k | Loop |");
    for (int i = 0; i < count; i++)
        say(" %s |", shown[i].title);
    say("\n|---|---|---|");
    for (int i = 0; i < count; i++)
        say("---|");
    say("\n");
    bool holds = true;
    for (size_t kind = 0; kind < COUNT_OF(RECIPES); kind++)
        for (size_t i = 0; i < COUNT_OF(DEPTHS); i++)
            if (print_row(c, shown, RECIPES[kind], DEPTHS[i], &holds) != WEFT_OK)
                return complain(EXIT_FAILED, "%s", weft_last_error());
    return holds ? EXIT_DONE : EXIT_FAILED;
}
