// Writing a report takes more stack than a host's thread may have, so such a thread gets a second one.
#pragma once

#include <cstdint>

namespace cudaguard {

// The lowest address of this thread's stack; 0 until it is known.
inline constinit thread_local uintptr_t stack_floor = 0;
constexpr uintptr_t kStackNeeded = 256 << 10;

void run_with_enough_stack(void (*action)(const void*), const void* data);

template <class Action>
void with_enough_stack(const Action& action) {
  const char here = 0;
  if (stack_floor != 0 && reinterpret_cast<uintptr_t>(&here) - stack_floor >= kStackNeeded) return action();
  run_with_enough_stack([](const void* data) { (*static_cast<const Action*>(data))(); }, &action);
}

}  // namespace cudaguard
