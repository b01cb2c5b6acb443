// How the warps of a Hopper kernel wait for each other, for their cluster and for the kernel before.
#ifndef WEFT_CUDA_HOPPER_SYNC_CUH
#define WEFT_CUDA_HOPPER_SYNC_CUH

#include <cuda/ptx>
#include <stdint.h>

namespace hopper {

namespace ptx = cuda::ptx;

constexpr int WARP = 32, WARPGROUP = 128, GROUP_WARPS = WARPGROUP / WARP;

__device__ inline int lane_index() {
    return (int)(threadIdx.x % WARP);
}

// The shuffle tells the compiler that the value is the same in all lanes.
__device__ inline int warp_index() {
    const int warp = __shfl_sync(~0u, threadIdx.x / WARP, 0);
    __builtin_assume(warp >= 0);
    return warp;
}

// The same value, which ptxas must now keep in a register instead of working it out again in a hot loop.
__device__ inline uint32_t held(uint32_t value) {
    return __shfl_xor_sync(~0u, value, 0);
}

// True in one lane of a converged warp.
__device__ inline bool is_elected() {
    uint32_t elected;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
    return elected;
}

__device__ inline uint32_t shared_address(const void *pointer) {
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

// The block's dynamic shared memory. Without the shuffle, ptxas derives its address anew in every loop, from
// a special register that is slow to read.
template <class T> __device__ inline T &shared_memory() {
    extern __shared__ __align__(1024) char memory[];
    return *(T *)__cvta_shared_to_generic(__shfl_sync(~0u, shared_address(memory), 0));
}

__device__ inline void arrive_as_warp(uint64_t *barrier) {
    __syncwarp();
    if (is_elected()) ptx::mbarrier_arrive(barrier);
    __syncwarp(); // else ptxas takes the loop around this for divergent, and uses no uniform registers in it
}

// A place in a ring of slots, and the parity of the laps made so far.
template <int SLOTS> struct RingCursor {
    int slot = 0;
    uint32_t lap = 0;

    __device__ static RingCursor after(uint32_t uses) {
        return {(int)(uses % SLOTS), uses / SLOTS % 2};
    }
    __device__ void advance() {
        if (++slot == SLOTS) {
            slot = 0;
            lap ^= 1;
        }
    }
};

// The barriers of a ring that some warps fill and others empty. Whole warps wait and mark.
template <int SLOTS> struct Ring {
    using Cursor = RingCursor<SLOTS>;
    uint64_t full[SLOTS], empty[SLOTS];

    __device__ void init(uint32_t arrivals_to_fill, uint32_t arrivals_to_empty) {
        for (int slot = 0; slot < SLOTS; slot++) {
            ptx::mbarrier_init(&full[slot], arrivals_to_fill);
            ptx::mbarrier_init(&empty[slot], arrivals_to_empty);
        }
    }
    __device__ void wait_empty(Cursor at) {
        while (!ptx::mbarrier_try_wait_parity(&empty[at.slot], at.lap ^ 1)) {
        }
    }
    __device__ void wait_full(Cursor at) {
        while (!ptx::mbarrier_try_wait_parity(&full[at.slot], at.lap)) {
        }
    }
    __device__ void mark_full(Cursor at) {
        arrive_as_warp(&full[at.slot]);
    }
    __device__ void mark_empty(Cursor at) {
        arrive_as_warp(&empty[at.slot]);
    }
    // One thread's arrival, which counts once copies have brought these bytes. Returns their barrier.
    __device__ uint64_t *expect(Cursor at, uint32_t bytes) {
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full[at.slot],
                                       bytes);
        return &full[at.slot];
    }
};

// One of the block's 16 hardware barriers. Number 0 belongs to __syncthreads.
template <int THREADS> struct NamedBarrier {
    int number;

    __device__ void sync() const {
        asm volatile("bar.sync %0, %1;" ::"r"(number), "n"(THREADS) : "memory");
    }
    __device__ void arrive() const {
        asm volatile("bar.arrive %0, %1;" ::"r"(number), "n"(THREADS) : "memory");
    }
    __device__ bool sync_any(bool vote) const {
        uint32_t any;
        asm volatile(
            "{.reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, %2, %3, p; selp.u32 %0, 1, 0, p;}"
            : "=r"(any)
            : "r"((uint32_t)vote), "r"(number), "n"(THREADS)
            : "memory");
        return __any_sync(~0u, any); // shows ptxas that the warp stays together
    }
};

__device__ inline void prefetch_tensor_map(const void *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

// A warpgroup hands registers to the block's other warpgroups, or takes them.
template <int REGISTERS> __device__ inline void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ inline void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// A kernel may be launched while the one before still runs. It calls this before it touches global memory.
__device__ inline void follow_previous_kernel() {
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
}

} // namespace hopper

#endif
