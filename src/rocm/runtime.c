#include "rocm/runtime.h"

#include "rocm/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum { MAJOR_UNIT = 10000000, MINOR_UNIT = 100000, OLDEST_VERSION = 6 * MAJOR_UNIT + 3 * MINOR_UNIT };

hip_calls hip;
static library runtime;
static int version;
static char version_text[32];

static void load(void) {
    // AMD's packages do not always put their folder on the loader's path.
    static const char *const NAMES[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                                        "/opt/rocm/lib/libamdhip64.so.7", "/opt/rocm/lib/libamdhip64.so.6",
                                        NULL};
#define SYMBOL(name, member) {#name, offsetof(hip_calls, member), false},
    static const symbol SYMBOLS[] = {HIP_SYMBOLS(SYMBOL)};
    if (!library_open(&runtime, NAMES) || !library_bind(&runtime, SYMBOLS, COUNT_OF(SYMBOLS), &hip)) return;
    hip.version(&version);
    (void)snprintf(version_text, sizeof version_text, "%d.%d", version / MAJOR_UNIT,
                   version % MAJOR_UNIT / MINOR_UNIT);
    if (version < OLDEST_VERSION)
        (void)snprintf(runtime.failure, sizeof runtime.failure, "%s is ROCm %s, and weft needs 6.3 or later",
                       runtime.path, version_text);
}

weft_status hip_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return runtime.failure[0] ? FAIL(WEFT_NO_DEVICE, "%s", runtime.failure) : WEFT_OK;
}

void hip_report(text *report) {
    hip_start();
    library_report(&runtime, "HIP", version_text, report);
}

bool hip_succeeded(int code) {
    if (code) hip.clear_error();
    return code == 0;
}

static weft_status status_of(int code) {
    switch (code) {
    case hipErrorOutOfMemory: return WEFT_OUT_OF_MEMORY;
    case hipErrorNoDevice: return WEFT_NO_DEVICE;
    case hipErrorIllegalAddress:
    case hipErrorLaunchTimeOut:
    case hipErrorAssert:
    case hipErrorLaunchFailure: return WEFT_DEVICE_LOST;
    default: return WEFT_DEVICE_ERROR;
    }
}

weft_status hip_check(int code, const char *what) {
    return hip_succeeded(code) ? WEFT_OK : FAIL(status_of(code), "%s failed: %s", what, hip.error_text(code));
}

bool rocm_open_library(library *lib, const char *name, int major_in_rocm_6, const symbol *symbols,
                       size_t count, void *table) {
    if (hip_start() != WEFT_OK) {
        (void)snprintf(lib->failure, sizeof lib->failure, "it needs the HIP runtime");
        return false;
    }
    // Distributions mix releases, so the other major version is tried too.
    int is_rocm_7 = version / MAJOR_UNIT >= 7;
    char beside[sizeof runtime.path + 32], same[32], other[32];
    (void)snprintf(same, sizeof same, "lib%s.so.%d", name, major_in_rocm_6 + is_rocm_7);
    (void)snprintf(other, sizeof other, "lib%s.so.%d", name, major_in_rocm_6 + !is_rocm_7);
    (void)snprintf(beside, sizeof beside, "%.*s%s", library_folder_length(&runtime), runtime.path, same);
    if (!library_open(lib, (const char *const[]){beside, same, other, NULL})) return false;

    void *its_runtime = dlsym(lib->handle, "hipGetDevice");
    if (!its_runtime || its_runtime == dlsym(runtime.handle, "hipGetDevice"))
        return library_bind(lib, symbols, count, table);
    (void)snprintf(lib->failure, sizeof lib->failure, "%s runs on another HIP runtime", lib->path);
    return false;
}
