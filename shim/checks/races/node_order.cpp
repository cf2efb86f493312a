#include "checks/races/node_order.h"

namespace cudaguard {

uint64_t NodeOrder::branch_behind(const VectorClock& before) {
  const auto ended = std::ranges::find_if(
      branches_, [&](uint64_t branch) { return before.time_of(branch) == order_.clock_of(branch).time_of(branch); });
  if (ended != branches_.end()) return *ended;
  if (branches_.size() == kMostBranches) return branches_[clocks_.size() % kMostBranches];
  return branches_.emplace_back(order_.add_stream(nullptr, HappensBefore::Role::non_blocking));
}

std::optional<Race> NodeOrder::add(std::span<const size_t> after, const StreamWork& work,
                                   std::span<const MemoryUse> uses) {
  VectorClock before;
  for (const size_t earlier : after) before.join(clocks_.at(earlier));
  const uint64_t branch = branch_behind(before);
  order_.wait(branch, before);
  UseHistory::Conflicts conflicts = history_.add(order_, order_.enqueue(branch), work, uses);
  order_.follow(branch, conflicts.rivals);
  clocks_.push_back(order_.clock_of(branch));
  if (conflicts.race) conflicts.race->is_in_graph = true;
  return std::move(conflicts.race);
}

}  // namespace cudaguard
