// What NVML knows and CUDA does not: hidden GPUs, other processes, and the card's health. NVML is optional.
#pragma once

#include <optional>
#include <vector>

#include "gpu/device.h"
#include "gpu/health.h"

namespace cudaguard {

// Every GPU of the machine, whatever CUDA_VISIBLE_DEVICES says, with name, UUID and architecture. Nothing if NVML
// cannot be asked.
std::optional<std::vector<Device>> installed_gpus();

// NVML's numbers for the GPUs that have fallen off the bus.
std::vector<unsigned> lost_gpus();

std::vector<MemoryHolder> memory_holders(const Device& device);

// NVML delivers only the Xid events that come after this.
void watch_xids(const Device& device);

Health query_health(const Device& device);

}  // namespace cudaguard
