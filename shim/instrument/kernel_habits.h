// What a kernel's machine code says about how it uses memory.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace cudaguard {

struct KernelHabits {
  bool may_poll = false;            // it has a volatile or acquiring load, and only those see a flag change
  bool stores_by_exchange = false;  // it drops the result of an atomic exchange, as the store of a TMA descriptor does
  bool has_fence = false;           // as it needs to hand data over through a flag
  bool fences_block = false;
  bool lets_next_start = false;        // before its own end, if that is a programmatic dependent launch
  bool may_wait_for_previous = false;  // it has the wait of such a launch, or calls code that cannot be seen

  bool loads_by_descriptor = false;
  bool stores_by_descriptor = false;

  bool operator==(const KernelHabits&) const = default;

  [[nodiscard]] bool uses_descriptors() const { return loads_by_descriptor || stores_by_descriptor; }
  void add(const KernelHabits& other);
};

constexpr std::string_view kCodeSection = ".text.";  // and then the kernel's symbol

// The instructions of a kernel; empty if the cubin has none of that name.
std::string_view code_in(std::string_view cubin, std::string_view symbol);

// Of the kernels that have any, by symbols that point into the cubin. For sm_75 and later.
std::vector<std::pair<std::string_view, KernelHabits>> kernel_habits_in(std::string_view cubin);

}  // namespace cudaguard
