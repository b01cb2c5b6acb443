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

HOT __attribute__((noinline)) static uint64_t *add_view(uint64_t *to, const weft_view *v, uint64_t *hash) {
    const size_t kept = WORD_OF_VIEW(buffer.memory);
    // A plan is for the alignment of the first element, which the buffer's and the offset's don't settle.
    uint64_t start = v->offset ? (uint64_t)v->offset * (uint64_t)type_bits(v->type) / 8 : 0;
    uint64_t alignment = alignment_of_address((uintptr_t)v->buffer.data + start);
    const uint64_t telling[] = {v->rows, v->cols, v->batches, v->row_stride, v->offset, alignment + v->type};
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        *hash = (*hash << 13 | *hash >> 51) + telling[i];
    *to++ = alignment;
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

HOT static void make_outline(const weft_matmul_args *args, uintptr_t kept, outline *o) {
    uint64_t *to = o->words, views = 0, hash = kept;
    size_t done = 0;
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT_OF(VIEWS); i++) {
        to = add_words(to, args, done, VIEWS[i].at);
        if (VIEWS[i].slot == SLOT_ALPHA_TIMES) keep_only_class(to, &args->alpha);
        if (VIEWS[i].slot == SLOT_BETA_TIMES) keep_only_class(to, &args->beta);
        done = VIEWS[i].at + VIEW_WORDS;
        const weft_view *v = view_at(args, VIEWS[i].at);
        if (!v->type && is_all_zero(v, sizeof *v)) continue;
        to = add_view(to, v, &hash);
        views |= 1U << i;
    }
    hash += args->activation + args->precision;
    to = add_words(to, args, done, sizeof *args / WORD);
    // A program may well make the same call both in place and not.
    uint64_t in_place =
        args->c.buffer.data == args->d.buffer.data && args->c.buffer.handle == args->d.buffer.handle;
    *to++ = views | in_place << 32;
    *to++ = kept;
    o->views = (uint32_t)views;
    o->alias = (plan_alias){o->words, (size_t)(to - o->words) * WORD, hash + views};
}

// What the long way found out about a view.
typedef struct note {
    extents size;
    footprint within;
} note;

// The key lacks an operand that was checked and then dropped, such as C with a beta of 0.
static weft_status take_again(call *c, slot which, const weft_view *v, const note *known) {
    taken *t = &c->taken[which];
    operand *o = &c->problem.operands[which];
    bool is_dropped = !o->type;
    t->name = "", t->size = known->size, t->within = known->within;
    o->type = (uint8_t)v->type;
    TRY(place_in_buffer(c, which, &v->buffer));
    if (is_dropped) *o = (operand){0};
    c->present |= (uint32_t)!is_dropped << which;
    return WEFT_OK;
}

static weft_status check_again(call *c, const weft_matmul_args *args, uint32_t views, const note *known) {
    problem *p = &c->problem;
    for (; views; views &= views - 1) {
        int i = __builtin_ctz(views);
        TRY(take_again(c, VIEWS[i].slot, view_at(args, VIEWS[i].at), known++));
    }
    if (args->alpha.given) p->alpha = (host_number){args->alpha.real, args->alpha.imag};
    if (has(p, SLOT_C)) p->beta = (host_number){args->beta.real, args->beta.imag};
    if (args->alpha.given || args->beta.given) TRY(check_host_scalars(p));
    return check_overlaps(c);
}

HOT const plan *repeat_recall(call *c, session *s, const weft_matmul_args *args, const plan *kept,
                              outline *o) {
    const void *notes = NULL;
    make_outline(args, (uintptr_t)kept, o);
    const plan *known = plan_cache_find_alias(s->context->cache, &o->alias, &s->request, &notes);
    o->is_known = known != NULL;
    if (!known) return NULL;
    int held = s->held_count;
    c->session = s, c->only_plans = false, c->host_slots = c->present = 0;
    memmove(&c->problem, &known->key, sizeof c->problem); // gcc's inline copy is slow to start.
    if (check_again(c, args, o->views, notes) == WEFT_OK && c->problem.c_is_d == known->key.c_is_d &&
        c->problem.b_is_a == known->key.b_is_a)
        return known;
    session_release(s, held);
    return NULL;
}

void repeat_remember(const call *c, const outline *o, plan *p) {
    if (o->is_known) return;
    note notes[COUNT_OF(VIEWS)], *next = notes;
    for (uint32_t views = o->views; views; views &= views - 1) {
        const taken *t = &c->taken[VIEWS[__builtin_ctz(views)].slot];
        *next++ = (note){t->size, t->within};
    }
    const session *s = c->session;
    plan_cache_add_alias(s->context->cache, s->queue.device, &o->alias, &s->request, p, notes,
                         (size_t)(next - notes) * sizeof *notes);
}
