// The conformance suite. A case is a spelled problem with a way to run it; each solver's run of it counts
// once.
#ifndef WEFT_CLI_CHECK_CHECK_H
#define WEFT_CLI_CHECK_CHECK_H

#include "call.h"
#include "cli.h"
#include "measure/reference.h"

typedef enum outcome { PASSED, FAILED, SKIPPED, DECLINED, OUTCOME_COUNT } outcome;

typedef struct tally_line {
    char name[160];
    int counts[OUTCOME_COUNT];
} tally_line;

typedef struct tally_table {
    tally_line lines[48];
    int count;
} tally_table;

typedef struct checker {
    machine *machine;
    const char *seed_word;
    uint64_t seed;
    const char *solvers; // Patterns, or one name with settings. With these the default plan is not run.
    const char *skip;    // Patterns of solvers that are launched but not judged.
    const char *only;    // Patterns of sections.
    bool quick, large, verbose;
    uint64_t from;

    // With several processes, a bit for each section that one has taken. The others only count its cases.
    atomic_uint_fast64_t *claimed;
    bool is_elsewhere;

    const char *section;
    uint64_t cases; // So far, run or not.
    bool device_is_lost;
    int counts[OUTCOME_COUNT];
    tally_table by_solver, skip_reasons;
} checker;

typedef enum scratch_kind { USUAL_SCRATCH, LIMITED_SCRATCH, CALLERS_SCRATCH } scratch_kind;

typedef struct check_case {
    recipe recipe; // Its seed is the checker's.
    scratch_kind scratch;
    uint64_t scratch_bytes;
    bool is_captured, has_variants, is_large;
    bool is_exempt_from_quick;
    int runs; // Of the default plan, which must all give the same bits. 0 means 2.
    // Demands beyond the contract: a tighter bound on D before it is rounded, and D's columns in turn.
    double max_error;
    int column_count;
    double columns[3], column_error;
} check_case;

// Runs the default plan and every solver that takes the problem, which must be a valid one.
void check_key(checker *c, const check_case *how, const problem *key);
// Does so for each problem that the pattern spells, where {x|y} stands for x and for y.
void check_pattern(checker *c, const check_case *how, const char *pattern);
// A form is one of weft's GPU solvers with its settings. It is checked where the device has its kernels and
// the list of solvers allows it.
bool checks_form(const checker *c, const char *form);
// check_pattern, for such a form alone.
void check_form(checker *c, const char *form, data_kind data, const char *pattern);
void check_form_as(checker *c, const char *form, const check_case *how, const char *pattern);
// filter_allows, for a name that may have settings.
bool allows_solver_of(const char *filter, const char *form);

// Counts a case, and says whether it is to be run.
bool case_begins(checker *c);
void record(checker *c, const char *solver_name, outcome result);
void record_skip(checker *c, const char *reason);
// For a case that has no command of its own. `fault` is empty if the status says all.
void record_scenario(checker *c, const char *title, weft_status status, const char *fault);
bool is_skipped_solver(const checker *c, const char *name);
void add_counts(checker *to, const checker *from);
void print_summary(const checker *c);

// Runs the suite's sections that `only` allows. False if there is none.
bool check_suite(checker *c);
void print_sections(void);

void check_combinations(checker *c);
void check_small_sizes(checker *c);
void check_thin_forms(checker *c);
void check_dense_maps(checker *c);
void check_pitfalls(checker *c);
void check_refusals(checker *c);
void check_calls(checker *c);
void check_tiles(checker *c);
void check_bytes(checker *c);
void check_group_tiles(checker *c);
void check_split_tiles(checker *c);
void check_invariance(checker *c);
void check_repeats(checker *c);
// The hardest values for sums that truncate: positive, with exponents from -30 to 30.
double positive_and_wide_value(const void *unused, slot which, position at, generator *g);
// The table of f32 errors. Gives an exit code.
int print_accuracy(const checker *c);

#endif
