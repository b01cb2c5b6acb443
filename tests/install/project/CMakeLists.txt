# A user's project. It fetches weft from WEFT_URL, or finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_COMMIT})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()

foreach(library weft weft_static)
  add_executable(with_${library} ${PROGRAM})
  target_link_libraries(with_${library} PRIVATE weft::${library})
endforeach()
