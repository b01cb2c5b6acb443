// An arbitrary call: a valid one, and then perhaps spoiled. Each has a region of one arena to itself.
#ifndef WEFT_TESTS_SAFETY_ANY_CALL_H
#define WEFT_TESTS_SAFETY_ANY_CALL_H

#include "fixture.h"

#include "measure/reference.h"

// The slots that a public call can have.
#define FOR_EACH_SLOT(which) for (slot which = 0; which < SLOT_KEPT_Y; which++)

typedef struct any_call {
    generator g, way; // The way in which it is made, which the calls of one family share.
    routine routine;
    weft_matmul_args args; // As call_routine takes them.
    weft_buffer scratch;
    uint64_t start, end; // The region's addresses on the device.
    data_kind data;
    bool is_spoiled;

    char pin[MAX_SOLVER_NAME + 1];
    weft_status status;
} any_call;

// Needs the generator and the region's start, and sets its end. It touches no memory.
void draw_call(any_call *c);
// Changes a few fields at will. The memory stays live and as large as is stated.
void spoil_call(any_call *c, const uint64_t dead_handles[3]);

// Whether the view is well formed, and lies within a buffer that the device can use.
bool is_sound(const weft_view *view);
// False if the call would take long, as it may with strides of 0.
bool is_quick(any_call *c);

// These take the host's copies of the region.
void fill_inputs(any_call *c, uint8_t *before);

typedef struct judgement {
    verdict verdict;
    bool has_bad_offsets, values_were_compared;
} judgement;

// It changes `after`.
void judge_call(any_call *c, const uint8_t *before, uint8_t *after, judgement *found);
spelling spell_call(any_call *c);

#endif
