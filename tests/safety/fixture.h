// What the safety tests share. They run on the device that WEFT_DEVICE names: the CPU, a stand-in or a card.
#ifndef WEFT_TESTS_SAFETY_FIXTURE_H
#define WEFT_TESTS_SAFETY_FIXTURE_H

#include "call.h"
#include "cli.h"
#include "gpu/device.h"
#include "support.h"

// Open from set_up_machine to tear_down_machine, with its device current on the main thread.
extern machine here;
int set_up_machine(void **state);
// The same, but it fails on the CPU.
int set_up_gpu(void **state);
int tear_down_machine(void **state);

bool is_on(const char *back_end);
// Neither the CPU nor a stand-in, and so fast enough for problems of many tiles.
bool is_real_card(void);
// A stand-in checks the launch of a Hopper kernel, but does not run it. Only a pin reaches one there.
bool computes(const char *solver_name);
// NULL-ended.
const solver *const *device_solvers(void);
// The driver, for the tests that play the program's part.
const gpu_calls *driver(void);
void start_capture(weft_context on);
// Gives the graph, ready to launch.
void *finish_capture(weft_context on);
// WEFT_TEST_SEED, or 1.
uint64_t test_seed(void);

weft_context open_context(void);
weft_buffer borrow(uint64_t address, uint64_t bytes);
uint64_t address_of(weft_context owner, weft_buffer owned);
weft_status upload_bytes(weft_context on, weft_buffer to, const void *from, size_t bytes);
weft_status download_bytes(weft_context on, void *to, weft_buffer from, size_t bytes);

// The field of the arguments that holds a slot's view. NULL for a slot that no call has.
weft_view *slot_view(weft_matmul_args *args, slot which);
// Makes a view of borrowed memory, `skipped` bytes into `whole`, a view of that buffer itself.
void rebase_view(weft_view *view, weft_buffer whole, uint64_t skipped);

static inline bool one_in(generator *g, int odds) {
    return random_between(g, 1, odds) == 1;
}

#endif
