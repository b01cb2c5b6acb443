// An Lt library's descriptors for one call, its heuristic, and the launch.
#include "gpu/lt.h"

#include "gpu/device.h"

#include <stdatomic.h>

enum { LAYOUT_A, LAYOUT_B, LAYOUT_C, LAYOUT_D };

static weft_status checked(const lt_matmul *m, int code, const char *what) {
    return code ? m->vendor->failure(code, what) : WEFT_OK;
}

// Sets attributes one after another, and keeps the first failure.
typedef struct setter {
    int (*set)(void *object, int attribute, const void *value, size_t bytes);
    void *object;
    int code;
} setter;

static void set_32(setter *s, int attribute, int32_t value) {
    if (!s->code) s->code = s->set(s->object, attribute, &value, sizeof value);
}

static void set_64(setter *s, int attribute, int64_t value) {
    if (!s->code) s->code = s->set(s->object, attribute, &value, sizeof value);
}

// `o` is rows x cols after its op.
static int new_layout(const lt_matmul *m, const blas_operand *o, int64_t rows, int64_t cols, void **layout) {
    const lt_codes *codes = m->vendor->codes;
    bool is_plain = o->op == BLAS_PLAIN;
    int code = m->vendor->calls->new_layout(layout, codes->types[o->type], (uint64_t)(is_plain ? rows : cols),
                                            (uint64_t)(is_plain ? cols : rows), o->ld);
    setter s = {m->vendor->calls->set_layout, *layout, code};
    if (m->call.gemm.batches > 1) {
        set_32(&s, codes->batch_count, (int32_t)m->call.gemm.batches);
        set_64(&s, codes->batch_stride, o->batch_stride);
    }
    return s.code;
}

static int set_pointers(const lt_matmul *m, void *descriptor, const problem *p) {
    setter s = {m->vendor->calls->set_matmul, descriptor, 0};
    for (int i = 0; i < LT_POINTER_COUNT; i++)
        if (m->call.sources[i] != SLOT_COUNT)
            set_64(&s, m->vendor->codes->pointers[i], (int64_t)p->operands[m->call.sources[i]].address);
    return s.code;
}

static int new_descriptor(lt_matmul *m, void **descriptor) {
    const lt_vendor *vendor = m->vendor;
    const lt_codes *codes = vendor->codes;
    const lt_call *call = &m->call;
    weft_type scalar_type = compute_scalar_type(call->compute, call->gemm.a.type);
    int code =
        vendor->calls->new_matmul(descriptor, codes->compute[call->compute], codes->types[scalar_type]);
    setter s = {vendor->calls->set_matmul, *descriptor, code};
    set_32(&s, codes->op[0], codes->ops[call->gemm.a.op]);
    set_32(&s, codes->op[1], codes->ops[call->gemm.b.op]);
    for (int i = 0; i < 2; i++)
        if (call->scaling[i] != LT_SCALE_TENSOR)
            set_32(&s, codes->scale_mode[i], codes->scalings[call->scaling[i]]);
    if (call->epilogue) set_32(&s, codes->epilogue, codes->epilogues[call->epilogue]);
    if (call->epilogue & LT_BIAS) set_32(&s, codes->bias_type, codes->types[call->bias_type]);
    if (call->aux_ld) set_64(&s, codes->aux_ld, call->aux_ld);
    if (call->aux_batch_stride) set_64(&s, codes->aux_batch_stride, call->aux_batch_stride);
    return s.code || !vendor->extend_descriptor ? s.code : vendor->extend_descriptor(m, *descriptor);
}

weft_status lt_matmul_open(lt_matmul *m, const problem *p) {
    const blas_call *gemm = &m->call.gemm;
    void *descriptor = NULL;
    int code = new_descriptor(m, &descriptor);
    atomic_init(&m->descriptor, descriptor);
    // The heuristic looks at how the pointers are aligned, which a key's addresses show as well.
    if (!code) code = set_pointers(m, descriptor, p);
    if (!code) code = new_layout(m, &gemm->a, gemm->m, gemm->k, &m->layouts[LAYOUT_A]);
    if (!code) code = new_layout(m, &gemm->b, gemm->k, gemm->n, &m->layouts[LAYOUT_B]);
    if (!code) code = new_layout(m, &gemm->d, gemm->m, gemm->n, &m->layouts[LAYOUT_D]);
    if (m->call.in_place)
        m->layouts[LAYOUT_C] = m->layouts[LAYOUT_D];
    else if (!code)
        code = new_layout(m, &gemm->c, gemm->m, gemm->n, &m->layouts[LAYOUT_C]);
    return checked(m, code, "describing the matmul");
}

void lt_matmul_close(lt_matmul *m) {
    const lt_calls *calls = m->vendor->calls;
    void *descriptor = atomic_load(&m->descriptor);
    if (descriptor) calls->free_matmul(descriptor);
    for (int i = LAYOUT_A; i <= LAYOUT_D; i++)
        if (m->layouts[i] && !(i == LAYOUT_C && m->call.in_place)) calls->free_layout(m->layouts[i]);
    if (m->extra) m->vendor->free_extra(m->extra);
}

weft_status lt_matmul_ask(lt_matmul *m, void *handle, const problem *core, uint64_t workspace,
                          lt_choice *choices, int *count) {
    const lt_vendor *vendor = m->vendor;
    _Alignas(16) char results[LT_MAX_CHOICES * (sizeof choices->algorithm + sizeof(result_tail))] = {0};
    void *preference = NULL;
    int wanted = *count;
    int found = 0;
    *count = 0;
    TRY(checked(m, vendor->calls->new_preference(&preference), "making a preference"));
    setter s = {vendor->calls->set_preference, preference, 0};
    set_64(&s, vendor->codes->max_workspace, (int64_t)workspace);
    if (!s.code && vendor->extend_preference)
        s.code = vendor->extend_preference(handle, m, core, preference, results);
    if (!s.code)
        s.code = vendor->calls->heuristic(handle, m->descriptor, m->layouts[LAYOUT_A], m->layouts[LAYOUT_B],
                                          m->layouts[LAYOUT_C], m->layouts[LAYOUT_D], preference, wanted,
                                          results, &found);
    vendor->calls->free_preference(preference);
    // The libraries have several codes for "no kernel", so any but these two failures counts as that.
    weft_status status = checked(m, s.code, "the search for a kernel");
    if (status == WEFT_OUT_OF_MEMORY || status == WEFT_DEVICE_LOST) return status;

    size_t algorithm_bytes = vendor->codes->algorithm_bytes;
    for (int i = 0; !s.code && i < found; i++) {
        const char *result = results + (size_t)i * (algorithm_bytes + sizeof(result_tail));
        result_tail tail;
        memcpy(&tail, result + algorithm_bytes, sizeof tail);
        if (tail.state != 0 || tail.workspace > workspace) continue;
        choices[*count] = (lt_choice){.workspace = tail.workspace, .waves = tail.waves};
        memcpy(choices[(*count)++].algorithm, result, algorithm_bytes);
    }
    return WEFT_OK;
}

static int launch(const lt_matmul *m, void *handle, void *descriptor, const lt_choice *choice, const queue *q,
                  const problem *p) {
    const lt_call *call = &m->call;
    const operand *o = p->operands;
    weft_type scalar_type = compute_scalar_type(call->compute, call->gemm.a.type);
    blas_scalar alpha = blas_scalar_of(p->alpha, scalar_type);
    blas_scalar beta = blas_scalar_of(has(p, SLOT_C) ? p->beta : (host_number){0, 0}, scalar_type);
    bool swapped = call->gemm.swapped;
    return m->vendor->calls->matmul(handle, descriptor, &alpha, o[swapped ? SLOT_B : SLOT_A].address,
                                    m->layouts[LAYOUT_A], o[swapped ? SLOT_A : SLOT_B].address,
                                    m->layouts[LAYOUT_B], &beta, o[call->in_place ? SLOT_D : SLOT_C].address,
                                    m->layouts[LAYOUT_C], o[SLOT_D].address, m->layouts[LAYOUT_D],
                                    choice->algorithm, choice->workspace ? q->scratch : 0, choice->workspace,
                                    q->stream);
}

weft_status lt_matmul_run(lt_matmul *m, const lt_choice *choice, const queue *q, const problem *p) {
    void *handle = NULL;
    TRY(m->vendor->open(q, &handle));
    void *descriptor = atomic_exchange(&m->descriptor, NULL);
    int code = descriptor ? 0 : new_descriptor(m, &descriptor);
    bool is_complete = code == 0;
    if (!code) code = set_pointers(m, descriptor, p);
    if (!code) code = launch(m, handle, descriptor, choice, q, p);
    if (is_complete) descriptor = atomic_exchange(&m->descriptor, descriptor);
    if (descriptor) m->vendor->calls->free_matmul(descriptor);
    return gpu_vendor_status(q, checked(m, code, "the matmul"));
}
