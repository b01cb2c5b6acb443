// libcuda.so.1, with two H100s. STANDIN_COMPUTE_CAPABILITY=80 makes them older cards.
#include "common/memory.h"
#include "common/streams.h"
#include "cuda/kernels.h"
#include "cuda/virtual.h"

#include <stdio.h>
#include <string.h>

enum { DRIVER_VERSION = 13000, SIGNATURES_OF = 12000, MAX_STACK = 16 };

struct CUctx_st {
    int references;
};

static struct CUctx_st primary[STANDIN_DEVICES];
static _Thread_local int stack[MAX_STACK], depth;
static bool initialised;

static bool is_device(CUdevice device) {
    REQUIRE(initialised, "cuInit has not been called");
    return device >= 0 && device < STANDIN_DEVICES;
}

static int init(unsigned flags) {
    LOCKED;
    initialised = true;
    return flags ? INVALID_VALUE : SUCCESS;
}

static int driver_version(int *version) {
    *version = DRIVER_VERSION;
    return SUCCESS;
}

static int describe_error(int code, const char **text) {
    *text = error_text(code);
    return SUCCESS;
}

static int device_count(int *count) {
    *count = is_device(0) ? STANDIN_DEVICES : 0;
    return SUCCESS;
}

static int get_device(CUdevice *device, int ordinal) {
    *device = ordinal;
    return is_device(ordinal) ? SUCCESS : INVALID_DEVICE;
}

static int device_name(char *name, int bytes, CUdevice device) {
    (void)snprintf(name, (size_t)bytes, "Stand-in for an NVIDIA GPU");
    return is_device(device) ? SUCCESS : INVALID_DEVICE;
}

static int device_memory(size_t *bytes, CUdevice device) {
    *bytes = DEVICE_BYTES;
    return is_device(device) ? SUCCESS : INVALID_DEVICE;
}

static int attribute_value(CUdevice_attribute attribute) {
    int capability = (int)setting("STANDIN_COMPUTE_CAPABILITY", 90);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return SM_COUNT;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1980000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 2619000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 5120;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 50 << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return MAX_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: return 0;
    default: VIOLATION("attribute %d is not modelled", attribute);
    }
}

static int device_attribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute_value(attribute);
    return is_device(device) ? SUCCESS : INVALID_DEVICE;
}

static int retain_context(CUcontext *context, CUdevice device) {
    FALLIBLE_CALL;
    if (!is_device(device)) return INVALID_DEVICE;
    *context = &primary[device];
    primary[device].references++;
    counts.live_objects++;
    return SUCCESS;
}

static int release_context(CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device) && primary[device].references > 0, "the context is not retained");
    counts.live_objects--;
    if (--primary[device].references == 0) unload_kernels(device);
    return SUCCESS;
}

static int current_context(CUcontext *context) {
    *context = current_device < 0 ? NULL : &primary[current_device];
    return SUCCESS;
}

static int context_id(CUcontext context, unsigned long long *id) {
    REQUIRE(!context, "only the current context's is modelled");
    *id = (unsigned long long)current_device + 1;
    return current_device < 0 ? CUDA_ERROR_INVALID_CONTEXT : SUCCESS;
}

static int context_device(CUdevice *device) {
    *device = required_device();
    return SUCCESS;
}

static int primary_state(CUdevice device, unsigned *flags, int *active) {
    LOCKED;
    if (!is_device(device)) return INVALID_DEVICE;
    *flags = 0, *active = primary[device].references > 0;
    return SUCCESS;
}

static int push_context(CUcontext context) {
    LOCKED;
    REQUIRE(context && context->references > 0 && depth < MAX_STACK,
            "a dead context, or pushes without pops");
    stack[depth++] = current_device;
    current_device = (int)(context - primary);
    return SUCCESS;
}

static int pop_context(CUcontext *context) {
    REQUIRE(depth > 0, "no context was pushed");
    if (context) current_context(context);
    current_device = stack[--depth];
    return SUCCESS;
}

static int create_pool(void **pool, const CUmemPoolProps *properties) {
    REQUIRE(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                is_device(properties->location.id),
            "the properties name no device's memory");
    return new_pool(pool, properties->location.id);
}

static void write_pointer_attribute(CUpointer_attribute attribute, void *to, const allocation *a,
                                    uint64_t at) {
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)to = !a ? 0 : a->kind == PINNED_MEMORY ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)to = a ? a->base.device : CU_DEVICE_INVALID; break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)to = a && a->kind == MANAGED_MEMORY; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)to = a ? a->address : 0; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)to = a ? a->bytes : 0; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: {
        // Neither device has access to its peer.
        bool reachable = a && (a->kind >= PINNED_MEMORY || a->base.device == required_device());
        *(CUdeviceptr *)to = reachable ? at : 0;
        break;
    }
    default: VIOLATION("attribute %d is not modelled", attribute);
    }
}

// It succeeds, with zeros, for memory that is not CUDA's.
static int pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                              uint64_t at) {
    RUNTIME_CALL;
    const allocation *a = known_allocation(at);
    if (a && a->kind == VIRTUAL_MEMORY) a = mapped_reservation(at);
    for (unsigned i = 0; i < count; i++)
        write_pointer_attribute(attributes[i], values[i], a, at);
    return SUCCESS;
}

static const struct {
    const char *name;
    void *function;
} ENTRIES[] = {
    {"cuInit", init},
    {"cuDriverGetVersion", driver_version},
    {"cuGetErrorString", describe_error},
    {"cuDeviceGetCount", device_count},
    {"cuDeviceGet", get_device},
    {"cuDeviceGetName", device_name},
    {"cuDeviceTotalMem", device_memory},
    {"cuDeviceGetAttribute", device_attribute},
    {"cuDevicePrimaryCtxRetain", retain_context},
    {"cuDevicePrimaryCtxRelease", release_context},
    {"cuDevicePrimaryCtxGetState", primary_state},
    {"cuCtxGetId", context_id},
    {"cuCtxGetDevice", context_device},
    {"cuCtxGetCurrent", current_context},
    {"cuCtxPushCurrent", push_context},
    {"cuCtxPopCurrent", pop_context},
    {"cuCtxSynchronize", sync_device},
    {"cuMemAlloc", allocate},
    {"cuMemAllocManaged", allocate_managed},
    {"cuMemFree", release},
    {"cuMemGetInfo", memory_in_use},
    {"cuMemAddressReserve", reserve_addresses},
    {"cuMemAddressFree", free_addresses},
    {"cuMemCreate", new_physical_memory},
    {"cuMemRetainAllocationHandle", retain_physical_memory},
    {"cuMemRelease", release_physical_memory},
    {"cuMemMap", map_memory},
    {"cuMemSetAccess", set_access},
    {"cuMemUnmap", unmap_memory},
    {"cuMemHostAlloc", allocate_pinned},
    {"cuMemHostGetDevicePointer", pinned_address},
    {"cuMemFreeHost", release_pinned},
    {"cuMemPoolCreate", create_pool},
    {"cuMemPoolSetAttribute", set_pool_attribute},
    {"cuMemPoolDestroy", free_pool},
    {"cuMemAllocFromPoolAsync", allocate_from_pool},
    {"cuMemFreeAsync", release_to_pool},
    {"cuMemsetD8Async", set_bytes},
    {"cuMemcpyHtoDAsync", upload},
    {"cuMemcpyDtoHAsync", download},
    {"cuPointerGetAttributes", pointer_attributes},
    {"cuStreamCreate", new_stream},
    {"cuStreamGetFlags", stream_flags},
    {"cuStreamDestroy", free_stream},
    {"cuStreamSynchronize", sync_stream},
    {"cuStreamWaitEvent", wait_for_event},
    {"cuEventCreate", new_event},
    {"cuEventRecord", record_event},
    {"cuEventElapsedTime", elapsed_ms},
    {"cuEventDestroy", free_event},
    {"cuThreadExchangeStreamCaptureMode", exchange_capture_mode},
    {"cuStreamIsCapturing", is_capturing},
    {"cuStreamBeginCapture", begin_capture},
    {"cuStreamEndCapture", end_capture},
    {"cuGraphInstantiateWithFlags", instantiate_graph},
    {"cuGraphLaunch", launch_graph},
    {"cuGraphDestroy", free_graph},
    {"cuGraphExecDestroy", free_executable},
    {"cuLibraryLoadData", load_library},
    {"cuLibraryGetKernel", library_kernel},
    {"cuLibraryUnload", unload_library},
    {"cuKernelGetFunction", kernel_function},
    {"cuKernelSetAttribute", set_kernel_attribute},
    {"cuFuncGetAttribute", function_attribute},
    {"cuLaunchKernel", launch_plain},
    {"cuLaunchKernelEx", launch_configured},
    {"cuTensorMapEncodeTiled", encode_tensor_map},
};

// Like the real one, it succeeds with a NULL function for a name that it lacks.
CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    REQUIRE(cudaVersion == SIGNATURES_OF && flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
            "only CUDA 12.0's signatures, with the legacy default stream, are modelled");
    *pfn = NULL;
    for (size_t i = 0; i < COUNT_OF(ENTRIES); i++)
        if (strcmp(ENTRIES[i].name, symbol) == 0) *pfn = ENTRIES[i].function;
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

__attribute__((destructor)) static void refuse_retained_contexts(void) {
    for (int device = 0; device < STANDIN_DEVICES; device++)
        REQUIRE(device_is_lost || primary[device].references == 0, "a context was never released");
}
