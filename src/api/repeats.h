// The short way for a matmul like an earlier one. Most checks, the problem and its plan follow from the
// arguments' outline: all but their buffers and the values of their scalars. Only those are checked again.
#ifndef WEFT_API_REPEATS_H
#define WEFT_API_REPEATS_H

#include "api/call.h"

typedef struct outline {
    uint32_t views; // A bit for each that is not all zero.
    bool is_known;
    plan_alias alias; // Of the words.
    uint64_t words[sizeof(weft_matmul_args) / sizeof(uint64_t) + 2];
} outline;

// Gives the plan, with `c` as matmul_call would leave it. NULL sends the call the long way, which also finds
// the words for any fault. `kept` is the plan that the caller named, or NULL.
const plan *repeat_recall(call *c, session *s, const weft_matmul_args *args, const plan *kept, outline *o);
// After the long way, which made `c` and took `p`.
void repeat_remember(const call *c, const outline *o, plan *p);

#endif
