// Times a call: as replays of a graph on a GPU, and by the wall clock on the CPU.
#ifndef WEFT_MEASURE_TIMING_H
#define WEFT_MEASURE_TIMING_H

#include "core/backend.h"

typedef struct timed_call {
    // Puts the work on the queue's stream, for one of the sets of operands that the timing rotates through.
    weft_status (*run)(const void *context, int set);
    const void *context;
    int sets;
    double hopeless_us; // Optional. A call that takes longer than this is timed just once.
} timed_call;

typedef enum pace {
    PACE_ROUGH,     // Enough to pick the best of several.
    PACE_RESTED,    // After a rest, since a GPU's clock stays low after a hot kernel.
    PACE_SUSTAINED, // After three seconds without one.
} pace;

// The median time of one call. On a GPU, the queue needs a stream that can be captured.
weft_status time_call(const queue *q, const timed_call *call, pace how, double *us);
// A first impression from a few short rounds, each over at least `sets` of the operands. `rival_us` is about
// the time to beat.
weft_status time_at_a_glance(const queue *q, const timed_call *call, int sets, double rival_us, double *us);
// The times of calls that take turns, so that all meet the same clock. `us` comes with their rough times.
enum { MAX_IN_TURNS = 8 };
weft_status time_in_turns(const queue *q, const timed_call *calls, int count, double *us);
// Captures `count` calls. The capture is ended even if one fails, and then there is no graph.
weft_status capture_calls(const queue *q, const timed_call *call, int count, void **graph);
// What a lone call, launch included, must exceed for it to have no hope against this time.
double hopeless_against(double best_us);
double seconds_now(void);
// Sorts the values.
double median_of(double *values, size_t count);

#endif
