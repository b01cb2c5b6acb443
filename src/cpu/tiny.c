#include "cpu/tiny.h"

#include "core/blas_call.h"

static const char *tiny_needs(const problem *p, const device_model *model, int fit, needs *n) {
    (void)model, (void)fit;
    if (kind_of(p) != KIND_MATMUL || has_integer_sums(p) || p->arithmetic == ARITHMETIC_I32)
        return "it takes only products of floats";
    if (larger(larger(p->m, p->n), p->k) > LARGEST_TINY) return "it takes only sizes up to 16";
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return "it needs AVX2 and FMA";
#endif
    weft_type type = arithmetic_type(p->arithmetic);
    n->operands[SLOT_A] = n->operands[SLOT_B] = (operand_need){.type = type, .conjugate = CONJUGATE_ANY};
    n->operands[SLOT_C] = n->operands[SLOT_D] = (operand_need){.type = type, .order = ORDER_ROWS};
    n->epilogue = has_only(p, PLAIN_SLOTS) && !p->activation && !p->triangle;
    return NULL;
}

// It uses one core, at about half of that core's rate.
static const char *tiny_estimate(const problem *core, const device_model *model, offer *o) {
    const double matrix_us = 0.005;
    o->estimate.us =
        roofline_us(core, model, 0.5 / model->processors, 0.9) + matrix_us * (double)core->batches;
    return NULL;
}

static weft_status tiny_run(const queue *q, const problem *core, const offer *o, void *state) {
    (void)q, (void)o, (void)state;
    static tiny_loop *const LOOPS[] = {multiply_tiny_f32, multiply_tiny_f64, multiply_tiny_c32,
                                       multiply_tiny_c64};
    LOOPS[core->arithmetic](core);
    return WEFT_OK;
}

const solver tiny_solver = {.name = "tiny", .needs = tiny_needs, .estimate = tiny_estimate, .run = tiny_run};
