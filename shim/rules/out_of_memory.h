#pragma once

#include <map>
#include <optional>

#include "gpu/nvml.h"
#include "report/finding.h"
#include "state/allocations.h"

namespace cudaguard {

struct Shortage {
  std::optional<uint64_t> request;  // none if the call needs memory without asking for a size
  bool on_host = false;
  std::optional<uint64_t> free;
  uint64_t total = 0;
  std::vector<SiteUsage> sites;
  std::map<std::string_view, uint64_t> pools;  // bytes, by framework
  std::string_view requesting_pool;
  std::string_view requesting_library;
  std::vector<MemoryHolder> holders;
  unsigned own_pid = 0;
};

// Fills in all but `free`, the one fact that takes a CUDA call.
Shortage survey_memory(std::optional<uint64_t> request, bool on_host, const Device* device, const Stack* requester);

Finding out_of_memory(const Shortage& shortage);

}  // namespace cudaguard
