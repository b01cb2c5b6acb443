#include "cuda/kernels.h"

#include "common/memory.h"
#include "common/streams.h"

#include <string.h>

enum { MAX_CLUSTER = 8, MAX_NAME = 128 };

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
} fatbin_header;

typedef struct code_library {
    object base;
    const fatbin_header *image;
} code_library;

// A CUkernel, which gives a function for each context.
typedef struct library_entry {
    object base;
    const code_library *library;
    char name[MAX_NAME];
    kernel *functions[STANDIN_DEVICES];
    unsigned shared_limits[STANDIN_DEVICES];
    struct library_entry *older;
} library_entry;

static library_entry *newest_entry;

static void unload_function(library_entry *e, int device) {
    if (e->functions[device]) end_object(e->functions[device], "kernel");
    e->functions[device] = NULL;
}

int load_library(void **library, const void *image, const CUjit_option *jit_options, void **jit_values,
                 unsigned jit_count, const CUlibraryOption *options, void **values, unsigned count) {
    FALLIBLE_CALL;
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    require_no_capture_forbids("loading kernels");
    code_library *made = new_lasting_object("library", sizeof *made);
    made->image = image;
    REQUIRE((uintptr_t)image % 8 == 0 && made->image->magic == 0xba55ed50, "the image is no aligned fatbin");
    *library = made;
    return SUCCESS;
}

int unload_library(void *library) {
    UNSTOPPABLE_CALL;
    for (library_entry *e = newest_entry; e; e = e->older) {
        if (e->library != library) continue;
        e->library = NULL;
        for (int device = 0; device < STANDIN_DEVICES; device++)
            unload_function(e, device);
    }
    end_object(library, "library");
    return late_fault;
}

int library_kernel(void **entry, void *library, const char *name) {
    RUNTIME_CALL;
    const code_library *from = live_object(library, "library");
    size_t name_bytes = strlen(name) + 1;
    // An image with PTX alone is compressed.
    bool shows_names = memmem(from->image, from->image->bytes, ".symtab", strlen(".symtab"));
    REQUIRE(name_bytes <= MAX_NAME &&
                (!shows_names || memmem(from->image, from->image->bytes, name, name_bytes)),
            "the image has no kernel %s", name);
    library_entry *found = newest_entry;
    while (found && (found->library != from || strcmp(found->name, name) != 0))
        found = found->older;
    if (!found) {
        found = new_lasting_object("library kernel", sizeof *found);
        found->library = from;
        memcpy(found->name, name, name_bytes);
        found->older = newest_entry;
        newest_entry = found;
    }
    *entry = found;
    return SUCCESS;
}

int kernel_function(void **function, void *entry) {
    FALLIBLE_CALL;
    library_entry *e = live_object(entry, "library kernel");
    int device = required_device();
    if (!e->functions[device]) {
        require_no_capture_forbids("loading a kernel");
        e->functions[device] = new_kernel(e->name);
        if (e->shared_limits[device]) e->functions[device]->shared_limit = e->shared_limits[device];
    }
    *function = e->functions[device];
    return SUCCESS;
}

int set_kernel_attribute(CUfunction_attribute attribute, int value, void *entry, CUdevice device) {
    RUNTIME_CALL;
    library_entry *e = live_object(entry, "library kernel");
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "attribute %d is not modelled",
            attribute);
    REQUIRE(value >= 0 && value <= MAX_SHARED_BYTES, "%d bytes of shared memory", value);
    REQUIRE(device >= 0 && device < STANDIN_DEVICES, "there is no device %d", device);
    e->shared_limits[device] = (unsigned)value;
    if (e->functions[device]) e->functions[device]->shared_limit = (unsigned)value;
    return SUCCESS;
}

// Only this call tells that a function's code found no room. The function then never loads.
static int shared_limit_of(int *value, void *function) {
    LOCKED;
    const int fault = next_fault(ON_DEVICE | TAKES_MEMORY);
    if (fault && fault != OUT_OF_MEMORY) return fault;
    kernel *asked = local_object(function, "kernel");
    asked->found_no_room |= fault == OUT_OF_MEMORY;
    *value = (int)asked->shared_limit;
    return asked->found_no_room ? CUDA_ERROR_FUNCTION_NOT_LOADED : SUCCESS;
}

// The kernels count as compiled for the card, unless a test says that the driver took older PTX.
int function_attribute(int *value, CUfunction_attribute attribute, void *function) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return shared_limit_of(value, function);
    RUNTIME_CALL;
    local_object(function, "kernel");
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION, "attribute %d is not modelled", attribute);
    *value = (int)setting("STANDIN_PTX_VERSION", setting("STANDIN_COMPUTE_CAPABILITY", 90));
    return SUCCESS;
}

void unload_kernels(int device) {
    for (library_entry *e = newest_entry; e; e = e->older)
        unload_function(e, device);
}

int launch_plain(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                 unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments,
                 void **extra) {
    return launch_kernel(function, (launch_axes){grid_x, grid_y, grid_z},
                         (launch_axes){block_x, block_y, block_z}, shared_bytes, stream, arguments, extra);
}

static unsigned cluster_blocks(const CUlaunchConfig *config) {
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        unsigned x = value->clusterDim.x, y = value->clusterDim.y, z = value->clusterDim.z;
        REQUIRE(x * y * z >= 1 && x * y * z <= MAX_CLUSTER, "a cluster of %u x %u x %u", x, y, z);
        REQUIRE(config->gridDimX % x == 0 && config->gridDimY % y == 0 && config->gridDimZ % z == 0,
                "the grid is not a whole number of clusters");
        return x * y * z;
    }
    return 1;
}

int launch_configured(const CUlaunchConfig *config, void *function, void **arguments, void **extra) {
    cluster_blocks(config);
    return launch_plain(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
                        arguments, extra);
}

static unsigned element_bytes(CUtensorMapDataType type) {
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8: return 1;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return 2;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64: return 8;
    default: return 4;
    }
}

int encode_tensor_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *base,
                      const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                      const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    RUNTIME_CALL;
    (void)promotion, (void)fill;
    REQUIRE((uintptr_t)map % 64 == 0 && (uintptr_t)base % 16 == 0, "the map or its tensor is misaligned");
    REQUIRE(rank >= 1 && rank <= 5 && interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, "rank %u, or interleaving",
            rank);
    uint64_t span = extents[0] * element_bytes(type);
    for (unsigned axis = 0; axis < rank; axis++) {
        REQUIRE(extents[axis] >= 1 && extents[axis] <= UINT64_C(1) << 32, "the extent of axis %u", axis);
        REQUIRE(box[axis] >= 1 && box[axis] <= 256 && steps[axis] >= 1 && steps[axis] <= 8,
                "the box's axis %u", axis);
        if (axis == 0) continue;
        REQUIRE(strides[axis - 1] % 16 == 0 && strides[axis - 1] < UINT64_C(1) << 40, "the stride of axis %u",
                axis);
        span += (extents[axis] - 1) * strides[axis - 1];
    }
    unsigned line = box[0] * element_bytes(type);
    REQUIRE(line % 16 == 0 && (swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || line <= 16U << swizzle),
            "a box line of %u bytes with swizzle %d", line, swizzle);
    const allocation *inside = known_allocation((uintptr_t)base);
    REQUIRE(!inside || (uintptr_t)base + span <= inside->address + inside->bytes,
            "the tensor overruns its memory");
    memset(map, 0, sizeof *map);
    return SUCCESS;
}
