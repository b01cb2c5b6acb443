// A few problems for each of the device's solvers, with the bytes of their operands before and after a run
// that the reference passed. Any test can so run every solver, anywhere in memory, and demand the very same
// bits.
#ifndef WEFT_TESTS_SAFETY_SAMPLES_H
#define WEFT_TESTS_SAFETY_SAMPLES_H

#include "fixture.h"

// Calls that run at once take different data, so that one which reads the other's scratch shows it.
enum { DATA_SETS = 2 };

typedef struct sample {
    const char *spelled, *solver;
    problem call;
    size_t bytes;
    const uint8_t *before[DATA_SETS], *after[DATA_SETS];
} sample;

// Made on first use. A sample gives the same result however often it runs. The list ends with a NULL solver.
const sample *samples(void);
size_t largest_sample(void);

// `memory` is aligned to MAX_ALIGNMENT, and may be owned or borrowed. Any thread may call these.
weft_status sample_load(const sample *s, int set, weft_context on, weft_buffer memory);
weft_status sample_run(const sample *s, weft_context on, weft_buffer memory);
// Gives WEFT_NO_DEVICE, which no other step does, if a byte is wrong.
weft_status sample_verify(const sample *s, int set, weft_context on, weft_buffer memory);
// All three in turn.
weft_status sample_try(const sample *s, int set, weft_context on, weft_buffer memory);

#define assert_sample(s, call)                                                                               \
    do {                                                                                                     \
        if ((call) != WEFT_OK) fail_msg("'%s' on %s: %s", (s)->spelled, (s)->solver, weft_last_error());     \
    } while (0)

#endif
