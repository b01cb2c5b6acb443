# The tests behind docs/safety.md.
add_library(safety_fixture OBJECT fixture.c samples.c)
target_include_directories(safety_fixture PUBLIC ..)
target_link_libraries(safety_fixture PUBLIC weft_commands cmocka)

add_executable(test_safety main.c arguments.c draw_call.c spoil_call.c judge_call.c huge.c text.c threads.c
               forks.c graphs.c memory.c long_run.c full_memory.c)
add_executable(test_failures failures.c)
target_link_libraries(test_safety PRIVATE safety_fixture weft_objects)
target_link_libraries(test_failures PRIVATE safety_fixture weft_objects standin)

# A sanitizer has an allocator of its own, which the long run can't measure.
if(NOT WEFT_SANITIZE)
  set(long_run long_run)
endif()

foreach(group arguments huge text threads forks ${long_run})
  add_test(NAME cpu_${group} COMMAND test_safety ${group})
  set_property(TEST cpu_${group} PROPERTY ENVIRONMENT WEFT_DEVICE=cpu)
endforeach()

function(add_safety_tests device folder)
  foreach(group arguments huge threads forks graphs memory ${ARGN})
    add_standin_test(${folder}_${group} ${device} ${folder} COMMAND test_safety ${group})
  endforeach()
  add_standin_test(${folder}_full_memory ${device} ${folder} SETTINGS STANDIN_MEMORY_MIB=512
                   COMMAND test_safety full_memory)
  add_standin_test(${folder}_failures ${device} ${folder} COMMAND test_failures)
endfunction()

if(WEFT_HAVE_CUDA)
  add_safety_tests(cuda cuda ${long_run})
endif()
add_safety_tests(rocm rocm7)
add_standin_test(rocm6_failures rocm rocm6 COMMAND test_failures)
