// A wisdom file, which may never make a call fail. No search would hit on a heading or a checksum, so the
// line "[]" stands for this machine's heading, and a line that ends in "check=" gets its checksum.
#include "target.h"

#include "core/lines.h"
#include "plan/wisdom_format.h"

static void write_wisdom(char *rest) {
    char ours[512], *content = NULL;
    text to = text_over(ours, sizeof ours);
    wisdom_heading(cpu.session.queue.device, &to);
    size_t bytes = 0;
    FILE *file = open_memstream(&content, &bytes);
    DEMAND(file);
    const char *heading = "";
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strcmp(line, "[]") == 0) line = ours;
        if (*line == '[') heading = line;
        (void)fputs(line, file);
        char *check = strstr(line, "check=");
        if (check && !check[strlen("check=")]) {
            *check = '\0';
            (void)fprintf(file, "%x", wisdom_checksum(heading, line));
        }
        if (rest) (void)fputc('\n', file);
    }
    DEMAND(fclose(file) == 0);
    write_scratch_file(content, bytes);
    free(content);
}

static void ignore(void *user, const char *message) {
    (void)user;
    DEMAND(*message && !strchr(message, '\n'));
}

// Says whether wisdom chose the plan.
static bool multiply(void) {
    float a[] = {1, 2, 3, 4}, d[4] = {0};
    weft_view square = weft_rows(weft_host(a, sizeof a), WEFT_F32, 2, 2);
    weft_matmul_args args = {
        .a = square, .b = square, .d = weft_rows(weft_host(d, sizeof d), WEFT_F32, 2, 2)};
    weft_context on;
    weft_plan made;
    weft_plan_info info;
    DEMAND(weft_open(&on, &(weft_options){.device = "cpu", .wisdom = scratch_path, .report = ignore}) ==
           WEFT_OK);
    weft_view shape = weft_rows(weft_no_buffer(), WEFT_F32, 2, 2);
    DEMAND(weft_plan_matmul(on, &made, &(weft_matmul_args){.a = shape, .b = shape, .d = shape}, NULL) ==
           WEFT_OK);
    DEMAND(weft_describe_plan(on, made, &info) == WEFT_OK && weft_run(on, made, &args) == WEFT_OK &&
           d[3] == 22);
    DEMAND(weft_close(on) == WEFT_OK);
    return info.is_tuned;
}

void try_text(char *input, size_t bytes) {
    write_wisdom(input);
    (void)multiply();
    if (bytes % 16) return; // Saving waits for the disk.

    // Whatever else the file holds, an entry that is saved into it is then used.
    problem key;
    DEMAND(problem_parse("matmul f32 2x2x2", &key) == WEFT_OK);
    weft_tune_result winner = {.solver = "general"};
    DEMAND(wisdom_save(scratch_path, cpu.session.queue.device, &key, &winner) != WEFT_OK || multiply());
}
