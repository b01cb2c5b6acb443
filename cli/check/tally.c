// Counts what each run came to.
#include "check/check.h"

#include <inttypes.h>

// The last line takes whatever finds no room.
static tally_line *line_for(tally_table *table, const char *name, size_t length) {
    for (int i = 0; i < table->count; i++)
        if (strncmp(table->lines[i].name, name, length) == 0 && !table->lines[i].name[length])
            return &table->lines[i];
    bool is_last = table->count >= (int)COUNT_OF(table->lines) - 1;
    if (table->count < (int)COUNT_OF(table->lines)) {
        text to = text_over(table->lines[table->count++].name, sizeof table->lines->name);
        text_add(&to, "%.*s", is_last ? 6 : (int)length, is_last ? "others" : name);
    }
    return &table->lines[table->count - 1];
}

bool case_begins(checker *c) {
    return !c->device_is_lost && ++c->cases >= c->from && !c->is_elsewhere;
}

void record(checker *c, const char *solver_name, outcome result) {
    c->counts[result]++;
    line_for(&c->by_solver, solver_name, strcspn(solver_name, ":"))->counts[result]++;
}

void record_skip(checker *c, const char *reason) {
    c->counts[SKIPPED]++;
    line_for(&c->skip_reasons, reason, strnlen(reason, sizeof c->skip_reasons.lines->name - 1))
        ->counts[SKIPPED]++;
}

void record_scenario(checker *c, const char *title, weft_status status, const char *fault) {
    bool passed = status == WEFT_OK && !*fault;
    record(c, "other calls", passed ? PASSED : FAILED);
    if (passed && c->verbose) say("%" PRIu64 ": %s\n", c->cases, title);
    if (passed) return;
    c->device_is_lost |= status == WEFT_DEVICE_LOST;
    say("FAILED %s: %s\n  weft check --device %s --seed %s --only %s\n", title,
        *fault ? fault : weft_last_error(), c->machine->info.name, c->seed_word, c->section);
}

bool is_skipped_solver(const checker *c, const char *name) {
    return c->skip && allows_solver_of(c->skip, name);
}

static void add_lines(tally_table *to, const tally_table *from) {
    for (const tally_line *line = from->lines; line < from->lines + from->count; line++) {
        tally_line *sum = line_for(to, line->name, strlen(line->name));
        for (outcome each = 0; each < OUTCOME_COUNT; each++)
            sum->counts[each] += line->counts[each];
    }
}

void add_counts(checker *to, const checker *from) {
    for (outcome each = 0; each < OUTCOME_COUNT; each++)
        to->counts[each] += from->counts[each];
    add_lines(&to->by_solver, &from->by_solver);
    add_lines(&to->skip_reasons, &from->skip_reasons);
}

void print_summary(const checker *c) {
    say("\n%-24s %8s %8s %8s\n", "", "passed", "failed", "declined");
    for (const tally_line *line = c->by_solver.lines; line < c->by_solver.lines + c->by_solver.count; line++)
        say("%-24s %8d %8d %8d\n", line->name, line->counts[PASSED], line->counts[FAILED],
            line->counts[DECLINED]);
    say("\n");
    for (int i = 0; i < c->skip_reasons.count; i++)
        say("%d skipped: %s\n", c->skip_reasons.lines[i].counts[SKIPPED], c->skip_reasons.lines[i].name);
    say("%d passed, %d failed, %d skipped\n", c->counts[PASSED], c->counts[FAILED], c->counts[SKIPPED]);
}
