# The GPU back ends with no GPU: on the stand-ins, and on as much of the real ROCm as is installed.
set(WEFT_STANDINS ${PROJECT_BINARY_DIR}/tests/standin CACHE PATH "The folder of the stand-ins that tests load")
set(weft $<TARGET_FILE:weft_cli>)

foreach(name cublaslt devices rocm streams strictness)
  add_executable(test_gpu_${name} ${name}.c fixture.c)
  target_include_directories(test_gpu_${name} PRIVATE ..)
  target_link_libraries(test_gpu_${name} PRIVATE weft standin cmocka)
  add_dependencies(test_gpu_${name} standins)
endforeach()

# add_standin_test(name device folders [SETTINGS variable=value...] [SAYS regex] COMMAND ...)
function(add_standin_test name device folders)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "SAYS" "SETTINGS;COMMAND")
  list(TRANSFORM folders PREPEND ${WEFT_STANDINS}/)
  list(JOIN folders : path)
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_property(TEST ${name} PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${path} WEFT_DEVICE=${device} ${arg_SETTINGS})
  if(arg_SAYS)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION ${arg_SAYS}
                         FAIL_REGULAR_EXPRESSION "stand-in: |Sanitizer")
  endif()
endfunction()

function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo '${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Tests of the calls to a vendor leave out the solvers that would take their narrow problems.
function(add_host_code_tests prefix device folder)
  add_standin_test(${prefix}_check ${device} ${folder} COMMAND ${weft} check --device ${device} --quick ${ARGN})
  foreach(name devices streams)
    add_standin_test(${prefix}_${name} ${device} ${folder} SETTINGS WEFT_SOLVERS=-hopper*,-chunk*
                     COMMAND test_gpu_${name})
  endforeach()
  add_standin_test(${prefix}_tuning ${device} ${folder} COMMAND test_tuning ${device})
  add_standin_test(${prefix}_host_memory ${device} ${folder} COMMAND test_host_memory *_call_*)
  add_standin_test(${prefix}_bench ${device} ${folder} SETTINGS WEFT_SOLVERS=-hopper* STANDIN_BENCHMARK=1
                   SAYS "\"vendor_us\": ?[0-9]" COMMAND ${weft} bench --json "matmul bf16 16x16x128")
endfunction()

add_test(NAME standin_strictness COMMAND test_gpu_strictness)

# ---- CUDA ----

if(WEFT_HAVE_CUDA)
  add_host_code_tests(cuda cuda cuda --skip hopper*)
  add_standin_test(cuda_cublaslt cuda cuda COMMAND test_gpu_cublaslt)
  add_standin_test(cuda_older_card cuda cuda SETTINGS STANDIN_COMPUTE_CAPABILITY=80
                   COMMAND ${weft} check --quick --jobs 2)
  add_standin_test(cuda_older_code cuda cuda SETTINGS STANDIN_PTX_VERSION=75
                   COMMAND ${weft} check --solver chunk-product,vector-reduce,matrix-vector "matmul bf16 16x16x16 batch=9"
                           "nrm2 f32 70001" "gemv f32 5x30001")

  # Whatever is installed, `weft devices` explains it and a matmul runs on the best that is usable.
  function(add_loading_test name folders report solver)
    add_standin_test(cuda_${name}_report cuda "${folders};cuda" SAYS ${report} COMMAND ${weft} devices)
    add_standin_test(cuda_${name}_run cuda "${folders};cuda"
                     COMMAND ${weft} check --solver ${solver} "matmul f32 2x2x2")
  endfunction()
  add_loading_test(runtime_only_12 cublas12 "cuBLAS 12.9.1: [^\n]*/cublas12/libcublas.so.12" cublas)
  add_loading_test(mixed_releases newer_cublaslt "/libcublas.so.13 is 13.1.0, but [^\n]*/libcublasLt.so.13 is 13.2.0"
                   cublaslt)
  add_loading_test(no_cublas "newer_cublaslt;hidden" "cuBLAS: not usable: [^\n]*newer_cublaslt/libcublas.so.13"
                   cublaslt)
  add_loading_test(no_cublaslt unusable "cuBLASLt: not usable: [^\n]* lacks cublasLt" general)
endif()

# ---- ROCm ----

foreach(release 6 7)
  add_host_code_tests(rocm${release} rocm rocm${release})
  add_standin_test(rocm${release}_cards rocm rocm${release} SETTINGS WEFT_SOLVERS=-chunk* COMMAND test_gpu_rocm)
endforeach()
add_standin_test(rocm6_too_old cpu rocm6 SETTINGS STANDIN_HIP_VERSION=60241134
                 SAYS "is ROCm 6.2, and weft needs 6.3" COMMAND ${weft} devices)

find_path(WEFT_ROCM_INCLUDE hipblaslt/hipblaslt.h PATHS /opt/rocm/include DOC "The folder of ROCm's headers")
find_program(WEFT_AMD_CLANG clang-19 DOC "A clang that compiles for AMD GPUs")
find_library(WEFT_HIP_RUNTIME NAMES libamdhip64.so.7 libamdhip64.so.6 PATHS /opt/rocm/lib DOC "The real HIP runtime")
set(includes -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)

if(WEFT_ROCM_INCLUDE)
  add_test(NAME rocm_abi COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -Wno-deprecated-declarations
           ${includes} -I${WEFT_ROCM_INCLUDE} ${CMAKE_CURRENT_SOURCE_DIR}/rocm_abi.cpp)
else()
  add_skipped_test(rocm_abi "ROCm is not installed: WEFT_ROCM_INCLUDE names the folder of its headers")
endif()

# The rest run AMD's code, in which a sanitizer has nothing of weft's to find.
if(WEFT_SANITIZE)
  return()
endif()

foreach(target gfx90a gfx942 gfx1100)
  if(NOT WEFT_AMD_CLANG)
    add_skipped_test(rocm_clang_${target} "clang-19 is not installed")
    continue()
  endif()
  set(clang ${WEFT_AMD_CLANG} -xhip --offload-arch=${target} --cuda-device-only -nogpuinc -nogpulib -std=c++17 -O1
      -Wall -Werror -S -include ${CMAKE_CURRENT_SOURCE_DIR}/hip_prelude.h ${includes})
  add_test(NAME rocm_clang_${target}
           COMMAND sh -c "for n in 0 1 2 3 4 5; do \"$@\" -DARITHMETIC=$n || exit; done" sh ${clang} -o ${target}.s
                   ${PROJECT_SOURCE_DIR}/src/gpu/general.cu)
  add_test(NAME rocm_clang_bandwidth_${target}
           COMMAND sh -c "for n in 1 2 3 4 5 6; do \"$@\" -DELEMENT=$n || exit; done" sh ${clang}
                   -o bandwidth_${target}.s ${PROJECT_SOURCE_DIR}/src/gpu/bandwidth/kernels.cu)
endforeach()

add_executable(test_real_hiprtc real_hiprtc.c)
target_link_libraries(test_real_hiprtc PRIVATE weft_objects cmocka)
if(WEFT_HIP_RUNTIME)
  add_test(NAME rocm_real_hiprtc COMMAND test_real_hiprtc)
  add_test(NAME rocm_real_no_card COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/no_card.sh ${weft})
  # Preloading takes this one file, and none of the C++ libraries that may lie beside it.
  set_tests_properties(rocm_real_hiprtc rocm_real_no_card PROPERTIES ENVIRONMENT LD_PRELOAD=${WEFT_HIP_RUNTIME})
  set_tests_properties(rocm_real_no_card PROPERTIES SKIP_RETURN_CODE 77)
else()
  add_skipped_test(rocm_real_hiprtc "the HIP runtime is not installed")
  add_skipped_test(rocm_real_no_card "the HIP runtime is not installed")
endif()
