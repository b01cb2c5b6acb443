// The translation from problems to BLAS calls. `weft check` shows that the calls compute the right values.
#include "core/blas_call.h"
#include "core/spelling.h"
#include "support.h"

#include <inttypes.h>

static const blas_features EVERYTHING = {.routines = ALL_BLAS_ROUTINES,
                                         .gemm_types = BLAS_TYPES | HALF_TYPES | BIT(WEFT_I8)};

static void print_call(const blas_call *call, text *to) {
    static const char *const names[] = {"gemm", "gemv", "ger",  "gerc", "syrk", "herk", "geam", "axpy",
                                        "scal", "copy", "swap", "dot",  "dotc", "nrm2", "asum"};
    text_add(to, "%s %" PRId64 " %" PRId64 " %" PRId64, names[call->routine], call->m, call->n, call->k);
    static const char ops[] = "NTC";
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        const blas_operand *o = blas_operand_at(call, i);
        if (o->type && o != &call->c) text_add(to, " %c%" PRId64, ops[o->op], o->ld);
    }
    if (call->routine == BLAS_SYRK || call->routine == BLAS_HERK)
        text_add(to, call->upper ? " upper" : " lower");
}

// Each gives the routine, m, n and k, and then the op and leading dimension of a, b and d, or the refusal.
static void test_calls(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"matmul f32 3x5x7", "gemm 5 3 7 N5 N7 N5"},
        {"matmul f32 3x5x7 layout=nt", "gemm 5 3 7 T7 N7 N5"},
        {"matmul f32 3x5x7 layout=tn a.ld=9", "gemm 5 3 7 N5 T9 N5"},
        {"matmul f32 3x5x7 d.order=t", "gemm 3 5 7 T7 T5 N3"},
        {"matmul c32 3x5x7 layout=nt b.conj", "gemm 5 3 7 C7 N7 N5"},
        {"matmul c32 3x5x7 b.conj", "BLAS can't read an operand with these strides or conjugates"},
        {"matmul f32 3x5x7 a.inc=2", "BLAS can't read an operand with these strides or conjugates"},
        {"matmul f32 3x5x7 beta=1", "BLAS reads C from D"},
        {"matmul f32 3x5x7 bias", "BLAS has no epilogue"},
        {"matmul f16 3x5x7 out=bf16", "the library lacks these types"},
        {"matmul i8 4x8x16 out=i32 alpha=2", "an integer gemm takes only scalars of 0 and 1"},
        // A single line gets a leading dimension that is aligned, not 1.
        {"matmul bf16 9x1x7", "gemm 9 1 7 T7 N8 N16"},
        {"gemv f64 3x7 inc=-2", "gemv 7 3 0 T7 N-2 N-2"},
        {"matmul f64 1x5x7", "gemv 5 7 0 N5 N1 N1"},
        {"matmul c64 3x5x1 beta=1 c_is_d a.conj", "gerc 5 3 1 N1 N1 N5"},
        {"matmul f32 3x5x1", "gemm 5 3 1 N8 T4 N5"},
        {"matmul f64 5x5x7 b_is_a triangle=lower", "syrk 5 5 7 T7 N7 N5 upper"},
        {"matmul c64 5x5x7 b_is_a b.conj triangle=upper", "herk 5 5 7 C7 N7 N5 lower"},
        {"matmul c64 5x5x7 b_is_a b.conj triangle=upper beta=1 c_is_d",
         "herk would drop imaginary parts on the diagonal"},
        {"matmul f64 5x5x7 triangle=lower", "BLAS has a triangular output only for A A'"},
        {"transform f32 3x5 a.order=t", "geam 5 3 0 T3 N5"},
        {"axpy f32 10 inc=-3", "axpy 0 10 0 N-3 N-3"},
        {"scal f32 10 inc=-3", "scal 0 10 0 N-3 N3"},
        {"nrm2 c32 10 inc=-3", "nrm2 0 10 0 N3 N1"},
        {"dot c32 10 b.conj b.inc=2", "dotc 0 10 0 N2 N1 N1"},
        {"axpy bf16 10", "the library has no routine for it"},
        {"axpy f32 1100000000 inc=2", "BLAS can't read an operand with these strides or conjugates"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        problem p = parsed(cases[i][0]);
        blas_call call;
        char buffer[128];
        text printed = text_over(buffer, sizeof buffer);
        const char *why = blas_call_of(&p, &EVERYTHING, &call);
        if (!why) print_call(&call, &printed);
        if (strcmp(why ? why : buffer, cases[i][1]) != 0)
            fail_msg("%s gives %s", cases[i][0], why ? why : buffer);
    }
}

static void test_negative_increment_starts_at_the_lowest_address(void **state) {
    (void)state;
    problem p = parsed("copy f64 10 inc=-3");
    p.operands[SLOT_A].address = 1000;
    blas_call call;
    assert_null(blas_call_of(&p, &EVERYTHING, &call));
    assert_int_equal(call.a.address, 1000 - 9 * 3 * 8);
}

static void test_inputs_are_converted_only_to_types_that_hold_them(void **state) {
    (void)state;
    static const struct {
        const char *problem;
        weft_type type;
    } cases[] = {
        {"matmul e5m2 64x64x64 out=f32", WEFT_BF16},
        {"matmul e2m1 64x64x64 out=f32 scales=nvfp4", WEFT_BF16},
        {"matmul e4m3 64x64x64 out=f32 scales=mx", WEFT_BF16},
        {"matmul e4m3 64x64x256 out=f32 scales=block", WEFT_F32},
        {"matmul f16 64x64x64 b.type=i8", WEFT_F16},
        {"matmul f16 64x64x64 b.type=e2m1 scale_b.type=ue8m0 scale_b.block=32x1", WEFT_F32},
        {"matmul bf16 64x64x64 b.type=i8 scale_b.type=ue4m3 scale_b.block=16x1", WEFT_F32},
        {"matmul i8 64x64x131071 out=i32", WEFT_I8},
        {"matmul i8 64x64x131072 out=i32", WEFT_F64},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        problem p = parsed(cases[i].problem);
        needs n;
        assert_null(blas_needs(&p, &EVERYTHING, FIT_LEAST, &n));
        if (n.operands[SLOT_A].type != cases[i].type || n.operands[SLOT_B].type != cases[i].type)
            fail_msg("%s is multiplied in %s", cases[i].problem, TYPES[n.operands[SLOT_A].type].name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls),
        cmocka_unit_test(test_negative_increment_starts_at_the_lowest_address),
        cmocka_unit_test(test_inputs_are_converted_only_to_types_that_hold_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
