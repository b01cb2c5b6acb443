// A call's hold on its context, its buffers and its device.
#include "api/context.h"

#include "api/structs.h"

#include <inttypes.h>
#include <stdio.h>

void *session_hold(session *s, uint64_t handle, handle_kind kind) {
    void *object = handle_hold(handle, kind);
    if (object) s->held[s->held_count++] = handle;
    return object;
}

void session_release(session *s, int count) {
    while (s->held_count > count)
        handle_let_go(s->held[--s->held_count]);
}

__attribute__((noinline)) static weft_status
resolve_owned(session *s, const char *name, const weft_buffer *buffer, resolved_buffer *memory) {
    const allocation *owned = session_hold(s, buffer->handle, HANDLE_BUFFER);
    if (!owned) return FAIL(WEFT_STALE_HANDLE, "%s's buffer was freed, or its context was closed", name);
    const device *here = s->queue.device, *there = owned->device;
    if (there->model.is_gpu && (there->backend != here->backend || there->ordinal != here->ordinal))
        return REFUSE("%s's buffer is on %s:%d, but the context is on %s:%d", name, there->backend->name,
                      there->ordinal, here->backend->name, here->ordinal);
    *memory = (resolved_buffer){owned->address, buffer->bytes < owned->bytes ? buffer->bytes : owned->bytes,
                                !there->model.is_gpu, false};
    return WEFT_OK;
}

HOT weft_status session_resolve(session *s, const char *name, const weft_buffer *buffer,
                                resolved_buffer *memory) {
    if (buffer->read_only > 1 || !is_all_zero(buffer->spare, sizeof buffer->spare))
        return REFUSE("%s's buffer was not made by weft_host, weft_device or weft_new", name);
    if (buffer->memory == WEFT_OWNED_MEMORY) return resolve_owned(s, name, buffer, memory);
    if (buffer->memory == WEFT_NO_MEMORY) return REFUSE("%s has no buffer", name);
    if (buffer->memory > WEFT_OWNED_MEMORY)
        return REFUSE("%s's buffer has memory %d, which is no weft_memory", name, buffer->memory);
    if (buffer->memory == WEFT_DEVICE_MEMORY && !s->queue.device->model.is_gpu)
        return REFUSE(
            "%s is in device memory, but the context is on the CPU; borrow host memory with weft_host", name);
    if (!buffer->data && buffer->bytes) return REFUSE("%s's buffer is NULL", name);
    *memory =
        (resolved_buffer){(uintptr_t)buffer->data, buffer->bytes, buffer->memory == WEFT_HOST_MEMORY, true};
    if (memory->bytes > UINT64_MAX - memory->address)
        return REFUSE("%s's buffer has %" PRIu64 " bytes, which run past the end of memory", name,
                      memory->bytes);
    return WEFT_OK;
}

static weft_status adopt_scratch(session *s, const weft_buffer *scratch) {
    resolved_buffer memory;
    TRY(session_resolve(s, "the scratch", scratch, &memory));
    const device *on = s->queue.device;
    if (scratch->read_only) return REFUSE("the scratch is read-only");
    if (memory.is_host && on->model.is_gpu)
        return REFUSE("the scratch is in host memory, but the context is on a GPU");
    const char *reason = memory.is_borrowed && memory.bytes && on->services->why_unreachable
                             ? on->services->why_unreachable(&s->queue, memory.address, memory.bytes)
                             : NULL;
    if (reason) return REFUSE("the scratch %s", reason);
    uint64_t skipped = -memory.address % MAX_ALIGNMENT;
    weft_limit usable = weft_at_most(memory.bytes > skipped ? memory.bytes - skipped : 0);
    TRY(read_limit("the scratch", &usable, &s->request.scratch_limit));
    s->queue.scratch = memory.address + skipped;
    s->queue.scratch_bytes = s->request.scratch_limit;
    s->has_own_scratch = true;
    return WEFT_OK;
}

HOT weft_status session_begin(session *s, weft_context value, const char *function) {
    error_begin(function);
    context *c = handle_hold(value.handle, HANDLE_CONTEXT);
    if (!c) return FAIL(WEFT_STALE_HANDLE, "the context was %s", value.handle ? "closed" : "never opened");
    s->context = c;
    s->queue = (queue){c->device, value.stream, 0, 0};
    s->request = (plan_request){value.solver, c->filter, c->scratch_limit, 0, c->wisdom};
    s->has_own_scratch = false;
    s->held_count = 0;
    weft_status status = c->device->services->enter(c->device, &s->visit);
    if (status != WEFT_OK) {
        handle_let_go(c->handle);
        return status;
    }
    if (!is_all_zero(&value.scratch, sizeof value.scratch)) status = adopt_scratch(s, &value.scratch);
    if (status != WEFT_OK) session_end(s);
    return status;
}

HOT void session_end(session *s) {
    session_release(s, 0);
    s->queue.device->services->leave(s->queue.device, &s->visit);
    handle_let_go(s->context->handle);
}

weft_status session_refuse_capture(const session *s, const char *what) {
    if (!s->queue.device->services->is_capturing(&s->queue)) return WEFT_OK;
    return FAIL(WEFT_UNSUPPORTED, "%s waits for the device, and so can't be captured into a graph", what);
}

// The default stream answers for every blocking stream of the device, and so for those of every context.
weft_status session_refuse_any_capture(const session *s, const char *what) {
    session on_default = *s;
    on_default.queue.stream = NULL;
    TRY(session_refuse_capture(s, what));
    return session_refuse_capture(&on_default, what);
}

__attribute__((noinline)) static void log_plan(const plan *p) {
    weft_plan_info info;
    plan_describe(p, &info);
    char buffer[256];
    text steps = text_over(buffer, sizeof buffer);
    fit_describe(&p->chosen.fit, &steps);
    (void)fprintf(stderr, "weft: %s -> %s%s%s (about %.1f us, %" PRIu64 " bytes of scratch)\n", info.problem,
                  info.solver, steps.length ? "; " : "", buffer, info.estimate_us, info.scratch_bytes);
}

weft_status session_find_plan(session *s, const problem *call, plan **found, bool *is_new) {
    TRY(plan_cache_get(s->context->cache, &s->queue, call, &s->request, found, is_new));
    if (*is_new && s->context->logs_plans) log_plan(*found);
    return WEFT_OK;
}

weft_status session_plan(session *s, const problem *call, plan **found) {
    bool is_new = false;
    return session_find_plan(s, call, found, &is_new);
}

weft_status session_run(session *s, const problem *call) {
    plan *found = NULL;
    TRY(session_plan(s, call, &found));
    weft_status status = plan_run(&s->queue, found, call);
    plan_release(s->queue.device, found);
    return status;
}
