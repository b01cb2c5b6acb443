// The native handles, and questions about cuBLASLt's algorithms.
#include "cuda/native.h"

#include "cuda/cublas/cublas.h"
#include "cuda/cublas/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ALGORITHMS = 1024, MAX_LIST = 4096, A_LIST = 0 };

static const struct {
    const char *name;
    int attribute;
    size_t bytes;
} CAPABILITIES[] = {
    {"tiles", CUBLASLT_ALGO_CAP_TILE_IDS, A_LIST},
    {"stages", CUBLASLT_ALGO_CAP_STAGES_IDS, A_LIST},
    {"splitk", CUBLASLT_ALGO_CAP_SPLITK_SUPPORT, 4},
    {"reductions", CUBLASLT_ALGO_CAP_REDUCTION_SCHEME_MASK, 4},
    {"swizzle", CUBLASLT_ALGO_CAP_CTA_SWIZZLING_SUPPORT, 4},
    {"max_option", CUBLASLT_ALGO_CAP_CUSTOM_OPTION_MAX, 4},
    {"numerics", CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS, 8},
    // The library's A and B are the other way round.
    {"align_a", CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES, 4},
    {"align_b", CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES, 4},
    {"align_c", CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES, 4},
    {"align_d", CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES, 4},
    {"epilogues", CUBLASLT_ALGO_CAP_EPILOGUE_MASK, 4},
    {"batches", CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT, 4},
    {"separate_c", CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT, 4},
    {"triangles", CUBLASLT_ALGO_CAP_UPLO_SUPPORT, 4},
    {"custom_order", CUBLASLT_ALGO_CAP_CUSTOM_MEMORY_ORDER, 4},
    {"pointer_modes", CUBLASLT_ALGO_CAP_POINTER_MODE_MASK, 4},
    {"negative_ld", CUBLASLT_ALGO_CAP_LD_NEGATIVE, 4},
    {"pointer_arrays", NEW_CAP_POINTER_ARRAYS, 4},
    {"emulation", NEW_CAP_EMULATION, 4},
};

static weft_status give_handle(const queue *q, native_handle which, void **handle) {
    switch (which) {
    case NATIVE_CUBLAS: return cublas_callers_handle(q, handle);
    case NATIVE_CUBLASLT: return cublaslt_handle(q, handle);
    default: *handle = which == NATIVE_STREAM ? q->stream : cuda_of(q)->context; return WEFT_OK;
    }
}

static void list_add(value_list *list, int64_t value) {
    if (list->count < list->capacity) list->values[list->count] = value;
    list->count++;
}

// A call with these types and no sizes, and the handle to ask about it.
static weft_status call_with_types(const queue *q, weft_cublaslt_types types, lt_call *call, void **handle) {
    const device_model *model = &q->device->model;
    if (!is_known_type((int)types.a) || !is_known_type((int)types.b) || !is_known_type((int)types.d))
        return REFUSE("types has a = %d, b = %d and d = %d, but each must be a weft_type", types.a, types.b,
                      types.d);
    if (!blas_takes_inputs(cublas_gemm_types(model), types.a, types.b) || !blas_writes(types.a, types.d))
        return FAIL(WEFT_UNSUPPORTED, "on this card weft has cuBLASLt multiply no %s and %s into %s",
                    TYPES[types.a].name, TYPES[types.b].name, TYPES[types.d].name);

    problem p = {.alpha = {1, 0}, .operands = {[SLOT_A].type = types.a, [SLOT_D].type = types.d}};
    *call = (lt_call){.gemm = {.a.type = types.b, .b.type = types.a, .c.type = types.d, .d.type = types.d},
                      .compute = compute_mode_for(&p, 0)};
    if (types.compute) {
        settings given = {0};
        TRY(setting_parse(cublaslt_solver.name, CUBLASLT_SPECS, "compute", types.compute, &given));
        call->compute = (compute_mode)given.values[LT_COMPUTE];
        p.precision = (uint16_t)~WEFT_NATIVE; // Only running needs a permission.
        const char *why = compute_mode_why_not(&p, cublas_compute_modes(model), call->compute);
        if (why) return FAIL(WEFT_UNSUPPORTED, "%s", why);
    }
    return cublaslt_handle(q, handle);
}

static weft_status list_algorithms(const queue *q, weft_cublaslt_types types, value_list *list) {
    lt_call call;
    void *handle = NULL;
    TRY(call_with_types(q, types, &call, &handle));
    const int *codes = CUBLAS_CODES.types;
    int ids[MAX_ALGORITHMS];
    int count = 0;
    int code = cublaslt.list_algorithms(
        handle, CUBLAS_CODES.compute[call.compute], codes[compute_scalar_type(call.compute, types.a)],
        codes[types.b], codes[types.a], codes[types.d], codes[types.d], MAX_ALGORITHMS, ids, &count);
    if (code) return cublas_failure(code, "listing its algorithms");
    for (int i = 0; i < count; i++)
        list_add(list, ids[i]);
    return WEFT_OK;
}

static const char *capability_name(size_t index) {
    return index < COUNT_OF(CAPABILITIES) ? CAPABILITIES[index].name : NULL;
}

static const char *setting_name(size_t index) {
    return index < SETTING_COUNT ? CUBLASLT_SPECS[index].name : NULL;
}

static weft_status find_name(const char *(*name_at)(size_t), const char *name, size_t *index) {
    char buffer[MESSAGE_BYTES];
    text names = text_over(buffer, sizeof buffer);
    for (*index = 0; name_at(*index); ++*index) {
        if (strcmp(name_at(*index), name) == 0) return WEFT_OK;
        text_add(&names, "%s%s", *index ? ", " : "", name_at(*index));
    }
    return REFUSE("name is '%s', but must be one of %s", name, buffer);
}

static int read_capability(const void *algorithm, int attribute, size_t bytes, value_list *list) {
    size_t written = 0;
    if (bytes != A_LIST) {
        int64_t value = 0;
        int code = cublaslt.capability(algorithm, attribute, &value, bytes, &written);
        if (!code) list_add(list, value);
        return code;
    }
    uint32_t values[MAX_LIST];
    int code = cublaslt.capability(algorithm, attribute, NULL, 0, &bytes);
    if (!code && bytes > sizeof values) code = CUBLAS_STATUS_NOT_SUPPORTED;
    if (!code && bytes) code = cublaslt.capability(algorithm, attribute, values, bytes, &written);
    for (size_t i = 0; !code && i < written / sizeof *values; i++)
        list_add(list, values[i]);
    return code;
}

static weft_status give_capability(const queue *q, weft_cublaslt_types types, int64_t id, const char *name,
                                   value_list *list) {
    size_t index = 0;
    lt_call call;
    void *handle = NULL;
    lt_choice choice = {0};
    TRY(find_name(capability_name, name, &index));
    TRY(call_with_types(q, types, &call, &handle));
    if (id < 0 || id > INT32_MAX || cublaslt_new_algorithm(handle, &call, id, choice.algorithm))
        return FAIL(WEFT_UNSUPPORTED, "cuBLASLt has no algorithm %" PRId64 " for these types", id);
    if (read_capability(choice.algorithm, CAPABILITIES[index].attribute, CAPABILITIES[index].bytes, list))
        return FAIL(WEFT_UNSUPPORTED, "this release of cuBLASLt does not give the capability %s", name);
    return WEFT_OK;
}

static weft_status read_setting(const char *solver_name, const char *name, int64_t *value) {
    static const char prefix[] = "cublaslt:";
    size_t index = 0;
    TRY(find_name(setting_name, name, &index));
    char words[MAX_SOLVER_NAME + 1];
    if (strncmp(solver_name, prefix, strlen(prefix)) != 0 || strlen(solver_name) > MAX_SOLVER_NAME)
        return REFUSE("solver is '%.64s', but must be '%s' and its settings", solver_name, prefix);
    (void)snprintf(words, sizeof words, "%s", solver_name + strlen(prefix));

    settings given = {0};
    for (char *rest = words; rest;) {
        char *text_value = strsep(&rest, ",");
        const char *key = strsep(&text_value, "=");
        if (strcmp(key, "fit") != 0)
            TRY(setting_parse(cublaslt_solver.name, CUBLASLT_SPECS, key, text_value ? text_value : "",
                              &given));
    }
    bool is_implied =
        setting_given(&given, SETTING_ALGO) && (cublaslt_settings_of(OF_ALGORITHM) & BIT(index));
    if (!setting_given(&given, (int)index) && !is_implied)
        return REFUSE("solver '%s' does not set %s", solver_name, name);
    *value = setting_given(&given, (int)index) ? given.values[index] : cublaslt_usual_value((int)index);
    return WEFT_OK;
}

const cuda_native CUDA_NATIVE = {
    .handle = give_handle,
    .algorithms = list_algorithms,
    .capability = give_capability,
    .setting = read_setting,
    .capability_name = capability_name,
    .setting_name = setting_name,
};
