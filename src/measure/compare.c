// Reads a trial's operands back, and compares them with the reference and with what they held before.
#include "measure/reference.h"

#include "core/spelling_form.h"
#include "measure/numbers.h"
#include "measure/sums.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAGE_BYTES = 16 << 10, SCAN_BYTES = 16 << 20, FINGERPRINT_PAGES = 64 };

// Holds all of a whole image, and one page of another.
typedef struct window {
    uint8_t *bytes;
    int64_t start, count;
} window;

typedef struct reader {
    const trial *t;
    window windows[SLOT_COUNT];
} reader;

static void reader_free(reader *from) {
    for (slot s = 0; s < SLOT_COUNT; s++)
        free(from->windows[s].bytes);
}

static weft_status look_at(reader *from, slot which, int64_t byte, window **seen) {
    const image *i = image_at(from->t, which);
    window *w = *seen = &from->windows[from->t->image_of[which]];
    if (w->bytes && byte >= w->start && byte < w->start + w->count) return WEFT_OK;
    int64_t total = bytes_of(i->type, i->elements), size = is_whole(i) ? larger(total, 1) : PAGE_BYTES;
    if (!w->bytes && !(w->bytes = malloc((size_t)size))) return OUT_OF_HOST_MEMORY();
    w->start = byte / size * size;
    w->count = smaller(size, total - w->start);
    return image_download(from->t, i, w->start, w->count, w->bytes);
}

static weft_status read_back(reader *from, slot which, position at, bool imaginary, double *x) {
    const image *i = image_at(from->t, which);
    int64_t part = element_index(from->t, which, at) * parts_of(i->type) + imaginary;
    int bits = type_bits(i->type) / parts_of(i->type);
    window *w;
    TRY(look_at(from, which, part * bits / 8, &w));
    *x = read_part(i->type, w->bytes, part - w->start * 8 / bits);
    return WEFT_OK;
}

void note_fault(verdict *found, const char *fault) {
    if (found->fault[0]) return;
    text to = text_over(found->fault, sizeof found->fault);
    text_add(&to, "%s", fault);
}

static text fault_at(verdict *found, const problem *p, slot which, position at) {
    text to = text_over(found->fault, sizeof found->fault);
    text_add(&to, "%s[%" PRId64 ", %" PRId64 "]", SLOT_WORDS[which], at.row, at.col);
    if (p->batches > 1 || p->groups)
        text_add(&to, " of %s %" PRId64, p->groups ? "group" : "batch", at.batch);
    if (p->heads > 1) text_add(&to, ", head %" PRId64, at.head);
    return to;
}

static bool allows(weft_type type, double low, double high, double x) {
    if (low == -INFINITY && high == INFINITY) return true;
    if (isnan(low)) return isnan(x) ? true : x == round_to_type(type, low);
    if (format_of(type)->is_unsigned && low < 0) { // Such a type drops the sign.
        double most = fmax(-low, high);
        low = fmax(-high, 0);
        high = most;
    }
    return (x >= low && x <= high) || (x >= round_to_type(type, low) && x <= round_to_type(type, high));
}

// D is judged by the scale that the run wrote, which is judged on its own.
static weft_status divide_by_computed_scale(reader *from, expectation *e) {
    double scale, slack = 2 * sum_epsilon(&from->t->call);
    TRY(read_back(from, SLOT_SCALE_D, e->at, false, &scale));
    if (e->low == -INFINITY && e->high == INFINITY) return WEFT_OK;
    e->low *= (e->low < 0 ? 1 + slack : 1 - slack) / scale;
    e->high *= (e->high < 0 ? 1 - slack : 1 + slack) / scale;
    e->truth /= scale;
    return WEFT_OK;
}

static weft_status verify_values(reader *from, const reference *r, verdict *found) {
    const problem *p = &from->t->call;
    double squares = 0;
    for (size_t i = 0; i < r->count; i++) {
        expectation e = r->items[i];
        if (e.slot == SLOT_D && p->computes_scale_d) TRY(divide_by_computed_scale(from, &e));
        double x;
        TRY(read_back(from, e.slot, e.at, e.imaginary, &x));
        if (!allows(p->operands[e.slot].type, e.low, e.high, x)) {
            text to = fault_at(found, p, e.slot, e.at);
            text_add(&to, "%s is %.17g, but should be %.17g", e.imaginary ? ", imaginary part," : "", x,
                     e.truth);
            if (isinf(e.high))
                text_add(&to, " or more");
            else if (e.high > e.low)
                text_add(&to, " within %.3g", (e.high - e.low) / 2);
            return WEFT_OK;
        }
        if (r->has_rms_rule && e.magnitude > 0) squares += pow((x - e.truth) / e.magnitude, 2);
    }
    if (!r->has_rms_rule) return WEFT_OK;
    found->rms = sqrt(squares / (double)r->count);
    if (found->rms > fmax(1.1 * r->loop_rms, 0x1p-24)) {
        text to = text_over(found->fault, sizeof found->fault);
        text_add(&to, "the RMS of error / |A||B| is %.3g, but a loop of fused multiply-adds has %.3g",
                 found->rms, r->loop_rms);
    }
    return WEFT_OK;
}

// Undoes the writes that the call may make, so that any difference left is a stray one.
// A sample can miss an element that was never written, so those are looked for on the way.
static void undo_writes(const trial *t, slot which, bool must_be_finite, uint8_t *bytes, verdict *found) {
    const image *i = image_at(t, which);
    bool takes_rows_whole =
        t->call.operands[which].col_stride == 1 && !t->call.triangle && i->type != WEFT_E2M1;
    walk w = walk_start(&t->call, which);
    int64_t run = takes_rows_whole ? w.size.cols : 1;
    if (takes_rows_whole) w.size.cols = 1;
    for (; !w.done; walk_next(&w)) {
        if (!is_in_use(t, which, w.at)) continue;
        int64_t index = element_index(t, which, w.at), byte = index * type_bits(i->type) / 8;
        for (int64_t col = 0; must_be_finite && col < run; col++) {
            if (!is_nan_part(i->type, bytes, (index + col) * parts_of(i->type))) continue;
            w.at.col += col * w.block_cols;
            text to = fault_at(found, &t->call, which, w.at);
            text_add(&to, " is NaN, or was not written");
            return;
        }
        if (i->type == WEFT_E2M1)
            bytes[byte] ^= (bytes[byte] ^ i->bytes[byte]) & (index % 2 ? 0xF0 : 0x0F);
        else
            memcpy(bytes + byte, i->bytes + byte, (size_t)bytes_of(i->type, run));
    }
}

static void find_stray_write(const trial *t, slot which, const uint8_t *seen, int64_t start, int64_t count,
                             verdict *found) {
    const image *i = image_at(t, which);
    int64_t period = larger(bytes_of(i->type, i->period), 1);
    if (is_whole(i) && memcmp(seen, i->bytes + start, (size_t)count) == 0) return;
    for (int64_t byte = start; byte < start + count && !found->fault[0]; byte++) {
        if (seen[byte - start] == i->bytes[byte % period]) continue;
        text to = text_over(found->fault, sizeof found->fault);
        text_add(&to, "a stray write changed the byte %" PRId64 " after the first element of %s",
                 byte - i->first * type_bits(i->type) / 8, SLOT_WORDS[which]);
    }
}

static weft_status verify_guards(const trial *t, slot which, verdict *found) {
    const image *i = image_at(t, which);
    const int64_t starts[] = {0, bytes_of(i->type, i->elements) - GUARD_BYTES};
    for (size_t end = 0; end < COUNT_OF(starts); end++) {
        uint8_t guard[GUARD_BYTES];
        TRY(image_download(t, i, starts[end], GUARD_BYTES, guard));
        find_stray_write(t, which, guard, starts[end], GUARD_BYTES, found);
    }
    return WEFT_OK;
}

// With no reference, nothing may have been written.
static weft_status verify_rest(reader *from, const reference *r, verdict *found) {
    const trial *t = from->t;
    for (slot s = 0; s < SLOT_COUNT && !found->fault[0]; s++) {
        const image *i = &t->images[s];
        if (!i->bytes) continue;
        if (!is_whole(i)) {
            TRY(verify_guards(t, s, found));
            continue;
        }
        window *w;
        TRY(look_at(from, s, 0, &w));
        if (r && i->is_output)
            undo_writes(t, s, r->is_sample && t->recipe.data <= DATA_IDENTITY, w->bytes, found);
        find_stray_write(t, s, w->bytes, 0, w->count, found);
    }
    return WEFT_OK;
}

weft_status trial_verify(const trial *t, const reference *r, verdict *found) {
    if (found->fault[0]) return WEFT_OK;
    reader from = {.t = t};
    weft_status status = r ? verify_values(&from, r, found) : WEFT_OK;
    if (status == WEFT_OK) status = verify_rest(&from, r, found);
    reader_free(&from);
    return status;
}

weft_status trial_verify_untouched(const trial *t, verdict *found) {
    return trial_verify(t, NULL, found);
}

// A large D is dense, and its elements are alike if its bytes equal themselves moved by one element.
static weft_status verify_all_alike(const trial *t, verdict *found) {
    const image *i = image_at(t, SLOT_D);
    int64_t size = bytes_of(i->type, 1), end = bytes_of(i->type, i->elements) - GUARD_BYTES;
    uint8_t *bytes = malloc(SCAN_BYTES);
    if (!bytes) return OUT_OF_HOST_MEMORY();
    weft_status status = WEFT_OK;
    for (int64_t start = GUARD_BYTES; start + size < end && status == WEFT_OK; start += SCAN_BYTES - size) {
        int64_t count = smaller(SCAN_BYTES, end - start);
        status = image_download(t, i, start, count, bytes);
        if (status != WEFT_OK || memcmp(bytes, bytes + size, (size_t)(count - size)) == 0) continue;
        text to = text_over(found->fault, sizeof found->fault);
        text_add(&to, "the elements of d differ among the %" PRId64 " bytes from byte %" PRId64, count,
                 start - GUARD_BYTES);
        break;
    }
    free(bytes);
    return status;
}

static weft_status verify_columns(reader *from, const double *values, int count, double error,
                                  verdict *found) {
    const trial *t = from->t;
    for (walk w = walk_start(&t->call, SLOT_D); !w.done; walk_next(&w)) {
        double x, wanted = values[w.at.col % count];
        TRY(read_back(from, SLOT_D, w.at, false, &x));
        if (!(fabs(x - wanted) <= error)) {
            text to = fault_at(found, &t->call, SLOT_D, w.at);
            text_add(&to, " is %.9g, but should be %.9g", x, wanted);
            return WEFT_OK;
        }
        if (!is_whole(image_at(t, SLOT_D))) return verify_all_alike(t, found);
    }
    return WEFT_OK;
}

weft_status trial_verify_columns(const trial *t, const double *values, int count, double error,
                                 verdict *found) {
    if (found->fault[0]) return WEFT_OK;
    reader from = {.t = t};
    weft_status status = verify_columns(&from, values, count, error, found);
    reader_free(&from);
    return status;
}

static weft_status hash_output(reader *from, slot which, generator *mixer) {
    const image *i = image_at(from->t, which);
    int pages = is_whole(i) ? 1 : FINGERPRINT_PAGES;
    for (int page = 0; page < pages; page++) {
        window *w;
        TRY(look_at(from, which, bytes_of(i->type, i->elements) / pages * page, &w));
        for (int64_t at = 0; at + 8 <= w->count; at += 8) { // Any bytes left over are guards.
            uint64_t word;
            memcpy(&word, w->bytes + at, sizeof word);
            mixer->state = random_bits(mixer) ^ word;
        }
    }
    return WEFT_OK;
}

weft_status trial_fingerprint(const trial *t, uint64_t *hash) {
    reader from = {.t = t};
    generator mixer = {0};
    weft_status status = WEFT_OK;
    for (slot s = 0; s < SLOT_COUNT && status == WEFT_OK; s++)
        if (t->images[s].is_output) status = hash_output(&from, s, &mixer);
    reader_free(&from);
    *hash = random_bits(&mixer);
    return status;
}
