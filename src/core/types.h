// Facts about the element types.
#ifndef WEFT_CORE_TYPES_H
#define WEFT_CORE_TYPES_H

#include "core/problem.h"

enum { TYPE_COUNT = WEFT_UE4M3 + 1 };

typedef enum type_class { CLASS_FLOAT, CLASS_COMPLEX, CLASS_INTEGER, CLASS_SCALE } type_class;

typedef struct type_facts {
    const char *name;
    type_class class;
    int digits; // Significant bits, the implicit one included.
} type_facts;

// Indexed by a known weft_type.
extern const type_facts TYPES[TYPE_COUNT];

static inline bool is_known_type(int type) {
    return type > WEFT_NO_TYPE && type < TYPE_COUNT;
}

static inline bool is_complex(int type) {
    return type == WEFT_C32 || type == WEFT_C64;
}

// The type of a complex type's parts. Any other is its own.
static inline weft_type real_type(weft_type type) {
    return type == WEFT_C32 ? WEFT_F32 : type == WEFT_C64 ? WEFT_F64 : type;
}

static inline bool is_fp8(int type) {
    return type >= WEFT_E4M3 && type <= WEFT_E5M2_FNUZ;
}

// Bytes that hold `count` adjacent elements.
static inline int64_t bytes_of(int type, int64_t count) {
    return type == WEFT_E2M1 ? divide_up(count, 2) : count * (type_bits(type) / 8);
}

// The element type that holds an arithmetic's values unrounded.
weft_type arithmetic_type(arithmetic kind);

#endif
