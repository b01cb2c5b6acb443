# The commands, apart from main so that tests can link them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "cli/main.c$")
add_library(weft_commands STATIC ${sources})
target_sources(weft_commands PRIVATE ${PROJECT_SOURCE_DIR}/dropin/report.c)
target_include_directories(weft_commands PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_commands PUBLIC weft_settings)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE run.c PROPERTY COMPILE_DEFINITIONS TO_LIBRARIES="${to_libraries}")

add_executable(weft_cli main.c)
target_link_libraries(weft_cli PRIVATE weft_commands weft_objects)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_custom_command(
  TARGET weft_cli POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DWEFT=$<TARGET_FILE:weft_cli> -DVERSION=${PROJECT_VERSION}
          -DDOCS=${CMAKE_INSTALL_FULL_DOCDIR} -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/weft.1.in
          -DOUTPUT=${PROJECT_BINARY_DIR}/weft.1 -P ${PROJECT_SOURCE_DIR}/cmake/man_page.cmake
  BYPRODUCTS ${PROJECT_BINARY_DIR}/weft.1)
