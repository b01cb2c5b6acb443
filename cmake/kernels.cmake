# Compiles CUDA kernels ahead of time and embeds them. Nothing of the toolkit is linked.

if(WEFT_CUDA)
  find_package(CUDAToolkit 13.0 QUIET)
endif()
if(WEFT_CUDA AND CUDAToolkit_FOUND)
  set(WEFT_HAVE_CUDA ON)
  target_compile_definitions(weft_settings INTERFACE WEFT_HAVE_CUDA)
  target_include_directories(weft_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
else()
  set(WEFT_HAVE_CUDA OFF)
  message(NOTICE "weft: building without the CUDA back end, which needs nvcc 13.0 or later")
endif()

# The driver compiles the PTX for any card that has no machine code here.
set(WEFT_PORTABLE_TARGETS "arch=compute_80,code=sm_80;arch=compute_90,code=sm_90;arch=compute_75,code=compute_75"
    CACHE STRING "nvcc -gencode values for the portable kernels")
set(WEFT_KERNELS_FROM "" CACHE PATH "A finished build of the same sources, whose kernel images this one takes")
set(WEFT_KERNEL_DIR ${PROJECT_BINARY_DIR}/kernels)
file(MAKE_DIRECTORY ${WEFT_KERNEL_DIR})

# Adds a file's bytes to `target` as `const unsigned char name[]`, with a zero after them.
function(weft_embed target name file)
  set(assembly ${WEFT_KERNEL_DIR}/${name}.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.c.in ${assembly})
  set_source_files_properties(${assembly} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${assembly})
endfunction()

# weft_add_kernels(target name file.cu TARGETS gencode... [DEFINES macro...] [OPTIONS flag...])
function(weft_add_kernels target name source)
  if(WEFT_KERNELS_FROM)
    weft_embed(${target} ${name} ${WEFT_KERNELS_FROM}/kernels/${name}.fatbin)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "TARGETS;DEFINES;OPTIONS")
  list(TRANSFORM arg_TARGETS PREPEND -gencode=)
  list(TRANSFORM arg_DEFINES PREPEND -D)
  set(image ${WEFT_KERNEL_DIR}/${name}.fatbin)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 ${arg_TARGETS} ${arg_DEFINES} ${arg_OPTIONS}
            $<$<BOOL:${WEFT_WERROR}>:--Werror=all-warnings> -I${PROJECT_SOURCE_DIR}/include
            -I${PROJECT_SOURCE_DIR}/src -MD -MF ${image}.d -o ${image} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source}
    DEPFILE ${image}.d
    COMMENT "Compiling kernels ${name}"
    COMMAND_EXPAND_LISTS)
  weft_embed(${target} ${name} ${image})
endfunction()
