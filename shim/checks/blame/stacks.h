// Takes the stack of each launch and copy, and of each stream's and event's making and end.
#pragma once

#include "calls/events.h"
#include "options/checkers.h"

namespace cudaguard {

struct StackChecker {
  static constexpr Checker kChecker = Checker::stacks;

  static void before(Launch& launch) {
    if (launch.runs()) launch.stack = capture_history_stack(launch.kernel);
  }
  static void before(Replay& replay) {
    if (replay.runs()) replay.stack = capture_history_stack();
  }
  static void before(Copy& copy) {
    if (copy.runs() && copy.returns != Copy::Returns::when_done) copy.stack = capture_history_stack();
  }
  static void before(CreateHandle& creation) { creation.stack = capture_history_stack(); }
  static void before(DestroyHandle& destruction) { destruction.stack = capture_history_stack(); }
};

}  // namespace cudaguard
