// Which test is running, found out with no change to the tests.
#pragma once

#include <string>

namespace cudaguard {

// From pytest or GoogleTest. Empty outside a test.
std::string current_test();

// The CTest test that this process belongs to, which may hold many of the other kind.
const std::string& current_ctest();

}  // namespace cudaguard
