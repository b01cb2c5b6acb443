// Many calls over many shapes, and many graphs, leave the host's and the device's memory flat.
// The driver reports the free memory of the whole card, so the card must be idle.
#include "cuda_calls.h"
#include "groups.h"

#include <malloc.h>
#include <unistd.h>

enum { CALLS_FOR_EACH_SHAPE = 10, STEPS = 10, SIZES = 53, CARD_SCALE = 8 };

// What the plan cache holds varies by some 300 KiB, and the driver takes memory 2 MiB at a time.
static const int64_t HEAP_SLACK = 768 << 10, PAGE_SLACK = 4 << 20;

typedef struct usage {
    int64_t heap, resident, device;
} usage;

static usage measure(weft_context on) {
    assert_ok(weft_sync(on));
    struct mallinfo2 heap = mallinfo2();
    usage now = {.heap = (int64_t)(heap.uordblks + heap.hblkhd)};
    char pages[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(pages, sizeof pages, file) && fclose(file) == 0);
    now.resident = strtol(pages + strcspn(pages, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
#ifdef WEFT_HAVE_CUDA
    size_t spare = 0, total = 0;
    if (is_on("cuda")) assert_cuda(cuMemGetInfo, &spare, &total);
    now.device = (int64_t)(total - spare);
#endif
    return now;
}

// Does the work in steps. Caches fill and kernels load in the first half, and the second must add nothing.
static void assert_flat(weft_context on, long count, void (*work)(weft_context, long number),
                        const char *noun) {
    usage halfway = {0}, now = {0};
    for (long step = 1, done = 0; step <= STEPS; step++) {
        for (; done < count * step / STEPS; done++)
            work(on, done);
        now = measure(on);
        if (step == STEPS / 2) halfway = now;
        print_message("%7ld %s: heap %ld KiB, resident %ld KiB, device %ld KiB\n", done, noun,
                      (long)now.heap >> 10, (long)now.resident >> 10, (long)now.device >> 10);
    }
    assert_true(now.device - halfway.device <= (is_real_card() ? PAGE_SLACK : 0));
    // A stand-in keeps each object that it ever made, to catch its use after release.
    if (here.info.is_gpu && !is_real_card()) return;
    assert_true(now.heap - halfway.heap <= HEAP_SLACK);
    assert_true(now.resident - halfway.resident <= PAGE_SLACK);
}

static weft_view ones[2], results[2]; // f32 and bf16.

static weft_context open_with_operands(void) {
    weft_context on = open_context();
    for (int i = 0; i < 2; i++) {
        assert_ok(weft_new(on, &ones[i], i ? WEFT_BF16 : WEFT_F32, 1024, is_real_card() ? 1024 : 16));
        assert_ok(weft_new(on, &results[i], ones[i].type, ones[i].rows, ones[i].cols));
        assert_ok(weft_fill(on, &(weft_fill_args){.value = weft_real(1), .to = ones[i]}));
    }
    return on;
}

// A different one for each number up to SIZES cubed, in an order that meets every kind of shape early.
static weft_matmul_args shape(long number) {
    int64_t code = number * 7919 % (SIZES * SIZES * SIZES), scale = is_real_card() ? CARD_SCALE : 1;
    int64_t m = (code % SIZES + 1) * scale, n = (code / SIZES % SIZES + 1) * scale,
            k = (code / SIZES / SIZES + 1) * scale;
    const weft_view *in = &ones[number % 2];
    return (weft_matmul_args){.a = weft_rows(in->buffer, in->type, m, k),
                              .b = weft_transposed(weft_rows(in->buffer, in->type, n, k)),
                              .d = weft_rows(results[number % 2].buffer, in->type, m, n)};
}

static void assert_product(weft_context on, const weft_matmul_args *args) {
    float last = 0;
    assert_ok(weft_copy(on, &(weft_copy_args){weft_block(args->d, args->d.rows - 1, args->d.cols - 1, 1, 1),
                                              weft_rows(weft_host(&last, sizeof last), WEFT_F32, 1, 1)}));
    assert_true(last == (float)args->a.cols);
}

static void multiply_a_shape(weft_context on, long number) {
    weft_matmul_args args = shape(number);
    weft_plan kept;
    assert_ok(weft_plan_matmul(on, &kept, &args, NULL));
    assert_ok(weft_run(on, kept, &args));
    assert_ok(weft_free_plan(on, kept));
    for (int i = 1; i < CALLS_FOR_EACH_SHAPE; i++)
        assert_ok(weft_matmul(on, &args));
    if (number % 101) return;
    assert_product(on, &args);
    // Solvers that the planner seldom chooses get their turn too.
    for (const solver *const *s = device_solvers(); *s; s++) {
        weft_status status = weft_matmul(weft_with_solver(on, (*s)->name), &args);
        if (status != WEFT_UNSUPPORTED) assert_ok(status);
    }
}

static void many_shapes_leave_memory_flat(void **state) {
    (void)state;
    weft_context on = open_with_operands();
    assert_flat(on, rounds(here.info.is_gpu && !is_real_card() ? 30 : 20000), multiply_a_shape, "shapes");
    assert_ok(weft_close(on));
}

static void capture_a_graph(weft_context on, long number) {
    weft_matmul_args plain = shape(number), staged = plain;
    staged.a.offset = plain.a.cols - 1, staged.a.col_stride = -1; // So that the graph has scratch.
    start_capture(on);
    assert_ok(weft_matmul(on, &plain));
    assert_ok(weft_matmul(on, &staged));
    void *graph = finish_capture(on);
    assert_int_equal(driver()->launch_graph(graph, on.stream), 0);
    assert_product(on, &staged);
    assert_int_equal(driver()->free_executable(graph), 0);
}

// The same shapes four times over, so that the second half adds nothing to the plan cache.
static long graph_count(void) {
    return rounds(is_real_card() ? 200 : 20);
}

static void capture_a_known_graph(weft_context on, long number) {
    capture_a_graph(on, number % (graph_count() / 4));
}

static void many_graphs_leave_memory_flat(void **state) {
    (void)state;
    if (!here.info.is_gpu) skip();
    weft_context on = open_with_operands();
    assert_flat(on, graph_count(), capture_a_known_graph, "graphs");
    assert_ok(weft_close(on));
}

int test_long_run(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_shapes_leave_memory_flat),
        cmocka_unit_test(many_graphs_leave_memory_flat),
    };
    return cmocka_run_group_tests(tests, set_up_machine, tear_down_machine);
}
