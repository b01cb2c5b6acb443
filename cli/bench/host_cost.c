// What a call costs the host on a GPU, beside the vendor's library. docs/speed.md has the method.
#include "bench/bench.h"

#include "core/spelling.h"
#ifdef WEFT_HAVE_CUDA
#include "cuda/driver.h"
#endif

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLS_IN_ROUND = 200, // Few enough that none waits for room in the device's queue.
    ROUNDS = 31,
    NEW_SHAPES = 63,
    FRESH_PROCESSES = 3,
    OPERAND_BYTES = 1 << 20,
};

static const char OWN_PROBLEM[] = "matmul f32 8x8x8 batch=100",
                  VENDORS_PROBLEM[] = "matmul bf16 256x256x256 layout=nt";

typedef struct caller {
    machine machine;
    const char *pin;
    uint64_t operands;
    problem call;
    weft_matmul_args args;
    void *vendor;
    int ways, way;
} caller;

typedef weft_status caller_step(caller *);

typedef struct cost {
    const char *name, *bar;
    double weft_us, vendor_us;
} cost;

static const queue *queue_of(const caller *c) {
    return &c->machine.session.queue;
}

static const baseline *vendor_of(const caller *c) {
    return queue_of(c)->device->backend->baseline;
}

static weft_status pose(caller *c, const char *spelled) {
    device *on = queue_of(c)->device;
    if (!c->operands) TRY(on->services->allocate(on, (uint64_t)(SLOT_D + 1) * OPERAND_BYTES, &c->operands));
    TRY(problem_parse(spelled, &c->call));
    for (slot which = SLOT_A; which <= SLOT_D; which++)
        if (has(&c->call, which))
            c->call.operands[which].address = c->operands + (uint64_t)which * OPERAND_BYTES;
    c->args = matmul_arguments(&c->call, 0);
    return WEFT_OK;
}

static void close_vendor(caller *c) {
    if (c->vendor) vendor_of(c)->close(queue_of(c)->device, c->vendor);
    c->vendor = NULL;
}

static weft_status open_vendor(caller *c) {
    close_vendor(c);
    return vendor_of(c)->open(queue_of(c), &c->call, &c->vendor, &c->ways);
}

static void close_caller(caller *c) {
    device *on = queue_of(c)->device;
    (void)on->services->sync_device(on);
    close_vendor(c);
    if (c->operands) on->services->release(on, c->operands);
    machine_close(&c->machine);
}

static weft_status call_weft(caller *c) {
    return weft_matmul(weft_with_solver(c->machine.context, c->pin), &c->args);
}

static weft_status call_vendor(caller *c) {
    return vendor_of(c)->run(c->vendor, c->way, queue_of(c), &c->call);
}

static weft_status time_calls(caller *c, caller_step *call, int count, double *us_each) {
    double start = seconds_now();
    for (int i = 0; i < count; i++)
        TRY(call(c));
    *us_each = (seconds_now() - start) * 1e6 / count;
    return weft_sync(c->machine.context);
}

// The two sides take turns, so that both meet the same state of the host.
static weft_status time_repeats(caller *c, cost *row) {
    double weft_us[ROUNDS], vendor_us[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        TRY(time_calls(c, call_weft, CALLS_IN_ROUND, &weft_us[i]));
        TRY(time_calls(c, call_vendor, CALLS_IN_ROUND, &vendor_us[i]));
    }
    row->weft_us = median_of(weft_us, ROUNDS), row->vendor_us = median_of(vendor_us, ROUNDS);
    return WEFT_OK;
}

typedef void shape_speller(int nth, text *to);

static void spell_small_batch(int nth, text *to) {
    text_add(to, "matmul f32 %dx%dx%d batch=100", 9 + nth % 8, 9 + nth / 8, 5 + nth % 11);
}

static void spell_layer(int nth, text *to) {
    text_add(to, "matmul bf16 %dx%dx%d layout=nt", 1 + nth % 32, 256 + 4 * (nth & ~1), 512 + 64 * (nth % 9));
}

// The vendor's classic library keeps nothing of a problem, and so takes any other. A shape that weft leaves
// to the vendor counts for neither side.
static weft_status time_new_shapes(caller *c, shape_speller *spell_shape, cost *row) {
    double us[2][NEW_SHAPES];
    bool is_left[NEW_SHAPES] = {0};
    size_t counted = 0;
    for (int side = 0; side < 2; side++) {
        counted = 0;
        for (int i = 0; i < NEW_SHAPES; i++) {
            char spelled[64];
            text to = text_over(spelled, sizeof spelled);
            spell_shape(i, &to);
            TRY(pose(c, spelled));
            if (side && is_left[i]) continue;
            TRY(time_calls(c, side ? call_vendor : call_weft, 1, &us[side][counted]));
            weft_plan_info info = {0};
            if (!side) TRY(machine_plan(&c->machine, &c->call, &c->machine.session.request, &info));
            is_left[i] = info.is_vendor;
            counted += !info.is_vendor;
        }
    }
    if (counted) row->weft_us = median_of(us[0], counted), row->vendor_us = median_of(us[1], counted);
    return WEFT_OK;
}

static weft_status time_warm_rows(caller *c, cost rows[4]) {
    if (!c->machine.info.is_gpu) return FAIL(WEFT_UNSUPPORTED, "--host-cost needs a GPU");
    TRY(pose(c, OWN_PROBLEM));
    TRY(open_vendor(c));
    c->way = c->ways - 1; // The classic library's.
    TRY(time_repeats(c, &rows[0]));
    TRY(time_new_shapes(c, spell_small_batch, &rows[2]));
    TRY(time_new_shapes(c, spell_layer, &rows[3]));
    TRY(pose(c, VENDORS_PROBLEM));
    TRY(open_vendor(c));
    c->way = 0;
    for (const solver *const *s = queue_of(c)->device->backend->solvers; *s && !c->pin; s++)
        if ((*s)->is_vendor) c->pin = (*s)->name;
    return time_repeats(c, &rows[1]);
}

// Starts CUDA's driver and a card's context, which are no part of either side's time.
static bool start_driver(int ordinal) {
#ifdef WEFT_HAVE_CUDA
    CUdevice card = 0;
    CUcontext primary = NULL;
    return cuda_driver_start() == WEFT_OK && !cu.device(&card, ordinal) && !cu.retain_context(&primary, card);
#else
    (void)ordinal;
    return false;
#endif
}

// 0 if it can't be measured.
static double first_result_us(const char *device_name, bool is_vendor) {
    const char *colon = device_name ? strchr(device_name, ':') : NULL;
    if (!start_driver(colon ? (int)strtol(colon + 1, NULL, 10) : 0)) return 0;
    caller c = {0};
    double start = seconds_now();
    if (machine_open(&c.machine, device_name, NO_WISDOM) != EXIT_DONE) return 0;
    if (is_vendor) start = seconds_now();
    if (strncmp(c.machine.info.name, "cuda", 4) != 0 || pose(&c, OWN_PROBLEM) != WEFT_OK) return 0;
    weft_status status = !is_vendor                   ? call_weft(&c)
                         : open_vendor(&c) != WEFT_OK ? WEFT_UNSUPPORTED
                                                      : call_vendor(&c);
    return status == WEFT_OK && weft_sync(c.machine.context) == WEFT_OK ? (seconds_now() - start) * 1e6 : 0;
}

// A driver does not survive a fork, so this comes before the command opens a device.
static double in_fresh_processes(const char *device_name, bool is_vendor) {
    double us[FRESH_PROCESSES] = {0};
    for (double *each = us; each < us + FRESH_PROCESSES; each++) {
        int ends[2];
        if (pipe(ends) != 0) return 0;
        pid_t child = fork();
        if (child == 0) {
            *each = first_result_us(device_name, is_vendor);
            _exit(write(ends[1], each, sizeof *each) != sizeof *each);
        }
        close(ends[1]);
        bool is_read = read(ends[0], each, sizeof *each) == sizeof *each;
        close(ends[0]);
        if (child > 0) waitpid(child, NULL, 0);
        if (!is_read || *each == 0) return 0;
    }
    return median_of(us, FRESH_PROCESSES);
}

static void print_cost(const cost *row, bool json) {
    if (row->weft_us == 0 || row->vendor_us == 0) return;
    if (json)
        say("{\"family\": \"host-cost\", \"problem\": \"%s\", \"weft_us\": %.3f, \"vendor_us\": %.3f}\n",
            row->name, row->weft_us, row->vendor_us);
    else
        say(" %10.2f %10.2f %6.2f  %s; the bar on an H100 is %s\n", row->weft_us, row->vendor_us,
            row->vendor_us / row->weft_us, row->name, row->bar);
}

int bench_host_cost(const char *device_name, bool json) {
    cost rows[] = {{.name = "a repeated call on weft's kernel", .bar = "1.8"},
                   {.name = "a repeated call on the vendor's kernel", .bar = "0.6 us more"},
                   {.name = "the first call with a new shape", .bar = "10"},
                   {.name = "the first call with a new shape of a bf16 layer", .bar = "10"},
                   {.name = "from a started driver to the first result", .bar = "3"}};
    rows[4].weft_us = in_fresh_processes(device_name, false);
    rows[4].vendor_us = in_fresh_processes(device_name, true);
    caller c = {0};
    int code = machine_open(&c.machine, device_name, NO_WISDOM);
    if (code != EXIT_DONE) return code;
    if (time_warm_rows(&c, rows) != WEFT_OK) code = complain(EXIT_FAILED, "%s", error_reason());
    if (code == EXIT_DONE && !json)
        say("%s: %s\n\n %10s %10s %6s\n", c.machine.info.name, c.machine.info.model, "weft us", "vendor us",
            "ratio");
    for (size_t i = 0; i < COUNT_OF(rows) && code == EXIT_DONE; i++)
        print_cost(&rows[i], json);
    close_caller(&c);
    return code;
}
