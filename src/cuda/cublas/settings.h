// The settings of the solver `cublaslt`, and how each reaches the library.
#ifndef WEFT_CUDA_CUBLAS_SETTINGS_H
#define WEFT_CUDA_CUBLAS_SETTINGS_H

#include "cuda/cublas/library.h"

// Each row: index, name, least and greatest value or choices, owner, the library's attribute, and its type.
// clang-format off
#define CUBLASLT_SETTINGS(ROW)                                                                               \
    ROW(SETTING_ALGO, "algo", 0, INT32_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_ID, AS_32)              \
    ROW(SETTING_TILE, "tile", 0, UINT16_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_TILE_ID, AS_32)        \
    ROW(SETTING_STAGES, "stages", 0, UINT16_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_STAGES_ID, AS_32)  \
    ROW(SETTING_SPLITK, "splitk", INT16_MIN, INT16_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, AS_32) \
    ROW(SETTING_REDUCTION, "reduction", 0, 0, REDUCTIONS, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, AS_32) \
    ROW(SETTING_SWIZZLE, "swizzle", 0, 1, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, AS_32)     \
    ROW(SETTING_OPTION, "option", 0, INT32_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, AS_32) \
    ROW(SETTING_INNER, "inner", 0, UINT16_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, AS_16) \
    ROW(SETTING_CLUSTER, "cluster", 0, UINT16_MAX, NULL, OF_ALGORITHM, CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, AS_16) \
    ROW(SETTING_SEARCH, "search", 0, 0, SEARCHES, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_SEARCH_MODE, AS_32)    \
    ROW(SETTING_WAVES, "waves", 1, 1 << 24, NULL, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, AS_FLOAT) \
    ROW(SETTING_ALIGN_A, "align_a", 0, 0, ALIGNMENTS, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, AS_32) \
    ROW(SETTING_ALIGN_B, "align_b", 0, 0, ALIGNMENTS, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, AS_32) \
    ROW(SETTING_ALIGN_C, "align_c", 0, 0, ALIGNMENTS, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, AS_32) \
    ROW(SETTING_ALIGN_D, "align_d", 0, 0, ALIGNMENTS, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, AS_32) \
    ROW(SETTING_REDUCTIONS, "reductions", 0, 7, NULL, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, AS_32) \
    ROW(SETTING_NUMERICS, "numerics", 1, INT64_MAX, NULL, OF_PREFERENCE, CUBLASLT_MATMUL_PREF_IMPL_MASK, AS_64) \
    ROW(SETTING_FAST_ACCUM, "fast_accum", 0, 1, NULL, OF_MATMUL, CUBLASLT_MATMUL_DESC_FAST_ACCUM, AS_8)      \
    ROW(SETTING_SMS, "sms", 1, UINT16_MAX, NULL, OF_MATMUL, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, AS_32)     \
    ROW(SETTING_STRATEGY, "strategy", 0, 0, STRATEGIES, OF_EMULATION, NEW_EMULATION_STRATEGY, AS_32)         \
    ROW(SETTING_SPECIAL, "special", 0, 0, SPECIAL_VALUES, OF_EMULATION, NEW_EMULATION_SPECIAL_VALUES, AS_32) \
    ROW(SETTING_MANTISSA, "mantissa", 0, 0, MANTISSAS, OF_EMULATION, NEW_EMULATION_MANTISSA_CONTROL, AS_32)  \
    ROW(SETTING_MANTISSA_BITS, "mantissa_bits", 1, 2048, NULL, OF_EMULATION, NEW_EMULATION_MANTISSA_BITS, AS_32) \
    ROW(SETTING_MANTISSA_OFFSET, "mantissa_offset", -2048, 2048, NULL, OF_EMULATION, NEW_EMULATION_MANTISSA_OFFSET, AS_32)
// clang-format on

#define SETTING_INDEX(index, ...) index,
enum { LAST_SHARED_SETTING = LT_SHARED_SETTINGS - 1, CUBLASLT_SETTINGS(SETTING_INDEX) SETTING_COUNT };
#undef SETTING_INDEX

typedef enum setting_owner { OF_SOLVER, OF_ALGORITHM, OF_PREFERENCE, OF_MATMUL, OF_EMULATION } setting_owner;

enum { CUBLASLT_HOPPER_ALGORITHM = 66 };

extern const setting_spec CUBLASLT_SPECS[];

// An attribute's value in a new algorithm.
static inline int64_t cublaslt_usual_value(int index) {
    return index == SETTING_SPLITK;
}

// The set of an owner's settings, as in settings.given.
uint32_t cublaslt_settings_of(setting_owner owner);
// Sets each of the owner's given settings on the library's object. Returns the library's code.
int cublaslt_apply(const settings *s, setting_owner owner, void *object);
// An algorithm's whole configuration.
settings cublaslt_configuration(const void *algorithm);
// Partial sums of this scheme are as wide as the sums, or the call permits that they are not.
bool cublaslt_may_reduce(const lt_call *call, const problem *core, int64_t schemes);

// The hooks of lt_vendor with the same names.
const char *cublaslt_why_not_settings(const lt_call *call, const problem *core, const settings *given);
int cublaslt_extend_descriptor(lt_matmul *m, void *descriptor);
int cublaslt_extend_preference(void *handle, const lt_matmul *m, const problem *core, void *preference,
                               void *seed);
weft_status cublaslt_narrow(void *handle, const lt_matmul *m, const problem *core, lt_choice *choices,
                            int *count);
void cublaslt_pin(const lt_choice *choice, settings *s);

// The time of the kernel with this configuration, or NaN for one that is not modelled.
double cublaslt_tiled_us(const lt_call *call, const settings *kernel, const device_model *model);

// The algorithm with this id for a call's types, as the library first sets it up.
int cublaslt_new_algorithm(void *handle, const lt_call *call, int64_t id, void *algorithm);
// The numerical flags that would break the accuracy contract.
uint64_t cublaslt_forbidden_numerics(const lt_call *call, const problem *core);

#endif
