// The kernels that are bound by memory, compiled once for each float type, which is ELEMENT.
// They assume no warp size, but on NVIDIA's tensor cores.
#include "gpu/bandwidth/chunks.h"
#include "gpu/bandwidth/groups.h"
#include "gpu/bandwidth/lines.h"
#include "gpu/bandwidth/vectors.h"
#include "gpu/bandwidth/warps.h"
#include "gpu/kernel.h"

#if ELEMENT == 1
#define TYPED(name) name##_f16
#elif ELEMENT == 2
#define TYPED(name) name##_bf16
#else
#define TYPED(name) SUFFIXED(name)
#endif

#define KERNEL_OF_THREADS(threads, name, job_type, body, resident_blocks)                                    \
    extern "C" __global__ __launch_bounds__(threads, resident_blocks) void TYPED(name)(                      \
        const IN_PLACE problem p, const IN_PLACE job_type job) {                                             \
        if (IS_WANTED) body(&p, &job);                                                                       \
    }
#define BANDWIDTH_KERNEL(...) KERNEL_OF_THREADS(MAX_BLOCK_THREADS, __VA_ARGS__)

BANDWIDTH_KERNEL(chunk_product, chunk_job, multiply_chunks<true>, 2)
BANDWIDTH_KERNEL(chunk_fused, chunk_job, multiply_chunks<false>, 2)
BANDWIDTH_KERNEL(chunk_sum, chunk_job, sum_chunks, 2)
BANDWIDTH_KERNEL(chunk_combine, slicing, combine_slices, 2)
BANDWIDTH_KERNEL(lines_along, line_job, sum_along_lines, 4)
BANDWIDTH_KERNEL(lines_across, line_job, sum_across_lines, 4)
BANDWIDTH_KERNEL(lines_outer, line_job, add_outer_product, 4)
KERNEL_OF_THREADS(WARP_KERNEL_THREADS, warp_product, warp_job, multiply_by_warps, WARP_KERNEL_BLOCKS)
BANDWIDTH_KERNEL(vector_map, vector_job, map_vector, 4)
BANDWIDTH_KERNEL(vector_reduce, vector_job, reduce_vector<false>, ELEMENT == WEFT_C64 ? 3 : 4)
BANDWIDTH_KERNEL(vector_combine, vector_job, reduce_vector<true>, 2)
BANDWIDTH_KERNEL(group_product, group_job, (multiply_groups<GROUP_TILE, false>), ELEMENT == WEFT_C64 ? 1 : 2)
BANDWIDTH_KERNEL(group_tensor_32, group_job, (multiply_groups<32, true>), 2)
BANDWIDTH_KERNEL(group_tensor_64, group_job, (multiply_groups<64, true>), 2)
BANDWIDTH_KERNEL(group_tensor_128, group_job, (multiply_groups<128, true>), 1)
