// A solver is one of weft's kernels or a vendor's call. The planner asks what it needs, fits the problem to
// that (plan/fit.h), and from then on shows it only the fitted problem, its "core".
//
// Solvers see a problem with row-major output where there is a choice, with axes folded, and never a
// trivial one. `needs`, `estimate` and `prepare` see keys; `run` sees real addresses and scalars.
#ifndef WEFT_CORE_SOLVER_H
#define WEFT_CORE_SOLVER_H

#include "core/backend.h"
#include "core/settings.h"
#include "core/shape.h"

typedef enum order_need {
    ORDER_ANY,    // Any strides.
    ORDER_EITHER, // By rows or by columns, as leading_dimension accepts, with batch strides of 0 or more.
    ORDER_ROWS,
    ORDER_COLUMNS,
} order_need;

typedef enum conjugate_need {
    CONJUGATE_NEVER,
    CONJUGATE_BY_COLUMNS, // As in BLAS, which conjugates only what it transposes.
    CONJUGATE_ANY,
} conjugate_need;

// Zero takes the operand as it is, if it is not conjugated.
typedef struct operand_need {
    weft_type type;
    order_need order;
    conjugate_need conjugate;
    int alignment; // As operand_alignment measures it.
    // The leading dimension is the line's length, rounded up to this many elements, with batches back to
    // back.
    int packed;
    // A scale or the bias has a value for each row of A, or for each column of B or D.
    bool no_broadcast;
} operand_need;

typedef struct needs {
    // A, B, their scales and the bias are staged where they fall short. Where C, D or z does, or where
    // `epilogue` is false, the core is the bare product into `sums_type` and a finish pass does the rest.
    // Maps and reductions are never staged: `needs` just accepts or declines them.
    operand_need operands[SLOT_COUNT];
    bool epilogue;              // The solver does this problem's whole epilogue.
    bool scales;                // It applies scale_a and scale_b even in a bare product.
    bool c_in_d;                // It reads C from D, so a separate C is copied there first.
    bool heads;                 // It takes both batch axes.
    bool groups;                // It takes group offsets.
    weft_type sums_type;        // Default: i32 for integer sums, else the arithmetic's type.
    int k_multiple, n_multiple; // Met by padding with zeros.
    // Limits that panels are cut to meet. 0: none.
    int64_t max_size; // On m, n and k.
    int64_t max_batches;
    int64_t max_matrix_bytes; // On the memory that one batch of A, B, C, D or z spans.
    int64_t max_ld_bytes;     // Met by staging.
    uint64_t scratch_wish;    // Kept free of panels where the limit allows.
} needs;

typedef struct estimate {
    double us;
    double waves; // 0 if unknown.
    uint64_t scratch;
} estimate;

// A solver's offer for one core: the settings that the caller pinned, and then those that it chose.
typedef struct offer {
    settings settings;
    estimate estimate;
    uint64_t scratch_limit;
} offer;

struct solver {
    const char *name;
    bool is_vendor;
    // Names of the ways to fit a problem to it, NULL-ended. Each is a candidate: `name:fit=aligned`.
    // NULL: one way.
    const char *const *fits;
    const setting_spec *settings; // Ended by a NULL name. NULL: none.

    // These two are pure: they load nothing, and return NULL or the reason for declining.
    const char *(*needs)(const problem *, const device_model *, int fit, needs *);
    const char *(*estimate)(const problem *core, const device_model *, offer *);

    // Optional and pure, and asked before `needs`, so it must be cheap. A time that no estimate for this
    // problem is under, with any fit and settings. The planner asks nothing more of a solver that can't win.
    double (*least_us)(const problem *, const device_model *);

    // Optional and pure. Whether it takes this invariant problem, whatever its m, strides and alignment.
    // All of a back end's solvers that say so must give the same bits. The others are not asked.
    bool (*is_invariant)(const problem *, const device_model *);

    // Optional. Other settings worth trying within `base`'s, best first.
    int (*variants)(const queue *, const problem *core, const offer *base, offer *variants, int capacity);
    // Optional. Loads and chooses what `run` needs, and may refine the offer. It must not spoil a capture.
    // WEFT_UNSUPPORTED declines. Panels at an edge are prepared separately.
    weft_status (*prepare)(const queue *, const problem *core, offer *, void **state);
    // Any number of threads may run one state at once. The queue has offer->estimate.scratch bytes.
    weft_status (*run)(const queue *, const problem *core, const offer *, void *state);
    void (*release)(device *, void *state); // Optional. Work that used the state may still be in flight.
    bool any_shape; // What `prepare` made serves cores of any m, so that the host can loop over groups.
};

#endif
