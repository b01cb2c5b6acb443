// What libFuzzer's targets share. Each defines try_text, and aborts on a fault.
#ifndef WEFT_TESTS_FUZZ_TARGET_H
#define WEFT_TESTS_FUZZ_TARGET_H

#include "call.h"
#include "cli.h"

#include <stdlib.h>

// The input, with a zero after it. The target may change it.
void try_text(char *input, size_t bytes);

// The CPU, and a file in a folder of this process's own.
extern machine cpu;
extern char scratch_path[];
void write_scratch_file(const char *content, size_t bytes);

// Whether the API would take it.
bool is_valid_call(const problem *key);
// Plans on paper for the CPU, an H100 and an MI300X. The name of each plan must pin it again.
void rank_everywhere(const problem *key, const char *pin);

#define DEMAND(condition)                                                                                    \
    ((condition) ? (void)0                                                                                   \
                 : ((void)fprintf(stderr, "not so: %s; %s\n", #condition, weft_last_error()), abort()))

#endif
