// The descriptors of cuBLASLt and hipBLASLt, and the product that they describe.
#ifndef STANDIN_LT_H
#define STANDIN_LT_H

#include "common/product.h"

// Both libraries give these the same numbers.
enum { EPILOGUE_PLAIN = 1, EPILOGUE_RELU = 2, EPILOGUE_BIAS = 4, EPILOGUE_GELU = 32, EPILOGUE_AUX = 128 };
enum { EPILOGUE_GELU_GRADIENT = 192 };
enum { SCALE_TENSOR = 0, SCALE_VECTOR = 3, SCALE_1X128 = 4, SCALE_128X128 = 5 };
enum { UNSET_TYPE = -1 };
enum { LT_OTHER_ERROR = 7 }; // To neither library is it a lack of memory.

typedef struct lt_descriptor {
    object base;
    int32_t compute, scalar_type, ops[2], epilogue, bias_type, aux_type, scale_modes[2], sm_target;
    int32_t plain_op; // The library's number for "not transposed". The other two follow it.
    int32_t pointer_mode;
    int8_t fast_sums;
    uint64_t bias, aux, scales[2];
    int64_t aux_ld, aux_batch_step;
} lt_descriptor;

typedef struct lt_layout {
    object base;
    int32_t type, batches;
    int64_t rows, cols, ld, batch_step;
    int32_t order; // 0: by columns.
} lt_layout;

typedef struct lt_preference {
    object base;
    uint64_t workspace, implementations;
    uint32_t search_mode, reductions, alignments[4];
    float waves;
} lt_preference;

// A library's table has the attributes that are modelled. Setting any other is a violation.
typedef struct attribute {
    int id;
    size_t offset, bytes;
} attribute;

#define ATTRIBUTE(id, type, member)                                                                          \
    { id, offsetof(type, member), sizeof((type *)0)->member }

// These return false where the library would be out of memory.
bool new_lt_descriptor(void **descriptor, int compute, int scalar_type, int plain_op);
bool new_lt_layout(void **layout, int type, uint64_t rows, uint64_t cols, int64_t ld);
bool new_lt_preference(void **preference);

#define LT_HANDLE "Lt handle"
#define LT_DESCRIPTOR "matmul descriptor"
#define LT_LAYOUT "matrix layout"
#define LT_PREFERENCE "preference"

const attribute *find_attribute(const attribute *table, size_t count, int id, size_t bytes);
int set_attribute(void *to, const attribute *table, size_t count, int id, const void *value, size_t bytes);
#define SET_ATTRIBUTE(to, table, ...) set_attribute(to, table, COUNT_OF(table), __VA_ARGS__)

// Checks what the libraries take on trust. `addresses` are those of A, B, C and D, or zeros.
product lt_product(const void *descriptor, const void *const layouts[4], const uint64_t addresses[4]);
// Reads the host's scalars, and checks the pointers that a run needs.
void lt_complete(product *p, const void *descriptor, const void *alpha, const void *beta);

#endif
