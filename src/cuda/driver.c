#include "cuda/driver.h"

#include <stdio.h>

// Asking for a later version would select other signatures for some names.
enum { ENTRY_VERSION = 12000 };

cuda_calls cu;

static library driver;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int driver_version;

#define SHARED(name, field)                                                                                  \
    { name, offsetof(cuda_calls, shared.field), false }
#define OWN(name, field)                                                                                     \
    { name, offsetof(cuda_calls, field), false }

static const symbol ENTRIES[] = {
    SHARED("cuThreadExchangeStreamCaptureMode", exchange_capture_mode),
    SHARED("cuCtxSynchronize", sync_device),
    SHARED("cuMemAlloc", allocate),
    SHARED("cuMemFree", release),
    SHARED("cuMemsetD8Async", set_bytes),
    SHARED("cuMemHostAlloc", allocate_pinned),
    SHARED("cuMemHostGetDevicePointer", pinned_address),
    SHARED("cuMemFreeHost", release_pinned),
    SHARED("cuMemAllocFromPoolAsync", allocate_from_pool),
    SHARED("cuMemFreeAsync", release_to_pool),
    SHARED("cuMemPoolSetAttribute", set_pool_attribute),
    SHARED("cuMemPoolDestroy", free_pool),
    SHARED("cuMemcpyHtoDAsync", upload),
    SHARED("cuMemcpyDtoHAsync", download),
    SHARED("cuStreamCreate", new_stream),
    SHARED("cuStreamDestroy", free_stream),
    SHARED("cuStreamSynchronize", sync_stream),
    SHARED("cuStreamWaitEvent", wait_for_event),
    SHARED("cuStreamIsCapturing", is_capturing),
    SHARED("cuStreamBeginCapture", begin_capture),
    SHARED("cuStreamEndCapture", end_capture),
    SHARED("cuGraphInstantiateWithFlags", instantiate_graph),
    SHARED("cuGraphLaunch", launch_graph),
    SHARED("cuGraphDestroy", free_graph),
    SHARED("cuGraphExecDestroy", free_executable),
    SHARED("cuEventCreate", new_event),
    SHARED("cuEventRecord", record_event),
    SHARED("cuEventElapsedTime", elapsed_ms),
    SHARED("cuEventDestroy", free_event),
    SHARED("cuLaunchKernel", launch),
    OWN("cuInit", init),
    OWN("cuDriverGetVersion", version),
    OWN("cuGetErrorString", error_text),
    OWN("cuDeviceGetCount", device_count),
    OWN("cuDeviceGet", device),
    OWN("cuDeviceGetName", device_name),
    OWN("cuDeviceTotalMem", device_memory),
    OWN("cuDeviceGetAttribute", device_attribute),
    OWN("cuDevicePrimaryCtxRetain", retain_context),
    OWN("cuDevicePrimaryCtxRelease", release_context),
    OWN("cuCtxGetCurrent", current_context),
    OWN("cuCtxPushCurrent", push_context),
    OWN("cuCtxPopCurrent", pop_context),
    OWN("cuMemPoolCreate", new_pool),
    OWN("cuPointerGetAttributes", pointer_attributes),
    OWN("cuMemRetainAllocationHandle", retain_mapped),
    OWN("cuMemRelease", release_mapped),
    OWN("cuStreamGetFlags", stream_flags),
    OWN("cuLibraryLoadData", load_library),
    OWN("cuLibraryUnload", unload_library),
    OWN("cuLibraryGetKernel", library_kernel),
    OWN("cuKernelGetFunction", kernel_function),
    OWN("cuKernelSetAttribute", set_kernel_attribute),
    OWN("cuFuncGetAttribute", function_attribute),
    OWN("cuLaunchKernelEx", launch),
    OWN("cuTensorMapEncodeTiled", encode_tensor_map),
};

static const char *text_of(int result) {
    const char *words = NULL;
    return cu.error_text((CUresult)result, &words) == CUDA_SUCCESS && words ? words : "an unknown error";
}

static void load(void) {
    static const char *const names[] = {"libcuda.so.1", NULL};
    static const symbol finder = {"cuGetProcAddress_v2", 0, false};
    PFN_cuGetProcAddress_v12000 find = NULL;
    if (!library_open(&driver, names) || !library_bind(&driver, &finder, 1, (void *)&find)) return;

    text failure = text_over(driver.failure, sizeof driver.failure);
    for (const symbol *s = ENTRIES; s < ENTRIES + COUNT_OF(ENTRIES); s++) {
        void *address = NULL;
        if (find(s->name, &address, ENTRY_VERSION, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL) || !address) {
            text_add(&failure, "%s lacks %s", driver.path, s->name);
            return;
        }
        memcpy((char *)&cu + s->offset, (void *)&address, sizeof address);
    }
    CUresult result = cu.init(0);
    if (result == CUDA_SUCCESS) result = cu.version(&driver_version);
    if (result != CUDA_SUCCESS)
        text_add(&failure, "%s: %s", driver.path, text_of(result));
    else if (driver_version / 1000 < CUDA_VERSION / 1000)
        text_add(&failure, "%s is for CUDA %d, but this weft was built with CUDA %d", driver.path,
                 driver_version / 1000, CUDA_VERSION / 1000);
}

weft_status cuda_driver_start(void) {
    pthread_once(&once, load);
    return driver.failure[0] ? FAIL(WEFT_NO_DEVICE, "%s", driver.failure) : WEFT_OK;
}

void cuda_driver_report(text *report) {
    pthread_once(&once, load);
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d", driver_version / 1000, driver_version % 1000 / 10);
    library_report(&driver, "CUDA driver", version, report);
}

// After these, every later call in the process fails too.
static bool is_sticky(int result) {
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 }; // Newer than the headers of CUDA 12.4.
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE: return true;
    default: return false;
    }
}

weft_status cuda_check(int result, const char *what) {
    if (result == CUDA_SUCCESS) return WEFT_OK;
    if (is_sticky(result))
        return FAIL(WEFT_DEVICE_LOST,
                    "%s failed: %s (CUDA error %d); the device is lost until the process restarts", what,
                    text_of(result), result);
    return FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? WEFT_OUT_OF_MEMORY : WEFT_DEVICE_ERROR,
                "%s failed: %s (CUDA error %d)", what, text_of(result), result);
}
