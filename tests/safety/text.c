// The limits on text, and wisdom whose writer is killed. tests/fuzz has the search for other faults.
#include "fixture.h"
#include "folder.h"
#include "groups.h"

#include "core/lines.h"
#include "list.h"
#include "plan/wisdom_format.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char reports[4 * MESSAGE_BYTES];
static text reported;

static void note(void *user, const char *message) {
    text_add(user, "%s\n", message);
}

static const char *reports_of_loading(const char *wisdom_path) {
    weft_context opened;
    reported = text_over(reports, sizeof reports);
    assert_ok(weft_open(&opened, &(weft_options){.wisdom = wisdom_path, .report = note, .user = &reported}));
    assert_ok(weft_close(opened));
    return reports;
}

// `start`, and then `filler` again and again up to `bytes` in all. It lasts until the next call.
static const char *padded(const char *start, const char *filler, size_t bytes) {
    static char *made;
    free(made);
    made = calloc(bytes + 1, 1);
    assert_non_null(made);
    size_t lead = (size_t)(stpcpy(made, start) - made), period = strlen(filler);
    for (size_t i = lead; i < bytes; i++)
        made[i] = filler[(i - lead) % period];
    return made;
}

static void write_file(const char *mode, const char *content) {
    FILE *file = fopen(path, mode);
    assert_true(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

static weft_status read_list(const char *list_path) {
    list problems = {0};
    weft_status status = list_read(&problems, list_path);
    list_free(&problems);
    return status;
}

static void text_is_taken_up_to_each_limit_and_refused_past_it(void **state) {
    (void)state;
    problem key;
    assert_ok(problem_parse(padded("dot f32 9", " ", MAX_SPELLING), &key));
    assert_refused(problem_parse(padded("dot f32 9", " ", MAX_SPELLING + 1), &key), "at most 1023 bytes");
    assert_refused(machine_check_pin(&here, padded("", "x", MAX_SOLVER_NAME)), "is not one of this device's");
    assert_refused(machine_check_pin(&here, padded("", "x", MAX_SOLVER_NAME + 1)), "longer than 255 bytes");
    weft_context opened;
    assert_ok(weft_open(&opened, &(weft_options){.solvers = padded("general", ",", MAX_SOLVER_NAME)}));
    assert_ok(weft_close(opened));
    assert_refused(
        weft_open(&opened, &(weft_options){.solvers = padded("general", ",", MAX_SOLVER_NAME + 1)}),
        "longer than 255 bytes");

    write_file("w", padded("dot f32 9 #", "x", MAX_LIST_LINE));
    assert_ok(read_list(path));
    write_file("a", "x");
    assert_refused(read_list(path), "file:1: a line has at most 4096 bytes");
    write_file("w", padded("dot f32 9\n", "# a comment\n", MAX_LIST_MEBIBYTES << 20));
    assert_ok(read_list(path));
    write_file("a", "\n");
    assert_refused(read_list(path), "at most 4 MiB");

    write_file("w", padded(WISDOM_TITLE "\n#", "x", MAX_WISDOM_MEBIBYTES << 20));
    assert_string_equal(reports_of_loading(path), "");
    write_file("a", "\n");
    assert_non_null(strstr(reports_of_loading(path), "at most 16 MiB"));
    write_file("w", WISDOM_TITLE "\n[card]\n");
    write_file("a", padded("", "x", MAX_WISDOM_LINE));
    assert_non_null(strstr(reports_of_loading(path), "it has no check"));
    write_file("a", "x");
    assert_non_null(
        strstr(reports_of_loading(path), "file:3: skipped a damaged entry: a line has at most 2048"));
}

static void a_file_without_an_end_is_refused(void **state) {
    (void)state;
    assert_refused(read_list("/dev/zero"), "at most 4 MiB");
    assert_non_null(strstr(reports_of_loading("/dev/zero"), "at most 16 MiB"));
}

// If each entry cost the length of its heading, this would take hours.
static void a_long_heading_is_read_once(void **state) {
    (void)state;
    write_file("w", padded(WISDOM_TITLE "\n[", "x", 8 << 20));
    write_file("a", padded("\n", "check=0\n", 1 + (1 << 21)));
    assert_non_null(strstr(reports_of_loading(path), "skipped 262144 damaged entries in all"));
}

static weft_status save(int64_t length) {
    char spelled[64];
    (void)snprintf(spelled, sizeof spelled, "matmul f32 %ldx1x1", (long)length);
    problem key;
    TRY(problem_parse(spelled, &key));
    return wisdom_save(path, here.session.queue.device, &key, &(weft_tune_result){.solver = "general"});
}

// Appends this device's heading, and an entry with a valid check.
static void add_entry(const char *words) {
    char heading[512], lines[MAX_WISDOM_LINE];
    text to = text_over(heading, sizeof heading);
    wisdom_heading(here.session.queue.device, &to);
    (void)snprintf(
        lines, sizeof lines, "%s\n%s scratch=0 check=%x\n", heading, words,
        wisdom_checksum(heading, padded(words, " scratch=0", strlen(words) + strlen(" scratch=0"))));
    write_file("a", lines);
}

static void a_report_cannot_steer_a_terminal(void **state) {
    (void)state;
    write_file("w", WISDOM_TITLE "\n");
    add_entry("\033[2J f32 1 -> general");
    assert_non_null(strstr(reports_of_loading(path), "'?[2j'"));
}

static void a_saved_entry_wins_over_others_for_its_problem(void **state) {
    (void)state;
    write_file("w", WISDOM_TITLE "\n");
    for (int i = 0; i < 4; i++)
        add_entry("matmul float 1x1x1 -> retired");
    assert_ok(save(1));
    wisdom *loaded = NULL;
    problem key;
    assert_ok(problem_parse("matmul f32 1x1x1", &key));
    assert_ok(wisdom_load(path, here.session.queue.device, NULL, NULL, &loaded));
    assert_string_equal(wisdom_find(loaded, &key)->solver, "general");
    wisdom_free(loaded);
}

static char *content_of_file(void) {
    static char *content;
    assert_ok(read_text_file(path, 1, &content));
    return content;
}

// The limit on a file's size kills the writer at exactly that byte.
static void save_until_killed(int64_t first, rlim_t most_bytes) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (most_bytes) setrlimit(RLIMIT_FSIZE, &(struct rlimit){most_bytes, most_bytes});
    (void)signal(SIGXFSZ, SIG_DFL);
    while (save(first++) == WEFT_OK) {
    }
    _exit(1);
}

static void a_writer_that_is_killed_leaves_the_old_file_whole(void **state) {
    (void)state;
    generator g = generator_for(test_seed(), 0);
    assert_ok(save(1));
    write_file("a", padded("", "# A comment, so that the file takes several writes.\n", 52 * 400));
    for (long round = 1; round <= rounds(30); round++) {
        char *old = content_of_file();
        rlim_t most_bytes = round % 2 ? (rlim_t)random_between(&g, 1, (int64_t)strlen(old)) : 0;
        pid_t child = fork();
        if (child == 0) save_until_killed(round << 20, most_bytes);
        if (!most_bytes) usleep((useconds_t)random_between(&g, 0, 5000)), kill(child, SIGKILL);
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == (most_bytes ? SIGXFSZ : SIGKILL));

        // Saves that were complete stand under the heading, ahead of all that was there.
        char *now = content_of_file();
        const char *entries = strstr(old, "matmul");
        assert_true(most_bytes ? strlen(now) == strlen(old) : strlen(now) >= strlen(old));
        assert_memory_equal(now, old, (size_t)(entries - old));
        assert_string_equal(now + strlen(now) - strlen(entries), entries);
        assert_string_equal(reports_of_loading(path), "");
        free(old), free(now);
    }
    assert_ok(save(2));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int test_text(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(text_is_taken_up_to_each_limit_and_refused_past_it),
        cmocka_unit_test(a_file_without_an_end_is_refused),
        IN_FOLDER(a_long_heading_is_read_once),
        IN_FOLDER(a_report_cannot_steer_a_terminal),
        IN_FOLDER(a_saved_entry_wins_over_others_for_its_problem),
        IN_FOLDER(a_writer_that_is_killed_leaves_the_old_file_whole),
    };
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
