// The threads that are inside a driver call. Kept only for the watchdog.
#pragma once

#include <map>

#include "evidence/candidate.h"
#include "support/clock.h"

namespace cudaguard {

struct WaitingThread {
  Waiter waiter;
  Time since{};
};

using Waiters = std::map<pid_t, WaitingThread>;

}  // namespace cudaguard
