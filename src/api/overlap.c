// Proves that outputs overlap nothing, with bounded work, and refuses what it can't prove.
#include "api/call.h"

#include <stdlib.h>

enum { MAX_STEPS = 2048, MAX_TERMS = 8 };

// Distances count half-bytes, the size of the smallest element.
typedef struct term {
    int64_t stride, most; // It adds from 0 to `most` strides.
} term;

typedef struct lattice {
    term terms[MAX_TERMS]; // The longest stride first.
    int count;
} lattice;

typedef enum verdict { APART, OVERLAPS, UNPROVEN } verdict;

static void add_term(lattice *l, int64_t stride, int64_t most) {
    int at = l->count++;
    for (; at > 0 && l->terms[at - 1].stride < stride; at--)
        l->terms[at] = l->terms[at - 1];
    l->terms[at] = (term){stride, most};
}

static int64_t width_of(const call *c, slot which) {
    return type_bits(c->problem.operands[which].type) / 4;
}

// Adds an operand's axes, and gives the half-byte at which it starts.
static int64_t add_operand(lattice *l, const call *c, slot which, uint64_t origin) {
    const operand *o = &c->problem.operands[which];
    extents size = c->taken[which].size;
    const int64_t sizes[] = {size.batches, size.heads, size.rows, size.cols};
    const int64_t strides[] = {o->batch_stride, o->head_stride, o->row_stride, o->col_stride};
    int64_t start = (int64_t)(o->address - origin) * 2 + o->nibble;
    for (int i = 0; i < 4; i++) {
        if (sizes[i] == 1) continue;
        add_term(l, llabs(strides[i]) * width_of(c, which), sizes[i] - 1);
        if (strides[i] < 0) start += strides[i] * width_of(c, which) * (sizes[i] - 1);
    }
    return start;
}

static int64_t reach_from(const lattice *l, int first) {
    int64_t reach = 0;
    for (int i = first; i < l->count; i++)
        reach += l->terms[i].stride * l->terms[i].most;
    return reach;
}

// Each axis must step over all the shorter ones.
static bool is_nested(const call *c, slot which) {
    lattice l = {0};
    add_operand(&l, c, which, c->taken[which].low);
    for (int i = 0; i < l.count; i++)
        if (l.terms[i].stride < reach_from(&l, i + 1) + width_of(c, which)) return false;
    return true;
}

// Whether the terms from `first` on can add up to `target`, less some slack from 0 to `slack`.
// NOLINTNEXTLINE(misc-no-recursion): it goes MAX_TERMS deep.
static verdict search(const lattice *l, int first, int64_t target, int64_t slack, int *steps) {
    if (first == l->count || !l->terms[first].stride) return target <= slack ? OVERLAPS : APART;
    int64_t divisor = l->terms[first].stride;
    for (int i = first + 1; i < l->count; i++)
        divisor = common_divisor(divisor, l->terms[i].stride);
    if (target % divisor > slack) return APART;
    term t = l->terms[first];
    int64_t rest = reach_from(l, first + 1) + slack;
    for (int64_t x = divide_up(larger(target - rest, 0), t.stride); x <= smaller(t.most, target / t.stride);
         x++) {
        verdict found = --*steps < 0 ? UNPROVEN : search(l, first + 1, target - x * t.stride, slack, steps);
        if (found != APART) return found;
    }
    return APART;
}

// Counting up from the first's start and down from the second's end, the two meet if all strides can add up
// to the distance between those. Equal strides merge, so that parts of one matrix take a few steps.
__attribute__((noinline)) static verdict compare(const call *c, slot first, slot second) {
    const taken *a = &c->taken[first];
    lattice both = {0}, merged = {0};
    int64_t end = add_operand(&both, c, second, a->low);
    end += reach_from(&both, 0) + width_of(c, second) - 1;
    int64_t target = end - add_operand(&both, c, first, a->low);
    for (int i = 0; i < both.count; i++) {
        if (merged.count && merged.terms[merged.count - 1].stride == both.terms[i].stride)
            merged.terms[merged.count - 1].most += both.terms[i].most;
        else
            merged.terms[merged.count++] = both.terms[i];
    }
    int steps = MAX_STEPS;
    return target < 0 ? APART
                      : search(&merged, 0, target, width_of(c, first) + width_of(c, second) - 2, &steps);
}

static bool ranges_meet(const taken *a, uint64_t low, uint64_t high) {
    return a->low < high && low < a->high && a->low < a->high && low < high;
}

static bool is_same(const operand *a, const operand *b) {
    if (a->address != b->address) return false;
    operand plain = *a;
    plain.conjugate = b->conjugate;
    return memcmp(&plain, b, sizeof plain) == 0;
}

static void find_aliases(problem *p) {
    const operand *a = &p->operands[SLOT_A], *d = &p->operands[SLOT_D];
    p->c_is_d = !p->gate && is_same(&p->operands[SLOT_C], d);
    p->a_is_d = kind_of(p) == KIND_MAP && is_same(a, d);
    if (!p->triangle) return;
    operand b = transposed_operand(p->operands[SLOT_B]);
    p->b_is_a = kind_of(p) == KIND_MATMUL && p->m == p->n && is_same(a, &b);
}

weft_status check_output_strides(const call *c) {
    FOR_EACH_TAKEN (c, which) {
        int64_t count = 0;
        if (!slot_is_output(&c->problem, which)) continue;
        if (count_elements(c->taken[which].size, &count) && count && !is_nested(c, which))
            return REFUSE("%s is an output, but its strides let it overlap itself", DESCRIBED(c, which));
    }
    return WEFT_OK;
}

__attribute__((noinline)) static weft_status check_output(const call *c, slot output) {
    const problem *p = &c->problem;
    FOR_EACH_TAKEN (c, other) {
        if (other == output || !ranges_meet(&c->taken[other], c->taken[output].low, c->taken[output].high))
            continue;
        bool a_and_d = (output == SLOT_D && other == SLOT_A) || (output == SLOT_A && other == SLOT_D);
        if ((a_and_d && p->a_is_d) || (output == SLOT_D && other == SLOT_C && p->c_is_d)) continue;
        verdict found = compare(c, output, other);
        if (found == APART) continue;
        return REFUSE("%s is an output, and %s %s", DESCRIBED(c, output),
                      found == OVERLAPS ? "overlaps" : "can't be proved not to overlap", DESCRIBED(c, other));
    }
    return WEFT_OK;
}

HOT weft_status check_overlaps(call *c) {
    const problem *p = &c->problem;
    const queue *q = &c->session->queue;
    find_aliases(&c->problem);
    bool any_meet = false;
    FOR_EACH_TAKEN (c, which) {
        const taken *t = &c->taken[which];
        if (q->scratch_bytes && ranges_meet(t, q->scratch, q->scratch + q->scratch_bytes))
            return REFUSE("%s overlaps the scratch", DESCRIBED(c, which));
        for (uint32_t later = c->present >> which >> 1; later; later &= later - 1)
            any_meet |= ranges_meet(&c->taken[which + 1 + __builtin_ctz(later)], t->low, t->high);
    }
    if (!any_meet) return WEFT_OK;
    FOR_EACH_TAKEN (c, which)
        if (slot_is_output(p, which)) TRY(check_output(c, which));
    return WEFT_OK;
}
