// What every stand-in shares: one lock, checked handles, injected faults and the verdict.
#ifndef STANDIN_STATE_H
#define STANDIN_STATE_H

#include "standin.h"

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// CUDA's driver and HIP give these codes the same numbers.
enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    CAPTURE_IMPLICIT = 906,
    UNKNOWN_ERROR = 999,
};

const char *error_text(int code);

__attribute__((format(printf, 2, 3), noreturn)) void violation(const char *where, const char *format, ...);
#define VIOLATION(...) violation(__func__, __VA_ARGS__)
#define REQUIRE(condition, ...) ((condition) ? (void)0 : VIOLATION(__VA_ARGS__))

int take_lock(void);
void drop_lock(const int *unused);
// Holds the lock to the end of the block.
#define LOCKED __attribute__((cleanup(drop_lock), unused)) const int locked_ = take_lock()

enum { ON_HOST = 0, ON_DEVICE = 1, TAKES_MEMORY = 2 };

// The runtime's code for the fault that a call of this nature meets now, or SUCCESS.
int next_fault(int nature);
// The same as a vendor's library reports it. They hide a lost device.
int vendor_fault(int nature, int no_memory, int other);

#define FAILS_WITH(code)                                                                                     \
    LOCKED;                                                                                                  \
    const int fault_ = (code);                                                                               \
    if (fault_) return fault_

// Opens a call of the runtime, or one that can also run out of memory.
#define RUNTIME_CALL FAILS_WITH(next_fault(ON_DEVICE))
#define FALLIBLE_CALL FAILS_WITH(next_fault(ON_DEVICE | TAKES_MEMORY))
// Opens a wait or a release, which does its work first, and ends with `return late_fault`.
#define UNSTOPPABLE_CALL                                                                                     \
    LOCKED;                                                                                                  \
    const int late_fault = next_fault(ON_DEVICE)

extern standin_counts counts;
extern bool device_is_lost, heuristic_is_empty;
extern int gemm_answer;
// For a library's call that only takes host memory.
bool fault_is_due(void);
long pause_faults(void);
void resume_faults(long paused);

// -1: none, as in a thread with no CUDA context.
extern _Thread_local int current_device;
int required_device(void);

// The first member of whatever a handle points to. Objects are never reused, so a stale handle is caught.
typedef struct object {
    const char *kind;
    int device;
    bool live, counted;
    struct object *older;
} object;

// Zeroed. One that is still live when the process ends is a leak.
void *new_object(const char *kind, size_t bytes);
// For what may last as long as the process.
void *new_lasting_object(const char *kind, size_t bytes);
void *live_object(const void *handle, const char *kind);
// Also checks that it belongs to the current device.
void *local_object(const void *handle, const char *kind);
// Gives SUCCESS.
int end_object(void *handle, const char *kind);

void *zeroed(size_t bytes);
// A number from the environment, by which a test describes the machine.
long setting(const char *name, long fallback);

#endif
