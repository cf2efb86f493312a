#include "instrument/node_runs.h"

#include <algorithm>

namespace cudaguard {

const LaunchRun* run_of_node(std::span<const Sequence> buffers, std::span<const LaunchRun> runs) {
  const auto is_passed = [&](const TouchedBuffer& each) { return std::ranges::count(buffers, each.buffer) != 0; };
  const LaunchRun* found = nullptr;
  for (const LaunchRun& run : runs) {
    if (!std::ranges::all_of(run, is_passed)) continue;
    if (found != nullptr && *found != run) return nullptr;
    found = &run;
  }
  return found;
}

}  // namespace cudaguard
