// What a thread of the bandwidth kernels builds on. Each NVIDIA instruction has a portable stand-by.
// The includer defines ELEMENT as the operands' weft_type.
#ifndef WEFT_GPU_BANDWIDTH_THREAD_H
#define WEFT_GPU_BANDWIDTH_THREAD_H

#define ARITHMETIC (ELEMENT <= 3 ? 0 : ELEMENT - 3)

#include "core/element/epilogue.h"
#include "core/element/reduce.h"
#include "gpu/bandwidth/jobs.h"
#include "gpu/kernel.h"

static_assert(WEFT_F16 == 1 && WEFT_F32 == 3 && WEFT_C64 == 6, "ARITHMETIC follows from ELEMENT");

#define UNROLLED _Pragma("unroll")

#if ELEMENT <= 2
typedef uint16_t element;

INLINE number value_of(element x) {
    return ELEMENT == WEFT_F16 ? from_f16(x) : from_bf16(x);
}

INLINE element element_of(number x) {
    return (element)(ELEMENT == WEFT_F16 ? to_f16(x) : to_bf16(x));
}
#else
typedef struct __attribute__((aligned(sizeof(number)))) element {
    number value;
} element;

INLINE number value_of(element x) {
    return x.value;
}

INLINE element element_of(number x) {
    return {x};
}
#endif

constexpr int ELEMENT_BYTES = sizeof(element), UNIT_ELEMENTS = UNIT_BYTES / ELEMENT_BYTES;

typedef struct __attribute__((aligned(UNIT_BYTES))) unit {
    uint32_t words[UNIT_BYTES / 4];
} unit;

template <bool IS_UNIT> struct __attribute__((aligned(IS_UNIT ? UNIT_BYTES : ELEMENT_BYTES))) pack {
    static constexpr int LENGTH = IS_UNIT ? UNIT_ELEMENTS : 1;
    element lanes[LENGTH];
};

// Whole units move as words, since a compiler may otherwise split the access.
template <bool IS_UNIT> INLINE void copy_pack(pack<IS_UNIT> *to, const pack<IS_UNIT> *from) {
    if constexpr (IS_UNIT)
        *(unit *)to = *(const unit *)from;
    else
        *to = *from;
}

// Flipping the bit takes one instruction, where choosing between two values takes three.
INLINE number conjugated_if(bool conjugates, number z) {
#if IS_COMPLEX
    uint32_t words[sizeof(real) / 4];
    COPY_BYTES(words, &z.im, sizeof words);
    words[sizeof(real) / 4 - 1] ^= (uint32_t)conjugates << 31;
    COPY_BYTES(&z.im, words, sizeof words);
#else
    (void)conjugates;
#endif
    return z;
}

#ifndef DECLARE_SHARED_MEMORY
#define DECLARE_SHARED_MEMORY extern __attribute__((shared, aligned(128))) char shared_memory[]
#endif
DECLARE_SHARED_MEMORY;

// Addresses in shared memory are numbers that count from this.
INLINE int shared_start(void) {
#ifdef __CUDA_ARCH__
    // Hidden from the compiler, which would otherwise work it out again for each access.
    return __shfl_sync(~0U, (int)__cvta_generic_to_shared(shared_memory), 0);
#else
    return 0;
#endif
}

// The first of the WARP_THREADS that this thread is among, in a way that shows the compiler that they agree.
INLINE int first_of_warp(void) {
#ifdef __CUDA_ARCH__
    return __shfl_sync(~0U, threadIdx.x, 0);
#else
    return threadIdx.x & -WARP_THREADS;
#endif
}

#ifdef __CUDA_ARCH__
#define SHARED(type, address) (*(type *)__cvta_shared_to_generic((uint32_t)(address)))
#define GLOBAL(type, address) (*(type *)__cvta_global_to_generic(address))
#else
#define SHARED(type, address) (*(type *)(shared_memory + (address)))
#define GLOBAL(type, address) (*(type *)(address))
#endif

INLINE element *element_at(const operand *o, place at) {
    return &GLOBAL(element, o->address + element_index(o, at) * ELEMENT_BYTES);
}

INLINE int divided(int value, divisor by) {
#ifdef __CUDA_ARCH__
    return (int)__umulhi(value + 1, by.reciprocal);
#else
    return (int)((uint64_t)(value + 1) * by.reciprocal >> 32);
#endif
}

// Keeps the compiler from rearranging the arithmetic around a value, or repeating it at each use.
INLINE int kept(int value) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+r"(value));
#endif
    return value;
}

INLINE uint64_t kept(uint64_t value) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(value));
#endif
    return value;
}

INLINE int least(int a, int b) {
    return a < b ? a : b;
}

// Each line of the arguments is a cache miss at its first use. Asking for all at once overlaps those.
template <int BYTES> INLINE uint32_t touched(const void *arguments) {
    uint32_t all = 0;
    UNROLLED for (int at = 0; at < BYTES + 60; at += 64) all ^=
        ((const uint32_t *)arguments)[least(at, BYTES - 4) / 4];
    return all;
}

// Asks for a sector in L2, which is where every write lands. So it is safe while an earlier kernel still
// runs.
INLINE void prefetch(uint64_t address) {
#if __CUDA_ARCH__ >= 900
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#else
    (void)address;
#endif
}

// The rounds of its loop that this block prefetches before it waits for earlier kernels.
INLINE int rounds_ahead(const slicing *job) {
    return blockIdx.y * gridDim.x + blockIdx.x < (uint32_t)job->early_blocks ? job->early_rounds : 0;
}

// A launch may overlap the end of the kernel before it. Nothing may read or write memory before this returns.
template <int JOB_BYTES> INLINE void wait_for_earlier_kernels(const problem *p, const slicing *job) {
#if __CUDA_ARCH__ >= 900
    enum { USED_BYTES = sizeof *p - (SLOT_COUNT - SLOT_D - 1) * sizeof(operand) };
    // Any use will do that the compiler must keep.
    if ((touched<USED_BYTES>(p) ^ touched<JOB_BYTES>(job)) == 1) __nanosleep(0);
    wait_for_kernel_before();
    if (!job->holds_back_next) asm volatile("griddepcontrol.launch_dependents;");
#else
    (void)p, (void)job;
#endif
}

INLINE void start_copy(int to, uint64_t from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#else
    SHARED(unit, to) = GLOBAL(unit, from);
#endif
}

// What is not inside is not read, and becomes zero.
template <class Element> INLINE void start_element_copy(int to, uint64_t from, bool is_inside) {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "{.reg .pred p; setp.eq.u32 p, %3, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], %2, p;}" ::"r"(
            to),
        "l"(from), "n"(sizeof(Element)), "r"((int)is_inside)
        : "memory");
#else
    SHARED(Element, to) = is_inside ? GLOBAL(Element, from) : Element{};
#endif
}

// Ends a group of copies.
INLINE void end_copies(void) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for this thread's groups but the LATEST.
template <int LATEST> INLINE void wait_for_copies(void) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(LATEST) : "memory");
#endif
}

#endif
