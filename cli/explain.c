#include "list.h"

#include <inttypes.h>
#include <stdlib.h>

static const char HELP[] =
    "Usage: weft explain [OPTION]... PROBLEM|FILE...\n"
    "\n"
    "Shows a problem's plan, and why each other solver lost or declined. Times are estimates.\n"
    "\n"
    "  --device NAME          cpu, cuda, cuda:1 or rocm:0 (default: WEFT_DEVICE, else the best)\n"
    "  --solver NAME          Pin a solver, with any settings\n"
    "  --scratch-limit BYTES  Such as 0 or 32M (default: 256M)\n"
    "\n"
    "Example: weft explain matmul bf16 4096x50257x768 layout=nt bias act=gelu_erf\n";

static void show_candidate(const candidate *c, const char *verdict) {
    char name[MAX_SOLVER_NAME + 1], steps[512];
    text to_name = text_over(name, sizeof name), to_steps = text_over(steps, sizeof steps);
    candidate_name(c, &to_name);
    if (c->declined) {
        say("  %-8s %s: %s\n", verdict, name, c->declined);
        return;
    }
    fit_describe(&c->fit, &to_steps);
    say("  %-8s %s: %.1f us, %" PRIu64 " bytes of scratch%s%s\n", verdict, name, c->us,
        c->fit.scratch_bytes + c->offer.estimate.scratch, *steps ? "; " : "", steps);
}

// A candidate that ranks above the plan declined when it was prepared, or turned out slow, and does so again.
static void show_passed_over(const machine *m, const problem *key, plan_request request, const candidate *c) {
    char name[MAX_SOLVER_NAME + 1];
    text to = text_over(name, sizeof name);
    candidate_name(c, &to);
    request.solver = name;
    weft_plan_info info;
    if (machine_plan(m, key, &request, &info) != WEFT_OK)
        say("  %-8s %s\n", "declined", error_reason());
    else
        say("  %-8s %s: %.1f us with that kernel\n", "lost", info.solver, info.estimate_us);
}

static weft_status explain(const machine *m, const problem *key, const plan_request *request,
                           candidate *ranked) {
    const queue *q = &m->session.queue;
    say("%s\n", spell(key).text);
    int count;
    TRY(planner_rank(q->device->backend->solvers, &q->device->model, key, request, ranked, &count));
    plan *made = NULL;
    TRY(plan_new(q, key, request, &made));
    show_candidate(&made->chosen, made->is_from_wisdom ? "wisdom" : "plan");
    bool is_past_plan = false;
    for (const candidate *c = ranked; c < ranked + count; c++) {
        if (c->solver == made->chosen.solver && c->way == made->chosen.way)
            is_past_plan = true;
        else if (is_past_plan || made->is_from_wisdom)
            show_candidate(c, c->declined ? "declined" : "lost");
        else
            show_passed_over(m, key, *request, c);
    }
    plan_release(q->device, made);
    return WEFT_OK;
}

static int explain_all(void *given, machine *m, list *problems) {
    plan_request request = *(const plan_request *)given;
    request.filter = m->session.request.filter;
    request.wisdom = m->session.request.wisdom;
    if (list_validate(problems, m) != WEFT_OK || machine_check_pin(m, request.solver) != WEFT_OK)
        return complain(EXIT_USAGE, "%s", error_reason());
    say("%s: %s\n", m->info.name, m->info.model);
    int code = EXIT_DONE;
    candidate *ranked = malloc(MAX_CANDIDATES * sizeof *ranked);
    for (size_t i = 0; i < problems->count; i++) {
        weft_status status =
            ranked ? explain(m, &problems->entries[i].key, &request, ranked) : OUT_OF_HOST_MEMORY();
        if (status != WEFT_OK) code = complain(EXIT_FAILED, "%s", error_reason());
    }
    free(ranked);
    return code;
}

int explain_command(int argc, char **argv) {
    static const struct option OPTIONS[] = {{"help", no_argument, NULL, 'h'},
                                            {"device", required_argument, NULL, 'd'},
                                            {"solver", required_argument, NULL, 's'},
                                            {"scratch-limit", required_argument, NULL, 'l'},
                                            {0}};
    const char *device_name = NULL;
    plan_request wanted = {.scratch_limit = DEFAULT_SCRATCH_LIMIT};
    for (int found; (found = next_option(argc, argv, OPTIONS)) != OPTIONS_END;) {
        switch (found) {
        case 'h': say("%s", HELP); return EXIT_DONE;
        case 'd': device_name = optarg; break;
        case 's': wanted.solver = optarg; break;
        case 'l':
            if (!read_amount("--scratch-limit", optarg, &wanted.scratch_limit)) return EXIT_USAGE;
            break;
        default: return EXIT_USAGE;
        }
    }
    if (optind == argc) return complain(EXIT_USAGE, "explain needs a problem; see 'weft explain --help'");
    return run_job(&(job){device_name, NULL, explain_all, &wanted}, argc, argv);
}
