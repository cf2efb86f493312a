// What a piece of work does to memory.
#pragma once

#include "evidence/allocation.h"
#include "evidence/code.h"
#include "evidence/footprint.h"

namespace cudaguard {

// A buffer this small may be a flag, through which kernels and the host signal to each other.
constexpr uint64_t kMostFlagBytes = 128;

struct StreamWork {
  enum class Kind { launch, copy, memset, allocation, free, product, collective, replay };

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
  bool is_through_descriptor = false;
  bool precedes_wait = false;
  Actor node{};  // if the work is a replay
};

}  // namespace cudaguard
