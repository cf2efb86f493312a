// GPUs that are not at hand: what people call them, and their limits.
#pragma once

#include <string>
#include <vector>

#include "gpu/device.h"

namespace cudaguard {

struct GpuList {
  std::vector<int> architectures;  // in the order given, each once
  std::string unknown;             // the first word that names no GPU
};

// Reads sm_90, 9.0, 90 and card names, in any letter case, between commas, semicolons or spaces.
GpuList parse_gpus(std::string_view list);

inline constexpr const char* kGpuListForms = "GPUs between commas, such as sm_90, 9.0, 90 or H100";

// The limits that all cards of the architecture share.
Device model_of(int architecture);

}  // namespace cudaguard
