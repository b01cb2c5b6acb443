// Stand-ins for the GPU runtimes and vendor libraries, built under their real sonames so that weft's host
// code runs on them unchanged. They are stricter than the real ones: work waits until something waits for
// it, the host can't read device memory, and a call that a real library would mishandle aborts the test.
// This header has what a test can ask of them.
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>

enum { STANDIN_DEVICES = 2 };

typedef struct standin_counts {
    long live_objects;     // Memory, streams, events, graphs, pools, handles and descriptors.
    long general_launches; // These run.
    long skipped_launches; // Tuned kernels are only validated.
    long lt_calls, blas_calls;
    long scratch_allocations;
    long waits; // Times that the host waited for the device.
    long compilations;
} standin_counts;

standin_counts standin_count(void);

typedef enum standin_fault {
    STANDIN_NO_MEMORY, // Only in calls that can run out.
    STANDIN_ERROR, // Once. A wait or a release does its work, and then reports it, as for an earlier launch.
    STANDIN_LOSS,  // Only in calls that reach the device.
} standin_fault;

// The nth call from now that can fail in this way does so. 0 disarms.
void standin_inject(standin_fault kind, long nth);
bool standin_fault_was_met(void);
// Injects a lack of memory, and says whether the last fault was met.
bool standin_fail_call(long nth);
// From now on every call reports an illegal address, as after a kernel's fault.
void standin_lose_device(void);
// Undoes a loss, as a new process would, and drops the work that was queued.
void standin_recover(void);
// The Lt library finds no algorithm for any problem.
void standin_empty_heuristic(bool empty);
// cuBLAS and cuBLASLt answer every matmul with this status, and neither check nor run it.
enum { STANDIN_RUNS_GEMMS = -1 };
void standin_answer_gemms(int status);

#endif
