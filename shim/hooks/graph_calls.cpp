#include "hooks/deep_checks.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/recording.h"
#include "hooks/verdict.h"
#include "rules/capture.h"

namespace cudaguard {
namespace {

template <class Node>
void on_node(Call& call, CUgraph graph, const Node* pointer) {
  if (graph == nullptr) record_node_edit();
  if (pointer == nullptr) return;
  const Node& node = *pointer;
  Launch launch{node.func,
                {{node.gridDimX, node.gridDimY, node.gridDimZ},
                 {node.blockDimX, node.blockDimY, node.blockDimZ},
                 node.sharedMemBytes},
                nullptr,
                node.kernelParams,
                node.extra};
  if constexpr (requires { node.kern; }) {
    if (launch.function == nullptr) launch.function = reinterpret_cast<CUfunction>(node.kern);
  }
  explain_launch(call, launch, true);
  if (!call.forward() || graph == nullptr) return;
  Work work{&kernel_of(launch.function), nullptr, launch.shape, "", capture_history_stack(), now()};
  work.copy_arguments(launch.each_argument, launch.extra);
  record_kernel_node(graph, std::move(work));
}

}  // namespace

void on_kernel_node(Call& call, CUgraph graph, const CUDA_KERNEL_NODE_PARAMS_v1* node) { on_node(call, graph, node); }

void on_kernel_node(Call& call, CUgraph graph, const CUDA_KERNEL_NODE_PARAMS_v2* node) { on_node(call, graph, node); }

void on_any_node(Call& call, CUgraph graph, const CUgraphNodeParams* node) {
  if (node != nullptr && node->type == CU_GRAPH_NODE_TYPE_KERNEL) on_node(call, graph, &node->kernel);
}

void on_instantiate(Call& call, CUgraphExec* instance, CUgraph graph) {
  if (call.forward()) record_instance(*instance, graph);
}

void on_replay(Call& call, CUgraphExec instance, CUstream stream) {
  stream = named_stream(call, stream);
  if (!on_handle_use(call, {stream}) || capture_of(stream)) return;
  const Replay replay = record_replay(instance);
  const Stack* stack = launch_stack();
  if (auto finding = replay.memory_was_freed ? check_replay(*replay.graph) : std::nullopt) {
    finding->at = stack;
    publish(*finding);
  }
  const auto fill = [&](Work& work) {
    work.kernel = nullptr;
    work.graph = replay.graph;
  };
  forward_recorded(call, stream, stack, false, fill, [](const Work& /*latest*/) { return false; });
  if (is_deep(call) && replay.graph && call.forward()) check_after_replay(*replay.graph, stack, stream);
}

void on_begin_capture(Call& call, CUstream stream, CUstreamCaptureMode mode) {
  stream = named_stream(call, stream);
  if (!on_handle_use(call, {stream}) || !call.forward()) return;
  if (const auto id = capture_of(stream)) record_capture({*id, stream, gettid(), mode, capture_stack(), "", nullptr});
}

void on_end_capture(Call& call, CUstream stream, CUgraph* graph) {
  stream = named_stream(call, stream);
  std::optional<Capture> capture = capture_begun_on(stream);
  if (!capture) capture = nearest_capture();
  if (!capture) return;
  if (!call.forward() && is_capture_error(call.code())) {
    const char* name = call.outer() != nullptr ? call.outer()->name() : call.name();
    call.explain(explain_capture_failure({name, call.code(), gettid(), capture}));
  }
  if (capture->stream == stream && !capture_of(stream)) {
    record_capture_ended(capture->id, call.forward() && graph != nullptr ? *graph : nullptr);
  }
}

}  // namespace cudaguard
