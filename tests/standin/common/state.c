#include "common/state.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

standin_counts counts;
bool device_is_lost, heuristic_is_empty;
int gemm_answer = STANDIN_RUNS_GEMMS;
_Thread_local int current_device = -1;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static object *newest;
static standin_fault fault_kind;
static long calls_to_fault;
static bool fault_was_met;

void violation(const char *where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    (void)fprintf(stderr, "stand-in: %s: ", where);
    (void)vfprintf(stderr, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized): it is started.
    (void)fputc('\n', stderr);
    va_end(arguments);
    abort();
}

const char *error_text(int code) {
    if (code == ILLEGAL_ADDRESS) return "an illegal memory access was encountered";
    return code == OUT_OF_MEMORY ? "out of memory" : "another error";
}

int take_lock(void) {
    return pthread_mutex_lock(&lock);
}

void drop_lock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

int next_fault(int nature) {
    LOCKED;
    if (device_is_lost && nature & ON_DEVICE) return ILLEGAL_ADDRESS;
    bool can_meet =
        fault_kind == STANDIN_ERROR || nature & (fault_kind == STANDIN_LOSS ? ON_DEVICE : TAKES_MEMORY);
    if (!can_meet || calls_to_fault == 0 || --calls_to_fault > 0) return SUCCESS;
    fault_was_met = true;
    device_is_lost |= fault_kind == STANDIN_LOSS;
    return fault_kind == STANDIN_LOSS    ? ILLEGAL_ADDRESS
           : fault_kind == STANDIN_ERROR ? UNKNOWN_ERROR
                                         : OUT_OF_MEMORY;
}

int vendor_fault(int nature, int no_memory, int other) {
    int code = next_fault(nature);
    return code == SUCCESS ? SUCCESS : code == OUT_OF_MEMORY ? no_memory : other;
}

bool fault_is_due(void) {
    return next_fault(TAKES_MEMORY) != SUCCESS;
}

long pause_faults(void) {
    long paused = calls_to_fault;
    calls_to_fault = 0;
    return paused;
}

void resume_faults(long paused) {
    calls_to_fault = paused;
}

int required_device(void) {
    REQUIRE(current_device >= 0, "the thread has no current context");
    return current_device;
}

void *zeroed(size_t bytes) {
    void *memory = calloc(bytes ? bytes : 1, 1);
    REQUIRE(memory, "the host can't spare %zu bytes", bytes);
    return memory;
}

long setting(const char *name, long fallback) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : fallback;
}

void *new_lasting_object(const char *kind, size_t bytes) {
    LOCKED;
    object *made = zeroed(bytes);
    *made = (object){.kind = kind, .device = current_device, .live = true, .older = newest};
    newest = made;
    return made;
}

void *new_object(const char *kind, size_t bytes) {
    LOCKED;
    object *made = new_lasting_object(kind, bytes);
    made->counted = true;
    counts.live_objects++;
    return made;
}

void *live_object(const void *handle, const char *kind) {
    object *found = (object *)handle;
    REQUIRE(found, "NULL was passed as a %s", kind);
    REQUIRE(strcmp(found->kind, kind) == 0, "a %s was passed as a %s", found->kind, kind);
    REQUIRE(found->live, "a %s was used after its release", kind);
    return found;
}

void *local_object(const void *handle, const char *kind) {
    object *found = live_object(handle, kind);
    REQUIRE(found->device == required_device(), "a %s of device %d was used while device %d was current",
            kind, found->device, current_device);
    return found;
}

int end_object(void *handle, const char *kind) {
    LOCKED;
    object *ended = live_object(handle, kind);
    ended->live = false;
    counts.live_objects -= ended->counted;
    return SUCCESS;
}

__attribute__((destructor)) static void refuse_leaks(void) {
    if (device_is_lost) return;
    for (const object *o = newest; o; o = o->older)
        REQUIRE(!o->live || !o->counted, "%ld objects were never released, the last a %s",
                counts.live_objects, o->kind);
}

standin_counts standin_count(void) {
    LOCKED;
    return counts;
}

void standin_inject(standin_fault kind, long nth) {
    LOCKED;
    fault_kind = kind;
    calls_to_fault = nth;
    fault_was_met = false;
}

bool standin_fault_was_met(void) {
    LOCKED;
    return fault_was_met;
}

bool standin_fail_call(long nth) {
    LOCKED;
    bool met = fault_was_met;
    standin_inject(STANDIN_NO_MEMORY, nth);
    return met;
}

void standin_lose_device(void) {
    LOCKED;
    device_is_lost = true;
}

void standin_empty_heuristic(bool empty) {
    LOCKED;
    heuristic_is_empty = empty;
}

void standin_answer_gemms(int status) {
    LOCKED;
    gemm_answer = status;
}
