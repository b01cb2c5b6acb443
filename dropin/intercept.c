#include "intercept.h"

#include "contexts.h"
#include "process.h"

static _Thread_local bool is_inside;

bool intercept_begin(interception *i) {
    i->verdict = (verdict){.outcome = NOT_COVERED};
    i->comparison = NULL;
    i->status = CUBLAS_STATUS_SUCCESS;
    i->is_nested = is_inside;
    is_inside = true;
    return !i->is_nested;
}

bool intercept_looks(interception *i, const uint64_t *words, size_t count) {
    i->glimpse = glimpse_of(words, count);
    if (is_known_to_be_short(i->glimpse)) {
        i->verdict.outcome = NO_GAIN;
        return false;
    }
    i->gemm = (gemm){0};
    return true;
}

bool intercept_wants(interception *i) {
    i->verdict.outcome = NOT_ABLE;
    if (!current_context(&i->context)) return false;
    i->context = weft_with_scratch(weft_on(i->context, i->gemm.stream), i->gemm.workspace);
    i->verdict = verdict_on(i->context, &i->gemm);
    if (i->verdict.is_short) note_short(i->glimpse);
    return i->verdict.outcome == TAKEN;
}

// cuBLAS can have the call after all, unless weft may have overwritten part of C.
static bool give_up(interception *i, weft_status status) {
    note_trouble(weft_last_error());
    i->verdict.outcome = NOT_ABLE;
    i->status = status == WEFT_OUT_OF_MEMORY ? CUBLAS_STATUS_ALLOC_FAILED : CUBLAS_STATUS_EXECUTION_FAILED;
    return status != WEFT_INVALID_ARGUMENT && i->gemm.c.buffer.data == i->gemm.d.buffer.data;
}

bool intercept_run(interception *i) {
    weft_matmul_args args = gemm_args(&i->gemm);
    if (this_process()->verifies && !i->verdict.is_verified)
        i->comparison = comparison_begin(i->context, &args);
    weft_status status = weft_matmul(i->context, &args);
    if (status == WEFT_OK && i->comparison) status = comparison_keep_ours(i->comparison);
    if (status == WEFT_OK) return !i->comparison;
    comparison_free(i->comparison);
    i->comparison = NULL;
    return give_up(i, status);
}

static void conclude_comparison(interception *i) {
    bool agrees = false;
    if (comparison_finish(i->comparison, &agrees) != WEFT_OK) {
        note_trouble(weft_last_error());
        return;
    }
    tally *t = this_process()->tally;
    ++*(agrees ? &t->agreed : &t->differed);
    if (!agrees) i->verdict.outcome = NOT_ABLE;
    i->verdict.is_verified = true;
    revise_verdict(i->context, &i->gemm, i->verdict);
}

cublasStatus_t intercept_end(interception *i, cublasStatus_t status) {
    if (i->is_nested) return status;
    if (i->comparison && status == CUBLAS_STATUS_SUCCESS) conclude_comparison(i);
    if (i->comparison) comparison_free(i->comparison);
    this_process()->tally->calls[i->verdict.outcome]++;
    record *r = i->verdict.record;
    if (r) r->calls++;
    if (r && i->verdict.outcome == TAKEN) r->taken++;
    is_inside = false;
    return status;
}
