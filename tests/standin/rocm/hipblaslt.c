// libhipblaslt. It has two kernels for a problem, of which the first splits long sums over a workspace.
#include "common/lt.h"
#include "common/streams.h"
#include "rocm/machine.h"

enum { ALLOC_FAILED = 2, EXECUTION_FAILED = 5, NOT_SUPPORTED = 7 };
enum { OP_N = 111, COMPUTE_32F = 2, COMPUTE_TF32 = 6, COMPUTE_32I = 9 };
enum { SPLIT_KERNEL = 1, WHOLE_KERNEL, SPLIT_FROM_K = 96, WORKSPACE_ALIGNMENT = 16 };

typedef struct lt_handle {
    object base;
    uint64_t synchroniser;
    bool has_user;
    void *user; // The stream whose kernels keep flags in the synchroniser.
} lt_handle;

typedef struct algorithm {
    int32_t kernel, unused[3];
    size_t workspace;
} algorithm;

typedef struct heuristic_result {
    algorithm algorithm;
    size_t workspace;
    int state;
    float waves;
    int reserved[4];
} heuristic_result;

// Left out, among others: device scalars (13), which it accepts and ignores, and 102 and 103, whose meaning
// changed in ROCm 7.
static const attribute DESCRIPTOR_ATTRIBUTES[] = {
    ATTRIBUTE(0, lt_descriptor, ops[0]),    ATTRIBUTE(1, lt_descriptor, ops[1]),
    ATTRIBUTE(2, lt_descriptor, epilogue),  ATTRIBUTE(3, lt_descriptor, bias),
    ATTRIBUTE(4, lt_descriptor, bias_type), ATTRIBUTE(5, lt_descriptor, scales[0]),
    ATTRIBUTE(6, lt_descriptor, scales[1]),
};
// Left out: the order (3), since row order is accepted and computed as column order.
static const attribute LAYOUT_ATTRIBUTES[] = {ATTRIBUTE(0, lt_layout, batches),
                                              ATTRIBUTE(1, lt_layout, batch_step)};
static const attribute PREFERENCE_ATTRIBUTES[] = {ATTRIBUTE(1, lt_preference, workspace)};

int hipblasLtCreate(void **handle) {
    uint64_t synchroniser = new_synchroniser();
    lt_handle *made = *handle = new_object(LT_HANDLE, sizeof *made);
    made->synchroniser = synchroniser;
    return SUCCESS;
}

int hipblasLtDestroy(void *handle) {
    free_synchroniser(((lt_handle *)live_object(handle, LT_HANDLE))->synchroniser);
    return end_object(handle, LT_HANDLE);
}

int hipblasLtMatmulDescCreate(void **descriptor, int compute, int scalar_type) {
    return new_lt_descriptor(descriptor, compute, scalar_type, OP_N) ? SUCCESS : ALLOC_FAILED;
}

int hipblasLtMatmulDescSetAttribute(void *descriptor, int id, const void *value, size_t bytes) {
    return SET_ATTRIBUTE(live_object(descriptor, LT_DESCRIPTOR), DESCRIPTOR_ATTRIBUTES, id, value, bytes);
}

int hipblasLtMatmulDescDestroy(void *descriptor) {
    return end_object(descriptor, LT_DESCRIPTOR);
}

int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t cols, int64_t ld) {
    return new_lt_layout(layout, type, rows, cols, ld) ? SUCCESS : ALLOC_FAILED;
}

int hipblasLtMatrixLayoutSetAttribute(void *layout, int id, const void *value, size_t bytes) {
    return SET_ATTRIBUTE(live_object(layout, LT_LAYOUT), LAYOUT_ATTRIBUTES, id, value, bytes);
}

int hipblasLtMatrixLayoutDestroy(void *layout) {
    return end_object(layout, LT_LAYOUT);
}

int hipblasLtMatmulPreferenceCreate(void **preference) {
    return new_lt_preference(preference) ? SUCCESS : ALLOC_FAILED;
}

int hipblasLtMatmulPreferenceSetAttribute(void *preference, int id, const void *value, size_t bytes) {
    return SET_ATTRIBUTE(live_object(preference, LT_PREFERENCE), PREFERENCE_ATTRIBUTES, id, value, bytes);
}

int hipblasLtMatmulPreferenceDestroy(void *preference) {
    return end_object(preference, LT_PREFERENCE);
}

static bool card_has_fp8(int type) {
    return type >= E4M3_FNUZ ? card_is("gfx94") : card_is("gfx95") || card_is("gfx12");
}

static bool is_supported(product *p, const lt_descriptor *d) {
    int a = p->a.type, b = p->b.type, out = p->d.type;
    REQUIRE(has_kernel_files(hipblasLtCreate, "hipblaslt", "HIPBLASLT_TENSILE_LIBPATH"),
            "it has no kernels for %s", card());
    REQUIRE(d->scalar_type == (d->compute == COMPUTE_32I ? I32 : F32),
            "the scale type does not suit the compute type");
    apply_matrix_kernels(p);
    if (d->compute == COMPUTE_32I) return a == I8 && b == I8 && out == I32 && d->epilogue == EPILOGUE_PLAIN;
    if (d->compute == COMPUTE_TF32) {
        p->input_digits = 11;
        return card_is("gfx94") && a == F32 && b == F32 && out == F32;
    }
    if (d->compute != COMPUTE_32F) return false;
    if (is_8_bit_float(a) || is_8_bit_float(b)) {
        REQUIRE(is_8_bit_float(a) && is_8_bit_float(b) && card_has_fp8(a) && card_has_fp8(b),
                "%s lacks this fp8 encoding", card());
        return out == F32 || is_16_bit(out);
    }
    if (a == BF16 && out == F32 && card_is("gfx90a")) return false;
    if ((d->epilogue & EPILOGUE_BIAS) && p->bias.type != out && p->bias.type != F32) return false;
    return a == b && (a == F32 || is_16_bit(a)) && (out == a || out == F32);
}

static size_t workspace_of(int kernel, const product *p) {
    return kernel == SPLIT_KERNEL ? 2 * (size_t)(p->m * p->n * p->batches) * sizeof(float) : 0;
}

int hipblasLtMatmulAlgoGetHeuristic(void *handle, void *descriptor, void *a, void *b, void *c, void *d,
                                    void *preference, int wanted, heuristic_result *results, int *count) {
    FAILS_WITH(vendor_fault(TAKES_MEMORY, ALLOC_FAILED, EXECUTION_FAILED));
    local_object(handle, LT_HANDLE);
    const lt_preference *wishes = live_object(preference, LT_PREFERENCE);
    product p = lt_product(descriptor, (const void *[]){a, b, c, d}, (uint64_t[4]){0});
    REQUIRE(wishes->workspace <= (card_is("gfx9") ? 32U : 4U) << 20 || setting("STANDIN_BENCHMARK", 0),
            "the workspace is more than suits the card");
    *count = 0;
    if (!is_supported(&p, descriptor) || heuristic_is_empty) return SUCCESS;
    for (int kernel = p.k < SPLIT_FROM_K ? WHOLE_KERNEL : SPLIT_KERNEL;
         kernel <= WHOLE_KERNEL && *count < wanted; kernel++)
        if (workspace_of(kernel, &p) <= wishes->workspace)
            results[(*count)++] =
                (heuristic_result){{kernel, {0}, wishes->workspace}, workspace_of(kernel, &p), .waves = 1};
    return SUCCESS;
}

// A benchmark replays one graph at a time. Other callers can't know what will run beside theirs.
static void use_synchroniser(lt_handle *h, void *stream) {
    if (setting("STANDIN_BENCHMARK", 0)) return;
    REQUIRE(!stream_is_capturing(stream) && (!h->has_user || h->user == stream),
            "streams or graphs that share a handle's synchroniser can hang");
    h->has_user = true;
    h->user = stream;
}

int hipblasLtMatmul(void *handle, void *descriptor, const void *alpha, uint64_t a, void *a_layout, uint64_t b,
                    void *b_layout, const void *beta, uint64_t c, void *c_layout, uint64_t d, void *d_layout,
                    const algorithm *chosen, uint64_t workspace, size_t workspace_bytes, void *stream) {
    FAILS_WITH(vendor_fault(ON_DEVICE | TAKES_MEMORY, ALLOC_FAILED, EXECUTION_FAILED));
    lt_handle *h = local_object(handle, LT_HANDLE);
    product p = lt_product(descriptor, (const void *[]){a_layout, b_layout, c_layout, d_layout},
                           (uint64_t[]){a, b, c, d});
    lt_complete(&p, descriptor, alpha, beta);
    REQUIRE(chosen && (chosen->kernel == SPLIT_KERNEL || chosen->kernel == WHOLE_KERNEL),
            "the algorithm is not from the heuristic");
    REQUIRE(workspace_bytes >= workspace_of(chosen->kernel, &p) && workspace % WORKSPACE_ALIGNMENT == 0,
            "the workspace is short or misaligned");
    if (!is_supported(&p, descriptor)) return NOT_SUPPORTED;
    if (chosen->kernel == SPLIT_KERNEL) use_synchroniser(h, stream);
    p.workspace = workspace;
    p.workspace_bytes = workspace_bytes;
    queue_product(stream, &p);
    return SUCCESS;
}
