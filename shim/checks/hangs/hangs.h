// CUDAGUARD_HANG_SECONDS: shows the watchdog when each launch ends, and where each thread has entered the driver.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct HangChecker {
  static constexpr Checker kChecker = Checker::hangs;

  static void before(const DriverCall& call);
  static void after(const CreateContext& creation, Status status);
  static void after(const RunsKernels& work, Status status);
};

}  // namespace cudaguard
