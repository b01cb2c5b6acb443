// Writes wisdom: under a lock, the old file and one entry go into a new file, which then takes its name.
#include "plan/wisdom_format.h"

#include "core/lines.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_SUFFIX ".weft-draft"

typedef struct update {
    char heading[512];
    char entry[MAX_WISDOM_LINE]; // Empty if there is none.
    size_t problem_length;       // Up to the end of the arrow.
} update;

// A writer that waited may wake to find its file replaced, and must then lock the new one.
static weft_status lock_file(const char *path, int *file, struct stat *facts) {
    for (;; close(*file)) {
        *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        if (*file < 0 || fstat(*file, facts) != 0) return REFUSE("%s: %m", path);
        if (!S_ISREG(facts->st_mode)) return REFUSE("%s: wisdom must be a regular file", path);
        if (flock(*file, LOCK_EX) != 0) return REFUSE("%s can't be locked: %m", path);
        struct stat named;
        if (stat(path, &named) == 0 && named.st_ino == facts->st_ino && named.st_dev == facts->st_dev)
            return WEFT_OK;
    }
}

// As a checksum does, this ignores letter case and blanks.
static bool starts_with(const char *line, const char *start, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (start[i] == ' ') continue;
        line += strspn(line, " \t");
        if (strncasecmp(line++, &start[i], 1) != 0) return false;
    }
    return true;
}

// The new entry goes straight under its heading. Damaged lines are kept, for their owner to look at.
static void merge(FILE *to, char *rest, const update *u) {
    bool is_ours = false, is_written = !u->entry[0];
    (void)fputs(WISDOM_TITLE "\n", to);
    for (char *line; (line = next_line(&rest));) {
        char copy[MAX_WISDOM_LINE];
        (void)snprintf(copy, sizeof copy, "%s", line);
        const char *words = strip_line(copy);
        if (*words == '[') is_ours = strcasecmp(words, u->heading) == 0;
        if (is_ours && u->entry[0] && starts_with(words, u->entry, u->problem_length)) continue;
        (void)fprintf(to, "%s\n", line);
        if (!is_ours || is_written) continue;
        (void)fprintf(to, "%s\n", u->entry);
        is_written = true;
    }
    if (!is_written) (void)fprintf(to, "\n%s\n%s\n", u->heading, u->entry);
}

static weft_status write_merged(const char *path, int file, mode_t mode, char *rest, const update *u) {
    FILE *to = fdopen(file, "w");
    if (!to) {
        close(file);
        return OUT_OF_HOST_MEMORY();
    }
    merge(to, rest, u);
    weft_status status = WEFT_OK;
    if (fflush(to) != 0 || ferror(to) || fchmod(file, mode) != 0 || fsync(file) != 0)
        status = REFUSE("%s can't be written: %m", path);
    else if (ftell(to) > (long)MAX_WISDOM_MEBIBYTES << 20)
        status = REFUSE("%s is full: wisdom may have at most %d MiB", path, MAX_WISDOM_MEBIBYTES);
    (void)fclose(to);
    return status;
}

static weft_status replace_file(const char *path, mode_t mode, char *rest, const update *u) {
    TRY(wisdom_skip_title(path, &rest));
    // A link stays a link, and the file that it names is replaced.
    char real[PATH_MAX], draft[PATH_MAX + sizeof DRAFT_SUFFIX];
    if (!realpath(path, real)) return REFUSE("%s: %m", path);
    // Only the lock's holder writes a draft, so one that is there was left by a writer that was killed.
    (void)snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, real);
    unlink(draft);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return REFUSE("%s can't be replaced, as its folder takes no new file: %m", path);
    weft_status status = write_merged(path, file, mode, rest, u);
    if (status == WEFT_OK && rename(draft, real) != 0) status = REFUSE("%s can't be replaced: %m", path);
    if (status != WEFT_OK) unlink(draft);
    return status;
}

static weft_status spell_entry(const device *on, const problem *key, const weft_tune_result *winner,
                               update *u) {
    text heading = text_over(u->heading, sizeof u->heading), entry = text_over(u->entry, sizeof u->entry);
    wisdom_heading(on, &heading);
    wisdom_spell(key, &entry);
    if (strstr(u->entry, "...")) return REFUSE("the problem's spelling is too long for wisdom");
    text_add(&entry, WISDOM_ARROW);
    u->problem_length = entry.length;
    text_add(&entry, "%s scratch=%" PRIu64, winner->solver, winner->scratch_bytes);
    text_add(&entry, " check=%08" PRIx32 "  # %.2f us", wisdom_checksum(u->heading, u->entry), winner->us);
    if (winner->default_us > 0) text_add(&entry, ", untuned %.2f us", winner->default_us);
    return WEFT_OK;
}

weft_status wisdom_save(const char *path, const device *on, const problem *key,
                        const weft_tune_result *winner) {
    update u = {0};
    if (key) TRY(spell_entry(on, key, winner, &u));
    int file = -1;
    struct stat facts;
    char *content = NULL;
    weft_status status = lock_file(path, &file, &facts);
    if (status == WEFT_OK) status = read_text_file(path, MAX_WISDOM_MEBIBYTES, &content);
    if (status == WEFT_OK) status = replace_file(path, facts.st_mode & ALLPERMS, content, &u);
    free(content);
    if (file >= 0) close(file);
    return status;
}
