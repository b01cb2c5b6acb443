#include "api/repeats.h"

enum { WORD = sizeof(uint64_t), VIEW_WORDS = sizeof(weft_view) / WORD };

#define WORD_AT(field) (offsetof(weft_matmul_args, field) / WORD)
#define WORD_OF_VIEW(field) (offsetof(weft_view, field) / WORD)

// In the order of the struct. All that lies between them is in the outline as it is, so a field that is
// missing here is at worst never recalled.
static const struct {
    uint16_t at, slot;
} VIEWS[] = {
    {WORD_AT(alpha.times), SLOT_ALPHA_TIMES},
    {WORD_AT(alpha.over), SLOT_ALPHA_OVER},
    {WORD_AT(a), SLOT_A},
    {WORD_AT(scale_a.values), SLOT_SCALE_A},
    {WORD_AT(b), SLOT_B},
    {WORD_AT(scale_b.values), SLOT_SCALE_B},
    {WORD_AT(beta.times), SLOT_BETA_TIMES},
    {WORD_AT(beta.over), SLOT_BETA_OVER},
    {WORD_AT(c), SLOT_C},
    {WORD_AT(scale_c.values), SLOT_SCALE_C},
    {WORD_AT(bias), SLOT_BIAS},
    {WORD_AT(save_z), SLOT_Z},
    {WORD_AT(backward_z), SLOT_Z},
    {WORD_AT(amax), SLOT_AMAX},
    {WORD_AT(bias_gradient), SLOT_GRADIENT},
    {WORD_AT(scale_d.values), SLOT_SCALE_D},
    {WORD_AT(d), SLOT_D},
    {WORD_AT(group_offsets), SLOT_OFFSETS},
};

static const weft_view *view_at(const weft_matmul_args *args, size_t word) {
    return (const weft_view *)((const char *)args + word * WORD);
}

__attribute__((always_inline)) static inline uint64_t *add_words(uint64_t *to, const weft_matmul_args *args,
                                                                 size_t first, size_t end) {
    memcpy(to, (const char *)args + first * WORD, (end - first) * WORD);
    return to + (end - first);
}

static uint64_t *add_view(uint64_t *to, const weft_view *v) {
    const size_t kept = WORD_OF_VIEW(buffer.memory);
    *to++ = alignment_of_address((uintptr_t)v->buffer.data);
    memcpy(to, (const char *)v + kept * WORD, (VIEW_WORDS - kept) * WORD);
    return to + (VIEW_WORDS - kept);
}

// A scalar's value is the last two words before its views.
static void keep_only_class(uint64_t *views, const weft_scalar *scalar) {
    _Static_assert(offsetof(weft_scalar, times) - offsetof(weft_scalar, real) == sizeof(host_number), "");
    if (!scalar->given) return;
    host_number class = class_of_scalar((host_number){scalar->real, scalar->imag});
    memcpy(views - sizeof class / WORD, &class, sizeof class);
}

static void make_outline(const weft_matmul_args *args, uint64_t kept, outline *o) {
    uint64_t *to = o->words, views = 0;
    size_t done = 0;
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT_OF(VIEWS); i++) {
        to = add_words(to, args, done, VIEWS[i].at);
        if (VIEWS[i].slot == SLOT_ALPHA_TIMES) keep_only_class(to, &args->alpha);
        if (VIEWS[i].slot == SLOT_BETA_TIMES) keep_only_class(to, &args->beta);
        done = VIEWS[i].at + VIEW_WORDS;
        const weft_view *v = view_at(args, VIEWS[i].at);
        if (!v->type && is_all_zero(v, sizeof *v)) continue;
        to = add_view(to, v);
        views |= 1U << i;
    }
    to = add_words(to, args, done, sizeof *args / WORD);
    // A program may well make the same call both in place and not.
    uint64_t in_place =
        args->c.buffer.data == args->d.buffer.data && args->c.buffer.handle == args->d.buffer.handle;
    *to++ = views | in_place << 32;
    *to++ = kept;
    o->views = (uint32_t)views, o->count = (size_t)(to - o->words);
}

static weft_status check_again(call *c, const weft_matmul_args *args, uint32_t views) {
    problem *p = &c->problem;
    for (; views; views &= views - 1) {
        int i = __builtin_ctz(views);
        TRY(take_again(c, VIEWS[i].slot, view_at(args, VIEWS[i].at)));
    }
    if (args->alpha.given) p->alpha = (host_number){args->alpha.real, args->alpha.imag};
    if (has(p, SLOT_C)) p->beta = (host_number){args->beta.real, args->beta.imag};
    if (args->alpha.given || args->beta.given) TRY(check_host_scalars(p));
    return check_overlaps(c);
}

plan *repeat_recall(call *c, session *s, const weft_matmul_args *args, uint64_t kept, outline *o) {
    make_outline(args, kept, o);
    plan *known = plan_cache_find_alias(s->context->cache, (plan_alias){o->words, o->count}, &s->request);
    o->is_known = known != NULL;
    if (!known) return NULL;
    int held = s->held_count;
    call_resume(c, s, &known->key);
    if (check_again(c, args, o->views) == WEFT_OK && c->problem.c_is_d == known->key.c_is_d &&
        c->problem.b_is_a == known->key.b_is_a)
        return known;
    session_release(s, held);
    plan_release(s->queue.device, known);
    return NULL;
}

void repeat_remember(const call *c, const outline *o, plan *p) {
    const session *s = c->session;
    if (o->is_known) return;
    plan_cache_add_alias(s->context->cache, s->queue.device, (plan_alias){o->words, o->count}, &s->request,
                         p);
}
