// Works out what an arbitrary call means from its views alone. Brute force judges its bounds, overlaps and
// writes, and the reference of `weft check` its values.
#include "any_call.h"

#include "api/structs.h"
#include "core/spelling_form.h"
#include "measure/numbers.h"

enum { MAX_QUICK_ELEMENTS = 1 << 20 };

// What an accepted call stands for.
typedef struct meaning {
    const any_call *call;
    weft_view views[SLOT_COUNT]; // With vectors turned as a problem has them.
    trial trial;
    const uint8_t *before;
} meaning;

static extents size_of(const weft_view *v) {
    return (extents){v->batches, v->heads, v->rows, v->cols};
}

static bool is_empty(const weft_view *v) {
    return !v->batches || !v->heads || !v->rows || !v->cols;
}

static walk walk_view(const weft_view *v) {
    return (walk){.size = size_of(v), .block_rows = 1, .block_cols = 1, .done = is_empty(v)};
}

static int64_t index_in(const weft_view *v, position at) {
    return v->offset + at.batch * v->batch_stride + at.head * v->head_stride + at.row * v->row_stride +
           at.col * v->col_stride;
}

static int64_t start_in_region(const any_call *c, const weft_view *v) {
    return (int64_t)((uintptr_t)v->buffer.data - c->start);
}

bool is_sound(const weft_view *v) {
    const int64_t sizes[] = {v->batches, v->heads, v->rows, v->cols};
    const int64_t strides[] = {v->batch_stride, v->head_stride, v->row_stride, v->col_stride};
    double first = (double)v->offset, last = first;
    for (int axis = 0; axis < 4; axis++) {
        if (sizes[axis] < 0) return false;
        *(strides[axis] < 0 ? &first : &last) += ((double)sizes[axis] - 1) * (double)strides[axis];
    }
    if (!is_known_type(v->type) || v->fault || v->conjugate > 1 || !is_all_zero(v->spare, sizeof v->spare))
        return false;
    if (v->buffer.memory != borrow(0, 0).memory || v->buffer.read_only > 1 || !v->buffer.data) return false;
    return is_empty(v) ? llabs(v->offset / 2) < 1 << 24
                       : first >= 0 && (last + 1) * type_bits(v->type) <= 8 * (double)v->buffer.bytes;
}

bool is_quick(any_call *c) {
    FOR_EACH_SLOT (which) {
        const weft_view *v = slot_view(&c->args, which);
        double elements = (double)v->batches * (double)v->heads * (double)v->rows * (double)v->cols;
        if (is_sound(v) && elements > MAX_QUICK_ELEMENTS) return false;
    }
    return true;
}

// ---- The problem ----

static void turn(weft_view *v, bool to_column) {
    if ((to_column ? v->cols : v->rows) != 1) *v = weft_transposed(*v);
}

static void take_views(any_call *c, weft_view *v) {
    FOR_EACH_SLOT (which)
        v[which] = *slot_view(&c->args, which);
    routine what = c->routine;
    if (what == ROUTINE_SCAL) v[SLOT_A] = v[SLOT_D];
    bool are_vectors = what > ROUTINE_TRANSFORM && what < ROUTINE_DOT && what != ROUTINE_FILL &&
                       (v[SLOT_A].rows == 1 || v[SLOT_A].cols == 1) &&
                       (v[SLOT_D].rows == 1 || v[SLOT_D].cols == 1);
    if (are_vectors || what >= ROUTINE_DOT || what == ROUTINE_GER) turn(&v[SLOT_A], what == ROUTINE_GER);
    if (what == ROUTINE_DOT || what == ROUTINE_GER || what == ROUTINE_GEMV)
        turn(&v[SLOT_B], what == ROUTINE_GEMV);
    if (are_vectors || what == ROUTINE_GEMV) turn(&v[SLOT_D], what == ROUTINE_GEMV);
    if (v[SLOT_OFFSETS].type) turn(&v[SLOT_OFFSETS], false);
    if (plain_problem(what).c_is_d) v[SLOT_C] = v[SLOT_D];
}

static gradient gradient_of(const weft_matmul_args *m) {
    if (!m->bias_gradient.type) return GRADIENT_NONE;
    if (m->gradient_source) return m->gradient_source == WEFT_GRADIENT_OF_A ? GRADIENT_A : GRADIENT_B;
    return m->bias_gradient.cols == 1 && m->bias_gradient.rows == m->d.rows ? GRADIENT_Y_ROWS
                                                                            : GRADIENT_Y_COLUMNS;
}

static operand operand_of(const weft_view *v, const weft_scale *scale) {
    int64_t bits = is_empty(v) ? 0 : v->offset * type_bits(v->type);
    return (operand){.address = (uintptr_t)v->buffer.data + (uint64_t)(bits / 8),
                     .batch_stride = v->batches > 1 && !is_empty(v) ? v->batch_stride : 0,
                     .head_stride = v->heads > 1 && !is_empty(v) ? v->head_stride : 0,
                     .row_stride = v->rows > 1 && !is_empty(v) ? v->row_stride : 0,
                     .col_stride = v->cols > 1 && !is_empty(v) ? v->col_stride : 0,
                     .block_rows = scale && scale->block_rows ? scale->block_rows : 1,
                     .block_cols = scale && scale->block_cols ? scale->block_cols : 1,
                     .type = (uint8_t)v->type,
                     .conjugate = v->conjugate && is_complex(v->type),
                     .nibble = bits % 8 != 0};
}

// It leaves out any view that is not sound.
static problem problem_of(const any_call *c, const weft_view *v) {
    const weft_matmul_args *m = &c->args;
    problem p = plain_problem(c->routine);
    p.batches = v[SLOT_D].batches, p.heads = v[SLOT_D].heads;
    p.m = v[SLOT_D].rows, p.n = m->gate ? v[SLOT_B].cols : v[SLOT_D].cols;
    p.k = kind_of(&p) == KIND_MAP ? 0 : v[SLOT_A].cols;
    p.groups = is_sound(&v[SLOT_OFFSETS]) ? v[SLOT_OFFSETS].cols - 1 : 0;
    p.alpha = m->alpha.given ? (host_number){m->alpha.real, m->alpha.imag} : (host_number){1, 0};
    if (m->beta.given) p.beta = (host_number){m->beta.real, m->beta.imag};
    p.precision = (uint16_t)m->precision, p.invariant = m->batch_invariant, p.constant = m->constant_b;
    p.activation = (uint8_t)m->activation, p.gate = (uint8_t)m->gate, p.triangle = (uint8_t)m->triangle;
    p.backward = m->backward_z.type != 0, p.computes_scale_d = m->scale_d.computed;
    p.gradient = gradient_of(m), p.add_gradient = m->add_gradient;
    const weft_scale *scales[SLOT_COUNT] = {
        [SLOT_SCALE_A] = &m->scale_a, &m->scale_b, &m->scale_c, &m->scale_d};
    FOR_EACH_SLOT (which)
        if (is_sound(&v[which])) p.operands[which] = operand_of(&v[which], scales[which]);
    return p;
}

void fill_inputs(any_call *c, uint8_t *before) {
    weft_view views[SLOT_COUNT];
    take_views(c, views);
    problem p = problem_of(c, views);
    int64_t rows = smaller(larger(p.m, 0), MAX_QUICK_ELEMENTS);
    p.k = smaller(larger(p.k, 0), MAX_QUICK_ELEMENTS);
    FOR_EACH_SLOT (which) {
        const weft_view *v = &views[which];
        bool is_read = !slot_is_output(&p, which) || p.routine == ROUTINE_SWAP || which == SLOT_GRADIENT;
        if (!has(&p, which) || !is_read) continue;
        int parts = parts_of(v->type);
        int64_t offset = 0;
        for (walk w = walk_view(v); !w.done; walk_next(&w))
            for (int part = 0; part < parts; part++) {
                if (which == SLOT_OFFSETS)
                    offset = one_in(&c->g, 50)
                                 ? offset + 2 - 4 * one_in(&c->g, 2)
                                 : smaller(rows, offset + random_between(&c->g, 0, w.at.col ? rows : 1));
                double x = which == SLOT_OFFSETS ? (double)offset
                                                 : draw_value(&p, c->data, which, w.at, part, &c->g);
                write_part(v->type, before + start_in_region(c, v), index_in(v, w.at) * parts + part, x);
            }
    }
}

// ---- What the checks must have refused ----

static bool fits_axis(int64_t size, int64_t wanted, int64_t block, bool may_repeat) {
    return size == divide_up(wanted, block) || (size == 1 && may_repeat);
}

static const char *rule_broken(const meaning *m) {
    const problem *p = &m->trial.call;
    const weft_matmul_args *args = &m->call->args;
    if ((unsigned)args->activation > WEFT_SILU || (unsigned)args->gate > WEFT_GATE_ODD ||
        (unsigned)args->triangle > WEFT_UPPER || (unsigned)args->gradient_source > WEFT_GRADIENT_OF_B)
        return "an unknown enum was accepted";
    FOR_EACH_SLOT (which) {
        const weft_view *v = &m->views[which];
        if (is_all_zero(v, sizeof *v) || is_empty(v)) continue;
        if (!is_sound(v)) return "a view that is malformed or out of bounds was accepted";
        bool is_output = slot_is_output(p, which), may_repeat = !is_output || which >= SLOT_SCALE_D;
        if (is_output && (v->buffer.read_only || p->operands[which].conjugate))
            return "a read-only or conjugated output was accepted";
        extents wanted = problem_extents(p, which);
        if (!fits_axis(v->batches, wanted.batches, 1, may_repeat || p->groups) ||
            !fits_axis(v->heads, wanted.heads, 1, may_repeat) ||
            !fits_axis(v->rows, wanted.rows, p->operands[which].block_rows, may_repeat) ||
            !fits_axis(v->cols, wanted.cols, p->operands[which].block_cols, may_repeat))
            return "a view of the wrong size was accepted";
    }
    return NULL;
}

static int64_t nibble_of(const meaning *m, const weft_view *v, position at) {
    return 2 * start_in_region(m->call, v) + index_in(v, at) * type_bits(v->type) / 4;
}

static bool is_the_output(const meaning *m, slot which) {
    const problem *p = &m->trial.call;
    operand same = p->operands[which];
    same.conjugate = 0;
    bool may_be = which == SLOT_C ? !p->gate : which == SLOT_A && kind_of(p) == KIND_MAP;
    return may_be && memcmp(&same, &p->operands[SLOT_D], sizeof same) == 0;
}

// The caller's scratch from its first aligned byte, as offsets in the region.
static void find_scratch(const any_call *c, int64_t *first, int64_t *end) {
    int64_t start = c->scratch.data ? (int64_t)((uintptr_t)c->scratch.data - c->start) : 0;
    *end = start + (int64_t)c->scratch.bytes;
    *first = smaller(round_up(start, MAX_ALIGNMENT), *end);
}

// Marks each half-byte that may be written, and looks for one that is marked twice or is also read.
static bool has_overlap(const meaning *m) {
    const problem *p = &m->trial.call;
    bool *written = calloc(2 * (m->call->end - m->call->start), sizeof *written), overlaps = false;
    assert_non_null(written);
    int64_t first = 0, end = 0;
    find_scratch(m->call, &first, &end);
    memset(written + 2 * first, true, 2 * (size_t)(end - first));
    for (int outputs = 1; outputs >= 0; outputs--)
        FOR_EACH_SLOT (which) {
            if (!has(p, which) || slot_is_output(p, which) != outputs || is_the_output(m, which)) continue;
            const weft_view *v = &m->views[which];
            for (walk w = walk_view(v); !w.done; walk_next(&w))
                for (int i = 0; i < type_bits(v->type) / 4; i++) {
                    bool *mark = &written[nibble_of(m, v, w.at) + i];
                    overlaps |= *mark;
                    *mark |= outputs;
                }
        }
    free(written);
    return overlaps;
}

// ---- Values and writes ----

// Inputs that a spoiled call lays over each other can hold values whose products overflow, for which the
// contract promises nothing.
static bool is_tame(slot which, double x) {
    bool divides = which == SLOT_SCALE_D || which == SLOT_ALPHA_OVER || which == SLOT_BETA_OVER;
    return fabs(x) < 1e4 && (!divides || fabs(x) > 1e-4);
}

// Gives the reference an operand's old values and the place of its new ones. False if any is not tame.
static bool add_image(meaning *m, slot which, const uint8_t *after) {
    const weft_view *v = &m->views[which];
    const problem *p = &m->trial.call;
    int64_t start = start_in_region(m->call, v), parts = parts_of(v->type);
    int64_t elements = (int64_t)v->buffer.bytes * 8 / type_bits(v->type);
    image *i = &m->trial.images[which];
    *i = (image){.type = v->type,
                 .on_host = true,
                 .address = (uintptr_t)after + (uint64_t)start,
                 .elements = elements,
                 .period = larger(elements, 1),
                 .first = is_empty(v) ? 0 : v->offset};
    m->trial.image_of[which] = which;
    if (slot_is_output(p, which) && p->routine != ROUTINE_SWAP && which != SLOT_GRADIENT) return true;
    i->values = malloc((size_t)(i->period * parts) * sizeof *i->values);
    assert_non_null(i->values);
    bool are_tame = true;
    for (walk w = walk_view(v); !w.done; walk_next(&w))
        for (int64_t part = index_in(v, w.at) * parts, end = part + parts; part < end; part++) {
            i->values[part] = read_part(v->type, m->before + start, part);
            are_tame &= is_tame(which, i->values[part]);
        }
    return are_tame;
}

static bool read_offsets(meaning *m) {
    trial *t = &m->trial;
    t->offsets = calloc((size_t)t->call.groups + 1, sizeof *t->offsets);
    assert_non_null(t->offsets);
    bool are_valid = true;
    for (int64_t g = 0; g <= t->call.groups; g++) {
        double offset =
            t->images[SLOT_OFFSETS].values[index_in(&m->views[SLOT_OFFSETS], (position){.col = g})];
        are_valid &= offset >= (g ? (double)t->offsets[g - 1] : 0) && offset <= (double)t->call.m;
        t->offsets[g] = are_valid ? (int64_t)offset : 0;
    }
    return are_valid;
}

static void compare_values(meaning *m, judgement *found) {
    reference r;
    assert_ok(reference_new(&m->trial, &r));
    r.has_rms_rule = false; // It is a rule for independent elements, which strides of 0 are not.
    assert_ok(trial_verify(&m->trial, &r, &found->verdict));
    found->values_were_compared = true;
    reference_free(&r);
}

static void undo_writes(const meaning *m, uint8_t *after) {
    int64_t first = 0, end = 0;
    find_scratch(m->call, &first, &end);
    memcpy(after + first, m->before + first, (size_t)(end - first));
    FOR_EACH_SLOT (which) {
        const weft_view *v = &m->views[which];
        if (!has(&m->trial.call, which) || !slot_is_output(&m->trial.call, which)) continue;
        for (walk w = walk_view(v); !w.done; walk_next(&w)) {
            if (!is_in_use(&m->trial, which, w.at)) continue;
            int64_t nibble = nibble_of(m, v, w.at), byte = nibble / 2;
            if (v->type == WEFT_E2M1)
                after[byte] ^= (after[byte] ^ m->before[byte]) & (nibble % 2 ? 0xf0 : 0x0f);
            else
                memcpy(after + byte, m->before + byte, (size_t)bytes_of(v->type, 1));
        }
    }
}

static void judge_accepted(any_call *c, const uint8_t *before, uint8_t *after, judgement *found) {
    meaning m = {.call = c, .trial.queue = &here.session.queue, .before = before};
    problem *p = &m.trial.call;
    take_views(c, m.views);
    *p = problem_of(c, m.views);
    const char *broken = rule_broken(&m);
    if (broken) {
        note_fault(&found->verdict, broken);
        return;
    }
    problem_normalise(p);
    p->c_is_d = has(p, SLOT_C) && is_the_output(&m, SLOT_C);
    p->a_is_d = has(p, SLOT_A) && is_the_output(&m, SLOT_A);
    if (c->is_spoiled && has_overlap(&m)) note_fault(&found->verdict, "an overlap was accepted");

    bool are_tame = is_tame(SLOT_A, p->alpha.real) && is_tame(SLOT_A, p->beta.imag);
    FOR_EACH_SLOT (which)
        if (has(p, which)) are_tame &= add_image(&m, which, after);
    found->has_bad_offsets = p->groups && !read_offsets(&m);
    // The budget for timed runs takes a sample of a large output, which may miss the NaN behind an amax.
    m.trial.recipe = (recipe){.data = found->has_bad_offsets ? DATA_BAD_OFFSETS : c->data,
                              .seed = random_bits(&c->g),
                              .is_for_timing = c->data != DATA_SPECIAL && !one_in(&c->g, 4)};
    if (!found->has_bad_offsets && (are_tame || !c->is_spoiled) && computes(c->pin))
        compare_values(&m, found);
    undo_writes(&m, after);
    trial_free(&m.trial);
}

void judge_call(any_call *c, const uint8_t *before, uint8_t *after, judgement *found) {
    if (c->status == WEFT_OK) judge_accepted(c, before, after, found);
    if (memcmp(before, after, c->end - c->start) != 0)
        note_fault(&found->verdict, c->status == WEFT_OK ? "a stray write" : "a refused call wrote");
}

spelling spell_call(any_call *c) {
    weft_view views[SLOT_COUNT];
    take_views(c, views);
    problem p = problem_of(c, views);
    if (c->is_spoiled && c->status != WEFT_OK) return (spelling){"a call that was refused"};
    p = key_of(&p);
    return spell(&p);
}
