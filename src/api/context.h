// What a weft_context names, and a call's hold on it.
#ifndef WEFT_API_CONTEXT_H
#define WEFT_API_CONTEXT_H

#include "core/handles.h"
#include "plan/cache.h"

// Best first, NULL-ended.
extern const backend *const BACKENDS[];

typedef struct context {
    uint64_t handle;
    device *device;
    plan_cache *cache;
    struct wisdom *wisdom;
    char *filter;
    uint32_t precision;
    uint64_t scratch_limit;
    bool logs_plans;
    void **streams; // Guarded by lock_object(context).
    size_t stream_count;
} context;

// What an owned buffer's handle names.
typedef struct allocation {
    device *device;
    uint64_t address, bytes;
} allocation;

// Waits for the device first.
weft_status free_allocation(allocation *owned);

// What a plan's handle names.
typedef struct kept_plan {
    plan *plan;
    plan_request request;
    char solver[MAX_SOLVER_NAME + 1];
} kept_plan;

// A call holds each operand's buffer and the caller's scratch, or a plan.
enum { MAX_HELD = SLOT_COUNT + 2 };

typedef struct session {
    context *context;
    queue queue;
    plan_request request;
    visit visit;
    bool has_own_scratch;
    int held_count;
    uint64_t held[MAX_HELD];
} session;

typedef struct resolved_buffer {
    uint64_t address, bytes;
    bool is_host; // And so out of a GPU's reach.
    bool is_borrowed;
} resolved_buffer;

// Holds the context and enters its device. On success, session_end must follow.
weft_status session_begin(session *s, weft_context value, const char *function);
void session_end(session *s);
// Holds the object until the session ends. NULL if the handle is stale.
void *session_hold(session *s, uint64_t handle, handle_kind kind);
// Lets go of all but the first `count` handles.
void session_release(session *s, int count);
// A buffer's memory, after all the checks that don't depend on a view of it.
weft_status session_resolve(session *s, const char *name, const weft_buffer *buffer, resolved_buffer *memory);
weft_status session_refuse_capture(const session *s, const char *what);
// The same for what waits for the whole device, which would spoil another stream's capture too.
weft_status session_refuse_any_capture(const session *s, const char *what);
// The plan from the cache, to release after use. A new one is printed, if WEFT_LOG asks for that.
weft_status session_find_plan(session *s, const problem *call, plan **found, bool *is_new);
weft_status session_plan(session *s, const problem *call, plan **found);
weft_status session_run(session *s, const problem *call);

// Runs `work`, an expression that may use the session `s` that this declares, and returns its status.
#define RETURN_IN_SESSION(value, function, work)                                                             \
    do {                                                                                                     \
        session s;                                                                                           \
        TRY(session_begin(&s, value, function));                                                             \
        weft_status status_ = (work);                                                                        \
        session_end(&s);                                                                                     \
        return status_;                                                                                      \
    } while (0)

#endif
