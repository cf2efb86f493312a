// Races between the branches of a capture, and what a replay of it touches.
#pragma once

#include <span>

#include "calls/events.h"
#include "checks/access/footprints.h"

namespace cudaguard {

// `unmeasured`: the buffers of a launch whose footprint is not known yet.
std::optional<Race> add_captured(const Queued& call, const StreamWork& work, std::span<const MemoryUse> uses,
                                 const LaunchBuffers* unmeasured);
void record_captured_event(const RecordEvent& record);

// False if the event is not one of this capture.
bool wait_for_captured_event(const WaitEvent& wait);

void end_captured_uses(uint64_t capture, CUgraph graph);  // null if it failed
void copy_graph_uses(CUgraph graph, CUgraphExec instance);
void forget_graph_uses(const void* graph_or_instance);
void forget_all_graph_uses();

// Judges the capture again, if a replay has measured launches that never ran before it.
std::vector<Race> add_measured_nodes(CUgraphExec instance, const NodeFootprints& footprints);

// Null if they are not known.
std::shared_ptr<const std::vector<MemoryUse>> uses_of_instance(CUgraphExec instance);

}  // namespace cudaguard
