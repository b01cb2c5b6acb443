// weft beside the vendor's library and the floor. docs/command-line.md has the method.
#ifndef WEFT_CLI_BENCH_BENCH_H
#define WEFT_CLI_BENCH_BENCH_H

#include "call.h"
#include "list.h"
#include "measure/timing.h"

typedef struct bencher {
    machine *machine;
    uint64_t seed;
    const char *pin;
    bool json, quick, sustained, candidates, is_tuned;
} bencher;

// A time of 0 was not measured.
typedef struct result {
    const list_entry *entry;
    bool is_swept, is_candidate, is_measured_twice;
    weft_plan_info plan;
    double weft_us, vendor_us, vendor_default_us, floor_us;
    double weft_sustained_us, vendor_sustained_us;
    char note[512]; // What the vendor's time is made of, or why it has none.
    char error[512];
} result;

// Under this share of the vendor default's speed, a row is slower.
#define NEVER_SLOWER 0.95

// Measures and prints a row, and with `candidates` one more for each. Its `entry` and `is_swept` are given.
weft_status bench_row(const bencher *b, result *row);

// Measures and prints what calls cost the host. Gives an exit code.
int bench_host_cost(const char *device_name, bool json);

double floor_us(const problem *p, const device_model *model);
// The time charged for an elementwise kernel that moves this much.
double elementwise_us(double bytes, const device_model *model);

// ---- The vendor's side ----

typedef struct vendor_piece {
    problem key;
    void *state;
    int ways;
    bool owns_state;
} vendor_piece;

typedef struct rival {
    const trial *operands; // weft's, or `own` where the vendor's problem has less of an epilogue.
    trial own;
    vendor_piece *pieces; // One, or one for each group.
    int64_t piece_count;
    int ways, way;
    double extra_us;
    bool is_widened; // It multiplies f32 in place of a narrower type.
} rival;

// WEFT_UNSUPPORTED with the reason where the vendor has no way. rival_close follows even a failure.
weft_status rival_open(rival *r, const trial *of_weft, text *note);
void rival_close(rival *r);
// A timed_call on a rival, in its `way`.
weft_status rival_run(const void *r, int set);

// ---- Families ----

typedef struct family {
    const char *name;
    double bar; // On an H100, or for a name that starts with "cpu-" on any CPU.
    bool is_against_default;
    void (*draw)(generator *, text *spelling); // From the family's range.
} family;

extern const family FAMILIES[]; // Ended by a NULL name.
const family *find_family(const char *name);
weft_status draw_sweep(const family *f, const device_model *model, uint64_t seed, list *to);

// ---- Reports ----

void print_heading(const bencher *b, const char *family_name, bool is_swept);
void print_result(const bencher *b, const result *row);
void print_families(const bencher *b, const result *rows, size_t count);

#endif
