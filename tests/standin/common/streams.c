#include "common/work.h"

#include <stdlib.h>
#include <string.h>

enum { NON_BLOCKING = 1, EVENT_WITHOUT_TIMING = 2 };
enum { LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2 };

// A point in a stream's work.
typedef struct mark {
    work_stream *stream;
    long tasks;
} mark;

typedef struct stream_event {
    object base;
    mark at;
    const recording *capture;
    bool timed;
} stream_event;

work_stream *newest_stream;

static work_stream *listed(work_stream *made, bool blocking) {
    made->blocking = blocking;
    made->older = newest_stream;
    newest_stream = made;
    return made;
}

work_stream *stream_of(void *handle) {
    static work_stream *legacy[STANDIN_DEVICES];
    static _Thread_local work_stream *per_thread[STANDIN_DEVICES];
    if ((uintptr_t)handle > PER_THREAD_HANDLE) return local_object(handle, "stream");
    bool is_legacy = (uintptr_t)handle <= LEGACY_HANDLE;
    work_stream **known = &(is_legacy ? legacy : per_thread)[required_device()];
    if (!*known) *known = listed(new_lasting_object("stream", sizeof **known), !is_legacy);
    (*known)->legacy = is_legacy;
    return *known;
}

void append_task(task_list *to, void (*run)(const void *data), const void *data, size_t bytes) {
    task *added = zeroed(sizeof *added + bytes);
    added->run = run;
    added->bytes = bytes;
    memcpy(added->data, data, bytes);
    *(to->first ? &to->last->next : &to->first) = added;
    to->last = added;
}

static void reach(const void *data) {
    const mark *goal = data;
    work_stream *s = goal->stream;
    while (s->done < goal->tasks && !device_is_lost) {
        task *next = s->pending.first;
        s->pending.first = next->next;
        next->run(next->data);
        s->done++;
        free(next);
    }
}

void standin_recover(void) {
    LOCKED;
    for (work_stream *s = newest_stream; s && device_is_lost; s = s->older)
        for (; s->done < s->queued; s->done++) {
            task *dropped = s->pending.first;
            s->pending.first = dropped->next;
            free(dropped);
        }
    device_is_lost = false;
}

// A stream that is gone and has no work left concerns no other.
static void forget_finished_streams(void) {
    for (work_stream **link = &newest_stream; *link;)
        if (!(*link)->base.live && (*link)->done == (*link)->queued)
            *link = (*link)->older;
        else
            link = &(*link)->older;
}

static void queue_wait(work_stream *waiter, mark goal) {
    if (goal.stream->done >= goal.tasks) return;
    append_task(&waiter->pending, reach, &goal, sizeof goal);
    waiter->queued++;
}

// The default stream and the blocking streams wait for each other.
static void order_with_default_stream(work_stream *s) {
    if (!s->legacy && !s->blocking) return;
    REQUIRE(!s->legacy || !blocking_capture(),
            "work on the default stream spoils a blocking stream's capture");
    for (work_stream *other = newest_stream; other; other = other->older)
        if (other->base.device == s->base.device && (s->legacy ? other->blocking : other->legacy))
            queue_wait(s, (mark){other, other->queued});
}

void enqueue(void *stream, void (*run)(const void *data), const void *data, size_t bytes) {
    LOCKED;
    work_stream *s = stream_of(stream);
    if (s->capture) {
        append_task(&s->capture->tasks, run, data, bytes);
        s->captured++;
        return;
    }
    order_with_default_stream(s);
    append_task(&s->pending, run, data, bytes);
    s->queued++;
}

int new_stream(void **stream, unsigned flags) {
    FALLIBLE_CALL;
    required_device();
    REQUIRE(flags <= NON_BLOCKING, "unknown flags %u", flags);
    forget_finished_streams();
    *stream = listed(new_object("stream", sizeof(work_stream)), flags != NON_BLOCKING);
    return SUCCESS;
}

int stream_flags(void *stream, unsigned *flags) {
    RUNTIME_CALL;
    const work_stream *s = stream_of(stream);
    *flags = s->blocking || s->legacy ? 0 : NON_BLOCKING;
    return SUCCESS;
}

int free_stream(void *stream) {
    UNSTOPPABLE_CALL;
    REQUIRE(!stream_of(stream)->capture, "the stream is being captured");
    end_object(stream, "stream");
    return late_fault;
}

int sync_stream(void *stream) {
    UNSTOPPABLE_CALL;
    work_stream *s = stream_of(stream);
    REQUIRE(!s->capture, "waiting for a stream spoils its capture");
    require_no_capture_forbids("waiting for a stream");
    order_with_default_stream(s);
    reach(&(mark){s, s->queued});
    counts.waits++;
    return late_fault;
}

int sync_device(void) {
    UNSTOPPABLE_CALL;
    for (work_stream *s = newest_stream; s; s = s->older) {
        if (s->base.device != required_device()) continue;
        REQUIRE(!s->capture, "waiting for the device spoils a capture, in every capture mode");
        reach(&(mark){s, s->queued});
    }
    counts.waits++;
    return late_fault;
}

int new_event(void **event, unsigned flags) {
    FALLIBLE_CALL;
    required_device();
    stream_event *made = new_object("event", sizeof *made);
    made->timed = !(flags & EVENT_WITHOUT_TIMING);
    *event = made;
    return SUCCESS;
}

int record_event(void *event, void *stream) {
    RUNTIME_CALL;
    stream_event *e = local_object(event, "event");
    work_stream *s = stream_of(stream);
    if (!s->capture) order_with_default_stream(s);
    e->capture = s->capture;
    e->at = (mark){s, s->capture ? s->captured : s->queued};
    return SUCCESS;
}

int wait_for_event(void *stream, void *event, unsigned flags) {
    RUNTIME_CALL;
    const stream_event *e = live_object(event, "event");
    work_stream *waiter = stream_of(stream), *source = e->at.stream;
    REQUIRE(flags == 0 && source, "the event was never recorded, or there are flags");
    if (!e->capture) {
        REQUIRE(!waiter->capture, "a capture is spoiled by waiting for work outside it");
        queue_wait(waiter, e->at);
        return SUCCESS;
    }
    REQUIRE(source->capture == e->capture, "the event's capture has ended");
    REQUIRE(!waiter->legacy && (!waiter->capture || waiter->capture == e->capture),
            "this stream can't join the event's capture");
    waiter->capture = source->capture;
    if (source != waiter) source->joined = e->at.tasks;
    return SUCCESS;
}

// Each task takes a microsecond.
int elapsed_ms(float *ms, void *start, void *end) {
    RUNTIME_CALL;
    const stream_event *from = live_object(start, "event"), *to = live_object(end, "event");
    REQUIRE(from->timed && to->timed && from->at.stream && to->at.stream && !from->capture && !to->capture,
            "these events hold no times");
    if (to->at.stream->done < to->at.tasks) return NOT_READY;
    *ms = 1e-3F * (float)(to->at.tasks - from->at.tasks);
    return SUCCESS;
}

int free_event(void *event) {
    UNSTOPPABLE_CALL;
    end_object(event, "event");
    return late_fault;
}
