// For each stream, how much of its work is known to come before.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cudaguard {

// A stream's n-th piece of work. Stream ids are never reused.
struct Tick {
  uint64_t stream = 0;
  uint64_t time = 0;

  bool operator==(const Tick&) const = default;
};

class VectorClock {
 public:
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

  [[nodiscard]] uint64_t time_of(uint64_t stream) const {
    const auto found = std::ranges::lower_bound(ticks_, stream, {}, &Tick::stream);
    return found != ticks_.end() && found->stream == stream ? found->time : 0;
  }

  void include(Tick tick) {
    const auto found = std::ranges::lower_bound(ticks_, tick.stream, {}, &Tick::stream);
    if (found == ticks_.end() || found->stream != tick.stream) {
      ticks_.insert(found, tick);
    } else {
      found->time = std::max(found->time, tick.time);
    }
  }

  void join(const VectorClock& other) {
    for (const Tick tick : other.ticks_) include(tick);
  }

  template <class Test>
  void forget_if(const Test& test) {
    std::erase_if(ticks_, test);
  }

  bool operator==(const VectorClock&) const = default;

 private:
  std::vector<Tick> ticks_;  // by stream
};

}  // namespace cudaguard
