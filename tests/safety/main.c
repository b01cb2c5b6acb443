// Usage: test_safety GROUP...
// One program, so that one file is all that a machine with a card needs. docs/safety.md describes the groups.
#include "groups.h"

#include "core/text.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(void);
} GROUPS[] = {
    {"arguments", test_arguments}, {"huge", test_huge},         {"text", test_text},
    {"threads", test_threads},     {"forks", test_forks},       {"graphs", test_graphs},
    {"memory", test_memory},       {"long_run", test_long_run}, {"full_memory", test_full_memory},
};

static int usage(void) {
    (void)fputs("Usage: test_safety GROUP...\nGroups:", stderr);
    for (size_t i = 0; i < COUNT_OF(GROUPS); i++)
        (void)fprintf(stderr, " %s", GROUPS[i].name);
    (void)fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv) {
    int failed = 0;
    for (int word = 1; word < argc; word++) {
        size_t i = 0;
        while (i < COUNT_OF(GROUPS) && strcmp(GROUPS[i].name, argv[word]) != 0)
            i++;
        if (i == COUNT_OF(GROUPS)) return usage();
        failed |= GROUPS[i].run();
    }
    return argc > 1 ? failed != 0 : usage();
}
