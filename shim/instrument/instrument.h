// Runs some launches and replays under the Sanitizer API, for the probes that checkers have added.
#pragma once

#include "calls/events.h"

namespace cudaguard {

struct Instrumenter {
  static constexpr Checker kChecker = Checker::access;

  static void before(const Init& init);
  static void before(const Launch& launch);
  static void after(const Launch& launch, Status status);
  static void after(const Synchronize& wait, Status status);
  static void before(const DestroyHandle& destruction);

  static void after(const AddNode& node, Status status);
  static void after(const EditNode& node, Status status);
  static void before(const Instantiate& instantiation);
  static void before(const DestroyGraph& destruction);
  static void before(const Replay& replay);
  static void after(const Replay& replay, Status status);

  static void after(const Copy& copy, Status status);
  static void before(const EndContext& end);
  static void after(const TensorAllocated& event, Status status);
  static void after(const Free& free, Status status);
};

// These two stand first and last in the list, around all that the other checkers add to a call.
struct GateEntry {
  static constexpr Checker kChecker = Checker::access;

  static void before(const Queued& call);
  static void before(const Replay& replay);
  static void before(const BeginCapture& begin);
  static void before(const Instantiate& instantiation);
  static void before(const EditNode& edit);
  static void before(const DestroyHandle& destruction);
  static void before(const EndContext& end);
};

struct GateExit {
  static constexpr Checker kChecker = Checker::access;

  static void after(const Queued& call, Status status);
  static void after(const Instantiate& instantiation, Status status);
  static void after(const EditNode& edit, Status status);
  static void after(const DestroyHandle& destruction, Status status);
  static void after(const EndContext& end, Status status);
};

}  // namespace cudaguard
