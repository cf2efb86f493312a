// CUDAGUARD_TARGET: holds what succeeded here against other GPUs.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct TargetChecker {
  static constexpr Checker kChecker = Checker::targets;

  static void after(const Launch& launch, Status status);
  static void after(const AddNode& node, Status status);
  static void after(const EditNode& node, Status status);

  // Loading a module shows nothing, since runtimes load some that are never used. Taking a kernel from it does.
  static void after(const GetKernel& request, Status status);
};

}  // namespace cudaguard
