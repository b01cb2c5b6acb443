# All of the library as objects. The command and the tests link these, to see its insides.
file(GLOB sources CONFIGURE_DEPENDS core/*.c plan/*.c measure/*.c api/*.c cpu/*.c gpu/*.c gpu/bandwidth/*.c rocm/*.c)
list(FILTER sources EXCLUDE REGEX "cpu/(items|tiny_loops).c$")
add_library(weft_objects OBJECT ${sources})
target_link_libraries(weft_objects PUBLIC weft_settings)

if(WEFT_HAVE_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.c)
  target_sources(weft_objects PRIVATE ${cuda_sources})
  # Initialisers that give the size for each id of a cuBLASLt tile or flat cluster.
  find_file(WEFT_CUBLASLT_HEADER cublasLt.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  foreach(kind MATMUL_TILE CLUSTER_SHAPE)
    set(entry "^ *CUBLASLT_${kind}_([0-9]+)x([0-9]+)(x1)? = ([0-9]+),")
    file(STRINGS ${WEFT_CUBLASLT_HEADER} shapes REGEX ${entry})
    list(TRANSFORM shapes REPLACE ${entry} "[\\4] = {\\1, \\2},")
    list(JOIN shapes "\n" shapes)
    file(CONFIGURE OUTPUT ${WEFT_KERNEL_DIR}/cublaslt_${kind}.inc CONTENT "${shapes}\n")
  endforeach()
  set_property(SOURCE cuda/cublas/tiles.c PROPERTY INCLUDE_DIRECTORIES ${WEFT_KERNEL_DIR})
  foreach(name f32 f32_folding f32_fast f32_complex f32_groups)
    weft_add_kernels(weft_objects hopper_${name} cuda/hopper/${name}.cu TARGETS arch=compute_90a,code=sm_90a)
  endforeach()
  # A tile jumps to the loop of one of 64 instructions.
  weft_add_kernels(weft_objects hopper_half_tile cuda/hopper/half_tile.cu TARGETS arch=compute_90a,code=sm_90a
                   OPTIONS --jump-table-density=50)
  weft_add_kernels(weft_objects hopper_half_sum cuda/hopper/half_sum.cu TARGETS arch=compute_90a,code=sm_90a)
  weft_add_kernels(weft_objects hopper_half_strided cuda/hopper/half_strided.cu TARGETS arch=compute_90a,code=sm_90a)
  foreach(name half_decode half_pack eight_tile eight_decode eight_pack)
    weft_add_kernels(weft_objects hopper_${name} cuda/hopper/${name}.cu TARGETS arch=compute_90a,code=sm_90a)
  endforeach()
  weft_add_kernels(weft_objects hopper_groups_half cuda/hopper/groups_half.cu TARGETS arch=compute_90a,code=sm_90a
                   OPTIONS --jump-table-density=50)
  foreach(name groups_eight groups_counter)
    weft_add_kernels(weft_objects hopper_${name} cuda/hopper/${name}.cu TARGETS arch=compute_90a,code=sm_90a)
  endforeach()
endif()

function(weft_add_loops name arithmetic)
  set(file ${WEFT_KERNEL_DIR}/items_${name}.c)
  configure_file(cpu/items.c ${file} COPYONLY)
  set_property(SOURCE ${file} PROPERTY COMPILE_DEFINITIONS ARITHMETIC=${arithmetic} RUN_ITEMS=run_items_${name})
  # gcc can't see that a strip's loops all stop at the same count.
  set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS ${ARGN} -fno-math-errno -fno-trapping-math
               $<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_sources(weft_objects PRIVATE ${file})
endfunction()

function(weft_add_tiny_loops name arithmetic)
  set(file ${WEFT_KERNEL_DIR}/tiny_${name}.c)
  configure_file(cpu/tiny_loops.c ${file} COPYONLY)
  set_property(SOURCE ${file} PROPERTY COMPILE_DEFINITIONS ARITHMETIC=${arithmetic} MULTIPLY_TINY=multiply_tiny_${name})
  set_property(SOURCE ${file} PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_property(SOURCE ${file} APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  endif()
  target_sources(weft_objects PRIVATE ${file})
endfunction()

# The element code is written once, and compiled for each value of `enum arithmetic`.
set(arithmetic 0)
foreach(suffix f32 f64 c32 c64 i32)
  weft_add_loops(${suffix} ${arithmetic})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    weft_add_loops(${suffix}_avx2 ${arithmetic} -mavx2 -mfma)
  endif()
  if(NOT suffix STREQUAL i32)
    weft_add_tiny_loops(${suffix} ${arithmetic})
  endif()
  if(WEFT_HAVE_CUDA)
    weft_add_kernels(weft_objects general_${suffix} gpu/general.cu TARGETS ${WEFT_PORTABLE_TARGETS}
                     DEFINES ARITHMETIC=${arithmetic})
  endif()
  math(EXPR arithmetic "${arithmetic} + 1")
endforeach()

if(WEFT_HAVE_CUDA)
  weft_add_kernels(weft_objects general_dense gpu/general.cu TARGETS ${WEFT_PORTABLE_TARGETS}
                   DEFINES ARITHMETIC=${arithmetic})
endif()

# The bandwidth kernels are compiled for each float type, which are the first values of weft_type.
set(element 0)
foreach(suffix f16 bf16 f32 f64 c32 c64)
  math(EXPR element "${element} + 1")
  if(WEFT_HAVE_CUDA)
    weft_add_kernels(weft_objects bandwidth_${suffix} gpu/bandwidth/kernels.cu TARGETS ${WEFT_PORTABLE_TARGETS}
                     DEFINES ELEMENT=${element})
  endif()
endforeach()

# On ROCm the same kernels are compiled at run time.
function(weft_embed_source name source)
  set(joined ${WEFT_KERNEL_DIR}/${name}.hip)
  add_custom_command(
    OUTPUT ${joined}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DSOURCE=src/${source} -DOUTPUT=${joined} -P
            ${PROJECT_SOURCE_DIR}/cmake/join_source.cmake
    DEPENDS ${source}
    DEPFILE ${joined}.d)
  weft_embed(weft_objects ${name}_source ${joined})
endfunction()
weft_embed_source(general gpu/general.cu)
weft_embed_source(bandwidth gpu/bandwidth/kernels.cu)

add_library(weft SHARED $<TARGET_OBJECTS:weft_objects>)
set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# One object in which only weft_* stays global, so that no internal name can clash with a program's.
add_custom_command(
  OUTPUT weft.o
  COMMAND ${CMAKE_LINKER} -r -o weft.o $<TARGET_OBJECTS:weft_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden weft.o
  DEPENDS weft_objects $<TARGET_OBJECTS:weft_objects>
  COMMAND_EXPAND_LISTS)
add_library(weft_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/weft.o)
set_target_properties(weft_static PROPERTIES OUTPUT_NAME weft LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(library weft weft_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()
add_library(weft::weft ALIAS weft)
add_library(weft::weft_static ALIAS weft_static)
