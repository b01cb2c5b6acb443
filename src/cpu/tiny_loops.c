// The loops of the solver `tiny`. The build defines ARITHMETIC, and MULTIPLY_TINY as the function's name.
// A strip of D's columns is one vector, and a few rows share each load of B. Each block of rows goes through
// a run of matrices, so that choosing its code costs little even where a product is a few instructions.
#include "core/element/number.h"
#include "cpu/tiny.h"

enum {
    PARTS = IS_COMPLEX ? 2 : 1,
    ROWS = 4,
    VECTOR_PARTS = 32 / sizeof(real),
    // Of the largest operand. In longer runs the blocks skip about, and the hardware's prefetch loses track.
    RUN_PARTS = 1024 / sizeof(real),
};

_Static_assert(RUN_PARTS <= LARGEST_TINY * LARGEST_TINY, "a run is packed in the room of one matrix");

// Strides count real parts.
typedef struct matrices {
    real *first;
    int64_t next, down;
} matrices;

// The rows of B, C and D are dense.
typedef struct tiny_run {
    matrices a, b, c, d;
    int64_t count, k, a_across;
    number alpha, beta;
    real a_sign; // Of A's imaginary parts.
    bool is_bare;
} tiny_run;

INLINE real *row_of(const matrices *of, int64_t matrix, int64_t row) {
    return of->first + matrix * of->next + row * of->down;
}

INLINE number number_at(const real *parts) {
    return make_number(parts[0], parts[PARTS - 1]);
}

INLINE void finish_row(const tiny_run *t, int64_t matrix, int64_t row, int64_t start, int width, real *sums) {
    for (int i = 0; i < width; i += PARTS) {
        number z = times(number_at(sums + i), t->alpha);
        if (t->c.first) z = plus(z, times(number_at(row_of(&t->c, matrix, row) + start + i), t->beta));
        memcpy(sums + i, &z, sizeof z);
    }
    memcpy(row_of(&t->d, matrix, row) + start, sums, width * sizeof(real));
}

#define UNROLLED _Pragma("GCC unroll 8")

// A complex row of B is multiplied by the real and by the imaginary part of A's element, and the two sums are
// put together at the end.
#define DEFINE_BLOCK(name, WIDTH)                                                                            \
    INLINE void name(const tiny_run *t, int64_t top, int rows, int64_t start) {                              \
        typedef real vector __attribute__((vector_size((WIDTH) * sizeof(real))));                            \
        vector signs = {0};                                                                                  \
        for (int j = 0; j < (WIDTH); j++)                                                                    \
            signs[j] = j % 2 ? t->a_sign : -t->a_sign;                                                       \
        for (int64_t matrix = 0; matrix < t->count; matrix++) {                                              \
            vector sums[ROWS][PARTS];                                                                        \
            UNROLLED for (int i = 0; i < ROWS * PARTS; i++) sums[i / PARTS][i % PARTS] = (vector){0};        \
            const real *a = row_of(&t->a, matrix, top), *b_row = row_of(&t->b, matrix, 0) + start;           \
            for (int64_t term = 0; term < t->k; term++, a += t->a_across, b_row += t->b.down) {              \
                vector b;                                                                                    \
                memcpy(&b, b_row, sizeof b);                                                                 \
                UNROLLED for (int i = 0; i < rows * PARTS; i++) {                                            \
                    sums[i / PARTS][i % PARTS] += a[i / PARTS * t->a.down + i % PARTS] * b;                  \
                }                                                                                            \
            }                                                                                                \
            UNROLLED for (int i = 0; i < rows; i++) {                                                        \
                vector turned = {0}, row = sums[i][0];                                                       \
                UNROLLED for (int j = 0; j < (WIDTH) && IS_COMPLEX; j++) {                                   \
                    turned[j] = sums[i][PARTS - 1][(j ^ 1) % (WIDTH)];                                       \
                }                                                                                            \
                if (IS_COMPLEX) row += turned * signs;                                                       \
                if (t->is_bare) {                                                                            \
                    memcpy(row_of(&t->d, matrix, top + i) + start, &row, sizeof row);                        \
                    continue;                                                                                \
                }                                                                                            \
                real parts[WIDTH];                                                                           \
                memcpy(parts, &row, sizeof row);                                                             \
                finish_row(t, matrix, top + i, start, WIDTH, parts);                                         \
            }                                                                                                \
        }                                                                                                    \
    }

DEFINE_BLOCK(multiply_8, 8)
DEFINE_BLOCK(multiply_4, 4)
DEFINE_BLOCK(multiply_2, 2)
DEFINE_BLOCK(multiply_1, 1)

INLINE void multiply_block(const tiny_run *t, int64_t top, int rows, int64_t start, int64_t width) {
    if (VECTOR_PARTS == 8 && width == 8)
        multiply_8(t, top, rows, start);
    else if (width == 4)
        multiply_4(t, top, rows, start);
    else if (width == 2 || IS_COMPLEX)
        multiply_2(t, top, rows, start);
    else
        multiply_1(t, top, rows, start);
}

// The run is a copy, so that the stores to D are known to leave it alone.
INLINE void multiply(tiny_run t, int64_t m, int64_t row_parts) {
    for (int64_t start = 0; start < row_parts;) {
        // A strip may overlap the one before it, unless that has overwritten C.
        int64_t left = row_parts - start, width = VECTOR_PARTS;
        while (width > left && (t.c.first || width > row_parts || width >= 2 * left))
            width /= 2;
        start = smaller(start, row_parts - width);
        for (int64_t top = 0; top < m; top += ROWS) {
            switch (m - top) {
            case 1: multiply_block(&t, top, 1, start, width); break;
            case 2: multiply_block(&t, top, 2, start, width); break;
            case 3: multiply_block(&t, top, 3, start, width); break;
            default: multiply_block(&t, top, ROWS, start, width);
            }
        }
        start += width;
    }
}

static matrices matrices_of(const operand *o, int64_t batch) {
    if (!o->type) return (matrices){0};
    return (matrices){(real *)(uintptr_t)o->address + batch * o->batch_stride * PARTS,
                      o->batch_stride * PARTS, o->row_stride * PARTS};
}

static matrices pack_rows(const problem *p, matrices from, int64_t count, real *packed) {
    const operand *b = &p->operands[SLOT_B];
    const matrices to = {packed, from.next ? p->k * p->n * PARTS : 0, p->n * PARTS};
    const int64_t across = b->col_stride * PARTS, rows = p->k, cols = p->n;
    const real sign = b->conjugate ? -1 : 1;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            for (int64_t matrix = 0; matrix < count; matrix++) {
                const real *value = row_of(&from, matrix, row) + col * across;
                real *place = row_of(&to, matrix, row) + col * PARTS;
                place[0] = value[0];
                if (IS_COMPLEX) place[PARTS - 1] = sign * value[PARTS - 1];
            }
        }
    }
    return to;
}

void MULTIPLY_TINY(const problem *p) {
    const operand *a = &p->operands[SLOT_A], *b = &p->operands[SLOT_B];
    const bool packs = (p->n > 1 && b->col_stride != 1) || b->conjugate;
    const int64_t a_parts = p->m * p->k * PARTS, b_parts = p->k * p->n * PARTS, d_parts = p->m * p->n * PARTS;
    const int64_t longest_run = larger(1, RUN_PARTS / larger(larger(a_parts, b_parts), d_parts));
    real packed[LARGEST_TINY * LARGEST_TINY * PARTS];
    matrices packed_b = {0};
    tiny_run t = {.k = p->k,
                  .a_across = a->col_stride * PARTS,
                  .alpha = from_host(p->alpha),
                  .beta = from_host(p->beta),
                  .a_sign = a->conjugate ? -1 : 1,
                  .is_bare = p->alpha.real == 1 && p->alpha.imag == 0 && !has(p, SLOT_C)};
    for (int64_t batch = 0; batch < p->batches; batch += t.count) {
        t.count = smaller(longest_run, p->batches - batch);
        t.a = matrices_of(a, batch);
        t.b = matrices_of(b, batch);
        t.c = matrices_of(&p->operands[SLOT_C], batch);
        t.d = matrices_of(&p->operands[SLOT_D], batch);
        if (packs && (batch == 0 || t.b.next)) packed_b = pack_rows(p, t.b, t.b.next ? t.count : 1, packed);
        if (packs) t.b = packed_b;
        multiply(t, p->m, p->n * PARTS);
    }
}
