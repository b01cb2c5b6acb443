// The words at exit. The command prints them, or else a process that was preloaded by hand.
#include "ledger.h"

#include <inttypes.h>
#include <stdio.h>

static const char SAW_NONE[] =
    "weft: saw no cuBLAS matmul. The program may make none, link cuBLAS statically, "
    "look its functions up by\n"
    "weft: name as JAX does, use a cuBLAS other than 12 or 13, or drop LD_PRELOAD from its environment.\n";

void tally_report(const tally *t) {
    static const char *const LEFT[OUTCOME_COUNT] = {[NO_GAIN] = "where weft expected no gain",
                                                    [NOT_COVERED] = "that weft does not cover",
                                                    [NOT_ABLE] = "that weft could not run"};
    uint64_t all = 0;
    for (outcome o = TAKEN; o < OUTCOME_COUNT; o++)
        all += t->calls[o];
    if (!all) {
        (void)fputs(SAW_NONE, stderr);
        return;
    }
    (void)fprintf(stderr, "weft: took %" PRIu64 " of %" PRIu64 " cuBLAS matmuls\n", t->calls[TAKEN], all);
    for (outcome o = NO_GAIN; o < OUTCOME_COUNT; o++)
        if (t->calls[o]) (void)fprintf(stderr, "weft: left %" PRIu64 " %s\n", t->calls[o], LEFT[o]);
    if (t->has_trouble)
        (void)fprintf(stderr, "weft: the first trouble: %.*s\n", (int)sizeof t->trouble, t->trouble);
    if (t->agreed || t->differed)
        (void)fprintf(stderr,
                      "weft: verified %" PRIu64 " problems, of which %" PRIu64 " differed from cuBLAS\n",
                      t->agreed + t->differed, t->differed);
}
