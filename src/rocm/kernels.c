#include "rocm/kernels.h"

#include "rocm/runtime.h"
#include "rocm/symbols.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// The files of kernels, with their headers in place.
extern const char general_source[], bandwidth_source[];

// One kernel on one device. Devices of one target share the code.
typedef struct compiled_kernel {
    struct compiled_kernel *older;
    char isa[sizeof((hip_properties *)0)->isa], name[32];
    char *code;
    int device;
    void *function;
} compiled_kernel;

static hiprtc_calls hiprtc;
static library file;

// Kernels last as long as the process, so that a second context or a second card compiles nothing.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static compiled_kernel *newest;

static void load(void) {
#define SYMBOL(name, member) {#name, offsetof(hiprtc_calls, member), false},
    static const symbol SYMBOLS[] = {HIPRTC_SYMBOLS(SYMBOL)};
    rocm_open_library(&file, "hiprtc", 6, SYMBOLS, COUNT_OF(SYMBOLS), &hiprtc);
}

weft_status hiprtc_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return file.failure[0] ? FAIL(WEFT_NO_DEVICE, "there is no usable hipRTC: %s", file.failure) : WEFT_OK;
}

void hiprtc_report(text *report) {
    hiprtc_start();
    library_report(&file, "hipRTC", "", report);
}

static weft_status compile_failure(void *program, const char *isa, const char *name) {
    size_t bytes = 0;
    char *log = hiprtc.log_bytes(program, &bytes) ? NULL : calloc(bytes + 1, 1);
    if (log) hiprtc.log(program, log);
    error_set("hipRTC could not compile %s for %s: %s", name, isa, log ? log : "");
    free(log);
    return WEFT_DEVICE_ERROR;
}

static weft_status compile_program(void *program, const char *isa, portable_kernel kernel, char **code,
                                   size_t *bytes) {
    char target[sizeof newest->isa + 16], variant[32], only[sizeof newest->name + 24];
    (void)snprintf(target, sizeof target, "--offload-arch=%s", isa);
    (void)snprintf(variant, sizeof variant, "-D%s=%d", kernel.element ? "ELEMENT" : "ARITHMETIC",
                   kernel.element ? (int)kernel.element : kernel.build);
    (void)snprintf(only, sizeof only, "-DONLY_KERNEL=\"%s\"", kernel.name);
    const char *options[] = {target, variant, only, "-O3", "-std=c++17", "-w"};
    if (hiprtc.compile(program, COUNT_OF(options), options) || hiprtc.code_bytes(program, bytes))
        return compile_failure(program, isa, kernel.name);
    *code = malloc(*bytes);
    if (!*code) return OUT_OF_HOST_MEMORY();
    if (hiprtc.code(program, *code) == 0) return WEFT_OK;
    free(*code);
    return compile_failure(program, isa, kernel.name);
}

weft_status hiprtc_compile(const char *isa, portable_kernel kernel, char **code, size_t *bytes) {
    TRY(hiprtc_start());
    void *program = NULL;
    if (hiprtc.new_program(&program, kernel.element ? bandwidth_source : general_source, "kernels.cu", 0,
                           NULL, NULL))
        return OUT_OF_HOST_MEMORY();
    weft_status status = compile_program(program, isa, kernel, code, bytes);
    hiprtc.free_program(&program);
    return status;
}

static weft_status find_or_add(int device, const char *isa, portable_kernel kernel, compiled_kernel **found) {
    compiled_kernel added = {.older = newest, .device = device};
    for (compiled_kernel *k = newest; k; k = k->older) {
        if (strcmp(k->name, kernel.name) != 0 || strcmp(k->isa, isa) != 0) continue;
        *found = k;
        if (k->device == device) return WEFT_OK;
        added.code = k->code;
    }
    *found = malloc(sizeof added);
    size_t bytes = 0;
    weft_status status = !*found      ? OUT_OF_HOST_MEMORY()
                         : added.code ? WEFT_OK
                                      : hiprtc_compile(isa, kernel, &added.code, &bytes);
    if (status != WEFT_OK) {
        free(*found);
        return status;
    }
    (void)snprintf(added.isa, sizeof added.isa, "%s", isa);
    (void)snprintf(added.name, sizeof added.name, "%s", kernel.name);
    newest = *found;
    *newest = added;
    return WEFT_OK;
}

static weft_status load_locked(int device, const char *isa, portable_kernel kernel, void **function) {
    compiled_kernel *k = NULL;
    TRY(find_or_add(device, isa, kernel, &k));
    if (!k->function) {
        void *module = NULL;
        TRY(hip_check(hip.load_module(&module, k->code), "loading a kernel"));
        TRY(hip_check(hip.module_function(&k->function, module, kernel.name), "finding a kernel"));
    }
    *function = k->function;
    return WEFT_OK;
}

weft_status rocm_load_kernel(int device, const char *isa, portable_kernel kernel, void **function) {
    pthread_mutex_lock(&lock);
    weft_status status = load_locked(device, isa, kernel, function);
    pthread_mutex_unlock(&lock);
    return status;
}
