#include "cli.h"

#include "measure/random.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MAX_SEED_BYTES = 64 };

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vprintf(format, arguments);
    va_end(arguments);
    (void)fflush(stdout);
}

int complain(int exit_code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char message[2 * MESSAGE_BYTES];
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_make_printable(message);
    (void)fprintf(stderr, "weft: %s\n", message);
    return exit_code;
}

int next_option(int argc, char **argv, const struct option *options) {
    int found = getopt_long(argc, argv, "h", options, NULL);
    return found == OPTION_WRONG ? complain(found, "see 'weft %s --help'", argv[0]) : found;
}

bool read_amount(const char *option, const char *word, uint64_t *amount) {
    static const char UNITS[] = "KMG";
    char *end;
    *amount = strtoull(word, &end, 10);
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - UNITS + 1) : 0;
    if (!isdigit((unsigned char)*word) || end[unit != NULL] || *amount > (uint64_t)1 << (50 - shift))
        return complain(false, "%s is '%s', but must be a whole number up to 2^50, such as 4096 or 32M",
                        option, word);
    *amount <<= shift;
    return true;
}

bool read_seed(const char *word, uint64_t *seed) {
    size_t length = 0;
    for (*seed = 0; isalnum((unsigned char)word[length]); length++)
        *seed = generator_for(*seed, (uint64_t)tolower((unsigned char)word[length])).state;
    if (length > 0 && length <= MAX_SEED_BYTES && !word[length]) return true;
    return complain(false, "--seed is '%s', but must be 1 to %d letters and digits", word, MAX_SEED_BYTES);
}

spelling spell(const problem *p) {
    spelling spelled;
    text to = text_over(spelled.text, sizeof spelled.text);
    problem_print(p, &to);
    return spelled;
}

int machine_open(machine *m, const char *device_name, const char *wisdom_path) {
    weft_context opened;
    weft_status status = weft_open(&opened, &(weft_options){.device = device_name, .wisdom = wisdom_path});
    if (status != WEFT_OK)
        return complain(status == WEFT_INVALID_ARGUMENT ? EXIT_USAGE : EXIT_FAILED, "%s", error_reason());
    status = weft_describe_device(opened, &m->info);
    if (status == WEFT_OK) status = weft_new_stream(opened, &m->context);
    if (status == WEFT_OK) status = session_begin(&m->session, m->context, "weft");
    if (status == WEFT_OK) return EXIT_DONE;
    (void)complain(EXIT_FAILED, "%s", weft_last_error());
    weft_close(opened);
    return EXIT_FAILED;
}

void machine_close(machine *m) {
    session_end(&m->session);
    weft_close(m->context);
}

problem key_of(const problem *call) {
    problem normal = *call, key;
    problem_normalise(&normal);
    problem_key(&normal, &key);
    return key;
}

weft_status machine_plan(const machine *m, const problem *call, const plan_request *request,
                         weft_plan_info *info) {
    problem key = key_of(call);
    plan *made = NULL;
    TRY(plan_new(&m->session.queue, &key, request, &made));
    plan_describe(made, info);
    plan_release(m->session.queue.device, made);
    return WEFT_OK;
}

weft_status machine_check_pin(const machine *m, const char *name) {
    const device *on = m->session.queue.device;
    problem any;
    TRY(problem_parse("matmul f32 1x1x1", &any));
    candidate *ranked = malloc(MAX_CANDIDATES * sizeof *ranked);
    if (!ranked) return OUT_OF_HOST_MEMORY();
    int count;
    weft_status status =
        planner_rank(on->backend->solvers, &on->model, &any, &(plan_request){.solver = name}, ranked, &count);
    free(ranked);
    return status;
}
