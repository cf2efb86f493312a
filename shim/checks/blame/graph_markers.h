#pragma once

#include "calls/events.h"
#include "gpu/errors.h"
#include "options/checkers.h"

namespace cudaguard {

// Names the exact kernel of a graph: a replay runs a private copy, which writes a marker before each kernel. The
// program's own graph and instance stay as they are, and once it changes the instance, that is what runs.
struct GraphMarkerChecker {
  static constexpr Checker kChecker = Checker::graph_markers;

  static void after(const Instantiate& instantiation, Status status);
  static void before(Replay& replay);
  static void after(const Replay& replay, Status status);
  static void before(const Instantiate& instantiation);
  static void before(const EditNode& edit);
  static void before(const DestroyGraph& destruction);
  static void after(const EndContext& end, Status status);
};

}  // namespace cudaguard
