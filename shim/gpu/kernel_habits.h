// Finds the kernels that can wait for a flag in memory. Only a volatile or acquiring load sees a flag change.
#pragma once

#include <string_view>
#include <vector>

namespace cudaguard {

// Their symbols, which point into the cubin. For sm_75 and later.
std::vector<std::string_view> kernels_that_may_poll(std::string_view cubin);

}  // namespace cudaguard
