// The portable kernels, compiled once for each ARITHMETIC and for DENSE_BUILD. A thread takes one item, with
// no barrier, shuffle or shared memory, so they assume no warp size and also run when compiled for the host.
#include "core/pass.h"

#if ARITHMETIC == 5
static_assert(ARITHMETIC == DENSE_BUILD, "the build after the arithmetics");
#undef ARITHMETIC
#define ARITHMETIC 0
#define STRIP DENSE_STRIP
#define IS_DENSE 1
#endif

#include "core/element/items.h"
#include "gpu/kernel.h"

#define GENERAL_KERNEL(name, kernel, resident_blocks)                                                        \
    extern "C" __global__ __launch_bounds__(PASS_THREADS, resident_blocks) void SUFFIXED(name)(              \
        const IN_PLACE problem p, const IN_PLACE pass s) {                                                   \
        int64_t item = s.first + (int64_t)blockIdx.x * blockDim.x + threadIdx.x;                             \
        wait_for_kernel_before();                                                                            \
        if (IS_WANTED && item < s.items) run_item(kernel, &p, &s, item);                                     \
    }

#if IS_DENSE
GENERAL_KERNEL(map_dense, KERNEL_MAP_DENSE, 3)
#else
// Maps are bound by the loads in flight, so they trade registers for resident threads.
GENERAL_KERNEL(matmul_store, KERNEL_MATMUL_STORE, 2)
GENERAL_KERNEL(map_store, KERNEL_MAP_STORE, ARITHMETIC == 0 ? 4 : 2)
#if !IS_INTEGER
GENERAL_KERNEL(matmul_summary, KERNEL_MATMUL_SUMMARY, 1)
GENERAL_KERNEL(map_summary, KERNEL_MAP_SUMMARY, 1)
GENERAL_KERNEL(reduce, KERNEL_REDUCE, IS_WIDE ? 2 : 4)
#endif
#if ARITHMETIC == 0
GENERAL_KERNEL(move, KERNEL_MOVE, 6)
#endif
#endif
