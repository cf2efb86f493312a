// What went wrong inside a launch.
#pragma once

#include <optional>

#include "checks/blocks/log.h"
#include "evidence/allocation.h"
#include "evidence/code.h"
#include "instrument/cubin_lines.h"

namespace cudaguard {

struct BlockStep {
  LoggedEvent event{};
  uint64_t block = 0;               // its place in the grid
  std::vector<KernelLine> lines{};  // filled in for a report
};

struct BlockFault {
  enum class Kind { race, barriers_differ, unwritten, lost_update, early_read };

  Kind kind = Kind::race;
  // A race: in the order of the code. Barriers: the extra one, and the one that it was taken for. Unwritten bytes: the
  // read, and the store of the result. A lost update: the two stores. An early read: the store, and the read.
  BlockStep first;
  BlockStep second;
  uint64_t address = 0;
  bool is_update = false;  // of a race: both threads read the bytes and then store them
  uint32_t threads = 0;    // that came to the extra barrier

  [[nodiscard]] bool is_within_warp() const {
    return kind == Kind::race && !is_async_write(first.event) && warp_of(first.event) == warp_of(second.event);
  }
};

struct SharedMemory {
  uint32_t start = 0;  // the driver keeps what lies before
  uint32_t static_bytes = 0;
};

struct BlockLaunch {
  const Kernel* kernel = nullptr;
  LaunchShape shape;
  const Stack* stack = nullptr;
  Author author = Author::user;
  SharedMemory shared;
  const Stack* replayed_at = nullptr;
  std::optional<Allocation> buffer{};  // that a lost update or an early read is in
};

}  // namespace cudaguard
