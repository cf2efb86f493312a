#include "gpu/kernel.h"

#include "gpu/driver.h"

namespace cudaguard {
namespace {

CUkernel as_kernel(KernelHandle handle) { return reinterpret_cast<CUkernel>(handle.pointer); }

uint32_t largest_cluster(CUfunction function, const LaunchShape& shape) {
  CUlaunchConfig config{};
  config.gridDimX = config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.blockDimX = static_cast<unsigned>(volume(shape.block));
  config.sharedMemBytes = static_cast<unsigned>(shape.dynamic_shared);
  int blocks = 0;
  driver().largest_cluster(&blocks, function, &config);
  return blocks;
}

}  // namespace

std::string query_symbol(KernelHandle& handle) {
  const char* symbol = nullptr;
  if (driver().function_name(&symbol, handle.pointer)) return symbol;
  handle.is_library_kernel = driver().kernel_name(&symbol, as_kernel(handle));
  return handle.is_library_kernel ? symbol : "";
}

std::vector<Parameter> query_parameters(KernelHandle handle) {
  std::vector<Parameter> parameters;
  for (Parameter next;; parameters.push_back(next)) {
    const bool found = handle.is_library_kernel
                           ? driver().kernel_parameter(as_kernel(handle), parameters.size(), &next.offset, &next.size)
                           : driver().function_parameter(handle.pointer, parameters.size(), &next.offset, &next.size);
    if (!found) return parameters;
  }
}

std::optional<KernelLimits> query_limits(KernelHandle handle, const LaunchShape& shape) {
  CUfunction function = handle.pointer;
  if (handle.is_library_kernel && !driver().kernel_function(&function, as_kernel(handle))) return std::nullopt;
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    driver().function_attribute(&value, which, function);
    return static_cast<uint32_t>(value);
  };
  KernelLimits limits;
  limits.max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (limits.max_threads == 0) return std::nullopt;
  limits.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  limits.static_shared = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  limits.max_dynamic_shared = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  limits.compiled_cluster = {attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                             attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                             attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  limits.needs_cluster = attribute(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) != 0;
  limits.allows_large_cluster = attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
  if (shape.cluster != Dimensions{}) limits.largest_cluster = largest_cluster(function, shape);
  if (int blocks = 0;
      shape.cooperative &&
      driver().resident_blocks(&blocks, function, static_cast<int>(volume(shape.block)), shape.dynamic_shared)) {
    limits.blocks_per_multiprocessor = blocks;
  }
  return limits;
}

}  // namespace cudaguard
