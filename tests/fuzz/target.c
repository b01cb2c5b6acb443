#include "target.h"

#include "rocm/cards.h"
#include "rocm/device.h"

#ifdef WEFT_HAVE_CUDA
#include "cuda/device.h"
#endif

#include <unistd.h>

machine cpu;
static char folder[] = "/tmp/weft-fuzz-XXXXXX";
char scratch_path[sizeof folder + sizeof "/file"];

static void clean_up(void) {
    unlink(scratch_path);
    rmdir(folder);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    DEMAND(machine_open(&cpu, "cpu", NO_WISDOM) == EXIT_DONE && mkdtemp(folder) && atexit(clean_up) == 0);
    (void)snprintf(scratch_path, sizeof scratch_path, "%s/file", folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    char *input = calloc(bytes + 1, 1);
    DEMAND(input);
    try_text(memcpy(input, data, bytes), bytes);
    free(input);
    return 0;
}

void write_scratch_file(const char *content, size_t bytes) {
    // Some file systems write a file out when it is cut short and closed, but not a new one.
    unlink(scratch_path);
    FILE *file = fopen(scratch_path, "w");
    DEMAND(file && fwrite(content, 1, bytes, file) == bytes && fclose(file) == 0);
}

bool is_valid_call(const problem *key) {
    return check_callable(key) == WEFT_OK && validate_key(&cpu.session, key) == WEFT_OK;
}

static void rank_on(const backend *kind, device_model model, const problem *key, const char *pin) {
    static candidate ranked[MAX_CANDIDATES];
    plan_request request = {.solver = pin, .scratch_limit = DEFAULT_SCRATCH_LIMIT};
    int count = 0;
    if (planner_rank(kind->solvers, &model, key, &request, ranked, &count) != WEFT_OK) return;
    DEMAND(count > 0 && (pin || key->invariant || !ranked[0].declined));
    if (ranked[0].declined) return;
    DEMAND(ranked[0].us >= 0 && isfinite(ranked[0].us));

    char name[MAX_SOLVER_NAME + 1];
    text to = text_over(name, sizeof name);
    candidate_name(&ranked[0], &to);
    request.solver = name;
    // A name that was cut short is refused, or leaves its last settings to the planner.
    if (to.length == MAX_SOLVER_NAME) return;
    DEMAND(planner_rank(kind->solvers, &model, key, &request, ranked, &count) == WEFT_OK &&
           !ranked[0].declined);
}

void rank_everywhere(const problem *key, const char *pin) {
    static const hip_properties MI300X = {.memory_bytes = 192ULL << 30,
                                          .clock_khz = 2100000,
                                          .processors = 304,
                                          .memory_clock_khz = 1300000,
                                          .memory_bus_bits = 8192,
                                          .cache_bytes = 4 << 20,
                                          .isa = "gfx942"};
    const device *host = cpu.session.queue.device;
    rank_on(host->backend, host->model, key, pin);
    rank_on(&rocm_backend, rocm_model(&MI300X, 0), key, pin);
#ifdef WEFT_HAVE_CUDA
    static const cuda_card H100 = {"H100", 9, 0, 132, 1980000, 2619000, 5120, 80ULL << 30, 50 << 20};
    rank_on(&cuda_backend, cuda_model(&H100, 0), key, pin);
#endif
}
