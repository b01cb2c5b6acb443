// Warpgroup matrix instructions: 64 x N x 16, with A in registers and B in shared memory.
//
// Lane 4g + t of warp w holds, of A and of the sums, rows 16w + g + 8h for h = 0, 1.
// a[h + 2c] is A's pair at k = 8c + 2t, and sums[4i + 2h + e] is column 8i + 2t + e.
#ifndef WEFT_CUDA_HOPPER_WGMMA_CUH
#define WEFT_CUDA_HOPPER_WGMMA_CUH

#include "cuda/hopper/sync.cuh"

namespace hopper {

// B is made of core matrices: 8 columns by 16 bytes of k, in 128 contiguous bytes.
constexpr int CORE_MATRIX_BYTES = 128;

// The two words that tell wgmma where an unswizzled B is.
struct Description {
    uint32_t low, high;

    __device__ Description offset(uint32_t bytes) const {
        return {low + bytes / 16, high};
    }
};

// Takes the bytes between neighbouring core matrices.
__device__ inline Description describe_b(const void *start, uint32_t along_k, uint32_t along_n) {
    return {(shared_address(start) & 0x3ffff) / 16 + (along_k / 16 << 16), along_n / 16};
}

// Stores four core matrices whose rows are spread over lanes as A's are. Lane 8i + g names row g of the i-th.
__device__ inline void store_matrices(void *row, const uint32_t (&pairs)[4]) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
        "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
        : "memory");
}

// Keeps the compiler from moving work on these registers across the instructions that bracket a batch.
template <int COUNT> __device__ inline void pin(float (&values)[COUNT]) {
#pragma unroll
    for (float &value : values)
        asm volatile("" : "+f"(value)::"memory");
}

template <int COUNT> __device__ inline void pin(uint32_t (&values)[COUNT]) {
#pragma unroll
    for (uint32_t &value : values)
        asm volatile("" : "+r"(value)::"memory");
}

__device__ inline void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int COUNT> __device__ inline void wait_for_products(float (&sums)[COUNT]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(sums);
}

// Inline assembly needs every register spelled out.
// clang-format off
#define WGMMA_NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define WGMMA_NAMES_64 WGMMA_NAMES_32 \
    ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define WGMMA_NAMES_96 WGMMA_NAMES_64 \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define WGMMA_NAMES_128 WGMMA_NAMES_96 \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define WGMMA_4_SUMS(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WGMMA_16_SUMS(i) WGMMA_4_SUMS(i), WGMMA_4_SUMS((i) + 4), WGMMA_4_SUMS((i) + 8), WGMMA_4_SUMS((i) + 12)
#define WGMMA_OF_TYPE(type, shape, sum_names, a_names, other_names, ...) \
    asm volatile("{.reg .b64 b; .reg .pred adds; " other_names "; wgmma.mma_async.sync.aligned." shape \
                 ".f32." type "." type " {" sum_names "}, {" a_names "}, b, adds, 1, 1, 0;}" \
                 : __VA_ARGS__ : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b.low), "r"(b.high), "r"((int)adds))
#define WGMMA_FROM_REGISTERS(n, a_names, b_names, adds_name, ...) \
    if constexpr (N == (n) && IS_F16) \
        WGMMA_OF_TYPE("f16", "m64n" #n "k16", WGMMA_NAMES_##n, a_names, \
                      "mov.b64 b, {" b_names "}; setp.ne.b32 adds, " adds_name ", 0", __VA_ARGS__); \
    else if constexpr (N == (n)) \
        WGMMA_OF_TYPE("bf16", "m64n" #n "k16", WGMMA_NAMES_##n, a_names, \
                      "mov.b64 b, {" b_names "}; setp.ne.b32 adds, " adds_name ", 0", __VA_ARGS__)

// Starts sums = A B, or sums += A B, in f16 or bf16.
template <int N, bool IS_F16>
__device__ inline void multiply_from_registers(float (&sums)[N / 2], const uint32_t (&a)[4], Description b, bool adds) {
    static_assert(N == 32 || N == 64 || N == 96 || N == 128);
    WGMMA_FROM_REGISTERS(32, "%16, %17, %18, %19", "%20, %21", "%22", WGMMA_16_SUMS(0));
    WGMMA_FROM_REGISTERS(64, "%32, %33, %34, %35", "%36, %37", "%38", WGMMA_16_SUMS(0), WGMMA_16_SUMS(16));
    WGMMA_FROM_REGISTERS(96, "%48, %49, %50, %51", "%52, %53", "%54",
                         WGMMA_16_SUMS(0), WGMMA_16_SUMS(16), WGMMA_16_SUMS(32));
    WGMMA_FROM_REGISTERS(128, "%64, %65, %66, %67", "%68, %69", "%70",
                         WGMMA_16_SUMS(0), WGMMA_16_SUMS(16), WGMMA_16_SUMS(32), WGMMA_16_SUMS(48));
}
// clang-format on

} // namespace hopper

#endif
