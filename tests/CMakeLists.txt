find_package(GTest REQUIRED)
find_package(fmt REQUIRED)

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
add_subdirectory(simulator)
add_subdirectory(programs)

file(GLOB test_sources CONFIGURE_DEPENDS harness/*.cpp */*_test.cpp)
add_executable(tests ${test_sources})
target_include_directories(tests PRIVATE .)
target_compile_options(tests PRIVATE -O0)
target_link_libraries(tests PRIVATE tools GTest::gmock GTest::gtest_main)
set_target_properties(tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

include(GoogleTest)
gtest_discover_tests(tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
