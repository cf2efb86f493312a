// What the driver says about a kernel.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <vector>

#include "gpu/dimensions.h"

namespace cudaguard {

// Launches take either a CUfunction or a CUkernel, and each has its own set of queries.
struct KernelHandle {
  CUfunction pointer = nullptr;
  bool is_library_kernel = false;
};

struct Parameter {
  size_t offset = 0;
  size_t size = 0;

  auto operator<=>(const Parameter&) const = default;
};

struct KernelLimits {
  uint32_t max_threads = 0;
  uint32_t registers = 0;
  uint32_t static_shared = 0;
  uint32_t max_dynamic_shared = 0;
  Dimensions compiled_cluster{};
  bool needs_cluster = false;
  bool allows_large_cluster = false;
  uint32_t largest_cluster = 0;
  uint32_t blocks_per_multiprocessor = 0;  // at this launch's block size and shared memory
};

// Finds out which kind of handle it is on the way. Empty on drivers before 12.3.
std::string query_symbol(KernelHandle& handle);

// Empty on drivers before 12.4.
std::vector<Parameter> query_parameters(KernelHandle handle);

std::optional<KernelLimits> query_limits(KernelHandle handle, const LaunchShape& shape);

}  // namespace cudaguard
