#include "process.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static process self;
static ledger *shared;
static tally own_tally;

static bool variable_is(const char *name, const char *wanted) {
    const char *value = getenv(name);
    return value && strcmp(value, wanted) == 0;
}

static ledger *map_ledger(const char *path) {
    int file = path ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file < 0) return NULL;
    struct stat facts;
    int seals = fcntl(file, F_GET_SEALS);
    bool is_ledger = seals >= 0 && (seals & LEDGER_SEALS) == LEDGER_SEALS && fstat(file, &facts) == 0 &&
                     facts.st_size == sizeof(ledger);
    void *memory =
        is_ledger ? mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static void report_own_tally(void) {
    tally_report(&own_tally);
}

static void start(void) {
    shared = map_ledger(getenv(LEDGER_VARIABLE));
    const char *wisdom = getenv("WEFT_WISDOM");
    self = (process){.tally = shared ? &shared->tally : &own_tally,
                     .verifies = variable_is(VERIFY_VARIABLE, "1"),
                     .takes_always = variable_is(ALWAYS_VARIABLE, "1"),
                     .reads_every_call = (shared && shared->keeps_records) || (wisdom && *wisdom),
                     .forbids_tf32 = variable_is("NVIDIA_TF32_OVERRIDE", "0")};
    if (!shared) (void)atexit(report_own_tally);
}

// On the first matmul, so that the shells and helpers that a program starts pay nothing.
const process *this_process(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return &self;
}

record *new_record(const char *problem, double vendor_us) {
    if (!shared || !shared->keeps_records || strlen(problem) >= RECORD_TEXT) return NULL;
    uint64_t place = shared->claimed++;
    if (place >= MAX_RECORDS) return NULL;
    record *r = &shared->records[place];
    r->vendor_us = vendor_us;
    (void)snprintf(r->problem, sizeof r->problem, "%s", problem);
    return r;
}

void note_trouble(const char *reason) {
    tally *t = this_process()->tally;
    if (!atomic_exchange(&t->has_trouble, true)) (void)snprintf(t->trouble, sizeof t->trouble, "%s", reason);
}
