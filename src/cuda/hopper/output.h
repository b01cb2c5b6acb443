// Where a Hopper kernel's sums go: written by the host, read by finish.cuh.
#ifndef WEFT_CUDA_HOPPER_OUTPUT_H
#define WEFT_CUDA_HOPPER_OUTPUT_H

#include "core/problem.h"

typedef struct {
    int32_t transposed; // The kernel computes B'A', so its rows are D's columns.
    int32_t simple;     // Rows of the inputs' type: at most alpha, beta C, and for f32 a bias row and f(z).
    problem problem;
} hopper_output;

#endif
