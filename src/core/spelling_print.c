// Prints only what differs from the usual forms, so that common problems stay short.
#include "core/spelling_form.h"

#include <inttypes.h>

enum { DRAFT_BYTES = 8192 };

static void print_flags(text *to, const char *const *words, unsigned flags) {
    const char *separator = "";
    for (int bit = 0; words[bit]; bit++) {
        if (!(flags >> bit & 1)) continue;
        text_add(to, "%s%s", separator, words[bit]);
        separator = ",";
    }
    if (!flags) text_add(to, "none");
}

// Changes `form`, a field at a time, until it gives the problem's operand, and prints each change.
static void print_strides(const problem *p, slot which, operand_form form, text *to) {
    const operand *o = &p->operands[which];
    const char *name = SLOT_WORDS[which];
    int stored = (o->batch_stride ? AXIS_BATCH : 0) | (o->head_stride ? AXIS_HEAD : 0) |
                 (o->row_stride ? AXIS_ROWS : 0) | (o->col_stride ? AXIS_COLS : 0);
    if (stored != stored_axes(p, which, &form)) {
        form.axes = stored;
        text_add(to, " %s.axes=", name);
        print_flags(to, AXIS_WORDS, (unsigned)stored);
    }
    bool is_matrix = o->row_stride && o->col_stride;
    if (is_matrix && runs_down_columns(o) != form.by_columns) {
        form.by_columns = !form.by_columns;
        text_add(to, " %s.order=%c", name, form.by_columns ? 't' : 'n');
    }
    int64_t inner = form.by_columns ? o->row_stride : o->col_stride;
    int64_t outer = form.by_columns ? o->col_stride : o->row_stride;
    form.inc = inner ? inner : outer ? outer : 1;
    if (form.inc != 1) text_add(to, " %s.inc=%" PRId64, name, form.inc);

    operand dense = form_operand(p, which, &form);
    if (is_matrix && outer != (form.by_columns ? dense.col_stride : dense.row_stride)) {
        form.ld = outer;
        text_add(to, " %s.ld=%" PRId64, name, outer);
    }
    if (o->head_stride != form_operand(p, which, &form).head_stride) {
        form.head_stride = o->head_stride;
        text_add(to, " %s.head_stride=%" PRId64, name, o->head_stride);
    }
    if (o->batch_stride != form_operand(p, which, &form).batch_stride)
        text_add(to, " %s.batch_stride=%" PRId64, name, o->batch_stride);
}

static void print_operand(const problem *p, slot which, operand_form form, bool is_named, text *to) {
    const operand *o = &p->operands[which];
    const char *name = SLOT_WORDS[which];
    size_t start = to->length;
    if (o->conjugate) text_add(to, " %s.conj", name);
    if (slot_source(p, which) != which) return;
    if (o->type != form.type) text_add(to, " %s.type=%s", name, TYPES[o->type].name);
    if (o->block_rows != form.block_rows || o->block_cols != form.block_cols) {
        form.block_rows = o->block_rows;
        form.block_cols = o->block_cols;
        text_add(to, " %s.block=%" PRId32 "x%" PRId32, name, o->block_rows, o->block_cols);
    }
    print_strides(p, which, form, to);
    if (o->address != MAX_ALIGNMENT) text_add(to, " %s.align=%" PRIu64, name, o->address);
    if (o->nibble) text_add(to, " %s.nibble", name);
    if (to->length == start && !is_named) text_add(to, " %s", which == SLOT_Z ? "save_z" : name);
}

static weft_type input_type(const problem *p) {
    return p->operands[has(p, SLOT_A) ? SLOT_A : SLOT_D].type;
}

static void print_scales(const problem *p, scales_preset scales, text *to) {
    if (scales) text_add(to, " scales=%s", SCALES_WORDS[scales]);
    for (slot s = SLOT_SCALE_A; s <= SLOT_SCALE_B; s++)
        if (has(p, s))
            print_operand(p, s, usual_form(p, s, input_type(p), scales), scales != SCALES_NONE, to);
}

static scales_preset shortest_preset(const problem *p) {
    if (!has(p, SLOT_SCALE_A) || !has(p, SLOT_SCALE_B)) return SCALES_NONE;
    scales_preset best = SCALES_TENSOR;
    size_t best_length = SIZE_MAX;
    for (scales_preset scales = SCALES_TENSOR; scales < SCALES_COUNT; scales++) {
        char buffer[MAX_SPELLING + 1];
        text trial = text_over(buffer, sizeof buffer);
        print_scales(p, scales, &trial);
        if (trial.length >= best_length) continue;
        best = scales;
        best_length = trial.length;
    }
    return best;
}

static void print_size(const problem *p, text *to) {
    int64_t first = p->m, second = kind_of(p) == KIND_REDUCE || p->routine == ROUTINE_GEMV ? p->k : p->n;
    if (p->routine == ROUTINE_MATMUL)
        text_add(to, " %" PRId64 "x%" PRId64 "x%" PRId64, p->m, p->n, p->k);
    else if (p->routine == ROUTINE_GEMV && runs_down_columns(&p->operands[SLOT_A]))
        text_add(to, " %" PRId64 "x%" PRId64, second, first);
    else if (kind_of(p) == KIND_MATMUL || first != 1)
        text_add(to, " %" PRId64 "x%" PRId64, first, second);
    else
        text_add(to, " %" PRId64, second);
}

static void print_shape(const problem *p, text *to) {
    text_add(to, "%s %s", ROUTINE_WORDS[p->routine], TYPES[input_type(p)].name);
    print_size(p, to);
    bool a_turned = runs_down_columns(&p->operands[SLOT_A]) && !p->a_is_d;
    bool b_turned = runs_down_columns(&p->operands[SLOT_B]);
    if (p->routine != ROUTINE_MATMUL && a_turned) text_add(to, " layout=t");
    if (p->routine == ROUTINE_MATMUL && (a_turned || b_turned))
        text_add(to, " layout=%c%c", a_turned ? 't' : 'n', b_turned ? 't' : 'n');
    if (p->batches != 1) text_add(to, " batch=%" PRId64, p->batches);
    if (p->heads != 1) text_add(to, " heads=%" PRId64, p->heads);
    if (p->groups) text_add(to, " groups=%" PRId64, p->groups);
    if (p->operands[SLOT_D].type != usual_output_type(p->routine, input_type(p)))
        text_add(to, " out=%s", TYPES[p->operands[SLOT_D].type].name);
}

static void print_scalar(const char *name, host_number value, host_number usual, text *to) {
    if (value.real == usual.real && value.imag == usual.imag) return;
    text_add(to, " %s=%.0f%s", name, value.real, value.imag != 0 ? "+1i" : "");
}

static void print_fields(const problem *p, text *to) {
    problem plain = plain_problem(p->routine);
    if (p->activation && p->gate == WEFT_GATE_FIRST_HALF) {
        text_add(to, " act=%s", GATED_WORDS[p->activation]);
    } else {
        if (p->activation) text_add(to, " act=%s", ACTIVATION_WORDS[p->activation]);
        if (p->gate) text_add(to, " gate=%s", GATE_WORDS[p->gate]);
    }
    if (p->backward) text_add(to, " backward");
    print_scalar("alpha", p->alpha, plain.alpha, to);
    print_scalar("beta", p->beta, plain.beta, to);
    if (p->c_is_d && !plain.c_is_d) text_add(to, " c_is_d");
    if (p->a_is_d && !plain.a_is_d) text_add(to, " a_is_d");
    if (p->b_is_a) text_add(to, " b_is_a");
    if (p->triangle) text_add(to, " triangle=%s", TRIANGLE_WORDS[p->triangle]);
    if (p->diagonal) text_add(to, " diagonal=%" PRId64, p->diagonal);
    if (p->gradient) text_add(to, " gradient=%s", GRADIENT_WORDS[p->gradient]);
    if (p->add_gradient) text_add(to, " add_gradient");
    if (p->computes_scale_d) text_add(to, " computed");
    if (p->constant) text_add(to, " constant");
    if (p->invariant) text_add(to, " invariant");
    if (p->precision) {
        text_add(to, " precision=");
        print_flags(to, PRECISION_WORDS, p->precision);
    }
}

static void print_slot(const problem *p, slot which, text *to) {
    if (!has(p, which)) return;
    operand_form form = usual_form(p, which, input_type(p), SCALES_NONE);
    if (which == SLOT_A || (which == SLOT_B && p->routine == ROUTINE_MATMUL))
        form.by_columns = runs_down_columns(&p->operands[which]);
    print_operand(p, which, form, slot_is_implied(p, which), to);
}

void problem_print(const problem *p, text *to) {
    problem key;
    problem_key(p, &key);
    char buffer[DRAFT_BYTES];
    text draft = text_over(buffer, sizeof buffer);
    print_shape(&key, &draft);
    print_scales(&key, shortest_preset(&key), &draft);
    print_slot(&key, SLOT_BIAS, &draft);
    print_fields(&key, &draft);
    for (slot s = SLOT_A; s < SLOT_COUNT; s++)
        if (s != SLOT_BIAS && s != SLOT_SCALE_A && s != SLOT_SCALE_B) print_slot(&key, s, &draft);

    // The mark keeps a spelling that was cut off from being read as another problem.
    if (draft.length > MAX_SPELLING)
        text_add(to, "%.*s ...", MAX_SPELLING - 4, buffer);
    else
        text_add(to, "%s", buffer);
}
