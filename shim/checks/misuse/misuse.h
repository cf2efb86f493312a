// Mistakes that CUDA does not refuse, and that show in the calls alone.
#pragma once

#include "calls/events.h"
#include "state/graphs.h"

namespace cudaguard {

struct MisuseChecker {
  static constexpr Checker kChecker = Checker::misuse;

  // Reported before the call is made, since the driver may crash on it.
  static void before(const UsesHandles& use) {
    if (use.destroyed_handle != nullptr) report_destroyed_handle(use.destroyed_handle);
  }
  static void before(const Replay& replay);

  static void after(const Launch& launch, Status status) {
    if (any_capture() && status.ok()) check_missed_capture(launch);
  }
  static void after(const CreateContext& creation, Status status);
  static void after(const ReadLastError& read, Status status);
  static void after(const ErrorText& request, Status status);

 private:
  static void report_destroyed_handle(const void* pointer);
  static void check_missed_capture(const Launch& launch);
};

}  // namespace cudaguard
