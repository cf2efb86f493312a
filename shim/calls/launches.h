// Arguments to events: launches and graphs.
#pragma once

#include <cuda_runtime_api.h>

#include "calls/streams.h"

namespace cudaguard {

inline Dimensions extents(dim3 size) { return {size.x, size.y, size.z}; }

Launch launch(CUstream stream, const KernelCall& call);
Launch launch(const CUlaunchConfig* config, CUfunction function, void** each_argument, void** extra);
// Through its attributes, at some moment while it runs.
std::vector<CUevent> events_recorded_by(const Launch& launch);

// Once it is a graph's node, a kernel may change its arguments.
bool is_updatable_from_device(const Launch& launch);
LaunchShape shape_of(const RuntimeLaunch& launch);

// Nothing for a node of another kind.
std::optional<KernelCall> kernel_in(const CUDA_KERNEL_NODE_PARAMS_v1* node);
std::optional<KernelCall> kernel_in(const CUDA_KERNEL_NODE_PARAMS_v2* node);
std::optional<KernelCall> kernel_in(const CUgraphNodeParams* node);

AddNode add_node(const CUgraphNode* node, CUgraph graph, const CUgraphNodeParams* parameters);

Replay replay(CUgraphExec& instance, CUstream stream);
EndCapture end_capture(CUstream stream, const CUgraph* graph);

// For a checker that needs all the arguments now, or that keeps the launch.
Work work_of(const Kernel& kernel, const KernelCall& call, const Stack* stack, size_t most_bytes = kMostArgumentBytes);

// With all of its arguments, which are copied once for all checkers. Good until this thread's next launch.
const Work& whole_work(const Launch& launch);

// A word of a launch's arguments that could be an address, and what is there now. One in a struct may be stale, and is
// left out unless it lies among CUDA's memory.
struct PointerWord {
  uint32_t place = 0;
  uintptr_t address = 0;
  std::optional<size_t> parameter;   // if it is the whole of one
  std::optional<Allocation> tensor;  // it may have been freed
  std::optional<Allocation> block;
};

void find_pointers(const Work& work, std::vector<PointerWord>& found);

// Looked up once for all checkers. Good until this thread's next launch.
std::span<const PointerWord> pointers_in(const Launch& launch);

}  // namespace cudaguard
