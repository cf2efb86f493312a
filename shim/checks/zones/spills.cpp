#include "checks/zones/spills.h"

#include <algorithm>

namespace cudaguard {

// A neighbour's own size does not count towards the gap, so both zones of a large one are in reach.
bool Spills::Spill::pass_through(const Damage& damage) {
  constexpr uint64_t kWidestGap = 64 << 20;
  const Allocation& buffer = damage.buffer;
  const uint64_t to_buffer = distance_to(goes_down ? buffer.end() : buffer.address);
  const uint64_t to_damage = distance_to(goes_down ? damage.last : damage.first);
  const uint64_t reach = length + kWidestGap;
  if (std::min(to_buffer, to_damage) >= reach || buffer.allocated > seen) return false;
  if (!zones_passed.insert(damage.zone.begin).second) return false;
  if (to_buffer < reach) length = std::max(length, to_buffer + buffer.size);
  return true;
}

bool Spills::take_as_consequence(const Damage& damage, Sequence now) {
  constexpr size_t kMostSpills = 64;
  for (Spill& spill : spills_) {
    if (spill.pass_through(damage)) return true;
  }
  if (damage.zone.pattern != Pattern::red_zone || !damage.reaches_far_end()) return false;
  if (spills_.size() == kMostSpills) spills_.erase(spills_.begin());
  const Zone& zone = damage.zone;
  spills_.push_back({damage.is_before() ? zone.begin : zone.begin + zone.size, damage.is_before(), now});
  return false;
}

}  // namespace cudaguard
