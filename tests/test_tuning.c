// The tuner and wisdom, through the public API. The first argument names the device.
#include "api/context.h"
#include "core/general.h"
#include "core/lines.h"
#include "core/spelling.h"
#include "folder.h"
#include "plan/wisdom.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITERS = 4, ENTRIES_EACH = 10 };

static const char *device_name = "cpu";
static char reports[8192];
static text reported;

static void note(void *user, const char *message) {
    assert_ptr_equal(user, &reported);
    text_add(&reported, "%s\n", message);
}

static int set_up(void **state) {
    reported = text_over(reports, sizeof reports);
    return make_folder(state);
}

static weft_context open_with(const char *wisdom_path, const char *solvers) {
    weft_context opened;
    weft_options options = {
        .device = device_name, .solvers = solvers, .wisdom = wisdom_path, .report = note, .user = &reported};
    assert_int_equal(weft_open(&opened, &options), WEFT_OK);
    return opened;
}

// Large enough that the planner alone never chooses the general solver.
static weft_matmul_args product(int64_t m) {
    weft_buffer none = weft_no_buffer();
    return (weft_matmul_args){.a = weft_rows(none, WEFT_F32, m, 512),
                              .b = weft_rows(none, WEFT_F32, 512, 512),
                              .d = weft_rows(none, WEFT_F32, m, 512)};
}

static weft_plan_info plan_in(weft_context on, weft_matmul_args args, const weft_plan_options *options) {
    weft_plan made;
    weft_plan_info info;
    assert_int_equal(weft_plan_matmul(on, &made, &args, options), WEFT_OK);
    assert_int_equal(weft_describe_plan(on, made, &info), WEFT_OK);
    return info;
}

static bool plans_general(int64_t m, const char *solvers, const weft_plan_options *options) {
    weft_context on = open_with(path, solvers);
    bool is_general = strcmp(plan_in(on, product(m), options).solver, "general") == 0;
    weft_close(on);
    return is_general;
}

// Saves as if tuning had chosen this, on a device changed by `disguise`.
static weft_status save(int64_t m, const char *solver_name, void (*disguise)(device *)) {
    weft_context on;
    TRY(weft_open(&on, &(weft_options){.device = device_name, .wisdom = ""}));
    session s;
    TRY(session_begin(&s, on, "save"));
    char spelled[64];
    (void)snprintf(spelled, sizeof spelled, "matmul f32 %dx512x512", (int)m);
    weft_tune_result winner = {.scratch_bytes = 100, .us = 1};
    (void)snprintf(winner.solver, sizeof winner.solver, "%s", solver_name);
    device seen = *s.queue.device;
    if (disguise) disguise(&seen);
    problem key;
    weft_status status = problem_parse(spelled, &key);
    if (status == WEFT_OK) status = wisdom_save(path, &seen, &key, &winner);
    session_end(&s);
    weft_close(on);
    return status;
}

static void write_file(const char *content) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(content, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static char *content_of_file(void) {
    char *content = NULL;
    assert_int_equal(read_text_file(path, 1, &content), WEFT_OK);
    return content;
}

static int occurrences(const char *word) {
    char *content = content_of_file();
    int count = 0;
    for (const char *at = content; (at = strstr(at, word)); at++)
        count++;
    free(content);
    return count;
}

static void replace_in_file(const char *old, const char *replacement) {
    char *content = content_of_file(), changed[4096];
    text to = text_over(changed, sizeof changed);
    const char *rest = content;
    assert_non_null(strstr(content, old));
    for (const char *found; (found = strstr(rest, old)); rest = found + strlen(old))
        text_add(&to, "%.*s%s", (int)(found - rest), rest, replacement);
    text_add(&to, "%s", rest);
    free(content);
    write_file(changed);
}

static void a_tuned_winner_is_what_later_contexts_plan(void **state) {
    (void)state;
    weft_buffer none = weft_no_buffer();
    weft_matmul_args args = {.a = weft_rows(none, WEFT_F16, 16, 32),
                             .b = weft_rows(none, WEFT_F16, 32, 24),
                             .bias = weft_rows(none, WEFT_F16, 1, 24),
                             .d = weft_rows(none, WEFT_F16, 16, 24)};
    weft_context on = open_with("", "-hopper*,-small*");
    weft_tune_result best;
    assert_int_equal(weft_tune(on, &args,
                               &(weft_tune_options){.save_to = path, .progress = note, .user = &reported},
                               &best),
                     WEFT_OK);
    assert_true(best.candidates >= 2 && best.rejected == 0 && best.us > 0 && best.us <= best.default_us);
    assert_non_null(strstr(reports, best.solver));
    assert_int_equal(weft_tune(on, &args, NULL, NULL), WEFT_INVALID_ARGUMENT);
    weft_close(on);

    assert_int_equal(occurrences("matmul f16 16x24x32 bias -> "), 1);
    reported = text_over(reports, sizeof reports);
    on = open_with(path, NULL);
    assert_string_equal(plan_in(on, args, NULL).solver, best.solver);
    weft_close(on);
    assert_string_equal(reports, "");
}

static void wisdom_decides_only_its_own_problem_and_yields_to_the_caller(void **state) {
    (void)state;
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    assert_true(plans_general(512, NULL, NULL));
    assert_false(plans_general(513, NULL, NULL));
    assert_false(plans_general(512, "-general", NULL));
    assert_false(plans_general(512, NULL, &(weft_plan_options){.scratch_limit = weft_at_most(99)}));

    setenv("WEFT_WISDOM", path, 1);
    weft_context named = open_with(NULL, NULL), declined = open_with("", NULL);
    unsetenv("WEFT_WISDOM");
    assert_string_equal(plan_in(named, product(512), NULL).solver, "general");
    assert_string_not_equal(plan_in(declined, product(512), NULL).solver, "general");
    weft_close(named);
    weft_close(declined);
    assert_string_equal(reports, "");
}

static void wisdom_survives_an_editor(void **state) {
    (void)state;
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    replace_in_file("\n", " \r\n");
    replace_in_file("weft wisdom", "\xEF\xBB\xBFWEFT Wisdom");
    replace_in_file("matmul f32 ", "# mine\r\n\tMATMUL\tF32  ");
    assert_true(plans_general(512, NULL, NULL));
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    assert_int_equal(occurrences("512x512x512"), 1);
    assert_int_equal(occurrences("# mine"), 1);
    assert_string_equal(reports, "");
}

static void damage_is_reported_and_costs_only_its_line(void **state) {
    (void)state;
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    assert_int_equal(save(600, "general", NULL), WEFT_OK);
    replace_in_file("600x", "700x");
    assert_false(plans_general(700, NULL, NULL));
    assert_non_null(strstr(reports, "file:4: skipped a damaged entry"));
    assert_true(plans_general(512, NULL, NULL));
}

static void name_another_version(text *version) {
    text_add(version, "an older library");
}

static void with_another_library(device *seen) {
    static backend older;
    older = *seen->backend;
    older.vendor_version = name_another_version;
    seen->backend = &older;
}

static void as_another_card(device *seen) {
    seen->model.name[0] = 'X';
}

static void stale_entries_are_reported_and_other_cards_kept(void **state) {
    (void)state;
    assert_int_equal(save(512, "general", as_another_card), WEFT_OK);
    assert_false(plans_general(512, NULL, NULL));
    assert_string_equal(reports, "");
    assert_int_equal(save(512, "general", with_another_library), WEFT_OK);
    assert_false(plans_general(512, NULL, NULL));
    assert_non_null(strstr(reports, "skipped 1 stale entries"));

    assert_int_equal(save(512, "retired:tile=1", NULL), WEFT_OK);
    assert_false(plans_general(512, NULL, NULL));
    assert_non_null(strstr(reports, "skipped a stale entry: solver 'retired'"));
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    assert_int_equal(occurrences("retired"), 0);
    assert_int_equal(occurrences("512x512x512"), 3);
}

static void a_file_that_is_not_wisdom_is_neither_used_nor_overwritten(void **state) {
    (void)state;
    assert_false(plans_general(512, NULL, NULL));
    assert_non_null(strstr(reports, "No such file"));
    assert_int_equal(save(512, "general", NULL), WEFT_OK);
    replace_in_file("wisdom 1", "wisdom 2");
    assert_false(plans_general(512, NULL, NULL));
    assert_non_null(strstr(reports, "not wisdom that this weft reads"));
    assert_int_equal(save(600, "general", NULL), WEFT_INVALID_ARGUMENT);
    assert_int_equal(occurrences("wisdom 2") + occurrences("general"), 2);
}

static void *save_many(void *first) {
    for (int i = 0; i < ENTRIES_EACH; i++)
        if (save(*(const int *)first + i, "general", NULL) != WEFT_OK) return first;
    return NULL;
}

static void writers_at_once_lose_nothing(void **state) {
    (void)state;
    write_file("");
    assert_int_equal(chmod(path, 0640), 0);
    pthread_t writers[WRITERS];
    int firsts[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        firsts[i] = 1000 * (i + 1);
        assert_int_equal(pthread_create(&writers[i], NULL, save_many, &firsts[i]), 0);
    }
    for (int i = 0; i < WRITERS; i++) {
        void *failed;
        pthread_join(writers[i], &failed);
        assert_null(failed);
    }
    assert_int_equal(occurrences("general"), WRITERS * ENTRIES_EACH);
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    assert_int_equal(facts.st_mode & ALLPERMS, 0640);
}

static weft_status do_nothing(const queue *q, const problem *core, const offer *o, void *state) {
    (void)q, (void)core, (void)o, (void)state;
    return WEFT_OK;
}

// Right on ordinary scales. A tiny one is flushed to zero, as in a 16-bit product of scales.
static weft_status flush_tiny_scales(const queue *q, const problem *core, const offer *o, void *state) {
    (void)o, (void)state;
    problem flushed = *core;
    if (*(const float *)(uintptr_t)core->operands[SLOT_SCALE_A].address < 1e-8F) flushed.alpha.real = 0;
    return general_run(q, &flushed);
}

static void wrong_candidates_never_win(void **state) {
    (void)state;
    weft_context on;
    assert_int_equal(weft_open(&on, &(weft_options){.device = "cpu"}), WEFT_OK);
    solver idle = general_solver, flushing = general_solver;
    idle.name = "idle", idle.run = do_nothing;
    flushing.name = "flushing", flushing.run = flush_tiny_scales;
    session s;
    assert_int_equal(session_begin(&s, on, "plant"), WEFT_OK);
    backend planted = *s.queue.device->backend;
    planted.solvers = (const solver *const[]){&flushing, &idle, &general_solver, NULL};
    s.queue.device->backend = &planted;
    session_end(&s);

    weft_buffer none = weft_no_buffer();
    weft_matmul_args args = {.a = weft_rows(none, WEFT_E5M2, 8, 32),
                             .scale_a.values = weft_rows(none, WEFT_F32, 1, 1),
                             .b = weft_rows(none, WEFT_E4M3, 32, 8),
                             .d = weft_rows(none, WEFT_BF16, 8, 8)};
    weft_tune_result best;
    assert_int_equal(weft_tune(on, &args, &(weft_tune_options){.report = note, .user = &reported}, &best),
                     WEFT_OK);
    assert_string_equal(best.solver, "general");
    assert_int_equal(best.rejected, 2);
    assert_non_null(strstr(reports, "idle is rejected: on normal data"));
    assert_non_null(strstr(reports, "flushing is rejected: on tiny-scales data"));
    assert_int_equal(weft_tune(weft_with_solver(on, "idle"), &args, NULL, &best), WEFT_DEVICE_ERROR);
    weft_close(on);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, remove_folder)

int main(int argc, char **argv) {
    if (argc > 1) device_name = argv[1];
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_tuned_winner_is_what_later_contexts_plan),
        IN_FOLDER(wisdom_decides_only_its_own_problem_and_yields_to_the_caller),
        IN_FOLDER(wisdom_survives_an_editor),
        IN_FOLDER(damage_is_reported_and_costs_only_its_line),
        IN_FOLDER(stale_entries_are_reported_and_other_cards_kept),
        IN_FOLDER(a_file_that_is_not_wisdom_is_neither_used_nor_overwritten),
        IN_FOLDER(writers_at_once_lose_nothing),
        IN_FOLDER(wrong_candidates_never_win),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
