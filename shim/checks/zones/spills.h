// Tells the damage that an earlier overrun did on its way from a new overrun.
#pragma once

#include <set>
#include <vector>

#include "checks/zones/evidence.h"

namespace cudaguard {

class Spills {
 public:
  // Whether an earlier overrun may have done this. If not, it is remembered as a possible cause of later damage.
  bool take_as_consequence(const Damage& damage, Sequence now);

 private:
  // An overrun that went through the whole of its red zone.
  struct Spill {
    uintptr_t from;
    bool goes_down;
    Sequence seen;
    uint64_t length = 0;                 // to the far side of the last neighbour that it came to
    std::set<uintptr_t> zones_passed{};  // each has been repaired since

    // Huge for an address on the other side.
    [[nodiscard]] uint64_t distance_to(uintptr_t address) const { return goes_down ? from - address : address - from; }
    bool pass_through(const Damage& damage);
  };

  std::vector<Spill> spills_;
};

}  // namespace cudaguard
