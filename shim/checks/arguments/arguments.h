// Reports pointers that a kernel or a copy cannot use: before it is queued, or when its memory is freed under it.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct ArgumentChecker {
  static constexpr Checker kChecker = Checker::arguments;

  static void before(const Launch& launch);
  static void before(const Replay& replay);
  static void after(const Free& free, Status status);
};

}  // namespace cudaguard
