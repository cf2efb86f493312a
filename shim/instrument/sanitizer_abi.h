// The part of the Sanitizer API's binary interface that is used. Its headers are not in every toolkit.
// Each struct stops at the last field that is read.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

namespace cudaguard::sanitizer {

enum class Domain : uint32_t { runtime_calls = 2, resource = 3, launch = 5, graphs = 10 };

constexpr uint32_t kLaunchBegins = 1;
constexpr uint32_t kNodeBegins = 4;

constexpr uint32_t kContextEnds = 4;
constexpr uint32_t kModuleLoaded = 9;
constexpr uint32_t kModuleUnloads = 10;
constexpr uint32_t kMemoryAllocated = 11;
constexpr uint32_t kMemoryFreed = 12;

enum class Instruction : uint32_t {
  global_access = 3,
  shared_access = 4,
  barrier = 6,
  warp_barrier = 7,
  shuffle = 8,
  heap_allocation = 11,
  mbarrier = 13,
  async_copy = 14,
  commit_copies = 15,
  await_copies = 16,
  remote_shared_access = 17,
  aligned_heap_allocation = 18,
  matrix_access = 19,
  cluster_arrival = 21,
  warpgroup_wait = 24,
  async_store = 26,
  async_reduction = 27,
  bulk_load = 30,
  tensor_core_barrier = 31,
  shared_fill = 32,
  copies_mbarrier = 34,
  bulk_store = 35,
  bulk_reduction = 37,
  tensor_load = 43,  // from release 13.3 on
};

struct Patch {
  Instruction instruction;
  const char* function;
  bool is_required = false;  // otherwise a GPU or a release may lack the instruction
};

struct ContextData {
  CUcontext context;
};

struct ModuleData {
  CUcontext context;
  CUmodule module;
  size_t cubin_bytes;
  const char* cubin;
};

struct MemoryData {
  // A module's variables, and the workspaces of cooperative groups and of dynamic parallelism.
  static constexpr uint32_t kDriversOwn = 0x1 | 0x40 | 0x80;

  uint64_t address;
  uint64_t bytes;
  CUcontext context;
  CUdevice device;
  CUstream stream;
  void* stream_handle;
  CUmemoryPool pool;
  uint32_t flags;
};

struct LaunchData {
  CUcontext context;
  CUstream stream;
  void* stream_handle;
  CUmodule module;
  CUfunction function;
  const char* symbol;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  std::array<uint32_t, 3> cluster;
  uint64_t grid_id;
  void* launch_handle;
};

struct NodeData {
  CUgraphExec instance;
  uint32_t launch_id;
  CUgraphNode node;
  CUgraphNodeType type;
  LaunchData launch;  // of a kernel's node
};

using Callback = void (*)(void* unused, Domain domain, uint32_t event, const void* data);

}  // namespace cudaguard::sanitizer
