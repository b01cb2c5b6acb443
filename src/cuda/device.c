// The CUDA back end: what sets it apart from ROCm, and its list of solvers.
#include "cuda/device.h"

#include "core/general.h"
#include "cuda/cublas/cublas.h"
#include "cuda/hopper/eight.h"
#include "cuda/hopper/f32.h"
#include "cuda/hopper/groups.h"
#include "cuda/hopper/half.h"
#include "gpu/bandwidth/solvers.h"

#include <stdlib.h>

// The oldest card that the embedded PTX runs on.
enum { OLDEST_ARCHITECTURE = 75 };

static const solver *const SOLVERS[] = {
    &cublaslt_solver,       &cublas_solver,        &hopper_f32_solver,    &hopper_16_solver,
    &hopper_8_solver,       &hopper_decode_solver, &hopper_groups_solver, &hopper_groups_turned_solver,
    &hopper_strided_solver, BANDWIDTH_SOLVERS,     &general_solver,       NULL,
};

typedef struct loaded_kernel {
    struct loaded_kernel *older;
    const cuda_module *module;
    CUfunction function;
    int shared_bytes;
    char name[];
} loaded_kernel;

static CUresult find_function(const cuda_device *on, CUlibrary loaded, const char *name, int shared_bytes,
                              CUfunction *function) {
    CUkernel kernel = NULL;
    CUresult result = cu.library_kernel(&kernel, loaded, name);
    if (result == CUDA_SUCCESS && shared_bytes)
        result = cu.set_kernel_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes,
                                         kernel, on->handle);
    if (result == CUDA_SUCCESS) result = cu.kernel_function(function, kernel);
    // With no room for the code, driver 580 still gives a function, whose launches fail as invalid.
    if (result == CUDA_SUCCESS)
        result =
            cu.function_attribute(&shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, *function);
    return result == CUDA_ERROR_FUNCTION_NOT_LOADED ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

// A kernel that once found no room never loads from that library, so the next try takes a new one. The old
// one stays if it has given out other kernels.
static weft_status load_kernel(cuda_device *on, cuda_module *module, const char *name, int shared_bytes,
                               CUfunction *function) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *is_preserved = (void *)1;
    pthread_mutex_lock(&lock);
    CUlibrary loaded = module->library;
    CUresult result = loaded
                          ? CUDA_SUCCESS
                          : cu.load_library(&loaded, module->image, NULL, NULL, 0, &option, &is_preserved, 1);
    if (result == CUDA_SUCCESS) {
        result = find_function(on, loaded, name, shared_bytes, function);
        if (result != CUDA_SUCCESS && !module->library) cu.unload_library(loaded);
        module->library = result == CUDA_SUCCESS ? loaded : NULL;
    }
    pthread_mutex_unlock(&lock);
    return cuda_check(result, "loading a kernel");
}

// Each new plan asks, and the driver would take microseconds to answer.
weft_status cuda_load_kernel(cuda_device *on, cuda_module *module, const char *name, int shared_bytes,
                             CUfunction *function) {
    for (const loaded_kernel *k = on->kernels; k; k = k->older) {
        *function = k->function;
        if (k->module == module && k->shared_bytes >= shared_bytes && strcmp(k->name, name) == 0)
            return WEFT_OK;
    }
    TRY(load_kernel(on, module, name, shared_bytes, function));
    size_t name_size = strlen(name) + 1;
    loaded_kernel *fresh = malloc(sizeof *fresh + name_size);
    if (!fresh) return OUT_OF_HOST_MEMORY();
    *fresh = (loaded_kernel){on->kernels, module, *function, shared_bytes};
    memcpy(fresh->name, name, name_size);
    while (!atomic_compare_exchange_weak(&on->kernels, &fresh->older, fresh))
        continue;
    return WEFT_OK;
}

static weft_status load_portable(gpu_device *gpu, cuda_module *module, const char *name, int shared_bytes,
                                 gpu_kernel *kernel) {
    CUfunction function = NULL;
    TRY(cuda_load_kernel((cuda_device *)gpu, module, name, shared_bytes, &function));
    kernel->function = function;
    return cuda_check(cu.function_attribute(&kernel->architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, function),
                      "asking about a kernel");
}

static weft_status load_general(gpu_device *gpu, int build, const char *name, gpu_kernel *kernel) {
    extern const unsigned char general_f32[], general_f64[], general_c32[], general_c64[], general_i32[],
        general_dense[];
    static cuda_module modules[GENERAL_BUILDS] = {{.image = general_f32}, {.image = general_f64},
                                                  {.image = general_c32}, {.image = general_c64},
                                                  {.image = general_i32}, {.image = general_dense}};
    return load_portable(gpu, &modules[build], name, 0, kernel);
}

static weft_status load_bandwidth(gpu_device *gpu, weft_type type, const char *name, int shared_bytes,
                                  gpu_kernel *kernel) {
    extern const unsigned char bandwidth_f16[], bandwidth_bf16[], bandwidth_f32[], bandwidth_f64[],
        bandwidth_c32[], bandwidth_c64[];
    static cuda_module modules[FLOAT_TYPES] = {{.image = bandwidth_f16}, {.image = bandwidth_bf16},
                                               {.image = bandwidth_f32}, {.image = bandwidth_f64},
                                               {.image = bandwidth_c32}, {.image = bandwidth_c64}};
    return load_portable(gpu, &modules[type - WEFT_F16], name, shared_bytes, kernel);
}

static int launch_early(void *function, gpu_grid grid, void *stream, void **arguments) {
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {grid.blocks, grid.slices,       1,      grid.threads, 1,
                             1,           grid.shared_bytes, stream, &early,       1};
    return (int)cu.launch(&config, function, arguments, NULL);
}

static weft_status make_current(gpu_device *gpu, int *pushed) {
    CUcontext ours = ((cuda_device *)gpu)->context, current = NULL;
    TRY(cuda_check(cu.current_context(&current), "asking for the current context"));
    *pushed = current != ours;
    return *pushed ? cuda_check(cu.push_context(ours), "making the device current") : WEFT_OK;
}

static void restore_current(gpu_device *gpu, int pushed) {
    (void)gpu;
    CUcontext ours = NULL;
    if (pushed) (void)cu.pop_context(&ours);
}

static weft_status new_pool(gpu_device *gpu, void **pool) {
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->base.ordinal}};
    return cuda_check(cu.new_pool((CUmemoryPool *)pool, &properties), "making the scratch pool");
}

static pointer_facts ask_pointer(gpu_device *gpu, uint64_t address) {
    (void)gpu;
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                       CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                       CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    CUdeviceptr seen_as = 0, start = 0;
    size_t size = 0;
    void *answers[] = {&type, &seen_as, &start, &size};
    // The call succeeds with zeros for memory that CUDA does not know.
    if (cu.pointer_attributes(COUNT_OF(questions), questions, answers, address) != CUDA_SUCCESS || !type)
        return (pointer_facts){0};
    return (pointer_facts){true, seen_as == address, size ? start + size : 0};
}

static bool is_virtual(uint64_t address) {
    CUmemGenericAllocationHandle mapped = 0;
    return cu.retain_mapped(&mapped, (void *)(uintptr_t)address) == CUDA_SUCCESS &&
           cu.release_mapped(mapped) == CUDA_SUCCESS;
}

static void close_libraries(gpu_device *gpu) {
    cublas_close((cuda_device *)gpu);
}

static void close_device(gpu_device *gpu) {
    cuda_device *on = (cuda_device *)gpu;
    (void)cu.release_context(on->handle);
    pthread_mutex_destroy(&on->lock);
    for (loaded_kernel *k = on->kernels, *older; k; k = older) {
        older = k->older;
        free(k);
    }
    free(on);
}

static const gpu_runtime RUNTIME = {
    .calls = &cu.shared,
    .failure = cuda_check,
    .make_current = make_current,
    .restore_current = restore_current,
    .new_pool = new_pool,
    .ask_pointer = ask_pointer,
    .is_virtual = is_virtual,
    .load_general = load_general,
    .load_bandwidth = load_bandwidth,
    .launch_early = launch_early,
    .close_libraries = close_libraries,
    .close = close_device,
};

static weft_status describe_card(CUdevice handle, int sm_limit, device_model *model) {
    char name[sizeof model->name] = "";
    cuda_card card = {.name = name};
    size_t memory_bytes = 0;
    int cache_bytes = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } questions[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &card.major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &card.minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &card.sm_count},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &card.clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &card.memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &card.memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &cache_bytes},
    };
    CUresult result = cu.device_name(name, sizeof name - 1, handle);
    if (result == CUDA_SUCCESS) result = cu.device_memory(&memory_bytes, handle);
    for (size_t i = 0; result == CUDA_SUCCESS && i < COUNT_OF(questions); i++)
        result = cu.device_attribute(questions[i].value, questions[i].attribute, handle);
    TRY(cuda_check(result, "asking about the device"));
    card.memory_bytes = memory_bytes, card.cache_bytes = (uint64_t)cache_bytes;
    *model = cuda_model(&card, sm_limit);
    if (model->architecture >= OLDEST_ARCHITECTURE) return WEFT_OK;
    return FAIL(WEFT_NO_DEVICE, "%s has compute capability %d.%d, but weft needs 7.5", name, card.major,
                card.minor);
}

static weft_status count_devices(int *count) {
    TRY(cuda_driver_start());
    TRY(gpu_refuse_after_fork());
    if (cuda_check(cu.device_count(count), "counting the devices") != WEFT_OK) return WEFT_NO_DEVICE;
    return *count ? WEFT_OK : FAIL(WEFT_NO_DEVICE, "the CUDA driver has no device");
}

static weft_status open_device(int ordinal, int sm_limit, device **opened) {
    cuda_device made = {.gpu = {.base = {.backend = &cuda_backend, .ordinal = ordinal}, .runtime = &RUNTIME}};
    TRY(cuda_driver_start());
    TRY(cuda_check(cu.device(&made.handle, ordinal), "finding the device"));
    TRY(describe_card(made.handle, sm_limit, &made.gpu.base.model));
    cuda_device *on = malloc(sizeof *on);
    if (!on) return OUT_OF_HOST_MEMORY();
    *on = made;
    weft_status status =
        cuda_check(cu.retain_context(&on->context, on->handle), "taking the primary context");
    if (status != WEFT_OK) {
        free(on);
        return status;
    }
    pthread_mutex_init(&on->lock, NULL);
    TRY(gpu_device_start(&on->gpu));
    *opened = &on->gpu.base;
    return WEFT_OK;
}

static void report_libraries(text *report) {
    cuda_driver_report(report);
    cublas_report(report);
}

const backend cuda_backend = {.name = "cuda",
                              .count_devices = count_devices,
                              .open = open_device,
                              .report_libraries = report_libraries,
                              .vendor_version = cublas_name_version,
                              .solvers = SOLVERS,
                              .baseline = &cublas_baseline};
