#include "bench/bench.h"

#include "api/structs.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: weft bench [OPTION]... PROBLEM|FILE...\n"
    "       weft bench [OPTION]... --sweep FAMILY [FILE]\n"
    "       weft bench [--device NAME] [--json] --host-cost\n"
    "\n"
    "Checks each result, then times weft beside the vendor's library and the hardware's floor.\n"
    "The ratio is the vendor's time over weft's.\n"
    "\n"
    "  --device NAME      cpu, cuda, cuda:1 or rocm:0 (default: WEFT_DEVICE, else the best)\n"
    "  --family PATTERNS  Only these families of a list, such as 'f32,dense' or '-grouped'\n"
    "  --sweep FAMILY     Also draw 40 problems from the family's range\n"
    "  --seed WORD        Letters and digits, such as a commit's hash (default: 1)\n"
    "  --solver NAME      Pin a solver, with any settings\n"
    "  --wisdom FILE      Use tuned plans. WEFT_WISDOM is ignored\n"
    "  --scratch-limit N  For weft's plans, in bytes, such as 0 or 32M (default: 256M)\n"
    "  --candidates       Also check and time each candidate\n"
    "  --quick            Compare with the vendor's default, and don't look for its best\n"
    "  --sustained        Also time each side after three seconds without a rest\n"
    "  --json             Print an object a line, and the families' figures to standard error\n"
    "  --host-cost        Time what a call on a GPU costs the host instead\n"
    "  --list             Only print the problems\n"
    "\n"
    "Example: weft bench matmul f32 4096x4096x4096 layout=nt\n"
    "\n"
    "Families:";

static const struct option OPTIONS[] = {
    {"help", no_argument, NULL, 'h'},
    {"device", required_argument, NULL, 'd'},
    {"family", required_argument, NULL, 'f'},
    {"sweep", required_argument, NULL, 'w'},
    {"seed", required_argument, NULL, 'e'},
    {"solver", required_argument, NULL, 's'},
    {"candidates", no_argument, NULL, 'c'},
    {"quick", no_argument, NULL, 'q'},
    {"sustained", no_argument, NULL, 'u'},
    {"json", no_argument, NULL, 'j'},
    {"host-cost", no_argument, NULL, 'o'},
    {"list", no_argument, NULL, 'l'},
    {"wisdom", required_argument, NULL, 'W'},
    {"scratch-limit", required_argument, NULL, 'S'},
    {0},
};

typedef struct request {
    bencher bencher;
    const char *device, *seed, *families, *wisdom;
    const family *sweep;
    uint64_t scratch_limit;
    bool only_lists, times_host;
} request;

static bool read_option(request *r, int option) {
    switch (option) {
    case 'd': r->device = optarg; return true;
    case 'f': r->families = optarg; return true;
    case 'e': r->seed = optarg; return true;
    case 's': r->bencher.pin = optarg; return true;
    case 'W':
        r->wisdom = optarg;
        r->bencher.is_tuned = true;
        return true;
    case 'S': return read_amount("--scratch-limit", optarg, &r->scratch_limit);
    case 'c': return r->bencher.candidates = true;
    case 'q': return r->bencher.quick = true;
    case 'u': return r->bencher.sustained = true;
    case 'j': return r->bencher.json = true;
    case 'o': return r->times_host = true;
    case 'l': return r->only_lists = true;
    case 'w':
        r->sweep = find_family(optarg);
        return r->sweep || complain(false, "--sweep has no family '%s'; see 'weft bench --help'", optarg);
    default: return false;
    }
}

static void keep_families(list *problems, const char *patterns) {
    size_t kept = 0;
    for (size_t i = 0; i < problems->count; i++)
        if (filter_allows(patterns, problems->entries[i].family))
            problems->entries[kept++] = problems->entries[i];
    problems->count = kept;
}

static void print_list(const list *problems) {
    for (size_t i = 0; i < problems->count; i++) {
        const list_entry *entry = &problems->entries[i];
        if (strcmp(entry->family, i ? entry[-1].family : "") != 0) say("[%s]\n", entry->family);
        say("%s\n", spell(&entry->key).text);
    }
}

static int bench_all(const bencher *b, const list *problems, size_t listed) {
    result *rows = calloc(problems->count + 1, sizeof *rows);
    if (!rows) return complain(EXIT_FAILED, "the host is out of memory");
    if (!b->json) say("%s: %s\n", b->machine->info.name, b->machine->info.model);
    int code = EXIT_DONE;
    size_t done = 0;
    for (weft_status status = WEFT_OK; done < problems->count && status != WEFT_DEVICE_LOST; done++) {
        const list_entry *entry = &problems->entries[done];
        rows[done] = (result){.entry = entry, .is_swept = done >= listed};
        if (done == 0 || done == listed || strcmp(entry->family, entry[-1].family) != 0)
            print_heading(b, entry->family, done >= listed);
        status = bench_row(b, &rows[done]);
        if (status != WEFT_OK) code = status == WEFT_INVALID_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
    }
    print_families(b, rows, done);
    if (done < problems->count)
        (void)complain(code, "the device is lost, and %zu problems were not run", problems->count - done);
    free(rows);
    return code;
}

static int run_request(void *given, machine *m, list *problems) {
    request *r = given;
    bencher *b = &r->bencher;
    b->machine = m;
    weft_limit limit = weft_at_most(r->scratch_limit);
    (void)read_limit("--scratch-limit", &limit, &m->session.request.scratch_limit);
    m->session.context->scratch_limit = m->session.request.scratch_limit;
    const char *patterns = r->families ? r->families : r->sweep ? r->sweep->name : NULL;
    bool has_list = problems->count > 0;
    keep_families(problems, patterns);
    if (has_list && !problems->count)
        return complain(EXIT_USAGE, "no problem is in the family '%s'", patterns);
    if (list_validate(problems, b->machine) != WEFT_OK || machine_check_pin(b->machine, b->pin) != WEFT_OK)
        return complain(EXIT_USAGE, "%s", error_reason());
    size_t listed = problems->count;
    if (r->sweep &&
        draw_sweep(r->sweep, &b->machine->session.queue.device->model, b->seed, problems) != WEFT_OK)
        return complain(EXIT_FAILED, "%s", error_reason());
    if (!r->only_lists) return bench_all(b, problems, listed);
    print_list(problems);
    return EXIT_DONE;
}

int bench_command(int argc, char **argv) {
    request r = {.seed = "1", .wisdom = NO_WISDOM, .scratch_limit = DEFAULT_SCRATCH_LIMIT};
    for (int found; (found = next_option(argc, argv, OPTIONS)) != OPTIONS_END;) {
        if (found == 'h') {
            say("%s", HELP);
            for (const family *f = FAMILIES; f->name; f++)
                say("%s%s", (f - FAMILIES) % 8 ? " " : "\n  ", f->name);
            say("\n");
            return EXIT_DONE;
        }
        if (!read_option(&r, found)) return EXIT_USAGE;
    }
    if (!read_seed(r.seed, &r.bencher.seed)) return EXIT_USAGE;

    if (r.times_host)
        return optind < argc || r.sweep ? complain(EXIT_USAGE, "--host-cost takes no problem and no sweep")
                                        : bench_host_cost(r.device, r.bencher.json);
    if (optind == argc && !r.sweep)
        return complain(EXIT_USAGE, "bench needs a problem, a list or --sweep; see 'weft bench --help'");
    // A context goes on without its wisdom, but these figures would then pass for those of tuned plans.
    if (*r.wisdom && access(r.wisdom, R_OK) != 0)
        return complain(EXIT_USAGE, "%s: %s", r.wisdom, strerror(errno));
    return run_job(&(job){r.device, r.wisdom, run_request, &r}, argc, argv);
}
