// The calls by which a runtime starts: its look-ups get wrappers, and the log and CUPTI are opened.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct StartupCalls {
  static constexpr Checker kChecker = Checker::tracking;

  static void after(const ProcAddress& request, Status status);
  static void after(const DriverVersion& query, Status status);
  static void before(const Init& init);
  static void after(const Init& init, Status status);
  static void after(const CreateContext& creation, Status status);
};

}  // namespace cudaguard
