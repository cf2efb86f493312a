// Races between the nodes of one graph. Nodes that follow each other share a clock, as the work of a stream does.
#pragma once

#include "checks/races/use_history.h"

namespace cudaguard {

class NodeOrder {
 public:
  // In a wider graph some branches count as one, which can only hide a race.
  static constexpr size_t kMostBranches = 64;

  // `after` has the places of the nodes that it waits for, among those that were added before.
  std::optional<Race> add(std::span<const size_t> after, const StreamWork& work, std::span<const MemoryUse> uses);

 private:
  uint64_t branch_behind(const VectorClock& before);

  HappensBefore order_;
  UseHistory history_;
  std::vector<uint64_t> branches_;
  std::vector<VectorClock> clocks_;  // one for each node
};

}  // namespace cudaguard
