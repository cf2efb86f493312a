// One piece of GPU work: a kernel launch or a graph replay.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stack/stack.h"
#include "state/modules.h"
#include "support/clock.h"

namespace cudaguard {

constexpr size_t kMostArgumentBytes = 1024;

struct Graph;

struct Work {
  const Kernel* kernel = nullptr;  // null for a replay
  std::shared_ptr<const Graph> graph;
  LaunchShape shape;
  std::string arguments;  // laid out as the kernel receives them, and cut off at kMostArgumentBytes
  const Stack* stack = nullptr;
  Time time{};
  uint32_t mark = 0;  // the last marker written to the stream before it; 0 if there is none

  uint32_t launches = 1;  // it stands for this many in a row that were equal in all else

  // A launch passes either one pointer for each parameter, or one buffer through `extra`.
  void copy_arguments(void** each, void** extra, size_t most_bytes = kMostArgumentBytes);

  // False if some of them were cut off.
  [[nodiscard]] bool has_arguments(void** each, void** extra) const;
  [[nodiscard]] std::optional<uint64_t> argument_word(size_t offset, size_t size) const;
};

struct Graph {
  // The first use of each buffer by a pointer argument.
  struct BufferUse {
    uintptr_t buffer;
    size_t kernel;
    size_t argument;
    uintptr_t pointer;
  };
  std::vector<Work> kernels;
  std::vector<BufferUse> buffers;
};

}  // namespace cudaguard
