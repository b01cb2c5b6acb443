#include "list.h"

#include "call.h"
#include "core/lines.h"
#include "core/spelling_form.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

weft_status list_add(list *to, const char *family, const problem *key) {
    if (to->count == to->capacity) {
        size_t capacity = to->capacity ? 2 * to->capacity : 16;
        list_entry *entries = realloc(to->entries, capacity * sizeof *entries);
        if (!entries) return OUT_OF_HOST_MEMORY();
        to->entries = entries;
        to->capacity = capacity;
    }
    list_entry *added = &to->entries[to->count++];
    *added = (list_entry){.key = *key};
    text name = text_over(added->family, sizeof added->family);
    text_add(&name, "%s", family);
    return WEFT_OK;
}

weft_status list_validate(const list *l, machine *m) {
    for (size_t i = 0; i < l->count; i++) {
        const list_entry *entry = &l->entries[i];
        weft_status status = validate_key(&m->session, &entry->key);
        if (status == WEFT_OK) continue;
        if (entry->path) return FAIL(status, "%s:%d: %s", entry->path, entry->line, error_reason());
        return FAIL(status, "%s: %s", spell(&entry->key).text, error_reason());
    }
    return WEFT_OK;
}

void list_free(list *l) {
    free(l->entries);
    *l = (list){0};
}

static weft_status add_spelled(list *to, const char *family, const char *spelled) {
    problem key;
    TRY(problem_parse(spelled, &key));
    TRY(check_callable(&key));
    return list_add(to, family, &key);
}

static weft_status read_heading(char *line, char *family) {
    size_t length = strlen(line);
    if (line[length - 1] != ']') return REFUSE("'%.80s' lacks the ] that ends a heading", line);
    line[length - 1] = '\0';
    char *name = strip_line(line + 1);
    for (length = 0; length < MAX_FAMILY && name[length] &&
                     (isalnum((unsigned char)name[length]) || strchr("-_. ", name[length]));
         length++)
        family[length] = (char)tolower((unsigned char)name[length]);
    family[length] = '\0';
    if (length && !name[length]) return WEFT_OK;
    return REFUSE("the family '%.80s' must be 1 to %d ASCII letters, digits, spaces and any of - _ .", name,
                  MAX_FAMILY);
}

static weft_status read_line(list *to, char *line, char *family) {
    if (strlen(line) > MAX_LIST_LINE) return REFUSE("a line has at most %d bytes", MAX_LIST_LINE);
    line = strip_line(line);
    if (!*line) return WEFT_OK;
    return *line == '[' ? read_heading(line, family) : add_spelled(to, family, line);
}

static weft_status read_lines(list *to, const char *path, char *rest) {
    char family[MAX_FAMILY + 1] = "";
    size_t before = to->count;
    for (int number = 1; *rest; number++) {
        size_t known = to->count;
        weft_status status = read_line(to, next_line(&rest), family);
        if (status != WEFT_OK) return FAIL(status, "%s:%d: %s", path, number, error_reason());
        if (to->count == known) continue;
        to->entries[known].path = path;
        to->entries[known].line = number;
    }
    return to->count > before ? WEFT_OK : REFUSE("%s: the list has no problem", path);
}

weft_status list_read(list *to, const char *path) {
    char *content = NULL;
    weft_status status = read_text_file(path, MAX_LIST_MEBIBYTES, &content);
    if (status == WEFT_OK) status = read_lines(to, path, content);
    free(content);
    return status;
}

static bool is_routine(const char *word) {
    for (const char *const *name = ROUTINE_WORDS; *name; name++)
        if (strcasecmp(word, *name) == 0) return true;
    return false;
}

// With a size in third place, a first word that is no file is a misspelt operation.
static bool are_one_problem(int count, char **words) {
    if (count > 0 && is_routine(words[0])) return true;
    return count > 2 && isdigit((unsigned char)*words[2]) && !strpbrk(words[0], " \t/.") &&
           access(words[0], F_OK) != 0;
}

static weft_status list_from_arguments(list *to, int count, char **words) {
    if (are_one_problem(count, words)) {
        char joined[MAX_SPELLING + 2];
        text all = text_over(joined, sizeof joined);
        for (int i = 0; i < count; i++)
            text_add(&all, "%s%s", i ? " " : "", words[i]);
        return add_spelled(to, "", joined);
    }
    for (int i = 0; i < count; i++) {
        bool is_spelled = strpbrk(words[i], " \t") && !strchr(words[i], '/') && access(words[i], F_OK) != 0;
        TRY(is_spelled ? add_spelled(to, "", words[i]) : list_read(to, words[i]));
    }
    return WEFT_OK;
}

int run_job(const job *j, int argc, char **argv) {
    list problems = {0};
    machine m;
    int code = list_from_arguments(&problems, argc - optind, argv + optind) == WEFT_OK
                   ? machine_open(&m, j->device, j->wisdom)
                   : complain(EXIT_USAGE, "%s", error_reason());
    if (code == EXIT_DONE) {
        code = j->work(j->request, &m, &problems);
        machine_close(&m);
    }
    list_free(&problems);
    return code;
}
