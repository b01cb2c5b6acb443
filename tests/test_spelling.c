#include "core/spelling_form.h"
#include "measure/random.h"
#include "support.h"

enum { RANDOM_PROBLEMS = 20000 };

static const char *printed(problem key) {
    static char buffer[MAX_SPELLING + 1];
    text to = text_over(buffer, sizeof buffer);
    problem_print(&key, &to);
    return buffer;
}

static void common_problems_print_as_they_are_typed(void **state) {
    (void)state;
    static const char *const SPELLINGS[] = {
        "matmul bf16 4096x50257x768 layout=nt",
        "matmul f32 3x3x3 batch=1000000",
        "matmul bf16 16x6144x1024 layout=nt bias act=swiglu",
        "matmul bf16 8192x768x3072 layout=nt bias beta=1",
        "matmul e4m3 64x2112x7168 layout=nt out=bf16 scales=block",
        "matmul bf16 8192x1536x2048 layout=nt groups=128",
        "matmul f32 4096x4096x4096 layout=nt precision=tf32",
        "matmul f64 64x64x32 layout=nt b_is_a triangle=lower",
        "gemv f64 8192x1000 layout=t",
        "axpy f32 1000",
        "nrm2 f32 1000",
    };
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        assert_string_equal(printed(parsed(SPELLINGS[i])), SPELLINGS[i]);
}

static void assert_strides(const operand *o, int64_t batch, int64_t row, int64_t col) {
    assert_int_equal(o->batch_stride, batch);
    assert_int_equal(o->row_stride, row);
    assert_int_equal(o->col_stride, col);
}

static void words_give_the_stated_layouts(void **state) {
    (void)state;
    problem p = parsed("matmul e4m3 6x300x700 layout=nt batch=2 out=bf16 scales=block bias act=swiglu");
    assert_strides(&p.operands[SLOT_A], 4200, 700, 1);
    assert_strides(&p.operands[SLOT_B], 210000, 1, 700);
    assert_strides(&p.operands[SLOT_D], 900, 150, 1);
    assert_strides(&p.operands[SLOT_BIAS], 0, 0, 1);
    assert_strides(&p.operands[SLOT_SCALE_A], 48, 1, 8);
    assert_strides(&p.operands[SLOT_SCALE_B], 24, 1, 8);

    p = parsed("gemv f64 8x5 layout=t inc=-2");
    assert_true(p.m == 5 && p.n == 1 && p.k == 8);
    assert_strides(&p.operands[SLOT_A], 0, 1, 5);
    assert_strides(&p.operands[SLOT_D], 0, -2, 0);

    p = parsed("matmul bf16 10x4x6 groups=3");
    assert_strides(&p.operands[SLOT_A], 0, 6, 1);
    assert_strides(&p.operands[SLOT_B], 24, 4, 1);
}

static void case_blanks_and_usual_type_names_do_not_matter(void **state) {
    (void)state;
    assert_string_equal(printed(parsed("\tMatMul  Half\t8X4x2 Layout=NT out=Float32 ALPHA=-0.5\r\n")),
                        "matmul f16 8x4x2 layout=nt out=f32 alpha=2");
}

static void a_mistake_is_refused_with_its_word(void **state) {
    (void)state;
    static const char *const MISTAKES[][2] = {
        {"", "OP TYPE SIZE"},
        {"gemm f32 1x1x1", "'gemm'"},
        {"matmul f33 1x1x1", "'f33'"},
        {"matmul f32", "'f32'"},
        {"matmul f32 4x4", "'4x4'"},
        {"matmul f32 4x-4x4", "'4x-4x4'"},
        {"matmul f32 4,096x4x4", "'4,096x4x4'"},
        {"matmul f32 99999999999999999999x4x4", "'99999999999999999999x4x4'"},
        {"matmul f32 4x4000000000000x4000000000000 batch=2", "more than 2^62"},
        {"matmul f32 4x4x4 layout=n", "'layout=n'"},
        {"matmul f32 4x4x4 act=gelu", "gelu_erf, gelu_tanh"},
        {"matmul f32 4x4x4 batch=1e6", "'batch=1e6'"},
        {"matmul f32 4x4x4 batch=2 batch=3", "'batch=3'"},
        {"matmul f32 4x4x4 alpha=0,5", "'alpha=0,5'"},
        {"matmul f32 4x4x4 bias=no", "'bias=no'"},
        {"matmul f32 4x4x4 c.ld=8", "beta"},
        {"matmul f32 4x4x4 c_is_d", "beta"},
        {"matmul f32 4x4x4 a.align=3", "'a.align=3'"},
        {"matmul f32 4x4x4 a.stride=3", "'a.stride=3'"},
        {"matmul f32 4x5x6 b_is_a", "'b_is_a'"},
        {"matmul f32 4x4x4 precision=tf32,", "'precision=tf32,'"},
        {"nrm2 f32 4 b.inc=2", "'b.inc=2'"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        problem key;
        assert_int_equal(problem_parse(MISTAKES[i][0], &key), WEFT_INVALID_ARGUMENT);
        if (!strstr(error_reason(), MISTAKES[i][1])) fail_msg("%s: %s", MISTAKES[i][0], error_reason());
    }
}

static bool one_in(generator *g, int n) {
    return random_between(g, 1, n) == 1;
}

static uint8_t rarely(generator *g, int last) {
    return one_in(g, 4) ? (uint8_t)random_between(g, 1, last) : 0;
}

static operand random_operand(generator *g, const problem *p, slot which) {
    extents size = problem_extents(p, which);
    operand o = dense_operand((weft_type)random_between(g, 1, TYPE_COUNT - 1),
                              (uint64_t)1 << random_between(g, 0, 12), size, size.cols);
    int64_t *strides[] = {&o.batch_stride, &o.head_stride, &o.row_stride, &o.col_stride};
    for (size_t axis = 0; axis < COUNT_OF(strides); axis++)
        if (one_in(g, 3))
            *strides[axis] = one_in(g, 2) ? random_between(g, -1, 1) : random_between(g, -999, 999);
    if (p->groups && slot_axes(p, which).rows == DIM_M && o.row_stride) o.batch_stride = 0;
    if (which >= SLOT_SCALE_A && which <= SLOT_SCALE_D) {
        o.block_rows = 1 << rarely(g, 7);
        o.block_cols = 1 << rarely(g, 7);
    }
    o.conjugate = is_complex(o.type) && one_in(g, 2);
    o.nibble = o.type == WEFT_E2M1 && one_in(g, 2);
    return o;
}

static void randomise_fields(generator *g, problem *p) {
    static const int64_t SIZES[] = {0, 1, 1, 2, 6, 128, 130, 1000};
    static const host_number SCALARS[] = {{0, 0}, {1, 0}, {-0.5, 0}, {1, 3}};
    p->m = RANDOM_CHOICE(g, SIZES);
    p->n = kind_of(p) == KIND_REDUCE || p->routine == ROUTINE_GEMV ? 1 : RANDOM_CHOICE(g, SIZES);
    p->k = kind_of(p) == KIND_MAP ? 0 : p->routine == ROUTINE_GER ? 1 : RANDOM_CHOICE(g, SIZES);
    p->groups = rarely(g, 5);
    p->batches = p->groups ? 1 : random_between(g, 0, 3);
    p->heads = p->groups ? 1 : random_between(g, 1, 2);
    p->diagonal = -rarely(g, 9);
    p->alpha = RANDOM_CHOICE(g, SCALARS);
    p->beta = RANDOM_CHOICE(g, SCALARS);
    p->precision = (uint16_t)(rarely(g, 255) << 1);
    p->activation = rarely(g, WEFT_SILU);
    p->gate = p->routine == ROUTINE_MATMUL ? rarely(g, WEFT_GATE_ODD) : 0;
    p->backward = rarely(g, 1);
    p->triangle = rarely(g, WEFT_UPPER);
    p->gradient = rarely(g, GRADIENT_B);
    p->add_gradient = rarely(g, 1);
    p->computes_scale_d = rarely(g, 1);
    p->c_is_d |= !p->gate && one_in(g, 3);
    p->a_is_d |= kind_of(p) == KIND_MAP && p->routine != ROUTINE_FILL && one_in(g, 3);
    p->b_is_a = p->routine == ROUTINE_MATMUL && p->m == p->n && !p->groups && one_in(g, 2);
}

static problem random_problem(generator *g) {
    problem p = plain_problem((routine)random_between(g, 0, ROUTINE_COUNT - 1)), key;
    randomise_fields(g, &p);
    for (slot s = 0; s < SLOT_COUNT; s++) {
        bool is_optional = s > SLOT_D && s != SLOT_GRADIENT && s != SLOT_OFFSETS;
        if (slot_is_implied(&p, s) || (is_optional && one_in(g, 6))) p.operands[s] = random_operand(g, &p, s);
    }
    for (slot s = 0; s < SLOT_COUNT; s++)
        if (has(&p, s) && slot_source(&p, s) != s) p.operands[s] = aliased_operand(&p, s, one_in(g, 4));
    problem_normalise(&p);
    problem_key(&p, &key);
    return key;
}

static void what_is_printed_parses_to_the_same_key(void **state) {
    (void)state;
    generator g = {1};
    int cut = 0;
    for (int i = 0; i < RANDOM_PROBLEMS; i++) {
        problem key = random_problem(&g), again;
        const char *spelling = printed(key);
        if (strstr(spelling, "...")) {
            assert_int_equal(problem_parse(spelling, &again), WEFT_INVALID_ARGUMENT);
            cut++;
            continue;
        }
        again = parsed(spelling);
        if (memcmp((const char *)&key, (const char *)&again, sizeof key) != 0) fail_msg("%s", spelling);
    }
    assert_true(cut < RANDOM_PROBLEMS / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_problems_print_as_they_are_typed),
        cmocka_unit_test(words_give_the_stated_layouts),
        cmocka_unit_test(case_blanks_and_usual_type_names_do_not_matter),
        cmocka_unit_test(a_mistake_is_refused_with_its_word),
        cmocka_unit_test(what_is_printed_parses_to_the_same_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
