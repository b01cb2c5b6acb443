#include "measure/timing.h"

#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 5,
    ROUGH_ROUNDS = 3,
    MAX_GRAPH_CALLS = 256,
    GPU_ROUND_US = 2500,
    CPU_ROUND_US = 20000,
    // A round in turns, or at a glance, is this many times shorter.
    TURN_SHARE = 3,
    GLANCE_SHARE = 16,
    MAX_ROTATION_US = 20000,
    REST_OVER_US = 100,
    REST_NS = 200000000,
    SUSTAINED_SECONDS = 3,
    // One call this long is measure enough.
    LONG_ROUGH_US = 5000,
    LONG_US = 200000,
};

// Some calls, run as one.
typedef struct round_of_calls {
    const queue *q;
    const timed_call *call;
    int count, next_set;
    void *graph;
} round_of_calls;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double hopeless_against(double best_us) {
    const double spread = 1.25, lone_launch_us = 12;
    return spread * best_us + lone_launch_us;
}

weft_status capture_calls(const queue *q, const timed_call *call, int count, void **graph) {
    const device_services *services = q->device->services;
    *graph = NULL;
    TRY(services->begin_capture(q));
    weft_status status = WEFT_OK;
    for (int i = 0; i < count && status == WEFT_OK; i++)
        status = call->run(call->context, i % call->sets);
    if (status == WEFT_OK) return services->end_capture(q, graph);

    char reason[MESSAGE_BYTES];
    text kept = text_over(reason, sizeof reason);
    text_add(&kept, "%s", error_reason());
    if (services->end_capture(q, graph) == WEFT_OK) services->free_graph(q->device, *graph);
    *graph = NULL;
    return FAIL(status, "%s", reason);
}

static void round_free(round_of_calls *r) {
    if (r->graph) r->q->device->services->free_graph(r->q->device, r->graph);
    r->graph = NULL;
}

static weft_status round_resize(round_of_calls *r, int count) {
    if (count == r->count) return WEFT_OK;
    round_free(r);
    r->count = count;
    return r->q->device->services->begin_capture ? capture_calls(r->q, r->call, count, &r->graph) : WEFT_OK;
}

static weft_status round_run(round_of_calls *r, double *us_each) {
    if (r->graph) {
        TRY(r->q->device->services->replay(r->q, r->graph, us_each));
    } else {
        double start = seconds_now();
        for (int i = 0; i < r->count; i++) {
            TRY(r->call->run(r->call->context, r->next_set));
            r->next_set = (r->next_set + 1) % r->call->sets;
        }
        *us_each = (seconds_now() - start) * 1e6;
    }
    *us_each /= r->count;
    return WEFT_OK;
}

static int calls_in_round(const round_of_calls *r, double us, int sets, int share) {
    us = fmax(us, 0.1);
    if (!r->q->device->services->begin_capture) return (int)ceil(CPU_ROUND_US / us / share);
    double rotation = fmin(sets, MAX_ROTATION_US / us);
    return (int)fmax(1, fmin(fmax(GPU_ROUND_US / us / share, rotation), MAX_GRAPH_CALLS));
}

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

static weft_status time_rounds(round_of_calls *r, pace how, double *us) {
    TRY(round_resize(r, 1));
    for (int i = 0; i < 2; i++) { // The first pays for loading and mapping.
        TRY(round_run(r, us));
        if (*us > (how == PACE_ROUGH ? LONG_ROUGH_US : LONG_US) && how != PACE_SUSTAINED) return WEFT_OK;
    }
    if (r->call->hopeless_us > 0 && *us > r->call->hopeless_us) return WEFT_OK;
    TRY(round_resize(r, calls_in_round(r, *us, r->call->sets, 1)));
    if (how == PACE_RESTED && r->graph && *us > REST_OVER_US)
        nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
    double until = seconds_now() + (how == PACE_SUSTAINED ? SUSTAINED_SECONDS : 0);
    do
        TRY(round_run(r, us));
    while (seconds_now() < until);

    double times[ROUNDS];
    size_t rounds = how == PACE_ROUGH ? ROUGH_ROUNDS : ROUNDS;
    for (size_t i = 0; i < rounds; i++)
        TRY(round_run(r, &times[i]));
    *us = median_of(times, rounds);
    return WEFT_OK;
}

weft_status time_call(const queue *q, const timed_call *call, pace how, double *us) {
    round_of_calls r = {.q = q, .call = call};
    weft_status status = time_rounds(&r, how, us);
    round_free(&r);
    return status;
}

static weft_status glance(round_of_calls *r, int sets, double rival_us, double *us) {
    TRY(round_resize(r, calls_in_round(r, rival_us, sets, GLANCE_SHARE)));
    TRY(round_run(r, us));
    for (int i = 0; i < ROUGH_ROUNDS - 1; i++) {
        double again = 0;
        TRY(round_run(r, &again));
        *us = fmin(*us, again);
        if (*us > hopeless_against(rival_us) || *us > GPU_ROUND_US) break;
    }
    return WEFT_OK;
}

weft_status time_at_a_glance(const queue *q, const timed_call *call, int sets, double rival_us, double *us) {
    round_of_calls r = {.q = q, .call = call};
    weft_status status = glance(&r, sets, rival_us, us);
    round_free(&r);
    return status;
}

// The least time, since within some 20 ms of hot kernels a GPU starts to lower its clock by fits and starts.
static weft_status take_turns(round_of_calls *rounds, int count, double *us) {
    int turns = ROUNDS + 1; // The first pays for loading and mapping.
    for (int i = 0; i < count; i++) {
        TRY(round_resize(&rounds[i], calls_in_round(&rounds[i], us[i], rounds[i].call->sets, TURN_SHARE)));
        if (us[i] > GPU_ROUND_US) turns = ROUGH_ROUNDS;
        if (us[i] * TURN_SHARE < GPU_ROUND_US)
            us[i] = INFINITY; // A longer call's rough time is as good as any.
    }
    for (int turn = 0; turn < turns; turn++) {
        for (int nth = 0; nth < count; nth++) {
            int i = turn % 2 ? count - 1 - nth : nth;
            double each = 0;
            TRY(round_run(&rounds[i], &each));
            us[i] = fmin(us[i], each);
        }
    }
    return WEFT_OK;
}

weft_status time_in_turns(const queue *q, const timed_call *calls, int count, double *us) {
    round_of_calls rounds[MAX_IN_TURNS];
    for (int i = 0; i < count; i++)
        rounds[i] = (round_of_calls){.q = q, .call = &calls[i]};
    weft_status status = take_turns(rounds, count, us);
    for (int i = 0; i < count; i++)
        round_free(&rounds[i]);
    return status;
}
