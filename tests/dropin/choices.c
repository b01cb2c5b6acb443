// What the drop-in takes when it goes by its estimates. Of weft's kernels it has only the one for a few rows,
// so on large problems its one way to win is to repack odd operands in the caller's workspace. The calls are
// only captured, since they are too large to run here.
#include "program.h"

#include <dlfcn.h>
#include <string.h>

enum { SIDE = 4096, LARGE_WORKSPACE = 32 << 20 };

static cublasHandle_t handle;
static void *matrices[3], *workspace;

static bool is_taken(int n, int k) {
    const float one = 1, zero = 0;
    cudaStream_t stream = NULL;
    void *graph = NULL;
    assert_int_equal(cublasGetStream(handle, &stream), 0);
    standin_counts before = standin_count();
    assert_int_equal(begin_capture(stream, 0), 0);
    assert_int_equal(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, SIDE, n, k, &one, matrices[0],
                                  CUDA_R_16BF, k, matrices[1], CUDA_R_16BF, k, &zero, matrices[2],
                                  CUDA_R_16BF, SIDE, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                     0);
    assert_int_equal(end_capture(stream, &graph), 0);
    standin_counts after = standin_count();
    assert_int_equal(after.scratch_allocations, before.scratch_allocations);
    return after.blas_calls == before.blas_calls;
}

static void only_a_gain_is_taken(void **state) {
    (void)state;
    assert_int_equal(cublasSetWorkspace(handle, workspace, LARGE_WORKSPACE), 0);
    assert_false(is_taken(SIDE, SIDE));
    assert_true(is_taken(SIDE, SIDE - 1));
    // weft's kernel is expected to be faster here too, but by less than a launch costs the host.
    assert_false(is_taken(1, 1024));
}

static void a_short_call_does_not_speak_for_other_sizes(void **state) {
    (void)state;
    assert_int_equal(cublasSetWorkspace(handle, workspace, LARGE_WORKSPACE), 0);
    for (int again = 0; again < 2; again++) {
        assert_false(is_taken(1, SIDE / 4 - 1));
        assert_true(is_taken(SIDE, SIDE / 4 - 1));
    }
}

static void the_workspace_is_all_that_it_has(void **state) {
    (void)state;
    assert_int_equal(cublasSetWorkspace(handle, workspace, 1024), 0);
    assert_false(is_taken(SIDE, SIDE - 1));
    assert_int_equal(cublasSetWorkspace(handle, workspace, LARGE_WORKSPACE), 0);
    assert_true(is_taken(SIDE, SIDE - 1));

    cudaStream_t stream = NULL;
    assert_int_equal(cublasGetStream(handle, &stream), 0);
    assert_int_equal(cublasSetStream(handle, stream), 0);
    // That discarded the workspace, so weft launches nothing. The stand-in would refuse to run without one.
    standin_answer_gemms(CUBLAS_STATUS_SUCCESS);
    long launches = standin_count().general_launches + standin_count().skipped_launches;
    is_taken(SIDE, SIDE - 1);
    assert_int_equal(standin_count().general_launches + standin_count().skipped_launches, launches);
}

// Such a caller may hold any release, or none yet.
static void a_lookup_by_name_finds_the_real_function(void **state) {
    (void)state;
    Dl_info found;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "cublasGemmEx"), &found));
    assert_string_equal(basename(found.dli_fname), "libcublas.so.13");
}

int main(void) {
    enter_device(0);
    void *stream = NULL;
    if (new_stream(&stream, 1) != SUCCESS) return 1;
    handle = new_handle(stream);
    workspace = new_memory(LARGE_WORKSPACE);
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        matrices[i] = new_memory((size_t)SIDE * SIDE * 2);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_gain_is_taken),
        cmocka_unit_test(a_short_call_does_not_speak_for_other_sizes),
        cmocka_unit_test(the_workspace_is_all_that_it_has),
        cmocka_unit_test(a_lookup_by_name_finds_the_real_function),
    };
    return end_program(cmocka_run_group_tests(tests, NULL, NULL));
}
