// One piece of GPU work as a report needs it: a launch, a replay, a copy, a memset or a host function.
#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evidence/arguments.h"
#include "evidence/sequence.h"
#include "record/format.h"
#include "stack/stack.h"

namespace cudaguard {

using flight::kMostArgumentBytes;

// Words outside this range are numbers.
inline bool could_be_address(uint64_t word) { return word >= uint64_t{1} << 16 && word < uint64_t{1} << 57; }

using flight::WorkKind;

struct Graph;

struct Work {
  const Kernel* kernel = nullptr;  // null for all but a launch
  std::shared_ptr<const Graph> graph;
  LaunchShape shape;
  // Laid out as the kernel receives them, and cut off at kMostArgumentBytes. A copy has pairs of a destination and a
  // source.
  std::string arguments;
  const Stack* stack = nullptr;
  Sequence sequence = 0;
  uint32_t mark = 0;  // the last marker written to the stream before it; 0 if there is none

  uint32_t launches = 1;  // it stands for this many in a row that were equal in all else; 0 if it runs no kernel
  WorkKind kind = WorkKind::launch;
  std::shared_ptr<const void> attachment{};  // of a captured launch: what a checker gave it

  void copy_arguments(const PassedArguments& passed, size_t most_bytes = kMostArgumentBytes) {
    arguments.resize(std::min(passed.bytes(), most_bytes));
    passed.lay_out(arguments);
  }

  [[nodiscard]] std::optional<uint64_t> argument_word(size_t offset, size_t size) const {
    uint64_t word = 0;
    if (size > sizeof word || offset + size > arguments.size()) return std::nullopt;
    std::memcpy(&word, &arguments[offset], size);
    return word;
  }

  template <class Visit>
  void for_each_possible_address(const Visit& visit) const {
    for (size_t offset = 0; const auto word = argument_word(offset, sizeof(void*)); offset += sizeof(void*)) {
      if (could_be_address(*word)) visit(*word);
    }
  }
};

// A kernel of the guard's for a graph's private copy. It can do a marker's job too.
struct Addition {
  CUDA_KERNEL_NODE_PARAMS launch;
  uint64_t* marker;  // this and the next: among its arguments. Unless this is zero, it stores the next there.
  uint32_t* mark;
};

struct Graph {
  // The first use of each buffer by a pointer argument.
  struct BufferUse {
    uintptr_t buffer;
    size_t kernel;
    size_t argument;
    uintptr_t pointer;
    Sequence tensor = 0;         // when it was allocated, if the buffer is a tensor outside any graph's pool
    bool is_input_only = false;  // of products, or behind TMA descriptors, which clip what they store
  };
  std::vector<Work> kernels;
  std::vector<BufferUse> buffers;
  bool takes_markers = false;  // in deep mode

  // One for each chain of nodes in its marked copy. The GPU keeps there the running kernel's index plus one.
  std::vector<std::shared_ptr<const std::atomic<uint32_t>>> chain_words;
  std::atomic<bool> checks_are_marked{false};     // full mode's checks replay that copy
  std::atomic<bool> replays_are_marked{false};    // the latest was of that copy, as is any that may still run
  mutable std::atomic<Sequence> last_success{0};  // the latest replay that is known to have ended
};

struct StreamHistory {
  CUstream stream = nullptr;
  int device = -1;
  std::vector<Work> work;     // oldest first
  std::vector<Work> earlier;  // some launches that have ended well
  uint64_t since_sync = 0;    // launches, also those that are no longer kept
  uint32_t started = 0;       // the last marker that the GPU wrote
  bool ended = false;         // the work behind that marker is known to be over
};

}  // namespace cudaguard
