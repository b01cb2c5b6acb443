// What the files of portable kernels declare them with.
#ifndef WEFT_GPU_KERNEL_H
#define WEFT_GPU_KERNEL_H

#include "core/portable.h"

// Without this, CUDA copies an argument that is indexed at run time to each thread's stack.
#ifdef __CUDACC__
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

// Gives a name the suffix of the arithmetic that it is compiled for: SUFFIXED(reduce) is reduce_f32.
#if ARITHMETIC == 0
#define SUFFIXED(name) name##_f32
#elif ARITHMETIC == 1
#define SUFFIXED(name) name##_f64
#elif ARITHMETIC == 2
#define SUFFIXED(name) name##_c32
#elif ARITHMETIC == 3
#define SUFFIXED(name) name##_c64
#else
#define SUFFIXED(name) name##_i32
#endif

// From compute capability 9.0, a portable kernel starts while the one before it ends, and must wait for that
// before it reads or writes memory.
INLINE void wait_for_kernel_before(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// hipRTC compiles at run time, so it is given one kernel's name and leaves the others empty.
#ifdef ONLY_KERNEL
#define IS_WANTED (__builtin_strcmp(__func__, ONLY_KERNEL) == 0)
#else
#define IS_WANTED true
#endif

#endif
