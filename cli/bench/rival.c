// The vendor's best shot: one call where it has one, else one for each group, or a matmul and one more pass.
#include "bench/bench.h"

#include <stdlib.h>

static const baseline *baseline_of(const rival *r) {
    return r->operands->queue->device->backend->baseline;
}

static problem piece_call(const rival *r, int64_t piece, int set) {
    problem call = trial_set(r->operands, set);
    // `fast` is measured against the vendor's plain f32.
    call.precision &= (uint16_t)~WEFT_ALLOW_FAST;
    call.invariant = false; // The vendor has no such mode, and is free to sum in any order.
    if (!call.groups) return call;
    const int64_t *offsets = r->operands->offsets + piece;
    call.groups = 0;
    call.operands[SLOT_OFFSETS] = (operand){0};
    problem_slice(&call, (region){.batch = piece, .m = offsets[0]},
                  (region){1, 1, offsets[1] - offsets[0], call.n, call.k});
    return call;
}

weft_status rival_run(const void *context_of_rival, int set) {
    const rival *r = context_of_rival;
    for (int64_t i = 0; i < r->piece_count; i++) {
        const vendor_piece *piece = &r->pieces[i];
        if (!piece->ways) continue;
        problem call = piece_call(r, i, set);
        TRY(baseline_of(r)->run(piece->state, r->way < piece->ways ? r->way : 0, r->operands->queue, &call));
    }
    return WEFT_OK;
}

void rival_close(rival *r) {
    for (int64_t i = 0; i < r->piece_count; i++)
        if (r->pieces[i].owns_state) baseline_of(r)->close(r->operands->queue->device, r->pieces[i].state);
    free(r->pieces);
    trial_free(&r->own);
    *r = (rival){0};
}

static weft_status open_piece(rival *r, int64_t index) {
    vendor_piece *piece = &r->pieces[index];
    problem call = piece_call(r, index, 0);
    if (call.m == 0) return WEFT_OK;
    problem_key(&call, &piece->key);
    for (const vendor_piece *earlier = r->pieces; earlier < piece; earlier++) {
        if (earlier->key.m != call.m ||
            memcmp(earlier->key.operands, piece->key.operands, sizeof call.operands) != 0)
            continue;
        piece->state = earlier->state;
        piece->ways = earlier->ways;
        return WEFT_OK;
    }
    TRY(baseline_of(r)->open(r->operands->queue, &call, &piece->state, &piece->ways));
    piece->owns_state = true;
    r->ways = (int)larger(r->ways, piece->ways);
    return WEFT_OK;
}

static weft_status open_on(rival *r, const trial *operands) {
    r->operands = operands;
    if (!baseline_of(r)) return FAIL(WEFT_UNSUPPORTED, "the device has no vendor's library");
    if (problem_is_trivial(&operands->call)) return FAIL(WEFT_UNSUPPORTED, "there is nothing to multiply");
    int64_t count = larger(operands->call.groups, 1);
    r->pieces = calloc((size_t)count, sizeof *r->pieces);
    if (!r->pieces) return OUT_OF_HOST_MEMORY();
    r->piece_count = count;
    for (int64_t i = 0; i < count; i++)
        TRY(open_piece(r, i));
    // A library may accept a problem, and refuse it only when it is run.
    weft_status status = rival_run(r, 0);
    return status == WEFT_DEVICE_ERROR ? WEFT_UNSUPPORTED : status;
}

// Takes away what one elementwise kernel after the matmul can do: the activation and all that follows it,
// and with `addends_too`, C and the bias. False if there was nothing to take.
static bool strip_epilogue(problem *p, bool addends_too) {
    bool had_some = addends_too
                        ? has(p, SLOT_C) || has(p, SLOT_BIAS)
                        : p->activation || has(p, SLOT_Z) || has(p, SLOT_SCALE_D) || has(p, SLOT_AMAX);
    if (!had_some) return false;
    operand *d = &p->operands[SLOT_D];
    weft_type type = type_bits(d->type) < 16 ? WEFT_BF16 : d->type;
    if (p->gate || type != d->type) {
        *d = dense_operand(type, MAX_ALIGNMENT, (extents){p->batches, p->heads, p->m, p->n}, p->n);
        p->c_is_d = false;
    }
    p->activation = p->gate = p->backward = p->computes_scale_d = 0;
    p->operands[SLOT_Z] = p->operands[SLOT_SCALE_D] = p->operands[SLOT_AMAX] = (operand){0};
    if (addends_too) p->operands[SLOT_C] = p->operands[SLOT_BIAS] = (operand){0};
    problem_normalise(p);
    return true;
}

// The pass reads the matmul's output and whatever the matmul no longer does, and writes the real outputs.
static double pass_bytes(const problem *whole, const problem *stripped) {
    extents d = stored_extents(stripped, SLOT_D);
    double between = (double)bytes_of(stripped->operands[SLOT_D].type, d.batches * d.heads * d.rows * d.cols);
    return problem_bytes(whole) - problem_bytes(stripped) + 2 * between;
}

// A CPU's library has no narrow types, so its f32 of the same shape is the mark. False if nothing is narrow.
static bool widen_to_f32(problem *p) {
    if (type_bits(p->operands[SLOT_A].type) >= 32 || has(p, SLOT_SCALE_A) || has(p, SLOT_SCALE_B))
        return false;
    for (slot s = SLOT_A; s <= SLOT_BIAS; s++) {
        if (!has(p, s)) continue;
        p->operands[s].type = WEFT_F32;
        p->operands[s].address = MAX_ALIGNMENT;
        p->operands[s].nibble = 0;
    }
    problem_normalise(p);
    return true;
}

static weft_status reopen_on(rival *r, const problem *key, const trial *of_weft) {
    rival_close(r);
    TRY(trial_new(of_weft->queue, key, &of_weft->recipe, &r->own));
    return open_on(r, &r->own);
}

weft_status rival_open(rival *r, const trial *of_weft, text *note) {
    *r = (rival){0};
    const device_model *model = &of_weft->queue->device->model;
    problem whole = key_of(&of_weft->call);
    bool is_matmul = whole.routine == ROUTINE_MATMUL;
    weft_status status = open_on(r, of_weft);
    bool is_widened = status == WEFT_UNSUPPORTED && is_matmul && !model->is_gpu && widen_to_f32(&whole);
    if (is_widened) status = reopen_on(r, &whole, of_weft);

    problem stripped = whole;
    for (int step = 0; step < 2 && status == WEFT_UNSUPPORTED && is_matmul && !whole.gradient; step++) {
        if (!strip_epilogue(&stripped, step == 1)) continue;
        status = reopen_on(r, &stripped, of_weft);
        r->extra_us = elementwise_us(pass_bytes(&whole, &stripped), model);
    }
    TRY(status);
    r->is_widened = is_widened;
    if (is_widened) text_add(note, "the vendor runs it in f32");
    if (whole.groups) text_add(note, "%sthe vendor makes one call for each group", note->length ? "; " : "");
    if (r->extra_us > 0)
        text_add(note, "%sthe vendor's time has %.2f us charged for an elementwise pass",
                 note->length ? "; " : "", r->extra_us);
    return WEFT_OK;
}
