// The CUDA driver's calls that only a program makes, and weft never does.
#ifndef WEFT_TESTS_SAFETY_CUDA_CALLS_H
#define WEFT_TESTS_SAFETY_CUDA_CALLS_H

#include "fixture.h"

#ifdef WEFT_HAVE_CUDA
#include "cuda/driver.h"

static inline void *cuda_function(const char *name) {
    static const symbol finder = {"cuGetProcAddress_v2", 0, false};
    PFN_cuGetProcAddress_v12000 find = NULL;
    library file;
    void *function = NULL;
    if (library_open(&file, (const char *const[]){"libcuda.so.1", NULL}) &&
        library_bind(&file, &finder, 1, (void *)&find) && find)
        find(name, &function, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
    if (function) return function;
    print_error("the driver lacks %s\n", name);
    abort();
}

#define assert_cuda(name, ...)                                                                               \
    assert_int_equal(((__typeof__(&name))cuda_function(#name))(__VA_ARGS__), CUDA_SUCCESS)
#endif

#endif
