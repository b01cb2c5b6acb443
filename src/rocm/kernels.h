// The portable kernels, compiled for the card by hipRTC.
#ifndef WEFT_ROCM_KERNELS_H
#define WEFT_ROCM_KERNELS_H

#include "core/error.h"
#include "core/problem.h"
#include "core/text.h"

// WEFT_NO_DEVICE with the reason without hipRTC.
weft_status hiprtc_start(void);
void hiprtc_report(text *report);

// A kernel of gpu/general.cu for one of its builds, or of gpu/bandwidth/kernels.cu for a type.
typedef struct portable_kernel {
    const char *name;
    int build;
    weft_type element;
} portable_kernel;

// Compiles one kernel, which takes seconds. The code is the caller's to free.
weft_status hiprtc_compile(const char *isa, portable_kernel kernel, char **code, size_t *bytes);
// The kernel on the current device, compiled and loaded the first time.
weft_status rocm_load_kernel(int device, const char *isa, portable_kernel kernel, void **function);

#endif
