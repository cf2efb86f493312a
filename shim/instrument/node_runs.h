// A replay does not say which node a launch is. Nodes with one kernel and shape are told apart by their buffers.
#pragma once

#include <span>

#include "evidence/footprint.h"
#include "evidence/sequence.h"

namespace cudaguard {

struct TouchedBuffer {
  Sequence buffer = 0;  // when it was allocated
  std::vector<Touch> touches;

  bool operator==(const TouchedBuffer&) const = default;
};

// What one launch touched.
using LaunchRun = std::vector<TouchedBuffer>;

// Given one run for each node, in any order: that of the node with these buffers. Null if several that differ may be.
const LaunchRun* run_of_node(std::span<const Sequence> buffers, std::span<const LaunchRun> runs);

}  // namespace cudaguard
