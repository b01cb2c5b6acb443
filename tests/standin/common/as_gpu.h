// Lets the host's C++ compiler take the real source of weft's portable kernels. They take the paths that they
// take on a GPU, wide accesses included, so UBSan sees a misaligned one.
#ifndef STANDIN_AS_GPU_H
#define STANDIN_AS_GPU_H

#include <algorithm>
#include <cmath>
#include <cstring>

extern "C" {
#include "common/block.h"
#include "common/thread_index.h"
}

// These are the names that a GPU's compiler defines.
#define __CUDACC__
#define __global__
#define __launch_bounds__(...)
#define __grid_constant__
#define __atomic_fetch_max(address, value, order) (*(address) = std::max(*(address), value))
#define __syncthreads wait_for_block

// A GPU inlines everything. Under the sanitizers, that takes the host's compiler twenty times as long.
#define always_inline unused

#endif
