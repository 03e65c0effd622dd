cmake_minimum_required(VERSION 3.25)
project(rowstash VERSION 0.3.0 DESCRIPTION "A read-through result-set cache for MySQL and MariaDB" LANGUAGES CXX)

option(ROWSTASH_TESTS "Build the tests and the benchmark" OFF)
option(ROWSTASH_WERROR "Treat compiler warnings as errors" OFF)
option(ROWSTASH_FUZZ "Build the fuzzers, with clang's libFuzzer, ASan and UBSan" OFF)
set(ROWSTASH_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
set(ROWSTASH_PROFILE "" CACHE STRING "record or use: the two builds of scripts/package")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(ROWSTASH_FUZZ)
  set(ROWSTASH_SANITIZE address,undefined,fuzzer-no-link)
endif()

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# A library may use only those before it.
foreach(library wire sql policy cache rows session advice engine io redis mysql store changes hosts row_loader backend shortcut
    paging ranking write_behind)
  add_subdirectory(lib/${library})
endforeach()
add_subdirectory(proxy)
add_subdirectory(packaging)

if(ROWSTASH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(ROWSTASH_TESTS OR ROWSTASH_FUZZ)
  add_subdirectory(fuzz)
endif()
