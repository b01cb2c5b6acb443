#include "common/lt.h"

#include <string.h>

enum { SCALE_BLOCK = 128, ANY_ALIGNMENT = 256 };

bool new_lt_descriptor(void **descriptor, int compute, int scalar_type, int plain_op) {
    LOCKED;
    if (fault_is_due()) return false;
    lt_descriptor *made = *descriptor = new_object(LT_DESCRIPTOR, sizeof *made);
    made->compute = compute;
    made->scalar_type = scalar_type;
    made->plain_op = made->ops[0] = made->ops[1] = plain_op;
    made->epilogue = EPILOGUE_PLAIN;
    made->bias_type = made->aux_type = UNSET_TYPE;
    return true;
}

bool new_lt_layout(void **layout, int type, uint64_t rows, uint64_t cols, int64_t ld) {
    LOCKED;
    if (fault_is_due()) return false;
    REQUIRE(rows <= INT32_MAX && cols <= INT32_MAX && ld <= INT32_MAX, "sizes must fit 32 bits");
    REQUIRE(ld >= (int64_t)rows, "a leading dimension of %ld for %lu rows", ld, rows);
    lt_layout *made = *layout = new_object(LT_LAYOUT, sizeof *made);
    *made = (lt_layout){made->base, type, 1, (int64_t)rows, (int64_t)cols, ld, 0, 0};
    return true;
}

bool new_lt_preference(void **preference) {
    LOCKED;
    if (fault_is_due()) return false;
    lt_preference *made = *preference = new_object(LT_PREFERENCE, sizeof *made);
    made->reductions = UINT32_MAX;
    for (size_t i = 0; i < COUNT_OF(made->alignments); i++)
        made->alignments[i] = ANY_ALIGNMENT;
    return true;
}

const attribute *find_attribute(const attribute *table, size_t count, int id, size_t bytes) {
    for (const attribute *a = table; a < table + count; a++) {
        if (a->id != id) continue;
        REQUIRE(bytes == a->bytes, "attribute %d has %zu bytes, not %zu", id, a->bytes, bytes);
        return a;
    }
    VIOLATION("attribute %d is unknown, or not safe to use", id);
}

int set_attribute(void *to, const attribute *table, size_t count, int id, const void *value, size_t bytes) {
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, LT_OTHER_ERROR));
    memcpy((char *)to + find_attribute(table, count, id, bytes)->offset, value, bytes);
    return SUCCESS;
}

static scaling scaling_of(uint64_t address, int mode, int64_t lines, int64_t k) {
    int64_t padded_k_blocks = ((k - 1) / SCALE_BLOCK / 4 + 1) * 4;
    switch (mode) {
    case SCALE_TENSOR: return (scaling){{.address = address, .type = F32}, lines, k};
    case SCALE_VECTOR: return (scaling){{.address = address, .type = F32, .row_step = 1}, 1, k};
    case SCALE_1X128: return (scaling){column_major(address, F32, lines, 0, 0), 1, SCALE_BLOCK};
    case SCALE_128X128:
        return (scaling){column_major(address, F32, padded_k_blocks, 0, 1), SCALE_BLOCK, SCALE_BLOCK};
    default: VIOLATION("scale mode %d is not modelled", mode);
    }
}

static void add_epilogue(product *p, const lt_descriptor *d) {
    if (d->epilogue & EPILOGUE_BIAS) {
        REQUIRE(d->bias_type != UNSET_TYPE || !is_8_bit_float(p->a.type),
                "fp8 has a default bias type of its own");
        p->bias = (matrix){
            .address = d->bias, .type = d->bias_type == UNSET_TYPE ? p->d.type : d->bias_type, .row_step = 1};
    }
    if (d->epilogue & EPILOGUE_AUX) {
        REQUIRE(d->aux_ld >= p->m, "the auxiliary matrix's leading dimension is too small");
        p->aux = column_major(d->aux, d->aux_type == UNSET_TYPE ? p->d.type : d->aux_type, d->aux_ld,
                              d->aux_batch_step, 0);
    }
    if (d->epilogue == EPILOGUE_PLAIN || d->epilogue == EPILOGUE_BIAS) return;
    switch (d->epilogue & ~EPILOGUE_BIAS) {
    case EPILOGUE_RELU: p->activation = RELU; break;
    case EPILOGUE_GELU:
    case EPILOGUE_GELU | EPILOGUE_AUX: p->activation = GELU; break;
    default:
        REQUIRE(d->epilogue == EPILOGUE_GELU_GRADIENT, "epilogue %d is not modelled", d->epilogue);
        p->activation = GELU_GRADIENT;
    }
}

product lt_product(const void *descriptor, const void *const layouts[4], const uint64_t addresses[4]) {
    const lt_descriptor *d = live_object(descriptor, LT_DESCRIPTOR);
    const lt_layout *a = live_object(layouts[0], LT_LAYOUT), *out = live_object(layouts[3], LT_LAYOUT);
    const int ops[4] = {d->ops[0] - d->plain_op, d->ops[1] - d->plain_op};
    product p = {.m = out->rows, .n = out->cols, .k = ops[0] ? a->rows : a->cols, .batches = out->batches};
    const int64_t shapes[4][2] = {{p.m, p.k}, {p.k, p.n}, {p.m, p.n}, {p.m, p.n}};
    matrix *matrices[4] = {&p.a, &p.b, &p.c, &p.d};
    for (int i = 0; i < 4; i++) {
        const lt_layout *l = live_object(layouts[i], LT_LAYOUT);
        REQUIRE(l->rows == shapes[i][ops[i] != 0] && l->cols == shapes[i][ops[i] == 0] &&
                    l->batches == p.batches,
                "the shape of %c disagrees with the others", 'A' + i);
        REQUIRE(l->order == 0, "%c is in row order, which is not safe to use", 'A' + i);
        REQUIRE(l->batch_step >= 0, "%c has a negative batch stride", 'A' + i);
        *matrices[i] = column_major(addresses[i], l->type, l->ld, l->batch_step, ops[i]);
    }
    REQUIRE(p.c.type == p.d.type, "C and D have different types");
    p.scale_a = scaling_of(d->scales[0], d->scale_modes[0], p.m, p.k);
    p.scale_b = scaling_of(d->scales[1], d->scale_modes[1], p.n, p.k);
    REQUIRE(p.batches == 1 || (d->scale_modes[0] == SCALE_TENSOR && d->scale_modes[1] == SCALE_TENSOR),
            "no layout is documented for the scales of a batch");
    REQUIRE(is_8_bit_float(p.a.type) || (!d->scales[0] && !d->scales[1]), "only fp8 takes scales");
    add_epilogue(&p, d);
    return p;
}

void lt_complete(product *p, const void *descriptor, const void *alpha, const void *beta) {
    const lt_descriptor *d = descriptor;
    REQUIRE(alpha && beta && p->a.address && p->b.address && p->c.address && p->d.address,
            "a pointer is NULL");
    REQUIRE((d->bias || !(d->epilogue & EPILOGUE_BIAS)) && (d->aux || !(d->epilogue & EPILOGUE_AUX)),
            "the epilogue lacks its pointer");
    for (int i = 0; i < 2; i++)
        REQUIRE(d->scales[i] || d->scale_modes[i] == SCALE_TENSOR, "a scale mode lacks its pointer");
    REQUIRE(p->c.address != p->d.address ||
                (p->c.col_step == p->d.col_step && p->c.batch_step == p->d.batch_step),
            "C is D, with another layout");
    p->alpha = read_number(alpha, d->scalar_type);
    p->beta = read_number(beta, d->scalar_type);
    counts.lt_calls++;
}
