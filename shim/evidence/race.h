// Two uses of the same bytes that nothing puts in order.
#pragma once

#include "evidence/access.h"
#include "evidence/footprint.h"

namespace cudaguard {

struct StreamWork {
  enum class Kind { launch, copy, memset, allocation, free, product, replay };

  Kind kind = Kind::launch;
  const Stack* stack = nullptr;
  CUstream stream = nullptr;  // null for a node that was added by hand
  const Stack* stream_created_at = nullptr;
  const Kernel* kernel = nullptr;  // this and the rest: of a launch
  Author author = Author::user;
  uint64_t site = 0;
};

// How it is known, from the firmest to the weakest.
enum class Proof {
  seen,          // in this very work
  equal_launch,  // an earlier launch touched the whole buffer, and differed only in its pointers
  none,          // an earlier launch touched a part or had other numbers, which is a reason to look and no more
};

// What touches memory: a piece of work, or a node of a replay.
struct Actor {
  StreamWork::Kind kind = StreamWork::Kind::launch;
  const Stack* stack = nullptr;
  const Kernel* kernel = nullptr;
};

struct MemoryUse {
  ByteRange addresses;
  AccessKind kind = AccessKind::read;
  Proof proof = Proof::seen;
  std::shared_ptr<const ByteRanges> proven{};  // offsets in the buffer; null if it is all of `addresses`
  Allocation buffer{};
  Actor node{};  // if the work is a replay
};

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
