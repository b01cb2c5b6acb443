// Turns a problem back into the public call that it spells, so that the API's own checks judge it.
#ifndef WEFT_CLI_CALL_H
#define WEFT_CLI_CALL_H

#include "api/context.h"
#include "measure/trial.h"

// Refuses a problem that has something for which its routine's arguments have no field.
weft_status check_callable(const problem *p);

// The rest need a problem that passed. Each buffer is exactly as large as its operand; a key has none.
// `on_host` has bit 1 << slot for each operand in host memory.
weft_view operand_view(const problem *p, slot which, uint32_t on_host);
weft_matmul_args matmul_arguments(const problem *p, uint32_t on_host);
// Calls any routine, with each operand taken from the matmul's field for its slot.
weft_status call_routine(weft_context on, routine what, const weft_matmul_args *m);
weft_status call_public(weft_context on, const problem *p, uint32_t on_host);
// The API's checks alone, with no operands and no plan.
weft_status validate_key(session *s, const problem *key);

#endif
