// The order that a program has asked for among its streams. Work is settled once any host thread knows it to be over.
#pragma once

#include <map>

#include "checks/races/vector_clock.h"

namespace cudaguard {

class HappensBefore {
 public:
  // A context's legacy stream and its blocking streams wait for each other.
  enum class Role { legacy, blocking, non_blocking };

  uint64_t add_stream(const void* context, Role role);

  // Its work counts as settled from now on, so no race with it is found.
  void forget_stream(uint64_t stream);

  Tick enqueue(uint64_t stream);

  // What an event that is recorded now stands for.
  VectorClock record(uint64_t stream);
  void wait(uint64_t stream, const VectorClock& clock);

  // From here on the stream counts as behind all that these streams hold, so that one missing wait gets one report.
  void follow(uint64_t stream, const VectorClock& rivals);

  void settle(const VectorClock& clock);
  void settle_stream(uint64_t stream) { settle(record(stream)); }
  void settle_context(const void* context);
  void settle_all();

  [[nodiscard]] bool is_settled(Tick tick) const;
  [[nodiscard]] const VectorClock& clock_of(uint64_t stream) const { return streams_.at(stream).clock; }

  // Whether it comes before the stream's latest work.
  [[nodiscard]] bool precedes(Tick tick, uint64_t stream) const;

  // The number of entries in all, which must not grow with the length of a run.
  [[nodiscard]] size_t size() const;

 private:
  struct Context {
    VectorClock legacy_work;
    VectorClock blocking_work;
    size_t streams = 0;
  };

  struct Stream {
    const void* context;
    Role role;
    uint64_t time = 0;
    uint64_t settled = 0;
    VectorClock clock{};
  };

  void merge(VectorClock& into, const VectorClock& from) const;

  std::map<uint64_t, Stream> streams_;
  std::map<const void*, Context> contexts_;
  uint64_t last_id_ = 0;
};

}  // namespace cudaguard
