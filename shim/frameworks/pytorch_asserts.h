// What the asserts in PyTorch's kernels mean to someone who wrote Python.
#pragma once

#include <span>
#include <string_view>

namespace cudaguard {

// A list of names has '|' between its alternatives.
struct AssertMeaning {
  std::string_view kernels;
  std::string_view
      conditions;  // parts of the assert's text; empty for a row that holds for any of these kernels' asserts
  std::string_view advice;
};

std::span<const AssertMeaning> assert_meanings();

// Empty if the assert is not known. So is the condition if the driver did not print it.
std::string_view assert_advice(std::string_view kernel_symbol, std::string_view condition);
bool is_known_to_assert(std::string_view kernel_symbol);

}  // namespace cudaguard
