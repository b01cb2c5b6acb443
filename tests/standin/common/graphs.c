#include "common/work.h"

#include <stdlib.h>

enum { MODE_GLOBAL, MODE_THREAD_LOCAL, MODE_RELAXED };

static _Thread_local int thread_mode = MODE_GLOBAL;

int exchange_capture_mode(int *mode) {
    int previous = thread_mode;
    REQUIRE(*mode >= MODE_GLOBAL && *mode <= MODE_RELAXED, "unknown mode %d", *mode);
    thread_mode = *mode;
    *mode = previous;
    return SUCCESS;
}

void require_no_capture_forbids(const char *what) {
    LOCKED;
    if (thread_mode == MODE_RELAXED) return;
    for (const work_stream *s = newest_stream; s; s = s->older) {
        const recording *c = s->capture;
        if (!c || c->mode == MODE_RELAXED) continue;
        bool binds = pthread_equal(c->thread, pthread_self()) ||
                     (c->mode == MODE_GLOBAL && thread_mode == MODE_GLOBAL);
        REQUIRE(!binds, "%s spoils a capture, unless the thread's capture mode is relaxed", what);
    }
}

work_stream *blocking_capture(void) {
    work_stream *s = newest_stream;
    while (s && !(s->capture && s->blocking && s->base.device == current_device))
        s = s->older;
    return s;
}

bool stream_is_capturing(void *stream) {
    LOCKED;
    return stream_of(stream)->capture != NULL;
}

bool any_stream_is_capturing(void) {
    LOCKED;
    for (const work_stream *s = newest_stream; s; s = s->older)
        if (s->capture) return true;
    return false;
}

int is_capturing(void *stream, int *status) {
    RUNTIME_CALL;
    if (stream_of(stream)->legacy && blocking_capture()) return CAPTURE_IMPLICIT;
    *status = stream_is_capturing(stream);
    return SUCCESS;
}

int begin_capture(void *stream, int mode) {
    FALLIBLE_CALL;
    work_stream *s = stream_of(stream);
    REQUIRE(!s->legacy && !s->capture, "the stream is the default one, or is being captured already");
    s->capture = new_object("graph", sizeof *s->capture);
    s->capture->origin = s;
    s->capture->thread = pthread_self();
    s->capture->mode = mode;
    return SUCCESS;
}

int end_capture(void *stream, void **graph) {
    RUNTIME_CALL;
    work_stream *origin = stream_of(stream);
    recording *ended = origin->capture;
    REQUIRE(ended && ended->origin == origin, "no capture began on this stream");
    for (work_stream *s = newest_stream; s; s = s->older) {
        if (s->capture != ended) continue;
        REQUIRE(s == origin || s->joined == s->captured, "a stream's captured work was never waited for");
        s->capture = NULL;
        s->captured = s->joined = 0;
    }
    *graph = ended;
    return SUCCESS;
}

int instantiate_graph(void **executable, void *graph, unsigned long long flags) {
    FALLIBLE_CALL;
    REQUIRE(flags == 0, "flags are not modelled");
    const recording *source = live_object(graph, "graph");
    recording *copy = new_object("graph executable", sizeof *copy);
    for (const task *t = source->tasks.first; t; t = t->next)
        append_task(&copy->tasks, t->run, t->data, t->bytes);
    *executable = copy;
    return SUCCESS;
}

int launch_graph(void *executable, void *stream) {
    FALLIBLE_CALL;
    const recording *launched = live_object(executable, "graph executable");
    for (const task *t = launched->tasks.first; t; t = t->next)
        enqueue(stream, t->run, t->data, t->bytes);
    return SUCCESS;
}

static int free_recording(void *handle, const char *kind) {
    UNSTOPPABLE_CALL;
    end_object(handle, kind);
    task_list *tasks = &((recording *)handle)->tasks;
    while (tasks->first) {
        task *freed = tasks->first;
        tasks->first = freed->next;
        free(freed);
    }
    return late_fault;
}

int free_graph(void *graph) {
    return free_recording(graph, "graph");
}

int free_executable(void *executable) {
    return free_recording(executable, "graph executable");
}
