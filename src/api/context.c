// Opening and closing contexts, and their streams.
#include "api/context.h"

#include "api/structs.h"
#include "core/locks.h"
#include "plan/wisdom.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const char *option_or_environment(const char *option, const char *variable) {
    const char *value = option ? option : getenv(variable);
    return value && *value ? value : NULL;
}

static weft_status open_best_device(int sm_limit, device **opened) {
    // Only the lack of a usable device moves on: a GPU that is there but fails must not go unnoticed.
    weft_status status = WEFT_NO_DEVICE;
    for (const backend *const *b = BACKENDS; *b && status == WEFT_NO_DEVICE; b++) {
        int count = 0;
        if ((*b)->count_devices(&count) == WEFT_OK) status = (*b)->open(0, sm_limit, opened);
    }
    return status;
}

static weft_status open_named_device(const char *name, int sm_limit, device **opened) {
    size_t length = strcspn(name, ":");
    char *end = NULL;
    long ordinal = name[length] ? strtol(name + length + 1, &end, 10) : 0;
    bool is_well_formed = !name[length] || (isdigit((unsigned char)name[length + 1]) && !*end);
    for (const backend *const *b = BACKENDS; *b && is_well_formed; b++) {
        if (strlen((*b)->name) != length || strncasecmp((*b)->name, name, length) != 0) continue;
        int count = 0;
        if ((*b)->count_devices(&count) != WEFT_OK)
            return FAIL(WEFT_NO_DEVICE, "no device '%s': %s", name, error_reason());
        if (ordinal >= count)
            return FAIL(WEFT_NO_DEVICE, "no device '%s': the last is %s:%d", name, (*b)->name, count - 1);
        return (*b)->open((int)ordinal, sm_limit, opened);
    }
    if (is_well_formed && length == strlen("cuda") && strncasecmp(name, "cuda", length) == 0)
        return FAIL(WEFT_NO_DEVICE, "no device '%s': this weft was built without nvcc", name);
    return REFUSE("device is '%.64s', but must be cpu, cuda or rocm, or one with its number, such as cuda:1",
                  name);
}

// A misspelt list would otherwise leave every problem to the slowest solver.
static weft_status check_filter(const char *filter) {
    if (strnlen(filter, MAX_SOLVER_NAME + 1) > MAX_SOLVER_NAME)
        return REFUSE("the list of solvers is longer than %d bytes", MAX_SOLVER_NAME);
    for (const backend *const *b = BACKENDS; *b; b++)
        for (const solver *const *s = (*b)->solvers; *s; s++)
            if (filter_allows(filter, (*s)->name)) return WEFT_OK;
    return REFUSE("the list of solvers is '%s', which leaves no solver of any device", filter);
}

static weft_status add_stream(context *c, void **stream) {
    TRY(c->device->services->new_stream(c->device, stream));
    lock_object(c);
    void **streams = reallocarray(c->streams, c->stream_count + 1, sizeof *streams);
    if (streams) (c->streams = streams)[c->stream_count++] = *stream;
    unlock_object(c);
    if (streams) return WEFT_OK;
    c->device->services->free_stream(c->device, *stream);
    return OUT_OF_HOST_MEMORY();
}

static void free_possessions(context *c) {
    device *on = c->device;
    // Retiring the buffers first waits for calls of other contexts that still use them.
    uint32_t cursor = 0;
    for (allocation *owned; c->handle && (owned = handle_retire_next(c->handle, HANDLE_BUFFER, &cursor));)
        (void)free_allocation(owned);
    (void)on->services->sync_device(on);
    cursor = 0;
    for (kept_plan *kept; c->handle && (kept = handle_retire_next(c->handle, HANDLE_PLAN, &cursor));
         free(kept))
        plan_release(on, kept->plan);
    plan_cache_free(c->cache, on);
    for (size_t i = 0; i < c->stream_count; i++)
        on->services->free_stream(on, c->streams[i]);
}

static void free_context(context *c) {
    if (c->device) {
        // A device that can't be entered is lost, but the host's memory is still to be freed.
        visit v;
        bool entered = c->device->services->enter(c->device, &v) == WEFT_OK;
        free_possessions(c);
        if (entered) c->device->services->leave(c->device, &v);
        c->device->services->close(c->device);
    }
    wisdom_free(c->wisdom);
    free(c->streams), free(c->filter), free(c);
}

static weft_status set_up(context *c, const weft_options *options, void **stream) {
    const char *name = option_or_environment(options->device, "WEFT_DEVICE");
    const char *filter = option_or_environment(options->solvers, "WEFT_SOLVERS");
    const char *log = option_or_environment(NULL, "WEFT_LOG");
    c->logs_plans = log && strcmp(log, "0") != 0;
    c->precision = options->precision;
    c->scratch_limit = DEFAULT_SCRATCH_LIMIT;
    TRY(check_precision(options->precision));
    TRY(read_limit("scratch_limit", &options->scratch_limit, &c->scratch_limit));
    if (options->sm_limit < 0) return REFUSE("sm_limit is %d, but must not be negative", options->sm_limit);
    if (filter) TRY(check_filter(filter));
    if (filter && !(c->filter = strdup(filter))) return OUT_OF_HOST_MEMORY();

    TRY(name ? open_named_device(name, options->sm_limit, &c->device)
             : open_best_device(options->sm_limit, &c->device));
    TRY(plan_cache_new(&c->cache));
    const char *tuned = option_or_environment(options->wisdom, "WEFT_WISDOM");
    if (tuned) TRY(wisdom_load(tuned, c->device, options->report, options->user, &c->wisdom));
    visit v;
    TRY(c->device->services->enter(c->device, &v));
    weft_status status = add_stream(c, stream);
    c->device->services->leave(c->device, &v);
    return status == WEFT_OK ? handle_new(HANDLE_CONTEXT, c, 0, &c->handle) : status;
}

weft_status weft_open_sized(weft_context *opened, const weft_options *options, size_t size) {
    error_begin("weft_open");
    if (!opened) return REFUSE("context is NULL");
    *opened = (weft_context){0};
    const weft_options defaults = {0};
    if (!options) options = &defaults, size = sizeof defaults;
    READ_STRUCT(weft_options, options, size);
    context *c = calloc(1, sizeof *c);
    if (!c) return OUT_OF_HOST_MEMORY();
    void *stream = NULL;
    weft_status status = set_up(c, options, &stream);
    if (status == WEFT_OK)
        *opened = (weft_context){.handle = c->handle, .stream = stream};
    else
        free_context(c);
    return status;
}

static weft_status refuse_closing_in_capture(weft_context value) {
    // The caller's own stream and scratch may be gone by now.
    weft_context plain = {.handle = value.handle};
    session s;
    TRY(session_begin(&s, plain, "weft_close"));
    weft_status status = session_refuse_any_capture(&s, "closing");
    session_end(&s);
    return status;
}

weft_status weft_close(weft_context value) {
    weft_status status = refuse_closing_in_capture(value);
    if (status == WEFT_STALE_HANDLE || status == WEFT_UNSUPPORTED) return status;
    context *c = handle_retire(value.handle, HANDLE_CONTEXT);
    if (!c) return FAIL(WEFT_STALE_HANDLE, "the context was closed");
    free_context(c);
    return WEFT_OK;
}

static weft_status describe(const session *s, weft_device_info *info, size_t size) {
    if (!info) return REFUSE("info is NULL");
    const device *on = s->queue.device;
    weft_device_info ours = {.memory_bytes = on->model.memory_bytes,
                             .processors = on->model.processors,
                             .is_gpu = on->model.is_gpu};
    text name = text_over(ours.name, sizeof ours.name), model = text_over(ours.model, sizeof ours.model);
    text_add(&name, "%s", on->backend->name);
    if (on->model.is_gpu) text_add(&name, ":%d", on->ordinal);
    text_add(&model, "%s", on->model.name);
    write_struct(info, size, &ours, sizeof ours);
    return WEFT_OK;
}

weft_status weft_describe_device_sized(weft_context value, weft_device_info *info, size_t size) {
    RETURN_IN_SESSION(value, "weft_describe_device", describe(&s, info, size));
}

static weft_status new_stream(const session *s, weft_context value, weft_context *on_new_stream) {
    if (!on_new_stream) return REFUSE("on_new_stream is NULL");
    TRY(add_stream(s->context, &value.stream));
    value.scratch = weft_no_buffer(); // Scratch is never shared between streams.
    *on_new_stream = value;
    return WEFT_OK;
}

weft_status weft_new_stream(weft_context value, weft_context *on_new_stream) {
    RETURN_IN_SESSION(value, "weft_new_stream", new_stream(&s, value, on_new_stream));
}

static weft_status sync_stream(const session *s) {
    TRY(session_refuse_capture(s, "a sync"));
    TRY(s->queue.device->services->sync_stream(&s->queue));
    if (!__atomic_exchange_n(s->queue.device->fault, 0, __ATOMIC_RELAXED)) return WEFT_OK;
    return REFUSE(
        "an earlier matmul had group_offsets that decrease or lie outside 0 to m, so its outputs are "
        "unspecified");
}

weft_status weft_sync(weft_context value) {
    RETURN_IN_SESSION(value, "weft_sync", sync_stream(&s));
}

static weft_status wait_for(session *s, weft_context other) {
    const context *c = session_hold(s, other.handle, HANDLE_CONTEXT);
    if (!c)
        return FAIL(WEFT_STALE_HANDLE, "the other context was %s", other.handle ? "closed" : "never opened");
    const device *here = s->queue.device, *there = c->device;
    if (!there->model.is_gpu) return WEFT_OK; // Its calls are complete on return.
    if (there->backend != here->backend || there->ordinal != here->ordinal)
        return REFUSE("the other context is on %s:%d, but must be on the same device; use weft_sync",
                      there->backend->name, there->ordinal);
    return here->services->wait_for(&s->queue, other.stream);
}

weft_status weft_wait_for(weft_context value, weft_context other) {
    RETURN_IN_SESSION(value, "weft_wait_for", wait_for(&s, other));
}
