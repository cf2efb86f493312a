// The threads that are inside a call which waits for the GPU. Kept only for the watchdog.
#pragma once

#include <unistd.h>

#include <map>
#include <vector>

#include "stack/stack.h"
#include "support/clock.h"
#include "support/lifetime.h"

namespace cudaguard {

struct Waiter {
  pid_t thread = 0;
  const char* call = nullptr;
  const Stack* stack = nullptr;
  Time since{};
};

using Waiters = std::map<pid_t, Waiter>;

class Waiting {
 public:
  Waiting(const char* call, const Stack* stack) { (*Locked<Waiters>())[thread_] = {thread_, call, stack, now()}; }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { Locked<Waiters>()->erase(thread_); }

 private:
  pid_t thread_ = gettid();
};

}  // namespace cudaguard
