// Takes this thread's stack.
#pragma once

#include "stack/kept_stack.h"

namespace cudaguard {

// For a report: always kept.
const Stack* capture_stack();

// For history that may never be shown: null once the process holds too many distinct stacks.
// A `subject`, such as the kernel, keeps apart the many call sites that have one stack pointer.
const Stack* capture_history_stack(const void* subject = nullptr);

// The same, but cheaper: in a Python program it has only the Python frames.
const Stack* capture_tensor_stack();

// The same for a node of autograd's. Null for one that a compiler makes while it traces, which never runs.
const Stack* capture_node_stack();

// Where another thread is in Python; null if that is not known.
const Stack* capture_python_stack_of(uintptr_t thread);

}  // namespace cudaguard
