#include "calls/launches.h"

#include <algorithm>
#include <utility>

#include "state/allocations.h"
#include "state/graphs.h"
#include "state/modules.h"
#include "state/tensors.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct LatestLaunch {
  Work work;
  std::vector<PointerWord> pointers;
};

// The runtime's attributes have the driver's numbers and layout.
void add_attributes(LaunchShape& shape, const CUlaunchAttribute* attributes, unsigned count) {
  if (attributes == nullptr) return;
  for (const CUlaunchAttribute& attribute : std::span(attributes, count)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      shape.cooperative = value.cooperative != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      shape.overlaps_previous = value.programmaticStreamSerializationAllowed != 0;
    }
  }
}

template <class Config>
LaunchShape shape_in(const Config& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes};
}

template <class Node>
std::optional<KernelCall> kernel_call_of(const Node* node) {
  if (node == nullptr) return std::nullopt;
  KernelCall call{node->func, shape_in(*node), node->kernelParams, node->extra};
  if constexpr (requires { node->kern; }) {
    if (call.function == nullptr) call.function = reinterpret_cast<CUfunction>(node->kern);
  }
  return call;
}

}  // namespace

Launch launch(CUstream stream, const KernelCall& call) {
  Launch event{{}, call};
  if (call.function == nullptr) return event;
  queue_on(event, stream);
  // Asked now: once the GPU has faulted, the driver answers no more.
  if (event.stream != nullptr) event.kernel = &kernel_of(call.function);
  return event;
}

Launch launch(const CUlaunchConfig* config, CUfunction function, void** each_argument, void** extra) {
  if (config == nullptr) return {};
  KernelCall call{function, shape_in(*config), each_argument, extra};
  add_attributes(call.shape, config->attrs, config->numAttrs);
  Launch event = launch(config->hStream, call);
  event.config = config;
  return event;
}

std::vector<CUevent> events_recorded_by(const Launch& launch) {
  std::vector<CUevent> events;
  if (launch.config == nullptr || launch.config->attrs == nullptr) return events;
  for (const auto& [id, padding, value] : std::span(launch.config->attrs, launch.config->numAttrs)) {
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) events.push_back(value.programmaticEvent.event);
    if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) events.push_back(value.launchCompletionEvent.event);
  }
  return events;
}

bool is_updatable_from_device(const Launch& launch) {
  if (launch.config == nullptr || launch.config->attrs == nullptr) return false;
  return std::ranges::count(std::span(launch.config->attrs, launch.config->numAttrs),
                            CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &CUlaunchAttribute::id) != 0;
}

LaunchShape shape_of(const RuntimeLaunch& launch) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  const cudaLaunchConfig_t* config = launch.config;
  if (config == nullptr) return launch.shape;
  LaunchShape shape{extents(config->gridDim), extents(config->blockDim), config->dynamicSmemBytes};
  add_attributes(shape, reinterpret_cast<const CUlaunchAttribute*>(config->attrs), config->numAttrs);
  return shape;
}

std::optional<KernelCall> kernel_in(const CUDA_KERNEL_NODE_PARAMS_v1* node) { return kernel_call_of(node); }

std::optional<KernelCall> kernel_in(const CUDA_KERNEL_NODE_PARAMS_v2* node) { return kernel_call_of(node); }

std::optional<KernelCall> kernel_in(const CUgraphNodeParams* node) {
  return node != nullptr && node->type == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_call_of(&node->kernel) : std::nullopt;
}

AddNode add_node(const CUgraphNode* node, CUgraph graph, const CUgraphNodeParams* parameters) {
  AddNode event{graph, kernel_in(parameters), node};
  if (parameters != nullptr && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH) event.child = parameters->graph.graph;
  if (parameters != nullptr && parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    event.condition = &parameters->conditional;
  return event;
}

Replay replay(CUgraphExec& instance, CUstream stream) {
  auto event = queued_on<Replay>(stream);
  event.instance = instance;
  event.argument = &instance;
  if (event.runs()) static_cast<Replayed&>(event) = record_replay(instance);
  return event;
}

EndCapture end_capture(CUstream stream, const CUgraph* graph) {
  stream = named_stream(stream);
  const std::optional<Capture> own = capture_begun_on(stream);
  return {stream, graph, own ? own : nearest_capture()};
}

const Work& whole_work(const Launch& launch) {
  Work& work = per_thread<LatestLaunch>().work;
  if (std::exchange(launch.is_copied, true)) return work;
  work.kernel = launch.kernel;
  work.shape = launch.call.shape;
  work.stack = launch.stack;
  work.copy_arguments(launch.arguments(), SIZE_MAX);
  return work;
}

void find_pointers(const Work& work, std::vector<PointerWord>& found) {
  found.clear();
  auto parameter = work.kernel->parameters.begin();
  const auto end = work.kernel->parameters.end();
  for (uint32_t place = 0; const auto found_word = work.argument_word(place, sizeof(void*)); place += sizeof(void*)) {
    const uintptr_t word = *found_word;
    if (!could_be_address(word)) continue;
    while (parameter != end && parameter->offset < place) ++parameter;
    const auto whole = parameter != end && *parameter == Parameter{place, sizeof word}
                           ? std::optional<size_t>(parameter - work.kernel->parameters.begin())
                           : std::nullopt;
    if (is_among_cuda_memory(word)) {
      found.emplace_back(place, word, whole, tensor_at(word), live_allocation_at(word));
    } else if (whole) {
      found.emplace_back(place, word, whole);
    }
  }
}

std::span<const PointerWord> pointers_in(const Launch& launch) {
  std::vector<PointerWord>& pointers = per_thread<LatestLaunch>().pointers;
  if (!std::exchange(launch.has_pointers, true)) find_pointers(whole_work(launch), pointers);
  return pointers;
}

Work work_of(const Kernel& kernel, const KernelCall& call, const Stack* stack, size_t most_bytes) {
  Work work{&kernel, nullptr, call.shape, "", stack};
  work.copy_arguments({kernel, call.each_argument, call.extra}, most_bytes);
  return work;
}

}  // namespace cudaguard
