#pragma once

// Bytes of a red zone or of freed memory that something changed.
#include "evidence/allocation.h"
#include "evidence/code.h"
#include "kernels/zones.h"

namespace cudaguard {

// A launch or a replay whose arguments point to the buffer. With no stack, there was none.
struct Writer {
  const Kernel* kernel = nullptr;  // null for a graph of several
  const Stack* stack = nullptr;
};

struct Damage {
  Allocation buffer;
  Zone zone;
  uintptr_t first = 0;
  uintptr_t last = 0;
  Writer writer{};
  Writer rival{};  // it had the same buffer before the check ran

  [[nodiscard]] bool is_before() const { return first < buffer.address; }

  // Whether it may go on beyond the zone. A write's last bytes may happen to equal the pattern.
  [[nodiscard]] bool reaches_far_end() const {
    constexpr uint64_t kSlack = 64;
    return is_before() ? first < zone.begin + kSlack : last + kSlack >= zone.begin + zone.size;
  }
};

}  // namespace cudaguard
