// Whether to take each problem, decided once and kept in a bounded cache.
#ifndef WEFT_DROPIN_VERDICTS_H
#define WEFT_DROPIN_VERDICTS_H

#include "gemm.h"
#include "ledger.h"

typedef struct verdict {
    outcome outcome;
    bool is_verified;
    bool is_short;  // No call of these sizes is worth a look.
    record *record; // Or NULL.
} verdict;

// `context` has the call's stream and workspace.
verdict verdict_on(weft_context context, const gemm *g);
void revise_verdict(weft_context context, const gemm *g, verdict revised);

// A short call's types, sizes and alignments, hashed. The next one with the same glimpse goes straight to
// cuBLAS, which is never wrong, and so costs a program that waits for the host next to nothing.
uint64_t glimpse_of(const uint64_t *words, size_t count);
bool is_known_to_be_short(uint64_t glimpse);
void note_short(uint64_t glimpse);

// All the alignment that cuBLAS's speed depends on.
static inline uint64_t low_bits(const void *address) {
    return (uintptr_t)address % 16;
}

#endif
