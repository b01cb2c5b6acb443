#include "fixture.h"

machine here;

static bool is_stand_in(void) {
    return strncmp(here.info.model, "Stand-in", strlen("Stand-in")) == 0;
}

int set_up_machine(void **state) {
    (void)state;
    if (machine_open(&here, NULL, NO_WISDOM) != EXIT_DONE) return -1;
    return is_stand_in() ? setenv("WEFT_SOLVERS", "-hopper*", 1) : 0;
}

int set_up_gpu(void **state) {
    return set_up_machine(state) || (!here.info.is_gpu && complain(EXIT_FAILED, "these tests need a GPU"));
}

int tear_down_machine(void **state) {
    (void)state;
    machine_close(&here);
    return 0;
}

bool is_on(const char *back_end) {
    return strcmp(here.session.queue.device->backend->name, back_end) == 0;
}

bool is_real_card(void) {
    return here.info.is_gpu && !is_stand_in();
}

bool computes(const char *solver_name) {
    return !solver_name || !is_stand_in() || filter_allows("-hopper*", solver_name);
}

const solver *const *device_solvers(void) {
    return here.session.queue.device->backend->solvers;
}

const gpu_calls *driver(void) {
    return gpu_of(&here.session.queue)->runtime->calls;
}

void start_capture(weft_context on) {
    queue q = {.device = here.session.queue.device, .stream = on.stream};
    assert_ok(q.device->services->begin_capture(&q));
}

void *finish_capture(weft_context on) {
    queue q = {.device = here.session.queue.device, .stream = on.stream};
    void *graph = NULL;
    assert_ok(q.device->services->end_capture(&q, &graph));
    return graph;
}

uint64_t test_seed(void) {
    const char *seed = getenv("WEFT_TEST_SEED");
    return seed ? strtoull(seed, NULL, 10) : 1;
}

weft_context open_context(void) {
    weft_context opened;
    assert_ok(weft_open(&opened, &(weft_options){.wisdom = NO_WISDOM}));
    return opened;
}

weft_buffer borrow(uint64_t address, uint64_t bytes) {
    return (here.info.is_gpu ? weft_device : weft_host)((void *)(uintptr_t)address, bytes);
}

uint64_t address_of(weft_context owner, weft_buffer owned) {
    void *pointer = NULL;
    assert_ok(weft_pointer(owner, owned, &pointer));
    return (uintptr_t)pointer;
}

static weft_status copy_bytes(weft_context on, weft_buffer to, weft_buffer from, size_t bytes) {
    return weft_copy(on, &(weft_copy_args){weft_rows(from, WEFT_I8, 1, (int64_t)bytes),
                                           weft_rows(to, WEFT_I8, 1, (int64_t)bytes)});
}

weft_status upload_bytes(weft_context on, weft_buffer to, const void *from, size_t bytes) {
    return copy_bytes(on, to, weft_host_const(from, bytes), bytes);
}

weft_status download_bytes(weft_context on, void *to, weft_buffer from, size_t bytes) {
    return copy_bytes(on, weft_host(to, bytes), from, bytes);
}

weft_view *slot_view(weft_matmul_args *args, slot which) {
    switch (which) {
    case SLOT_A: return &args->a;
    case SLOT_B: return &args->b;
    case SLOT_C: return &args->c;
    case SLOT_D: return &args->d;
    case SLOT_BIAS: return &args->bias;
    case SLOT_SCALE_A: return &args->scale_a.values;
    case SLOT_SCALE_B: return &args->scale_b.values;
    case SLOT_SCALE_C: return &args->scale_c.values;
    case SLOT_SCALE_D: return &args->scale_d.values;
    case SLOT_Z: return args->backward_z.type ? &args->backward_z : &args->save_z;
    case SLOT_AMAX: return &args->amax;
    case SLOT_GRADIENT: return &args->bias_gradient;
    case SLOT_OFFSETS: return &args->group_offsets;
    case SLOT_ALPHA_TIMES: return &args->alpha.times;
    case SLOT_ALPHA_OVER: return &args->alpha.over;
    case SLOT_BETA_TIMES: return &args->beta.times;
    case SLOT_BETA_OVER: return &args->beta.over;
    default: return NULL;
    }
}

void rebase_view(weft_view *view, weft_buffer whole, uint64_t skipped) {
    uint64_t bits = (uint64_t)type_bits(view->type);
    if (skipped * 8 % bits) return;
    view->offset += (int64_t)(skipped * 8 / bits);
    whole.bytes = skipped + view->buffer.bytes;
    whole.read_only = view->buffer.read_only;
    view->buffer = whole;
}
