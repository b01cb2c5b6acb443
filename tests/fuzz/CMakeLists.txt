# libFuzzer's targets. Each line of NAME.txt is one input to start from, with \n for a line's end.
add_library(fuzz_target OBJECT target.c)
target_link_libraries(fuzz_target PUBLIC weft_commands)
add_custom_target(fuzzers)

function(add_fuzzer name runs)
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_target weft_objects)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  if(NOT WEFT_SANITIZE MATCHES fuzzer)
    return() # The target is still there for the lint to find.
  endif()
  add_test(NAME fuzz_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:fuzz_${name}>
                                     ${CMAKE_CURRENT_SOURCE_DIR}/${name}.txt ${runs})
endfunction()

add_fuzzer(problem 20000)
add_fuzzer(solver 10000)
add_fuzzer(wisdom 1000)
