// What the unit tests share.
#ifndef WEFT_TESTS_SUPPORT_H
#define WEFT_TESTS_SUPPORT_H

#include "core/spelling.h"
#include "measure/random.h"
#include "weft/weft.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != WEFT_OK) fail_msg("%s", weft_last_error());                                            \
    } while (0)

#define assert_fails(call, status, words)                                                                    \
    do {                                                                                                     \
        assert_int_equal(call, status);                                                                      \
        if (!strstr(weft_last_error(), words)) fail_msg("'%s' is not in: %s", words, weft_last_error());     \
    } while (0)

#define assert_refused(call, words) assert_fails(call, WEFT_INVALID_ARGUMENT, words)

static inline weft_context open_cpu(void) {
    weft_context cpu;
    assert_ok(weft_open(&cpu, &(weft_options){.device = "cpu"}));
    return cpu;
}

static inline problem parsed(const char *spelled) {
    problem key;
    if (problem_parse(spelled, &key) != WEFT_OK) fail_msg("%s: %s", spelled, error_reason());
    return key;
}

// Seeded tests do this many times as many rounds under WEFT_TEST_EFFORT.
static inline long rounds(long usual) {
    const char *effort = getenv("WEFT_TEST_EFFORT");
    return effort ? usual * strtol(effort, NULL, 10) : usual;
}

#endif
