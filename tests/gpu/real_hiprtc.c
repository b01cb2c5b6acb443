// AMD's own hipRTC compiles each kernel as the back end would, which takes no card.
#include "core/pass.h"
#include "core/types.h"
#include "rocm/kernels.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static size_t compiled_bytes(const char *isa, portable_kernel kernel) {
    char *code = NULL;
    size_t bytes = 0;
    clock_t start = clock();
    if (hiprtc_compile(isa, kernel, &code, &bytes) != WEFT_OK) fail_msg("%s", error_reason());
    print_message("%s for %s: %zu bytes in %.1f s\n", kernel.name, isa, bytes,
                  (double)(clock() - start) / CLOCKS_PER_SEC);
    assert_memory_equal(code, "\177ELF", 4);
    free(code);
    return bytes;
}

// A name that matches no kernel leaves them all empty, so each that is asked for must add to that.
static void compile_kernels(const char *isa, arithmetic kind, int count) {
    static const char *const KERNELS[] = {"map_store",   "matmul_store", "matmul_summary",
                                          "map_summary", "reduce",       "move"};
    size_t empty = compiled_bytes(isa, (portable_kernel){.name = "none", .build = kind});
    for (int i = 0; i < count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%s_%s", KERNELS[i], TYPES[arithmetic_type(kind)].name);
        assert_true(compiled_bytes(isa, (portable_kernel){.name = name, .build = kind}) > empty + 1024);
    }
}

// Each kernel with one type. The test with clang compiles every pair.
static void the_bandwidth_kernels_compile(void **state) {
    (void)state;
    static const portable_kernel KERNELS[] = {
        {"chunk_sum_f16", .element = WEFT_F16},      {"chunk_product_bf16", .element = WEFT_BF16},
        {"chunk_fused_f32", .element = WEFT_F32},    {"vector_reduce_f32", .element = WEFT_F32},
        {"vector_map_f64", .element = WEFT_F64},     {"chunk_combine_c32", .element = WEFT_C32},
        {"vector_combine_c64", .element = WEFT_C64}, {"lines_along_bf16", .element = WEFT_BF16},
        {"lines_across_f32", .element = WEFT_F32},   {"lines_outer_c64", .element = WEFT_C64},
    };
    size_t empty = compiled_bytes("gfx942", (portable_kernel){"none", .element = WEFT_F32});
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++)
        assert_true(compiled_bytes("gfx942", KERNELS[i]) > empty + 1024);
}

static void every_kernel_compiles_for_instinct(void **state) {
    (void)state;
    static const int KERNEL_COUNTS[ARITHMETIC_COUNT] = {6, 5, 5, 5, 2};
    for (arithmetic kind = 0; kind < ARITHMETIC_COUNT; kind++)
        compile_kernels("gfx942:sramecc+:xnack-", kind, KERNEL_COUNTS[kind]);
    assert_true(compiled_bytes("gfx942", (portable_kernel){"map_dense_f32", .build = DENSE_BUILD}) >
                compiled_bytes("gfx942", (portable_kernel){"none", .build = DENSE_BUILD}) + 1024);
}

static void a_kernel_compiles_for_radeon(void **state) {
    (void)state;
    compile_kernels("gfx1201", ARITHMETIC_F32, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_compiles_for_instinct),
                                       cmocka_unit_test(the_bandwidth_kernels_compile),
                                       cmocka_unit_test(a_kernel_compiles_for_radeon)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
