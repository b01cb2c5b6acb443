// The solver on a GPU's Lt library, written once for cuBLASLt and hipBLASLt. A vendor fills in an lt_vendor,
// and its `solver` passes that to these functions, with BLAS_FITS as its fits.
#ifndef WEFT_GPU_LT_H
#define WEFT_GPU_LT_H

#include "gpu/calls.h"
#include "gpu/vendor.h"

// ---- A matmul in the library's terms ----

// An epilogue is a set of these. With neither activation, there is no LT_SAVE or LT_BACKWARD.
enum { LT_BIAS = 1, LT_RELU = 2, LT_GELU = 4, LT_SAVE = 8, LT_BACKWARD = 16, LT_EPILOGUE_COUNT = 32 };

typedef enum lt_scaling {
    LT_SCALE_TENSOR, // Also for no scale.
    LT_SCALE_VECTOR, // One for each row of op(a) or column of op(b).
    LT_SCALE_1X128,
    LT_SCALE_128X128,
    LT_SCALING_COUNT
} lt_scaling;

// The descriptor's pointers, with a and b as in the blas_call.
typedef enum lt_pointer { LT_TO_BIAS, LT_TO_AUX, LT_TO_SCALE_A, LT_TO_SCALE_B, LT_POINTER_COUNT } lt_pointer;

typedef struct lt_call {
    blas_call gemm;
    compute_mode compute;
    bool fast_sums; // fp8 sums are never moved to f32.
    int epilogue;
    weft_type bias_type;
    int64_t aux_ld, aux_batch_stride;
    lt_scaling scaling[2];
    slot sources[LT_POINTER_COUNT]; // SLOT_COUNT: none.
    bool in_place;                  // c is d, or is absent.
    int architecture;
    int sm_limit; // 0: none.
} lt_call;

// What the library offers on one device. Sets have a BIT() for each member.
typedef struct lt_features {
    uint32_t gemm_types; // Empty on a card that it does not support.
    uint32_t compute_modes;
    uint32_t scalings;
    uint32_t epilogues;       // BIT(LT_BIAS | LT_GELU) and so on. The plain one is always there.
    bool relu_keeps_nan;      // Else only the baseline fuses ReLU.
    uint64_t workspace_bytes; // What suits the card.
} lt_features;

// ---- The vendor's table ----

// The library's numbers. One that lt_features rules out is never used.
typedef struct lt_codes {
    int types[TYPE_COUNT];
    int ops[BLAS_OP_COUNT];
    int compute[COMPUTE_COUNT];
    int epilogues[LT_EPILOGUE_COUNT];
    int scalings[LT_SCALING_COUNT];
    // Attributes of the matmul. A scale mode is set only where it is not LT_SCALE_TENSOR.
    int op[2], scale_mode[2], pointers[LT_POINTER_COUNT], epilogue, bias_type, aux_ld, aux_batch_stride;
    int batch_count, batch_stride; // Of a layout.
    int max_workspace;             // Of the preference.
    size_t algorithm_bytes;        // The opaque start of a heuristic's result.
} lt_codes;

// The settings that every Lt solver's list starts with.
enum { LT_RANK, LT_WORKSPACE, LT_COMPUTE, LT_SHARED_SETTINGS };
enum { LT_MAX_CHOICES = 32 };
// clang-format off
#define LT_SHARED_SPECS                                                                                      \
    {"rank", 0, LT_MAX_CHOICES - 1, NULL}, {"workspace", 0, INT64_MAX, NULL}, {"compute", 0, 0, COMPUTE_CHOICES}
// clang-format on

// One of the library's algorithms, configured.
typedef struct lt_choice {
    uint64_t algorithm[8];
    uint64_t workspace;
    double waves;
} lt_choice;

// A call with its descriptors made.
typedef struct lt_matmul {
    const struct lt_vendor *vendor;
    lt_call call;
    settings settings;
    void *layouts[4];
    _Atomic(void *) descriptor; // It holds pointers, so a run takes it, or makes another while it is out.
    void *extra;                // The vendor's own.
} lt_matmul;

typedef struct lt_vendor {
    const lt_calls *calls; // Filled once `open` has succeeded.
    const lt_codes *codes;
    lt_features (*features)(const device_model *); // Pure.
    // Loads the library, and gives the handle to use on this queue. It is called for every run.
    // WEFT_UNSUPPORTED with the reason where there is none, or none can be made during this capture.
    weft_status (*open)(const queue *, void **handle);
    // Sets the message for a failed call, and gives the status for its code.
    weft_status (*failure)(int code, const char *what);

    // The rest are optional.
    // Pure. Why the call can't have the vendor's own settings.
    const char *(*why_not_settings)(const lt_call *, const problem *core, const settings *);
    // Why the loaded library would refuse this call or get it wrong.
    const char *(*why_not_call)(const lt_call *, const problem *core, const settings *);
    // Why the heuristic must not be asked on this queue just now.
    const char *(*why_not_now)(const queue *);
    // These set attributes of the vendor's own. `core` is NULL for the baseline, which no contract binds.
    // `seed` is the heuristic's LT_MAX_CHOICES results, which a search may start from.
    int (*extend_descriptor)(lt_matmul *, void *descriptor);
    int (*extend_preference)(void *handle, const lt_matmul *, const problem *core, void *preference,
                             void *seed);
    void (*free_extra)(void *extra);
    // Drops the heuristic's choices that are wrong or go against the settings, and may build one from the
    // settings. WEFT_UNSUPPORTED with the reason if none is left.
    weft_status (*narrow)(void *handle, const lt_matmul *, const problem *core, lt_choice *, int *count);
    // Gives the settings that pin a choice. Without it, `rank` does.
    void (*pin)(const lt_choice *, settings *);
    // What a choice is expected to take, or NaN. It refines the offer and may overrule the heuristic's order,
    // for which it needs `pin`.
    double (*choice_us)(const lt_call *, const lt_choice *, const device_model *);
} lt_vendor;

// ---- The solver ----

const char *lt_needs(const lt_vendor *, const problem *, const device_model *, int fit, needs *);
const char *lt_estimate(const lt_vendor *, const problem *core, const device_model *, offer *);
int lt_variants(const lt_vendor *, const queue *, const problem *core, const offer *base, offer *variants,
                int capacity);
weft_status lt_prepare(const lt_vendor *, const queue *, const problem *core, offer *, void **state);
// The solver's `run` and `release` as they are.
weft_status lt_run(const queue *, const problem *core, const offer *, void *state);
void lt_release(device *, void *state);

// ---- Its parts ----

// The call that is the whole problem, or why there is none. Pure.
const char *lt_call_of(const problem *p, const lt_features *, const device_model *, lt_call *);

// `m` has its vendor, call and settings. Close it even if this fails. `p` may be a key.
weft_status lt_matmul_open(lt_matmul *m, const problem *p);
void lt_matmul_close(lt_matmul *m);
// The heuristic's first `*count` choices or fewer, best first. `core` is NULL for the baseline.
weft_status lt_matmul_ask(lt_matmul *m, void *handle, const problem *core, uint64_t workspace,
                          lt_choice *choices, int *count);
weft_status lt_matmul_run(lt_matmul *m, const lt_choice *, const queue *, const problem *p);

// ---- Scales, which it applies to fp8 alone ----

// How it would apply scale_a and scale_b, in that order. False if it can't.
bool lt_scalings_of(const problem *p, const lt_features *, lt_scaling scalings[2]);
// The dense layout that it reads such a scale in.
operand_need lt_scale_need(slot which, lt_scaling);
bool lt_reads_scale(const problem *p, slot which, lt_scaling);

#endif
