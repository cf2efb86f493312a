// Captures that are under way, and the kernels that graphs hold.
#pragma once

#include <sys/types.h>

#include "state/work.h"

namespace cudaguard {

struct Capture {
  uint64_t id = 0;
  CUstream stream = nullptr;
  pid_t thread = 0;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  const Stack* began_at = nullptr;
  std::string broken_by;  // the call, once one has
  const Stack* broken_at = nullptr;
};

void record_capture(const Capture& capture);
void record_capture_broken(uint64_t id, std::string call, const Stack* at);
void record_captured_kernel(uint64_t id, Work launch);
void record_capture_ended(uint64_t id, CUgraph graph);  // null if it failed
bool any_capture();

// The capture that a call on this thread most likely touched: its own, or else one that binds all threads.
std::optional<Capture> nearest_capture();
std::optional<Capture> capture_begun_on(CUstream stream);

void record_kernel_node(CUgraph graph, Work launch);
void record_instance(CUgraphExec instance, CUgraph graph);
void record_graph_destroyed(const void* graph_or_instance);

// Nodes are not tracked, so after an edit the arguments of every older graph are in doubt.
void record_node_edit();
bool arguments_may_be_edited(const Work& kernel);

struct Replay {
  std::shared_ptr<const Graph> graph;
  bool memory_was_freed = false;  // anywhere, since the last replay
};
Replay record_replay(CUgraphExec instance);

}  // namespace cudaguard
