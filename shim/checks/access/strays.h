// Decides which of a launch's accesses outside its buffers are wrong, and whose bounds they broke.
#pragma once

#include "checks/access/launch_buffers.h"
#include "checks/access/probe.h"

namespace cudaguard {

// A launch as it was when it was made.
struct ProbedLaunch {
  LaunchBuffers arguments;
  std::vector<Allocation> buffers;  // by address, each once
  std::vector<ProbedBuffer> ranges;
  Sequence sequence = 0;
  bool is_in_graph = false;  // its arguments are only partly known, and a graph has memory of its own
  bool is_routine = false;   // a framework's launch, whose footprint is known from an earlier check
};

// The worst of them, since one bug tends to spoil several instructions. `result` is null if the launch faulted.
std::optional<BadAccess> worst_access(const ProbedLaunch& launch, const Probe& probe, const ProbeResult* result);

// For an access that this launch made, but that was recorded in another's job.
std::optional<BadAccess> judge_access(const ProbedLaunch& launch, const Probe& probe, const AccessSample& access);

}  // namespace cudaguard
