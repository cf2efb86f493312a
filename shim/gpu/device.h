#pragma once

#include <string>
#include <vector>

#include "gpu/dimensions.h"

namespace cudaguard {

struct Device {
  int ordinal = -1;  // -1 if only NVML could be asked
  std::string name;
  std::string uuid;
  int architecture = 0;  // 90 for sm_90
  uint64_t memory = 0;
  Dimensions max_grid{};
  Dimensions max_block{};
  uint32_t max_threads = 0;
  uint32_t registers_per_block = 0;
  uint32_t shared_per_block = 0;
  uint32_t shared_with_opt_in = 0;
  uint32_t multiprocessors = 0;
  uint32_t threads_per_multiprocessor = 0;
  bool reaches_pageable_memory = false;
  bool is_shared_through_mps = false;
};

// The GPUs that CUDA shows this process. Needs a driver that has started.
std::vector<Device> query_devices();

// "0: NVIDIA H100, sm_90"
std::string device_text(const Device& device);

}  // namespace cudaguard
