// An attribute that weft does not know must be as a new descriptor has it. The library is asked which there
// are, so this holds for those that later releases add.
#include "lt.h"

enum { WORKSPACE_ALIGNMENT = 256, VECTOR_ALIGNMENT = 16 };

#define BIT(id) (UINT64_C(1) << (id))

static const uint64_t KNOWN_IN_MATMUL =
    BIT(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) | BIT(CUBLASLT_MATMUL_DESC_SCALE_TYPE) |
    BIT(CUBLASLT_MATMUL_DESC_POINTER_MODE) | BIT(CUBLASLT_MATMUL_DESC_TRANSA) |
    BIT(CUBLASLT_MATMUL_DESC_TRANSB) | BIT(CUBLASLT_MATMUL_DESC_EPILOGUE) |
    BIT(CUBLASLT_MATMUL_DESC_BIAS_POINTER) | BIT(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
static const uint64_t KNOWN_IN_LAYOUT =
    BIT(CUBLASLT_MATRIX_LAYOUT_TYPE) | BIT(CUBLASLT_MATRIX_LAYOUT_ORDER) | BIT(CUBLASLT_MATRIX_LAYOUT_ROWS) |
    BIT(CUBLASLT_MATRIX_LAYOUT_COLS) | BIT(CUBLASLT_MATRIX_LAYOUT_LD) |
    BIT(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) | BIT(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);

// One of the two is set.
typedef struct descriptor {
    cublasLtMatmulDesc_t matmul;
    cublasLtMatrixLayout_t layout;
} descriptor;

// With no bytes, it gives the attribute's size instead.
static bool ask(const lt_library *l, descriptor d, int id, uint64_t *value, size_t bytes, size_t *size) {
    *value = 0;
    if (!d.matmul && !d.layout) return false;
    return (d.matmul ? l->matmul_attribute(d.matmul, id, value, bytes, size)
                     : l->layout_attribute(d.layout, id, value, bytes, size)) == CUBLAS_STATUS_SUCCESS;
}

static bool learn(const lt_library *l, descriptor fresh, uint64_t known, attribute_table *table) {
    for (int id = 0; id < ATTRIBUTE_IDS; id++) {
        size_t bytes = 0, written = 0;
        uint64_t value = 0;
        if (!ask(l, fresh, id, &value, 0, &bytes)) continue;
        if (bytes > sizeof value || !ask(l, fresh, id, &value, bytes, &written)) return false;
        table->ids[table->count] = (uint8_t)id, table->bytes[table->count] = (uint8_t)bytes;
        table->defaults[table->count++] = value;
        if (id < 64) known &= ~BIT(id);
    }
    return !known;
}

lt_library lt_open(real_library *real) {
    lt_library l = {0};
    POINTER_TO(cublasLtMatmulDescCreate) new_matmul = NULL;
    POINTER_TO(cublasLtMatmulDescDestroy) free_matmul = NULL;
    POINTER_TO(cublasLtMatrixLayoutCreate) new_layout = NULL;
    POINTER_TO(cublasLtMatrixLayoutDestroy) free_layout = NULL;
    if (!FIND(real, new_matmul, cublasLtMatmulDescCreate) ||
        !FIND(real, free_matmul, cublasLtMatmulDescDestroy) ||
        !FIND(real, new_layout, cublasLtMatrixLayoutCreate) ||
        !FIND(real, free_layout, cublasLtMatrixLayoutDestroy) ||
        !FIND(real, l.matmul_attribute, cublasLtMatmulDescGetAttribute) ||
        !FIND(real, l.layout_attribute, cublasLtMatrixLayoutGetAttribute) ||
        !FIND(real, l.check, cublasLtMatmulAlgoCheck) ||
        !FIND(real, l.capability, cublasLtMatmulAlgoCapGetAttribute))
        return l;
    cublasLtMatmulDesc_t matmul = NULL;
    cublasLtMatrixLayout_t layout = NULL;
    l.is_complete = !new_matmul(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F) &&
                    !new_layout(&layout, CUDA_R_32F, 1, 1, 1) &&
                    learn(&l, (descriptor){.matmul = matmul}, KNOWN_IN_MATMUL, &l.of_matmuls) &&
                    learn(&l, (descriptor){.layout = layout}, KNOWN_IN_LAYOUT, &l.of_layouts);
    if (matmul) free_matmul(matmul);
    if (layout) free_layout(layout);
    return l;
}

// Fills in the known attributes, by their numbers. False if any other has been changed.
static bool read_attributes(const lt_library *l, descriptor d, uint64_t values[ATTRIBUTE_IDS]) {
    const attribute_table *table = d.matmul ? &l->of_matmuls : &l->of_layouts;
    uint64_t known = d.matmul ? KNOWN_IN_MATMUL : KNOWN_IN_LAYOUT;
    for (int i = 0; i < table->count; i++) {
        int id = table->ids[i];
        size_t written = 0;
        if (!ask(l, d, id, &values[id], table->bytes[i], &written)) return false;
        if (values[id] != table->defaults[i] && !(id < 64 && known & BIT(id))) return false;
    }
    return true;
}

static bool read_layout(const lt_library *l, cublasLtMatrixLayout_t layout, const void *data,
                        stored *matrix) {
    uint64_t of[ATTRIBUTE_IDS] = {0};
    if (!read_attributes(l, (descriptor){.layout = layout}, of)) return false;
    *matrix = (stored){.data = data,
                       .type = (cudaDataType)of[CUBLASLT_MATRIX_LAYOUT_TYPE],
                       .rows = (int64_t)of[CUBLASLT_MATRIX_LAYOUT_ROWS],
                       .cols = (int64_t)of[CUBLASLT_MATRIX_LAYOUT_COLS],
                       .ld = (int64_t)of[CUBLASLT_MATRIX_LAYOUT_LD],
                       .batches = (int64_t)of[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT],
                       .batch_stride = (int64_t)of[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET],
                       .by_rows = of[CUBLASLT_MATRIX_LAYOUT_ORDER] == CUBLASLT_ORDER_ROW};
    return matrix->by_rows || of[CUBLASLT_MATRIX_LAYOUT_ORDER] == CUBLASLT_ORDER_COL;
}

static bool set_epilogue(gemm *g, const uint64_t of[ATTRIBUTE_IDS]) {
    uint64_t epilogue = of[CUBLASLT_MATMUL_DESC_EPILOGUE],
             activation = epilogue & ~(uint64_t)CUBLASLT_EPILOGUE_BIAS;
    if (epilogue == CUBLASLT_EPILOGUE_DEFAULT) return true;
    if (!epilogue || g->d_by_rows || is_complex(g->d.type)) return false;
    if (activation == CUBLASLT_EPILOGUE_RELU) g->activation = WEFT_RELU;
    if (activation == CUBLASLT_EPILOGUE_GELU) g->activation = WEFT_GELU_TANH;
    if (activation && !g->activation) return false;
    if (!(epilogue & CUBLASLT_EPILOGUE_BIAS)) return true;
    int32_t bias_type = (int32_t)of[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE];
    return (bias_type == -1 || type_of(bias_type) == (weft_type)g->d.type) &&
           gemm_set_bias(g, (const void *)(uintptr_t)of[CUBLASLT_MATMUL_DESC_BIAS_POINTER]);
}

static bool describe(gemm *g, const lt_library *l, const lt_call *call) {
    uint64_t of[ATTRIBUTE_IDS] = {0};
    stored matrices[4];
    if (!read_attributes(l, (descriptor){.matmul = call->matmul}, of)) return false;
    for (int i = 0; i < 4; i++)
        if (!read_layout(l, call->layouts[i], call->matrices[i], &matrices[i])) return false;
    const stored *c = &matrices[2], *d = &matrices[3];
    if (c->data == d->data && (c->ld != d->ld || c->batch_stride != d->batch_stride)) return false;
    if ((uintptr_t)call->workspace % WORKSPACE_ALIGNMENT || (call->workspace_bytes && !call->workspace))
        return false;
    g->stream = call->stream;
    g->workspace = weft_device(call->workspace, call->workspace_bytes);

    uint64_t pointers = of[CUBLASLT_MATMUL_DESC_POINTER_MODE];
    return gemm_set_matrices(g, matrices, of[CUBLASLT_MATMUL_DESC_TRANSA], of[CUBLASLT_MATMUL_DESC_TRANSB]) &&
           gemm_set_compute_type(g, of[CUBLASLT_MATMUL_DESC_COMPUTE_TYPE]) &&
           type_of(of[CUBLASLT_MATMUL_DESC_SCALE_TYPE]) == g->scalar_type &&
           pointers <= CUBLASLT_POINTER_MODE_DEVICE &&
           gemm_set_scalars(g, call->alpha, call->beta, pointers == CUBLASLT_POINTER_MODE_DEVICE) &&
           set_epilogue(g, of);
}

// A call whose algorithm does not suit it must get cuBLASLt's refusal.
static bool algorithm_suits(const lt_library *l, const lt_call *call) {
    static const cublasLtMatmulAlgoCapAttributes_t ALIGNMENTS[] = {
        CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES, CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES};
    for (int i = 0; i < 4; i++) {
        uint32_t alignment = VECTOR_ALIGNMENT;
        size_t written = 0;
        if (call->algorithm &&
            l->capability(call->algorithm, ALIGNMENTS[i], &alignment, sizeof alignment, &written))
            return false;
        if (alignment && (uintptr_t)call->matrices[i] % alignment) return false;
    }
    if (!call->algorithm) return true;
    cublasLtMatmulHeuristicResult_t checked = {0};
    return !l->check(call->handle, call->matmul, call->layouts[0], call->layouts[1], call->layouts[2],
                     call->layouts[3], call->algorithm, &checked) &&
           checked.workspaceSize <= call->workspace_bytes;
}

// Ten attributes, where describing a call asks for about seventy.
static bool looks(interception *i, const lt_library *l, const lt_call *call) {
    enum { A, B, D = 3, ASKED = 9 };
    static const struct {
        uint8_t matrix, id, bytes;
    } SIZES[ASKED] = {{A, CUBLASLT_MATRIX_LAYOUT_TYPE, 4},       {A, CUBLASLT_MATRIX_LAYOUT_ROWS, 8},
                      {A, CUBLASLT_MATRIX_LAYOUT_COLS, 8},       {A, CUBLASLT_MATRIX_LAYOUT_LD, 8},
                      {B, CUBLASLT_MATRIX_LAYOUT_LD, 8},         {D, CUBLASLT_MATRIX_LAYOUT_ROWS, 8},
                      {D, CUBLASLT_MATRIX_LAYOUT_COLS, 8},       {D, CUBLASLT_MATRIX_LAYOUT_LD, 8},
                      {D, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 4}};
    uint64_t words[] = {[ASKED + 1] = (uintptr_t)call->handle,
                        low_bits(call->matrices[A]),
                        low_bits(call->matrices[B]),
                        low_bits(call->matrices[D])};
    size_t written = 0;
    for (int n = 0; n < ASKED; n++) {
        descriptor d = {.layout = call->layouts[SIZES[n].matrix]};
        if (!ask(l, d, SIZES[n].id, &words[n], SIZES[n].bytes, &written)) return false;
    }
    return ask(l, (descriptor){.matmul = call->matmul}, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &words[ASKED], 4,
               &written) &&
           intercept_looks(i, words, sizeof words / sizeof *words);
}

bool lt_take(interception *i, const lt_library *library, const lt_call *call) {
    if (!intercept_begin(i) || !library->is_complete || !call->handle || !looks(i, library, call))
        return false;
    if (!describe(&i->gemm, library, call) || !intercept_wants(i)) return false;
    if (algorithm_suits(library, call)) return intercept_run(i);
    i->verdict.outcome = NOT_COVERED;
    return false;
}
