// Cases that take more than one call: lists, plans, streams, owned memory and a context's permissions.
#include "check/scene.h"
#include "measure/timing.h"

#include <pthread.h>

enum { GPU_ROUNDS = 100, FEW_ROUNDS = 2 };

static weft_status run_list(scene *s) {
    TRY(scene_set_up(s, 0, DATA_NORMAL, "matmul bf16 33x40x72 layout=nt bias"));
    TRY(scene_set_up(s, 1, DATA_NORMAL, "matmul f32 130x7x19 beta=2 c_is_d"));
    TRY(scene_set_up(s, 2, DATA_NORMAL, "matmul f64 5x9x3 batch=2"));
    s->args[2].b.buffer.bytes--;
    if (weft_matmul_list(s->context, s->args, MAX_TRIALS) == WEFT_OK)
        note_fault(&s->verdict, "a wrong last entry was accepted");
    TRY(weft_sync(s->context));
    TRY(trial_verify_untouched(&s->trials[0], &s->verdict));
    s->args[2].b.buffer.bytes++;
    TRY(weft_matmul_list(s->context, s->args, MAX_TRIALS));
    for (int i = 0; i < MAX_TRIALS; i++)
        TRY(scene_verify(s, i));
    return WEFT_OK;
}

static weft_status run_plan_on_other_operands(scene *s) {
    TRY(scene_set_up(s, 0, DATA_NORMAL, "matmul bf16 64x72x80 layout=nt bias"));
    TRY(scene_set_up(s, 1, DATA_NORMAL, "matmul bf16 64x72x80 layout=nt bias a.align=2 d.align=4"));
    TRY(scene_set_up(s, 2, DATA_NORMAL, "matmul bf16 72x72x80 layout=nt bias"));
    weft_plan made;
    TRY(weft_plan_matmul(s->context, &made, &s->args[0], NULL));
    for (int i = 0; i < 2; i++) {
        TRY(weft_run(s->context, made, &s->args[i]));
        TRY(scene_verify(s, i));
    }
    if (weft_run(s->context, made, &s->args[2]) != WEFT_INVALID_ARGUMENT)
        note_fault(&s->verdict, "other sizes were not refused");
    TRY(weft_free_plan(s->context, made));
    if (weft_run(s->context, made, &s->args[0]) != WEFT_STALE_HANDLE)
        note_fault(&s->verdict, "a freed plan was not refused");
    return trial_verify_untouched(&s->trials[2], &s->verdict);
}

static weft_status run_two_streams(scene *s) {
    const checker *c = s->checker;
    weft_context streams[2];
    uint64_t alone[2], together;
    for (int i = 0; i < 2; i++) {
        TRY(scene_set_up(s, i, DATA_NORMAL, c->quick ? "matmul f32 16x16x4096" : "matmul f32 64x64x65536"));
        TRY(weft_new_stream(s->context, &streams[i]));
        TRY(weft_matmul(streams[i], &s->args[i]));
        TRY(weft_sync(streams[i]));
        TRY(scene_verify(s, i));
        TRY(trial_fingerprint(&s->trials[i], &alone[i]));
    }
    // The CPU finishes each call before it returns, so there is no race to look for.
    for (int round = 0; round < (c->machine->info.is_gpu && !c->quick ? GPU_ROUNDS : FEW_ROUNDS); round++) {
        for (int i = 0; i < 2; i++)
            TRY(trial_reset(&s->trials[i], false));
        for (int i = 0; i < 2; i++)
            TRY(weft_matmul(streams[i], &s->args[i]));
        for (int i = 0; i < 2; i++) {
            TRY(weft_wait_for(s->context, streams[i]));
            TRY(trial_fingerprint(&s->trials[i], &together));
            if (together != alone[i])
                note_fault(&s->verdict, "a call beside another gave other bits than alone");
        }
    }
    return WEFT_OK;
}

typedef struct replayer {
    weft_context pinned;
    const weft_matmul_args *args;
    queue queue;
    void *graph;
    int replays;
    weft_status status;
} replayer;

static weft_status add_once(const void *context_of_replayer, int set) {
    const replayer *r = context_of_replayer;
    (void)set;
    return weft_matmul(r->pinned, r->args);
}

static void *replay_often(void *context_of_replayer) {
    replayer *r = context_of_replayer;
    const device_services *services = r->queue.device->services;
    visit v;
    double us;
    r->status = services->enter(r->queue.device, &v);
    if (r->status != WEFT_OK) return NULL;
    for (int i = 0; i < r->replays && r->status == WEFT_OK; i++)
        r->status = services->replay(&r->queue, r->graph, &us);
    services->leave(r->queue.device, &v);
    return NULL;
}

static weft_status replay_alone_and_together(scene *s, replayer replayers[MAX_TRIALS]) {
    const queue *own = &s->checker->machine->session.queue;
    uint64_t alone[MAX_TRIALS], together;
    for (int i = 0; i < MAX_TRIALS; i++) {
        replayer *r = &replayers[i];
        TRY(scene_set_up(s, i, DATA_NORMAL, "matmul f64 13x1x9001 beta=1 c_is_d"));
        TRY(own->device->services->new_stream(own->device, &r->queue.stream));
        TRY(capture_calls(own, &(timed_call){.run = add_once, .context = r, .sets = 1}, r->replays,
                          &r->graph));
        replay_often(r);
        TRY(r->status);
        TRY(trial_fingerprint(&s->trials[i], &alone[i]));
        TRY(trial_reset(&s->trials[i], false));
    }
    pthread_t threads[MAX_TRIALS];
    int started = 0;
    while (started < MAX_TRIALS &&
           !pthread_create(&threads[started], NULL, replay_often, &replayers[started]))
        started++;
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    if (started < MAX_TRIALS) return OUT_OF_HOST_MEMORY();
    for (int i = 0; i < MAX_TRIALS; i++) {
        TRY(replayers[i].status);
        TRY(trial_fingerprint(&s->trials[i], &together));
        if (together != alone[i]) note_fault(&s->verdict, "graphs at once gave other bits than alone");
    }
    return WEFT_OK;
}

// Graphs that one stream captured send their partial sums through the same mailbox. Each call adds to D, so a
// letter that went astray in any of them shows at the end.
static weft_status run_graphs_of_one_stream(scene *s) {
    const checker *c = s->checker;
    device *on = c->machine->session.queue.device;
    weft_context pinned = weft_with_solver(s->context, "matrix-vector:width=256,slices=9");
    replayer replayers[MAX_TRIALS];
    for (int i = 0; i < MAX_TRIALS; i++)
        replayers[i] = (replayer){
            .pinned = pinned, .args = &s->args[i], .queue.device = on, .replays = c->quick ? 1 : GPU_ROUNDS};
    weft_status status = replay_alone_and_together(s, replayers);
    for (const replayer *r = replayers; r < replayers + MAX_TRIALS; r++) {
        if (r->graph) on->services->free_graph(on, r->graph);
        if (r->queue.stream) on->services->free_stream(on, r->queue.stream);
    }
    return status;
}

static weft_status run_on_owned_memory(scene *s) {
    TRY(scene_set_up(s, 0, DATA_INTEGERS, "matmul f32 33x40x24 batch=2"));
    const weft_matmul_args *given = &s->args[0];
    weft_view a, d;
    TRY(weft_new_batch(s->context, &a, WEFT_F32, 2, 33, 24));
    TRY(weft_new_batch(s->context, &d, WEFT_F32, 2, 33, 40));
    TRY(weft_copy(s->context, &(weft_copy_args){.from = given->a, .to = a}));
    // Adding to new memory gives the product only if it was zeroed.
    TRY(weft_matmul(s->context,
                    &(weft_matmul_args){.a = a, .b = given->b, .beta = weft_real(1), .c = d, .d = d}));
    void *pointer;
    TRY(weft_pointer(s->context, d.buffer, &pointer));
    weft_view borrowed = d;
    borrowed.buffer =
        (s->checker->machine->info.is_gpu ? weft_device_const : weft_host_const)(pointer, d.buffer.bytes);
    TRY(weft_copy(s->context, &(weft_copy_args){.from = borrowed, .to = given->d}));
    TRY(weft_free(s->context, a.buffer));
    TRY(weft_free(s->context, d.buffer));
    if (weft_free(s->context, d.buffer) != WEFT_STALE_HANDLE)
        note_fault(&s->verdict, "a second free was not refused");
    return scene_verify(s, 0);
}

static weft_status run_taking_permission_back(scene *s) {
    TRY(scene_set_up(s, 0, DATA_IDENTITY, "matmul f32 128x128x128"));
    weft_context loose;
    TRY(weft_open(&loose, &(weft_options){.device = s->checker->machine->info.name,
                                          .precision = WEFT_ALLOW_TF32 | WEFT_ALLOW_BF16}));
    s->args[0].precision = WEFT_EXACT;
    weft_status status = weft_matmul(weft_with_solver(loose, s->context.solver), &s->args[0]);
    weft_close(loose);
    return status == WEFT_OK ? scene_verify(s, 0) : status;
}

static weft_status run_on_few_processors(scene *s) {
    TRY(scene_set_up(s, 0, DATA_INTEGERS, "matmul f32 260x130x70 layout=nt"));
    weft_context narrow;
    TRY(weft_open(&narrow, &(weft_options){.device = s->checker->machine->info.name,
                                           .sm_limit = 1,
                                           .scratch_limit = weft_at_most(0)}));
    weft_status status = weft_matmul(weft_with_solver(narrow, s->context.solver), &s->args[0]);
    weft_close(narrow);
    return status == WEFT_OK ? scene_verify(s, 0) : status;
}

void check_calls(checker *c) {
    scene_play(c, "a list of problems", run_list);
    scene_play(c, "a plan on other operands", run_plan_on_other_operands);
    scene_play(c, "two streams at once", run_two_streams);
    if (c->machine->info.is_gpu) scene_play(c, "graphs of one stream at once", run_graphs_of_one_stream);
    scene_play(c, "owned memory", run_on_owned_memory);
    scene_play(c, "a call that takes a permission back", run_taking_permission_back);
    scene_play(c, "a context with one processor and no scratch", run_on_few_processors);
}
