// Changes a valid call at will. Most changes make it wrong, and some make another valid call.
#include "any_call.h"

static int64_t any_number(generator *g, int64_t near) {
    static const int64_t WILD[] = {0,         1,         -1,        2,         255,       INT32_MAX,
                                   INT32_MIN, 1LL << 32, 1LL << 48, INT64_MAX, INT64_MIN, INT64_MAX / 3};
    if (one_in(g, 3)) return RANDOM_CHOICE(g, WILD);
    return one_in(g, 2) ? random_between(g, -9, 9)
                        : (int64_t)((uint64_t)near + (uint64_t)random_between(g, -2, 2));
}

// Sound ones only, so that a change can be worked out from it. NULL if none is left.
static weft_view *any_view(any_call *c) {
    weft_view *views[SLOT_COUNT];
    int count = 0;
    FOR_EACH_SLOT (which)
        if (is_sound(slot_view(&c->args, which))) views[count++] = slot_view(&c->args, which);
    return count ? views[random_between(&c->g, 0, count - 1)] : NULL;
}

// With all of the region for its buffer, a view can reach the other operands.
static void widen(any_call *c, weft_view *v) {
    rebase_view(v, borrow(c->start, 0), (uintptr_t)v->buffer.data - c->start);
    v->buffer.bytes = c->end - (uintptr_t)v->buffer.data;
}

static void move_onto_another(any_call *c, weft_view *v) {
    const weft_view *other = any_view(c);
    int64_t bits =
        (int64_t)((uintptr_t)other->buffer.data - c->start) * 8 + other->offset * type_bits(other->type);
    if (one_in(&c->g, 3)) {
        v->buffer.data = other->buffer.data;
        v->buffer.bytes = c->end - (uintptr_t)other->buffer.data;
        return;
    }
    if (one_in(&c->g, 2)) v->row_stride = other->row_stride, v->col_stride = other->col_stride;
    v->buffer = borrow(c->start, c->end - c->start);
    v->offset = bits / type_bits(v->type) + (one_in(&c->g, 4) ? 0 : random_between(&c->g, -8, 8));
}

static void spoil_buffer(any_call *c, weft_buffer *b, const uint64_t dead_handles[3]) {
    generator *g = &c->g;
    switch (random_between(g, 0, 5)) {
    case 0:
        b->bytes -= (uint64_t)smaller((int64_t)b->bytes, one_in(g, 2) ? 1 : random_between(g, 1, 99));
        break;
    case 1:
        if (b->bytes) b->data = (const char *)b->data + 1, b->bytes--;
        break;
    case 2: b->read_only = (uint8_t)random_between(g, 1, 2); break;
    case 3: b->data = NULL; break;
    case 4: b->memory = one_in(g, 2) ? WEFT_NO_MEMORY : here.info.is_gpu ? 200 : WEFT_DEVICE_MEMORY; break;
    default:
        b->memory = WEFT_OWNED_MEMORY;
        b->handle = one_in(g, 4) ? random_bits(g) : dead_handles[random_between(g, 0, 2)];
    }
}

static void spoil_option(any_call *c) {
    weft_matmul_args *m = &c->args;
    int value = (int)any_number(&c->g, 2);
    switch (random_between(&c->g, c->routine == ROUTINE_MATMUL ? 0 : 5, 7)) {
    case 0: m->activation = (weft_activation)value; break;
    case 1: m->gate = (weft_gate)value; break;
    case 2: m->triangle = (weft_triangle)value; break;
    case 3: m->precision = (uint32_t)value; break;
    case 4: m->gradient_source = (weft_gradient_source)value; break;
    case 5: (one_in(&c->g, 2) ? &m->scale_a : &m->scale_d)->block_cols = value; break;
    case 6:
        if (m->alpha.given)
            m->alpha.real = RANDOM_CHOICE(&c->g, ((const double[]){0, 1e300, 1e-300, NAN, 0.5}));
        break;
    default:
        if (m->beta.given) m->beta.imag = value;
    }
}

static void spoil_once(any_call *c, weft_view *v, const uint64_t dead_handles[3]) {
    generator *g = &c->g;
    int64_t *sizes[] = {&v->batches, &v->heads, &v->rows, &v->cols};
    int64_t *steps[] = {&v->offset, &v->batch_stride, &v->head_stride, &v->row_stride, &v->col_stride};
    int64_t choice = random_between(g, 0, 15),
            *field = choice < 2 ? RANDOM_CHOICE(g, sizes) : RANDOM_CHOICE(g, steps);
    if (choice < 7 && one_in(g, 2)) widen(c, v);
    switch (choice) {
    case 6:
        v->type = (int32_t)(one_in(g, 4) ? any_number(g, 17) : random_between(g, WEFT_F16, WEFT_UE4M3));
        break;
    case 7:
    case 8:
    case 9: move_onto_another(c, v); break;
    case 10:
    case 11: spoil_buffer(c, &v->buffer, dead_handles); break;
    case 12:
        *(one_in(g, 2)   ? &v->conjugate
          : one_in(g, 2) ? &v->fault
                         : &v->spare[17]) = (uint8_t)any_number(g, 1);
        break;
    case 13:
        if (one_in(g, 2))
            c->scratch = v->buffer;
        else
            *v = one_in(g, 2) ? (weft_view){0} : weft_transposed(*v);
        break;
    case 14:
    case 15: spoil_option(c); break;
    default: *field = any_number(g, *field);
    }
}

void spoil_call(any_call *c, const uint64_t dead_handles[3]) {
    c->is_spoiled = true;
    c->data = DATA_NORMAL;
    for (weft_view *v = any_view(c); v; v = one_in(&c->g, 3) ? any_view(c) : NULL)
        spoil_once(c, v, dead_handles);
}
