# Stand-ins for the GPU runtimes and the vendors' libraries. Each folder of the build tree is one installation,
# which a test puts on LD_LIBRARY_PATH.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET default)

add_library(standin SHARED common/blas.c common/block.c common/graphs.c common/launch.c common/lt.c common/memory.c
            common/numbers.c common/product.c common/state.c common/streams.c)
target_include_directories(standin PUBLIC .)
target_link_libraries(standin PUBLIC weft_settings)
# Its names are plain ones, and must not bind to weft's.
target_link_options(standin PRIVATE -Wl,-Bsymbolic-functions)

# Compiles a file of portable kernels for the host, once for each value of a macro.
function(weft_add_host_kernels name macro first last)
  foreach(value RANGE ${first} ${last})
    set(target standin_${name}_${value})
    add_library(${target} OBJECT common/${name}.cpp)
    target_include_directories(${target} PRIVATE .)
    target_link_libraries(${target} PRIVATE weft_settings)
    target_compile_definitions(${target} PRIVATE ${macro}=${value})
    # nvcc and the CPU's build check this code's warnings. Here each GPU attribute would draw one.
    target_compile_options(${target} PRIVATE -O1 -fno-strict-aliasing -w)
    target_sources(standin PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()
weft_add_host_kernels(general ARITHMETIC 0 5)
weft_add_host_kernels(bandwidth ELEMENT 1 6)

add_custom_target(standins)

# Builds `folder`/lib`name`.so.`major`, and no unversioned name, as a runtime-only installation has it.
function(weft_add_standin folder name major)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "SOURCES;DEFINES;NEEDS")
  set(target standin_${folder}_${name})
  add_library(${target} SHARED ${arg_SOURCES})
  target_compile_definitions(${target} PRIVATE ${arg_DEFINES})
  target_link_libraries(${target} PRIVATE standin ${arg_NEEDS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${major}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  if(name MATCHES ^cublas)
    # As in the real ones, each symbol's version is the soname, and the library's own calls stay inside it.
    target_link_options(${target} PRIVATE -Wl,--default-symver -Wl,-Bsymbolic-functions)
  endif()
  add_dependencies(standins ${target})
endfunction()

function(weft_add_cublaslt_standin folder major release)
  weft_add_standin(${folder} cublasLt ${major} DEFINES RELEASE=${release}
                   SOURCES cuda/algorithms.c cuda/cublaslt.c cuda/cublaslt_matmul.c cuda/rules.c)
endfunction()

function(weft_add_cublas_standin folder major release)
  weft_add_cublaslt_standin(${folder} ${major} ${release})
  weft_add_standin(${folder} cublas ${major} DEFINES RELEASE=${release} NEEDS standin_${folder}_cublasLt
                   SOURCES cuda/cublas.c cuda/cublas_gemms.c cuda/cublas_routines.c)
endfunction()

if(WEFT_HAVE_CUDA)
  weft_add_standin(cuda cuda 1 SOURCES cuda/driver.c cuda/kernels.c cuda/virtual.c)
  weft_add_cublas_standin(cuda 13 130100)
  weft_add_cublas_standin(cublas12 12 120901)
  weft_add_cublaslt_standin(newer_cublaslt 13 130200)
  weft_add_standin(unusable cublasLt 13 SOURCES cuda/rules.c)
endif()

# hipBLASLt has kernel files for fewer cards than rocBLAS has.
function(weft_add_rocm_standin release hipblaslt_major rocblas_major)
  set(folder rocm${release})
  set(common DEFINES RELEASE=${release} NEEDS standin_${folder}_amdhip64 SOURCES rocm/tensile.c)
  weft_add_standin(${folder} amdhip64 ${release} DEFINES RELEASE=${release} SOURCES rocm/hip.c)
  weft_add_standin(${folder} hiprtc ${release} DEFINES RELEASE=${release} SOURCES rocm/hiprtc.c)
  weft_add_standin(${folder} hipblaslt ${hipblaslt_major} ${common} rocm/hipblaslt.c)
  weft_add_standin(${folder} rocblas ${rocblas_major} ${common} rocm/rocblas.c rocm/rocblas_routines.c)
  foreach(card gfx90a gfx942 gfx1100 gfx1201)
    file(CONFIGURE OUTPUT ${folder}/hipblaslt/library/TensileLibrary_lazy_${card}.dat CONTENT "")
  endforeach()
  foreach(card gfx90a gfx942 gfx1030 gfx1100 gfx1102 gfx1201)
    file(CONFIGURE OUTPUT ${folder}/rocblas/library/TensileLibrary_lazy_${card}.dat CONTENT "")
  endforeach()
endfunction()

weft_add_rocm_standin(6 0 4)
weft_add_rocm_standin(7 1 5)

# The loader gives up on a name at an empty file, so these hide whatever the machine itself has installed.
foreach(hidden rocm6/libamdhip64.so.7 cublas12/libcublasLt.so.13 cublas12/libcublas.so.13 hidden/libcublas.so.13)
  file(CONFIGURE OUTPUT ${hidden} CONTENT "")
endforeach()
