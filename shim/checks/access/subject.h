// What one job of the patches is about, and the verdict on it.
#pragma once

#include "checks/access/coverage.h"
#include "checks/access/patching.h"
#include "checks/access/strays.h"
#include "evidence/node_runs.h"
#include "state/library_calls.h"

namespace cudaguard {

// A launch; or those nodes of a graph that have one kernel and shape, since a replay does not tell them apart.
struct Subject {
  ProbedLaunch launch;
  AccessSite site;
  std::vector<const Work*> nodes{};                   // the replay's graph keeps them alive
  const LibraryFunction* library_function = nullptr;  // the hooked call that launched it, if any
};

Subject subject_of(const Launch& launch, const LaunchBuffers& arguments, bool is_routine);

// Kernels that follow each other in a graph with nothing between them all report to the job of the last.
inline bool shares_jobs(const Graph& graph) { return graph.kernels.size() > 1 && graph.chain_words.empty(); }

// Each takes a job of about 300 KiB on the GPU.
constexpr size_t kMostSubjectsAtOnce = 128;

// In a graph of no more kernels than that, a subject is repeated for each of its nodes, so that each has its own job.
std::vector<Subject> subjects_of(const Replay& replay);

struct CheckResult {
  Outcome outcome = Outcome::no_tool;
  std::shared_ptr<const Footprint> footprint{};  // null if the launch is routine, failed, faulted or still runs
  bool has_strayed = true;                       // it touched more than its arguments' buffers, or may have
  bool is_running = false;
  std::optional<LaunchRun> run{};  // of a job that one node of a graph had to itself
  NodeFootprints of_nodes{};
};

// The subjects of a replay whose kernels share jobs, each with its target.
struct JobSharers {
  std::span<const Subject> subjects{};
  std::span<const PatchTarget> targets{};
};

// Reports its worst access, if it has one. The GPU must be quiet or have faulted.
CheckResult judge(const Subject& subject, const PatchTarget& target, Probe& probe, const JobSharers& sharers);

// Adds nothing unless there is a run for each of the subject's nodes.
void add_node_footprints(const Subject& subject, std::span<const LaunchRun> runs, NodeFootprints& footprints);

}  // namespace cudaguard
