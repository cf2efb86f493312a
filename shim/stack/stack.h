#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "stack/python_frames.h"

namespace cudaguard {

// Innermost first. A stack is interned and never freed, so its address is its id, across a fork too.
struct Stack {
  std::vector<uintptr_t> native;
  std::vector<PythonFrame> python;
  bool python_of_backward_caller = false;  // the Python frames are those of the thread that called backward()
};

// For a report: always kept.
const Stack* capture_stack();

// For history that may never be shown: null once the process holds too many distinct stacks.
// `subject`, such as the kernel, only helps to recognise a call site sooner.
const Stack* capture_history_stack(const void* subject = nullptr);

// The same, but cheaper: in a Python program it has only the innermost Python frames.
const Stack* capture_tensor_stack();

extern std::atomic<bool> stacks_ran_out;

}  // namespace cudaguard
