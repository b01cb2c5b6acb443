#include "common/block.h"

#include "common/state.h"
#include "common/thread_index.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, WARP = 32, POISON = 0xff };

typedef enum fibre_state { RUNS, WAITS_FOR_WARP, WAITS_FOR_BLOCK, ENDED } fibre_state;

typedef struct fibre {
    ucontext_t context;
    fibre_state state;
    bool is_f16;
    float *const *sums;
    const uint32_t *a, *b;
    double *wide_sums; // NULL for 16 bits.
    double wide_a[2], wide_b;
} fibre;

char *shared_memory;

// The stand-in's lock guards these.
static fibre fibres[MAX_FIBRES];
static _Alignas(64) char stacks[MAX_FIBRES][STACK_BYTES];
static ucontext_t scheduler;
static void (*thread_body)(const void *);
static const void *thread_argument;

static void pause_as(fibre_state state) {
    fibres[threadIdx.x].state = state;
    swapcontext(&fibres[threadIdx.x].context, &scheduler);
}

static void run_fibre(void) {
    thread_body(thread_argument);
    fibres[threadIdx.x].state = ENDED;
}

void wait_for_block(void) {
    pause_as(WAITS_FOR_BLOCK);
}

void multiply_in_warp(bool is_f16, float *const sums[4], const uint32_t a[4], const uint32_t b[2]) {
    fibre *own = &fibres[threadIdx.x];
    own->is_f16 = is_f16, own->sums = sums, own->a = a, own->b = b, own->wide_sums = NULL;
    pause_as(WAITS_FOR_WARP);
}

void multiply_doubles_in_warp(double sums[4], double upper, double lower, double b) {
    fibre *own = &fibres[threadIdx.x];
    own->wide_sums = sums, own->wide_a[0] = upper, own->wide_a[1] = lower, own->wide_b = b;
    pause_as(WAITS_FOR_WARP);
}

static void multiply_doubles(const fibre *warp) {
    for (int lane = 0; lane < WARP; lane++)
        for (int i = 0; i < 4; i++)
            for (int term = 0; term < 4; term++)
                warp[lane].wide_sums[i] =
                    fma(warp[lane / 4 * 4 + term].wide_a[i / 2],
                        warp[(lane % 4 * 2 + i % 2) * 4 + term].wide_b, warp[lane].wide_sums[i]);
}

static float half_of(bool is_f16, uint32_t pair, int which) {
    int code = (int)(pair >> 16 * which & 0xffff), digits = is_f16 ? 10 : 7, top = 0x7fff >> digits;
    int exponent = code >> digits & top, fraction = code & ((1 << digits) - 1);
    float size = exponent == top ? (fraction ? NAN : INFINITY)
                                 : ldexpf((float)(fraction + (exponent ? 1 << digits : 0)),
                                          (exponent ? exponent : 1) - top / 2 - digits);
    return code >> 15 ? -size : size;
}

static void multiply_halves(const fibre *warp) {
    float a[16][16], b[16][8];
    for (int lane = 0; lane < WARP; lane++) {
        for (int i = 0; i < 8; i++)
            a[lane / 4 + i / 2 % 2 * 8][lane % 4 * 2 + i % 2 + i / 4 * 8] =
                half_of(warp->is_f16, warp[lane].a[i / 2], i % 2);
        for (int i = 0; i < 4; i++)
            b[lane % 4 * 2 + i % 2 + i / 2 * 8][lane / 4] = half_of(warp->is_f16, warp[lane].b[i / 2], i % 2);
    }
    for (int lane = 0; lane < WARP; lane++) {
        for (int i = 0; i < 4; i++) {
            double sum = *warp[lane].sums[i];
            for (int term = 0; term < 16; term++)
                sum += (double)a[lane / 4 + i / 2 * 8][term] * b[term][lane % 4 * 2 + i % 2];
            *warp[lane].sums[i] = (float)sum;
        }
    }
}

static void multiply_fragments(fibre *warp) {
    for (int lane = 0; lane < WARP; lane++) {
        REQUIRE(warp[lane].state == WAITS_FOR_WARP, "only a part of a warp reached the tensor cores");
        warp[lane].state = RUNS;
    }
    if (warp->wide_sums)
        multiply_doubles(warp);
    else
        multiply_halves(warp);
}

// The last thread goes first, to catch code that relies on the order of a loop over them.
static void run_to_barrier(void) {
    for (unsigned first = blockDim.x; first > 0;) {
        first -= WARP;
        for (bool multiplies = true; multiplies;) {
            multiplies = false;
            for (threadIdx.x = first + WARP; threadIdx.x-- > first;) {
                swapcontext(&scheduler, &fibres[threadIdx.x].context);
                multiplies |= fibres[threadIdx.x].state == WAITS_FOR_WARP;
            }
            if (multiplies) multiply_fragments(&fibres[first]);
        }
    }
}

static void start_fibre(fibre *f, char *stack) {
    getcontext(&f->context);
    f->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    f->context.uc_link = &scheduler;
    makecontext(&f->context, run_fibre, 0);
}

void run_block(void (*thread)(const void *), const void *argument, unsigned shared_bytes) {
    REQUIRE(blockDim.x <= MAX_FIBRES && blockDim.x % WARP == 0, "a block of %u threads", blockDim.x);
    REQUIRE(posix_memalign((void **)&shared_memory, 128, shared_bytes) == 0, "the host is out of memory");
    memset(shared_memory, POISON, shared_bytes);
    thread_body = thread, thread_argument = argument;
    for (unsigned i = 0; i < blockDim.x; i++)
        start_fibre(&fibres[i], stacks[i]);
    do {
        run_to_barrier();
        for (unsigned i = 0; i < blockDim.x; i++)
            REQUIRE(fibres[i].state == fibres[0].state, "only a part of a block reached a barrier");
    } while (fibres[0].state != ENDED);
    free(shared_memory);
}
