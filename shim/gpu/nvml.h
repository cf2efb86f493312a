// What NVML knows and CUDA does not: hidden GPUs, other processes, and the card's health. NVML is optional.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/device.h"

namespace cudaguard {

// Every GPU of the machine, whatever CUDA_VISIBLE_DEVICES says, with name, UUID and architecture. Nothing if NVML
// cannot be asked.
std::optional<std::vector<Device>> installed_gpus();

struct MemoryHolder {
  unsigned pid = 0;
  std::string name;
  uint64_t bytes = 0;
};
std::vector<MemoryHolder> memory_holders(const Device& device);

struct Health {
  std::vector<int> xids;  // since this process began to use the GPU; any process's
  std::optional<uint64_t> uncorrected_ecc_errors;
  unsigned remapped_rows = 0;  // for uncorrectable errors, over the card's life
  bool remap_pending = false;
  bool remap_failed = false;
};

// NVML delivers only the Xid events that come after this.
void watch_xids(const Device& device);

Health query_health(const Device& device);

}  // namespace cudaguard
