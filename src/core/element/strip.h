// Element code works on strips: a few columns of one row. Each switch on a type or an option then stands
// outside a short loop, which a GPU turns into one wide access and a CPU into vector code.
#ifndef WEFT_CORE_ELEMENT_STRIP_H
#define WEFT_CORE_ELEMENT_STRIP_H

#include "core/element/formats.h"
#include "core/element/number.h"
#include "core/pass.h"

#ifndef STRIP
#define STRIP (ON_GPU ? GPU_STRIP : CPU_STRIP)
#endif

// The dense build leaves out what would cost every problem registers: elements of 4 or 64 bits, rows that are
// neither dense nor one value, and the slots that are not DENSE_SLOTS.
#ifndef IS_DENSE
#define IS_DENSE 0
#endif

INLINE bool uses(const problem *p, slot which) {
    return (!IS_DENSE || DENSE_SLOTS >> which & 1) && has(p, which);
}

// A GPU keeps an array in registers only if every index is a constant.
#if ON_GPU
#define FOR_UP_TO(i, most, count) _Pragma("unroll") for (int i = 0; i < (most); i++) if (i < (count))
#else
#define FOR_UP_TO(i, most, count) for (int i = 0; i < (count); i++)
#endif
// The dense build computes on every lane, which is cheaper than testing each, and masks only its accesses.
#define FOR_LANES(i, count) FOR_UP_TO(i, STRIP, IS_DENSE ? STRIP : (count))

// `count` columns, `step` apart. With groups, `batch` is the row's group.
typedef struct place {
    int64_t batch, head, row, col;
    int count, step;
} place;

INLINE int64_t element_index(const operand *o, place at) {
    return at.batch * o->batch_stride + at.head * o->head_stride + at.row * o->row_stride +
           at.col * o->col_stride + o->nibble;
}

INLINE int64_t lane_stride(const operand *o, place at) {
    return IS_DENSE ? (o->col_stride ? at.step : 0) : at.step * o->col_stride;
}

// Reads or writes `count` values of type T, `stride` apart, with one access on a GPU where that is aligned.
#define PACK_OF(T)                                                                                           \
    struct __attribute__((aligned(ON_GPU ? 4 * sizeof(T) : sizeof(T)))) {                                    \
        T lanes[STRIP];                                                                                      \
    }
#define IS_WHOLE_PACK(pointer, stride, count)                                                                \
    (ON_GPU && !IS_DENSE && (stride) == 1 && (count) == STRIP &&                                             \
     (uint64_t)(pointer) % (STRIP * sizeof *(pointer)) == 0)

#define GATHER(T, address, index, stride, count, values)                                                     \
    do {                                                                                                     \
        typedef PACK_OF(T) pack;                                                                             \
        const T *first = (const T *)(address) + (index);                                                     \
        if (IS_WHOLE_PACK(first, stride, count)) {                                                           \
            pack whole = *(const pack *)first;                                                               \
            FOR_LANES(i, STRIP)(values)[i] = whole.lanes[i];                                                 \
        } else if (!ON_GPU && (stride) == 1) {                                                               \
            FOR_LANES(i, count)(values)[i] = first[i];                                                       \
        } else {                                                                                             \
            FOR_LANES(i, count)(values)[i] = i < (count) ? first[i * (stride)] : 0;                          \
        }                                                                                                    \
    } while (0)

#define SCATTER(T, address, index, stride, count, values)                                                    \
    do {                                                                                                     \
        typedef PACK_OF(T) pack;                                                                             \
        T *first = (T *)(address) + (index);                                                                 \
        if (IS_WHOLE_PACK(first, stride, count)) {                                                           \
            pack whole;                                                                                      \
            FOR_LANES(i, STRIP) whole.lanes[i] = (T)(values)[i];                                             \
            *(pack *)first = whole;                                                                          \
        } else if (!ON_GPU && (stride) == 1) {                                                               \
            FOR_LANES(i, count) first[i] = (T)(values)[i];                                                   \
        } else {                                                                                             \
            FOR_UP_TO(i, STRIP, count) first[i * (stride)] = (T)(values)[i];                                 \
        }                                                                                                    \
    } while (0)

// ---- Types of 32 bits or fewer go through their codes ----

SHARED_STEP void load_codes(const operand *o, int64_t index, int64_t stride, int count,
                            uint32_t codes[STRIP]) {
    switch (type_bits(o->type)) {
    case 32: GATHER(uint32_t, o->address, index, stride, count, codes); break;
    case 16: GATHER(uint16_t, o->address, index, stride, count, codes); break;
    case 8: GATHER(uint8_t, o->address, index, stride, count, codes); break;
    default:
        if (IS_DENSE) __builtin_unreachable();
        FOR_LANES(i, count) {
            int64_t nibble = index + i * stride;
            codes[i] = ((const uint8_t *)o->address)[nibble >> 1] >> (nibble & 1) * 4 & 0xf;
        }
    }
}

// Another thread may be writing the byte's other half.
INLINE void store_nibble(uint64_t address, int64_t nibble, uint32_t code) {
    uint8_t *byte = (uint8_t *)address + (nibble >> 1);
    int shift = (int)(nibble & 1) * 4;
#ifdef __CUDA_ARCH__
    uint32_t change = (*(volatile uint8_t *)byte >> shift & 0xf) ^ code;
    atomicXor((uint32_t *)((uint64_t)byte & ~3ULL), change << ((uint64_t)byte % 4 * 8 + shift));
#else
    uint32_t change = (__atomic_load_n(byte, __ATOMIC_RELAXED) >> shift & 0xf) ^ code;
    __atomic_fetch_xor(byte, (uint8_t)(change << shift), __ATOMIC_RELAXED);
#endif
}

SHARED_STEP void store_codes(const operand *o, int64_t index, int64_t stride, int count,
                             const uint32_t codes[STRIP]) {
    switch (type_bits(o->type)) {
    case 32: SCATTER(uint32_t, o->address, index, stride, count, codes); break;
    case 16: SCATTER(uint16_t, o->address, index, stride, count, codes); break;
    case 8: SCATTER(uint8_t, o->address, index, stride, count, codes); break;
    default:
        if (IS_DENSE) __builtin_unreachable();
        if (stride == 1 && (index | count) % 2 == 0) {
            uint8_t *first = (uint8_t *)o->address + (index >> 1);
            FOR_UP_TO(i, STRIP / 2, count / 2) first[i] = (uint8_t)(codes[2 * i] | codes[2 * i + 1] << 4);
        } else {
            FOR_LANES(i, count) store_nibble(o->address, index + i * stride, codes[i]);
        }
    }
}

// A back end with no integer matmul sums integers in f64, which is exact. This wraps such a sum.
INLINE int32_t wrapped_sum(const operand *o, int64_t index) {
    return (int32_t)(int64_t)((const double *)o->address)[index];
}

#if IS_INTEGER

SHARED_STEP void load_strip(const operand *o, place at, number values[STRIP]) {
    int64_t index = element_index(o, at), stride = lane_stride(o, at);
    if (o->type == WEFT_F64) {
        FOR_LANES(i, at.count) values[i] = (number)wrapped_sum(o, index + i * stride);
        return;
    }
    load_codes(o, index, stride, at.count, values);
    if (o->type == WEFT_I8) FOR_LANES(i, at.count) values[i] = (number)(int32_t)(int8_t)values[i];
}

SHARED_STEP void store_strip(const operand *o, place at, const number values[STRIP]) {
    SCATTER(uint32_t, o->address, element_index(o, at), lane_stride(o, at), at.count, values);
}

#else

INLINE void decode(int type, int count, const uint32_t codes[STRIP], real values[STRIP]) {
    switch (type) {
    case WEFT_F32: FOR_LANES(i, count) values[i] = float_of_bits(codes[i]); break;
    case WEFT_BF16: FOR_LANES(i, count) values[i] = from_bf16(codes[i]); break;
    case WEFT_F16: FOR_LANES(i, count) values[i] = from_f16(codes[i]); break;
    case WEFT_I8: FOR_LANES(i, count) values[i] = (real)(int8_t)codes[i]; break;
    case WEFT_I32: FOR_LANES(i, count) values[i] = (real)(int32_t)codes[i]; break;
    case WEFT_UE8M0: FOR_LANES(i, count) values[i] = from_ue8m0(codes[i]); break;
    default: {
        minifloat format = minifloat_of(type);
        uint32_t mask = type == WEFT_UE4M3 ? format.sign - 1 : ~0U;
        FOR_LANES(i, count) values[i] = from_minifloat(format, codes[i] & mask);
    }
    }
}

// To nearest even within the limits, and 0 for NaN.
INLINE real saturated(real value, real lowest, real highest) {
    return value != value ? 0 : REAL_RINT(value < lowest ? lowest : value > highest ? highest : value);
}

INLINE float narrowed(real value) {
    return IS_WIDE ? rounded_to_odd(value) : (float)value;
}

INLINE void encode(int type, int count, const real values[STRIP], uint32_t codes[STRIP]) {
    switch (type) {
    case WEFT_F32: FOR_LANES(i, count) codes[i] = bits_of_float((float)values[i]); break;
    case WEFT_BF16: FOR_LANES(i, count) codes[i] = to_bf16(narrowed(values[i])); break;
    case WEFT_F16: FOR_LANES(i, count) codes[i] = to_f16(narrowed(values[i])); break;
    case WEFT_I8: FOR_LANES(i, count) codes[i] = (uint8_t)(int32_t)saturated(values[i], -128, 127); break;
#if IS_WIDE // Only such arithmetic holds every i32.
    case WEFT_I32:
        FOR_LANES(i, count) codes[i] = (uint32_t)(int32_t)saturated(values[i], -0x1p31, 0x1p31 - 1);
        break;
#endif
    case WEFT_UE8M0: FOR_LANES(i, count) codes[i] = to_ue8m0(narrowed(values[i])); break;
    default: {
        minifloat format = minifloat_of(type);
        uint32_t mask = type == WEFT_UE4M3 ? format.sign - 1 : ~0U;
        FOR_LANES(i, count) codes[i] = to_minifloat(format, narrowed(values[i]), format.largest) & mask;
    }
    }
}

// One real part of each element: `type` is the part's, and `index` and `stride` count parts.
SHARED_STEP void load_reals(const operand *o, int type, int64_t index, int64_t stride, int count,
                            real values[STRIP]) {
    if (type == WEFT_F32) {
        GATHER(float, o->address, index, stride, count, values);
#if IS_WIDE
    } else if (type == WEFT_F64) {
        GATHER(double, o->address, index, stride, count, values);
    } else if (type == WEFT_I64) {
        FOR_LANES(i, count) values[i] = (real)((const int64_t *)o->address)[index + i * stride];
#elif !IS_DENSE
    } else if (type == WEFT_F64) {
        FOR_LANES(i, count) values[i] = (real)wrapped_sum(o, index + i * stride);
#endif
    } else {
        uint32_t codes[STRIP];
        load_codes(o, index, stride, count, codes);
        decode(type, count, codes, values);
    }
}

SHARED_STEP void store_reals(const operand *o, int type, int64_t index, int64_t stride, int count,
                             const real values[STRIP]) {
    if (type == WEFT_F32) {
        SCATTER(float, o->address, index, stride, count, values);
#if IS_WIDE
    } else if (type == WEFT_F64) {
        SCATTER(double, o->address, index, stride, count, values);
    } else if (type == WEFT_I64) {
        FOR_LANES(i, count)
        ((int64_t *)o->address)[index + i * stride] = (int64_t)saturated(values[i], -0x1p62, 0x1p62);
#endif
    } else {
        uint32_t codes[STRIP];
        encode(type, count, values, codes);
        store_codes(o, index, stride, count, codes);
    }
}

#if IS_COMPLEX

INLINE int part_type(int type) {
    return type == WEFT_C32 ? WEFT_F32 : type == WEFT_C64 ? WEFT_F64 : type;
}

SHARED_STEP void load_strip(const operand *o, place at, number values[STRIP]) {
    int64_t index = element_index(o, at), stride = lane_stride(o, at);
    int type = part_type(o->type);
    real re[STRIP], im[STRIP];
    if (type == o->type) {
        load_reals(o, type, index, stride, at.count, re);
        FOR_LANES(i, at.count) values[i] = make_number(re[i], 0);
        return;
    }
    type = IS_WIDE && type == WEFT_F64 ? WEFT_F64 : WEFT_F32; // Lets the compiler drop the other types.
    load_reals(o, type, 2 * index, 2 * stride, at.count, re);
    load_reals(o, type, 2 * index + 1, 2 * stride, at.count, im);
    FOR_LANES(i, at.count) values[i] = make_number(re[i], o->conjugate ? -im[i] : im[i]);
}

// A real operand gets the real part.
SHARED_STEP void store_strip(const operand *o, place at, const number values[STRIP]) {
    int64_t index = element_index(o, at), stride = lane_stride(o, at);
    int type = part_type(o->type);
    real re[STRIP], im[STRIP];
    FOR_LANES(i, at.count) re[i] = values[i].re, im[i] = values[i].im;
    if (type == o->type) {
        store_reals(o, type, index, stride, at.count, re);
        return;
    }
    type = IS_WIDE && type == WEFT_F64 ? WEFT_F64 : WEFT_F32;
    store_reals(o, type, 2 * index, 2 * stride, at.count, re);
    store_reals(o, type, 2 * index + 1, 2 * stride, at.count, im);
}

#else

SHARED_STEP void load_strip(const operand *o, place at, number values[STRIP]) {
    load_reals(o, o->type, element_index(o, at), lane_stride(o, at), at.count, values);
}

SHARED_STEP void store_strip(const operand *o, place at, const number values[STRIP]) {
    store_reals(o, o->type, element_index(o, at), lane_stride(o, at), at.count, values);
}

#endif
#endif

INLINE number load_one(const operand *o, place at) {
    number values[STRIP];
    at.count = 1;
    load_strip(o, at, values);
    return values[0];
}

INLINE void store_one(const operand *o, place at, number value) {
    number values[STRIP];
    at.count = 1;
    values[0] = value;
    store_strip(o, at, values);
}

// The scale of each element at a place.
SHARED_STEP void load_scales(const operand *o, place at, number scales[STRIP]) {
    place block = at;
    block.row = quotient(at.row, o->block_rows);
    if (o->block_cols == 1) {
        load_strip(o, block, scales);
        return;
    }
    int64_t last = quotient(at.col + (int64_t)(at.count - 1) * at.step, o->block_cols);
    block.col = quotient(at.col, o->block_cols);
    FOR_LANES(i, at.count) scales[i] = make_number(0, 0);
    ROLLED for (; block.col <= last; block.col++) {
        number scale = load_one(o, block);
        int start = (int)(block.col * o->block_cols - at.col);
        FOR_LANES(i, at.count) scales[i] = i * at.step >= start ? scale : scales[i];
    }
}

INLINE void apply_scales(const operand *o, place at, number values[STRIP]) {
    number scales[STRIP];
    load_scales(o, at, scales);
    FOR_LANES(i, at.count) values[i] = times(values[i], scales[i]);
}

#endif
