// Checks what kernels really read and write. It adds its probe, and follows which buffers nothing has written.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct AccessChecker {
  static constexpr Checker kChecker = Checker::access;

  static void before(const Init& init);
  static void before(const Launch& launch);
  static void after(const Launch& launch, Status status);
  static void after(const Replay& replay, Status status);
  static void before(const Copy& copy);
  static void before(const StreamValue& value);
  static void before(const ExportMemory& memory);
  static void after(const EncodeTensorMap& map, Status status);
};

}  // namespace cudaguard
