cmake_minimum_required(VERSION 3.22)
project(cudaguard VERSION 0.1.0 LANGUAGES CXX)

option(CUDAGUARD_TESTS "Build the simulator, the examples and the tests" ON)
option(CUDAGUARD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "cudaguard runs on x86-64 Linux only")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CUDAGUARD_WERROR}>:-Werror>)

include(cmake/toolkit.cmake)
add_subdirectory(kernels)
add_subdirectory(shim)

if(CUDAGUARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
