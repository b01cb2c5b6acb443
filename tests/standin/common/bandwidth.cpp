// The bandwidth kernels, compiled for the host once for each float type.
#include "common/as_gpu.h"

#define DECLARE_SHARED_MEMORY extern "C" char *shared_memory
#define MULTIPLY_FRAGMENTS(type, d0, d1, d2, d3, a0, a1, a2, a3, b0, b1)                                     \
    do {                                                                                                     \
        float *const d[] = {&(d0), &(d1), &(d2), &(d3)};                                                     \
        const uint32_t inputs[] = {a0, a1, a2, a3, b0, b1};                                                  \
        multiply_in_warp((type)[0] == 'f', d, inputs, inputs + 4);                                           \
    } while (0)
#define MULTIPLY_DOUBLES multiply_doubles_in_warp
#define RUNS_ONE_THREAD_AT_A_TIME

#include "gpu/bandwidth/kernels.cu"
