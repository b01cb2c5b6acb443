// Lets blocks hand their partial sums to another block of the same launch, with no scratch and no fence.
//
// A letter is a word with its launch's tag, written and taken in one atomic step. All launches share the
// boxes. A writer whose place is taken tries the next box, and a reader that draws another launch's letter
// posts it again, so launches that run at once only delay each other. Each letter is taken before its launch
// ends, which leaves nothing for the next replay of a graph to find.
//
// Readers are a launch's last blocks. They start after its writers, which so never wait for their room.
#ifndef WEFT_GPU_BANDWIDTH_MAIL_H
#define WEFT_GPU_BANDWIDTH_MAIL_H

#include "gpu/bandwidth/thread.h"

#if __CUDA_ARCH__ >= 900 || defined(RUNS_ONE_THREAD_AT_A_TIME)
#define HAS_MAIL 1

typedef struct __attribute__((aligned(16))) letter {
    uint64_t tag, word; // A tag of 0 is an empty place.
} letter;

static __attribute__((device)) letter mail[MAILBOXES][MOST_LETTERS];

INLINE letter *place_of_letter(uint64_t tag, unsigned detour, int index) {
    return &mail[((unsigned)tag + detour) % MAILBOXES][index];
}

INLINE bool try_to_post(letter *place, letter posted) {
#ifdef __CUDA_ARCH__
    return atomicCAS(place, letter{}, posted).tag == 0;
#else
    if (place->tag) return false;
    *place = posted;
    return true;
#endif
}

INLINE letter take_letter(letter *place) {
#ifdef __CUDA_ARCH__
    return atomicExch(place, letter{});
#else
    letter found = *place;
    *place = {};
    return found;
#endif
}

INLINE void post_letter(letter posted, int index) {
    unsigned detour = 0;
    ROLLED while (!try_to_post(place_of_letter(posted.tag, detour, index), posted)) detour++;
}

template <int WORDS> INLINE void post_words(uint64_t tag, int first, const uint64_t words[WORDS]) {
    bool is_posted[WORDS];
    UNROLLED for (int i = 0; i < WORDS; i++) {
        is_posted[i] = try_to_post(place_of_letter(tag, 0, first + i), {tag, words[i]});
    }
    UNROLLED for (int i = 0; i < WORDS; i++) if (!is_posted[i]) post_letter({tag, words[i]}, first + i);
}

// A letter is nearly always in its own box, and else nearly always in the next.
INLINE unsigned detour_for(unsigned attempt) {
    return attempt % 8 < 6 ? 0 : attempt % 8 == 6 ? 1 : attempt / 8;
}

// All of a block's threads wait for these letters, and leave their words in shared memory as values of T.
template <typename T> INLINE void collect_words(uint64_t tag, int first, int count, int to) {
    enum { AT_ONCE = 4 };
    ROLLED for (int own = threadIdx.x; own < count; own += AT_ONCE * MAX_BLOCK_THREADS) {
        unsigned missing = (2U << least((count - 1 - own) / MAX_BLOCK_THREADS, AT_ONCE - 1)) - 1;
        ROLLED for (unsigned attempt = 0; missing; attempt++) {
            letter *places = place_of_letter(tag, detour_for(attempt), first + own), found[AT_ONCE] = {};
            UNROLLED for (int i = 0; i < AT_ONCE; i++) {
                if (missing >> i & 1) found[i] = take_letter(places + i * MAX_BLOCK_THREADS);
            }
            UNROLLED for (int i = 0; i < AT_ONCE; i++) {
                int index = own + i * MAX_BLOCK_THREADS;
                if (found[i].tag == tag) {
                    SHARED(T, to + index * sizeof(T)) = (T)found[i].word;
                    missing &= ~(1U << i);
                } else if (found[i].tag) {
                    post_letter(found[i], first + index);
                }
            }
        }
    }
    __syncthreads();
}

#else
#define HAS_MAIL 0
template <int WORDS> INLINE void post_words(uint64_t, int, const uint64_t *) {}
template <typename T> INLINE void collect_words(uint64_t, int, int, int) {}
#endif

// A launch that uses the mail has one more slice, whose blocks do the reading.
INLINE bool reads_mail(const slicing *job) {
    return HAS_MAIL && blockIdx.y == (unsigned)job->slices;
}

#endif
