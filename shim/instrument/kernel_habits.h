// What a kernel's machine code says about how it uses memory.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace cudaguard {

struct KernelHabits {
  bool may_poll = false;            // it has a volatile or acquiring load, and only those see a flag change
  bool stores_by_exchange = false;  // it drops the result of an atomic exchange, as the store of a TMA descriptor does
};

// Of the kernels that have any, by symbols that point into the cubin. For sm_75 and later.
std::vector<std::pair<std::string_view, KernelHabits>> kernel_habits_in(std::string_view cubin);

}  // namespace cudaguard
