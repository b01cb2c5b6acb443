// A warp's 16 x 8 sums on NVIDIA's f64 tensor cores, which serve every type of over 16 bits. A thread has two
// adjacent columns of two rows that are WARP_ROWS apart, and hands in one of every four terms.
#ifndef WEFT_GPU_BANDWIDTH_WIDE_SUMS_H
#define WEFT_GPU_BANDWIDTH_WIDE_SUMS_H

#include "gpu/bandwidth/thread.h"

#if ELEMENT > 2 && (__CUDA_ARCH__ >= 800 || defined(MULTIPLY_DOUBLES))
#define HAS_WIDE_SUMS 1

typedef struct wide_sums {
    double re[4], im[4];
} wide_sums;

INLINE void multiply_doubles(double d[4], double upper, double lower, double b) {
#if defined(MULTIPLY_DOUBLES)
    MULTIPLY_DOUBLES(d, upper, lower, b);
#elif __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(upper), "d"(lower), "d"(b));
#else
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(upper), "d"(lower), "d"(b));
#endif
}

INLINE void add_products(wide_sums *to, number upper, number lower, number b) {
    multiply_doubles(to->re, real_part(upper), real_part(lower), real_part(b));
    if (!IS_COMPLEX) return;
    multiply_doubles(to->im, real_part(upper), real_part(lower), imag_part(b));
    multiply_doubles(to->re, -(double)imag_part(upper), -(double)imag_part(lower), imag_part(b));
    multiply_doubles(to->im, imag_part(upper), imag_part(lower), real_part(b));
}

INLINE number sum_of(const wide_sums *sums, int row, int col) {
    return make_number((real)sums->re[2 * row + col], (real)sums->im[2 * row + col]);
}
#else
#define HAS_WIDE_SUMS 0
#endif

#endif
