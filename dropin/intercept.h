// The course of one intercepted call:
//
//   intercept_begin; intercept_looks; describe the gemm; intercept_wants; intercept_run;
//   or else the real function; intercept_end
#ifndef WEFT_DROPIN_INTERCEPT_H
#define WEFT_DROPIN_INTERCEPT_H

#include "verdicts.h"
#include "verify.h"

typedef struct interception {
    gemm gemm;
    weft_context context;
    uint64_t glimpse;
    verdict verdict;
    comparison *comparison; // Under way, and waiting for cuBLAS's result.
    cublasStatus_t status;  // Of a call that weft has dealt with.
    bool is_nested;
} interception;

// False where cuBLAS is calling cuBLASLt, for a call that has been dealt with already.
bool intercept_begin(interception *i);
// False for a call that is left to cuBLAS at a glimpse.
bool intercept_looks(interception *i, const uint64_t *words, size_t count);
bool intercept_wants(interception *i);
// False if the real function is still to be called.
bool intercept_run(interception *i);
// Gives back `status`.
cublasStatus_t intercept_end(interception *i, cublasStatus_t status);

#endif
