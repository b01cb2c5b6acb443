// The CUDA driver, opened at run time.
#ifndef WEFT_CUDA_DRIVER_H
#define WEFT_CUDA_DRIVER_H

#include "core/loader.h"
#include "gpu/device.h"

#include <cuda.h>
#include <cudaTypedefs.h>

// Every entry has its CUDA 12.0 signature.
typedef struct cuda_calls {
    gpu_calls shared;
    PFN_cuInit_v2000 init;
    PFN_cuDriverGetVersion_v2020 version;
    PFN_cuGetErrorString_v6000 error_text;
    PFN_cuDeviceGetCount_v2000 device_count;
    PFN_cuDeviceGet_v2000 device;
    PFN_cuDeviceGetName_v2000 device_name;
    PFN_cuDeviceTotalMem_v3020 device_memory;
    PFN_cuDeviceGetAttribute_v2000 device_attribute;
    PFN_cuDevicePrimaryCtxRetain_v7000 retain_context;
    PFN_cuDevicePrimaryCtxRelease_v11000 release_context;
    PFN_cuCtxGetCurrent_v4000 current_context;
    PFN_cuCtxPushCurrent_v4000 push_context;
    PFN_cuCtxPopCurrent_v4000 pop_context;
    PFN_cuMemPoolCreate_v11020 new_pool;
    PFN_cuPointerGetAttributes_v7000 pointer_attributes;
    PFN_cuMemRetainAllocationHandle_v11000 retain_mapped;
    PFN_cuMemRelease_v10020 release_mapped;
    PFN_cuStreamGetFlags_v5050 stream_flags;
    PFN_cuLibraryLoadData_v12000 load_library;
    PFN_cuLibraryUnload_v12000 unload_library;
    PFN_cuLibraryGetKernel_v12000 library_kernel;
    PFN_cuKernelGetFunction_v12000 kernel_function;
    PFN_cuKernelSetAttribute_v12000 set_kernel_attribute;
    PFN_cuFuncGetAttribute_v2020 function_attribute;
    PFN_cuLaunchKernelEx_v11060 launch;
    PFN_cuTensorMapEncodeTiled_v12000 encode_tensor_map;
} cuda_calls;

// Filled once cuda_driver_start has succeeded, as it has for any open device.
extern cuda_calls cu;

weft_status cuda_driver_start(void);
void cuda_driver_report(text *report);
// WEFT_OK for CUDA_SUCCESS. Otherwise it sets the message: "<what> failed: <the driver's text>".
weft_status cuda_check(int result, const char *what);

#endif
