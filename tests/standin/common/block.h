// A block of GPU threads that wait for each other, run as fibres. Each runs until it has to wait.
#ifndef STANDIN_BLOCK_H
#define STANDIN_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_FIBRES = 256 };

// Exactly as large as the launch asked for, and poisoned before each block.
extern char *shared_memory;

// Runs `thread` for each threadIdx.x of the block that blockIdx and blockDim describe.
void run_block(void (*thread)(const void *), const void *argument, unsigned shared_bytes);
void wait_for_block(void);
// NVIDIA's mma.sync.m16n8k16 on f16 or bf16, with the fragments laid out as the PTX manual has them.
void multiply_in_warp(bool is_f16, float *const sums[4], const uint32_t a[4], const uint32_t b[2]);
// The same for mma.sync.m16n8k4 on f64.
void multiply_doubles_in_warp(double sums[4], double upper, double lower, double b);

#endif
