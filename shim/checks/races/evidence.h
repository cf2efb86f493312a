// Two uses of the same bytes that nothing puts in order.
#pragma once

#include "evidence/uses.h"

namespace cudaguard {

struct RaceSide {
  StreamWork work;
  MemoryUse use;

  [[nodiscard]] bool is_replay() const { return work.kind == StreamWork::Kind::replay; }
  [[nodiscard]] Actor actor() const { return is_replay() ? use.node : Actor{work.kind, work.stack, work.kernel}; }
};

struct Race {
  RaceSide earlier;  // in the order of the calls
  RaceSide later;
  ByteRange shared;  // the first run of addresses that both touch
  bool is_in_graph = false;
};

// The host touched pinned memory that a copy may still be using.
struct HostRace {
  RaceSide copy;
  uintptr_t address = 0;
  const Stack* stack = nullptr;  // null if only the changed bytes were seen
};

}  // namespace cudaguard
