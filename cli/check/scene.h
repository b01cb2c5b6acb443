// A case that takes more than one call, and so has a function of its own.
#ifndef WEFT_CLI_CHECK_SCENE_H
#define WEFT_CLI_CHECK_SCENE_H

#include "check/check.h"

enum { MAX_TRIALS = 3 };

typedef struct scene {
    const checker *checker;
    const char *title, *pin;
    weft_context context;
    trial trials[MAX_TRIALS];
    weft_matmul_args args[MAX_TRIALS]; // Of each trial.
    verdict verdict;
} scene;

// Counts the case, runs it on a new scene, and records its status and verdict.
void scene_play(checker *c, const char *title, weft_status (*run)(scene *));
// The same, with a solver for `run` to pin.
void scene_play_on(checker *c, const char *title, const char *pin, weft_status (*run)(scene *));
// Makes one of the trials, which lasts as long as the scene.
weft_status scene_set_up(scene *s, int index, data_kind data, const char *spelled);
// Waits for the stream, and compares that trial's outputs with the reference.
weft_status scene_verify(scene *s, int index);

#endif
