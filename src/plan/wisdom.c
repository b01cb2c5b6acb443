// Reads wisdom. wisdom_save.c writes it.
#include "plan/wisdom_format.h"

#include "core/lines.h"
#include "core/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_REPORTED_LINES = 10 };

struct wisdom {
    char *path;
    weft_reporter report;
    void *user;
    wisdom_entry *entries; // In the order of their problems' spellings.
    size_t count, capacity;
};

// Where in a file the reading is.
typedef struct reader {
    wisdom *into;
    const device *on;
    char card[256], heading[512]; // This device's. The whole heading is only made once the card is met.
    const char *current;          // The heading above this line, or NULL.
    uint32_t heading_sum;         // Its part of each entry's checksum.
    int line, damaged, stale;
} reader;

// The part that names the card, which loads nothing.
static void start_heading(const device *on, text *to) {
    text_add(to, "[%s, %d processors | ", on->model.name, on->model.processors);
}

void wisdom_heading(const device *on, text *to) {
    start_heading(on, to);
    size_t start = to->length;
    if (on->backend->vendor_version) on->backend->vendor_version(to);
    text_add(to, "%s]", to->length == start ? "no vendor's library" : "");
}

void wisdom_spell(const problem *key, text *to) {
    // The API only notices that B is A where a triangle makes it matter.
    problem as_called = *key;
    as_called.b_is_a = key->b_is_a && key->triangle;
    problem_print(&as_called, to);
}

// FNV-1a.
static uint32_t add_to_checksum(uint32_t sum, const char *words) {
    for (const unsigned char *c = (const unsigned char *)words; *c; c++)
        if (!isblank(*c)) sum = (sum ^ (uint32_t)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c)) * 16777619U;
    return sum;
}

uint32_t wisdom_checksum(const char *heading, const char *words) {
    return add_to_checksum(add_to_checksum(2166136261U, heading), words);
}

weft_status wisdom_skip_title(const char *path, char **rest) {
    char *first = next_line(rest);
    if (!first || strcasecmp(strip_line(first), WISDOM_TITLE) == 0) return WEFT_OK;
    return REFUSE("%s: this is not wisdom that this weft reads, which starts with '" WISDOM_TITLE "'", path);
}

static void report(const wisdom *w) {
    char message[MESSAGE_BYTES];
    (void)snprintf(message, sizeof message, "%s", error_reason());
    text_make_printable(message);
    if (w->report)
        w->report(w->user, message);
    else
        (void)fprintf(stderr, "weft: %s\n", message);
}

void wisdom_report_stale(const wisdom *w, const wisdom_entry *entry) {
    error_set("%s:%d: skipped a stale entry: %s", w->path, entry->line, error_reason());
    report(w);
}

static weft_status add_entry(reader *r, const problem *key, const char *solver_name, uint64_t scratch_bytes) {
    wisdom *w = r->into;
    if (w->count == w->capacity) {
        size_t capacity = w->capacity ? 2 * w->capacity : 64;
        wisdom_entry *entries = reallocarray(w->entries, capacity, sizeof *entries);
        if (!entries) return OUT_OF_HOST_MEMORY();
        w->entries = entries;
        w->capacity = capacity;
    }
    char spelled[MAX_SPELLING + 1];
    text to = text_over(spelled, sizeof spelled);
    wisdom_spell(key, &to);
    wisdom_entry *added = &w->entries[w->count++];
    *added = (wisdom_entry){strdup(spelled), strdup(solver_name), scratch_bytes, r->line};
    return added->problem && added->solver ? WEFT_OK : OUT_OF_HOST_MEMORY();
}

static bool is_for_this_card(reader *r) {
    if (strncasecmp(r->current, r->card, strlen(r->card)) != 0) return false;
    text to = {r->heading, sizeof r->heading, 0};
    if (!r->heading[0]) wisdom_heading(r->on, &to);
    return true;
}

// PROBLEM -> SOLVER scratch=BYTES check=HEX
static weft_status read_entry(reader *r, char *line) {
    char *check = strcasestr(line, "check="), *end = NULL;
    if (strlen(line) > MAX_WISDOM_LINE) return REFUSE("a line has at most %d bytes", MAX_WISDOM_LINE);
    if (!r->current) return REFUSE("there is no heading above it");
    if (!check) return REFUSE("it has no check");
    *check = '\0';
    if (strtoul(check + strlen("check="), &end, 16) != add_to_checksum(r->heading_sum, line) || *end)
        return REFUSE("it or its heading was changed, and no longer matches its check");
    if (!is_for_this_card(r)) return WEFT_OK;
    if (strcasecmp(r->current, r->heading) != 0) {
        r->stale++;
        return WEFT_OK;
    }
    char *arrow = strstr(line, "->"), *scratch = arrow ? strcasestr(arrow, "scratch=") : NULL;
    if (!scratch) return REFUSE("it is not of the form PROBLEM -> SOLVER scratch=BYTES");
    *arrow = *scratch = '\0';
    problem key;
    TRY(problem_parse(strip_line(line), &key));
    return add_entry(r, &key, strip_line(arrow + strlen("->")),
                     strtoull(scratch + strlen("scratch="), NULL, 10));
}

static weft_status read_entries(reader *r, char *rest) {
    const wisdom *w = r->into;
    TRY(wisdom_skip_title(w->path, &rest));
    for (char *line; (line = next_line(&rest));) {
        r->line++;
        line = strip_line(line);
        if (*line == '[') r->current = line, r->heading_sum = wisdom_checksum(line, "");
        if (!*line || *line == '[' || strcasecmp(line, WISDOM_TITLE) == 0) continue;
        weft_status status = read_entry(r, line);
        if (status == WEFT_OUT_OF_MEMORY) return status;
        if (status == WEFT_OK || ++r->damaged > MAX_REPORTED_LINES) continue;
        error_set("%s:%d: skipped a damaged entry: %s", w->path, r->line, error_reason());
        report(w);
    }
    if (r->damaged > MAX_REPORTED_LINES) {
        error_set("%s: skipped %d damaged entries in all", w->path, r->damaged);
        report(w);
    }
    // Beside entries for this library, those for another are some other machine's.
    if (r->stale && !w->count)
        return REFUSE("%s: skipped %d stale entries, which were tuned with another library than %s", w->path,
                      r->stale, r->heading);
    return WEFT_OK;
}

static int by_problem(const void *a, const void *b) {
    return strcmp(((const wisdom_entry *)a)->problem, ((const wisdom_entry *)b)->problem);
}

static int by_problem_and_line(const void *a, const void *b) {
    int order = by_problem(a, b);
    return order ? order : ((const wisdom_entry *)a)->line - ((const wisdom_entry *)b)->line;
}

// Joined files, or another spelling, can give a problem several entries. A new one is saved above the others.
static void keep_first_of_each(wisdom *w) {
    qsort(w->entries, w->count, sizeof *w->entries, by_problem_and_line);
    size_t kept = 1;
    for (const wisdom_entry *e = w->entries + 1; e < w->entries + w->count; e++) {
        if (by_problem(e, &w->entries[kept - 1]) != 0)
            w->entries[kept++] = *e;
        else
            free(e->problem), free(e->solver);
    }
    w->count = kept;
}

weft_status wisdom_load(const char *path, const device *on, weft_reporter reporter, void *user,
                        wisdom **loaded) {
    wisdom *w = *loaded = calloc(1, sizeof *w);
    if (!w) return OUT_OF_HOST_MEMORY();
    *w = (wisdom){.path = strdup(path), .report = reporter, .user = user};
    if (!w->path) return OUT_OF_HOST_MEMORY();
    reader r = {.into = w, .on = on, .line = 1};
    text card = text_over(r.card, sizeof r.card);
    start_heading(on, &card);

    char *content = NULL;
    weft_status status = read_text_file(path, MAX_WISDOM_MEBIBYTES, &content);
    if (status == WEFT_OK) status = read_entries(&r, content);
    free(content);
    if (status == WEFT_OUT_OF_MEMORY) return status;
    if (status != WEFT_OK) report(w);
    if (w->count) keep_first_of_each(w);
    return WEFT_OK;
}

void wisdom_free(wisdom *w) {
    if (!w) return;
    for (size_t i = 0; i < w->count; i++) {
        free(w->entries[i].problem);
        free(w->entries[i].solver);
    }
    free(w->entries);
    free(w->path);
    free(w);
}

const wisdom_entry *wisdom_find(const wisdom *w, const problem *key) {
    if (!w || !w->count) return NULL;
    char spelled[MAX_SPELLING + 1];
    text to = text_over(spelled, sizeof spelled);
    wisdom_spell(key, &to);
    return bsearch(&(wisdom_entry){.problem = spelled}, w->entries, w->count, sizeof *w->entries, by_problem);
}
