#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "stack/python_frames.h"

namespace cudaguard {

// Innermost first. A stack is interned and never freed, so its address is its id, across a fork too.
struct Stack {
  std::span<const uintptr_t> native;
  std::span<const PythonFrame* const> python;
  OuterFrames outer = OuterFrames::own;
  const Stack* backward_caller = nullptr;  // if those are the forward pass's
};

// Whether one of its Python frames is in a file whose path ends so.
inline bool has_frame_in(const Stack* stack, std::string_view file) {
  return stack != nullptr &&
         std::ranges::any_of(stack->python, [&](const PythonFrame* frame) { return frame->file.ends_with(file); });
}

// In the flight record, a stack is its place in this array. Zero stands for none.
extern std::array<Stack, 1 << 17> numbered_stacks;

inline uint32_t number_of(const Stack* stack) {
  const uintptr_t distance = reinterpret_cast<uintptr_t>(stack) - reinterpret_cast<uintptr_t>(numbered_stacks.data());
  return distance < sizeof numbered_stacks ? distance / sizeof(Stack) : 0;
}

inline const Stack* stack_numbered(uint32_t number) { return number != 0 ? &numbered_stacks.at(number) : nullptr; }

extern std::atomic<bool> stacks_ran_out;

}  // namespace cudaguard
