// Kernel launches. weft's portable kernels run, compiled for the host. Others are only validated.
#ifndef STANDIN_LAUNCH_H
#define STANDIN_LAUNCH_H

#include "common/state.h"
#include "common/thread_index.h"

// The type of the argument that follows the problem.
typedef enum job_kind {
    JOB_PASS,
    JOB_SLICING,
    JOB_CHUNKS,
    JOB_GROUPS,
    JOB_LINES,
    JOB_WARPS,
    JOB_VECTOR
} job_kind;

typedef struct kernel {
    object base;
    void *on_host; // NULL if it is not a portable kernel.
    job_kind job;
    unsigned shared_limit;
    bool found_no_room;
} kernel;

// It belongs to the current device. `on_host` is set if a portable kernel has this name.
kernel *new_kernel(const char *name);
int launch_kernel(const kernel *launched, launch_axes grid, launch_axes block, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);

#endif
