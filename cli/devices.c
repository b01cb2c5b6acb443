#include "cli.h"

static const char HELP[] =
    "Usage: weft devices\n"
    "\n"
    "Lists each device by the name that --device and WEFT_DEVICE take, best first, and each\n"
    "library that was found for it, or the files that were tried.\n";

static void show_device(const backend *kind, int ordinal) {
    char name[32];
    text to = text_over(name, sizeof name);
    text_add(&to, "%s:%d", kind->name, ordinal);
    weft_context opened;
    weft_device_info info;
    if (weft_open(&opened, &(weft_options){.device = name, .wisdom = NO_WISDOM}) != WEFT_OK) {
        say("%s: unusable: %s\n", name, error_reason());
        return;
    }
    if (weft_describe_device(opened, &info) == WEFT_OK)
        say("%s: %s, %d %s, %.1f GiB\n", info.name, info.model, info.processors,
            info.is_gpu ? "multiprocessors" : "threads", (double)info.memory_bytes / 0x1p30);
    weft_close(opened);
}

static void show_backend(const backend *kind) {
    char report[8192], *rest = NULL;
    text to = text_over(report, sizeof report);
    kind->report_libraries(&to);

    int count = 0;
    if (kind->count_devices(&count) != WEFT_OK) {
        bool follows = strstr(report, error_reason());
        say("%s: none%s%s\n", kind->name, follows ? "" : ": ", follows ? "" : error_reason());
    }
    for (int ordinal = 0; ordinal < count; ordinal++)
        show_device(kind, ordinal);
    for (char *line = strtok_r(report, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        say("  %s\n", line + strspn(line, " "));
    say("  solvers:");
    for (const solver *const *s = kind->solvers; *s; s++)
        say(" %s", (*s)->name);
    say("\n");
}

int devices_command(int argc, char **argv) {
    static const struct option OPTIONS[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int found = next_option(argc, argv, OPTIONS);
    if (found == OPTION_WRONG) return EXIT_USAGE;
    if (found == 'h') {
        say("%s", HELP);
        return EXIT_DONE;
    }
    if (optind < argc) return complain(EXIT_USAGE, "devices takes no '%s'", argv[optind]);
    for (const backend *const *kind = BACKENDS; *kind; kind++)
        show_backend(*kind);
    return EXIT_DONE;
}
