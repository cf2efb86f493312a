// What one job of the patches is about.
#pragma once

#include "instrument/cubin_lines.h"
#include "instrument/launch_buffers.h"
#include "instrument/node_runs.h"
#include "instrument/sanitizer.h"
#include "libraries/calls/records.h"

namespace cudaguard {

// A launch as it was when it was made; or those nodes of a graph that have one kernel and shape, since a replay does
// not tell them apart. A node's arguments are only partly known, and a graph has memory of its own.
struct Subject {
  const Kernel* kernel = nullptr;
  LaunchShape shape;
  const Stack* stack = nullptr;
  Sequence sequence = 0;
  LaunchBuffers arguments{};
  std::vector<Allocation> buffers{};  // by address, each once
  bool is_routine = false;            // a framework's launch, whose footprint is known from an earlier check
  const LibraryFunction* library_function = nullptr;  // the hooked call that launched it, if any
  std::vector<const Work*> nodes{};                   // the replay's graph keeps them alive
  const Stack* replayed_at = nullptr;
  bool takes_one_node = false;  // nothing else reports to its job; one subject at most of those with the same nodes

  CUfunction function = nullptr;
  int device = -1;
  std::optional<Author> author_in_graphs{};   // of its module, if that is in any
  std::vector<std::string> argument_bytes{};  // of the launch, or of each node
  CUdeviceptr job = 0;
  std::vector<CUmodule> candidates{};          // those of a graph's kernel: others may have one of its name
  uint32_t launches = 0;                       // that have been given the job
  CUmodule module = nullptr;                   // null until one has
  Sanitizer::CodeRange code{};                 // this and the next: from `locate_code`
  std::shared_ptr<const std::string> cubin{};  // null unless it has lines, or a probe reads code

  [[nodiscard]] bool is_in_graph() const { return !nodes.empty(); }
  [[nodiscard]] uint32_t offset_of(uint32_t instruction) const { return instruction - instruction_id(code.begin); }
  [[nodiscard]] bool has_instruction(uint32_t instruction) const { return offset_of(instruction) < code.bytes; }
  // Null if an instruction with this `home` has used none of the buffers, or several.
  [[nodiscard]] const Allocation* buffer_at_home(uint32_t home) const {
    return home != 0 && home <= buffers.size() ? &buffers[home - 1] : nullptr;
  }
  [[nodiscard]] std::vector<KernelLine> lines_of(uint32_t instruction) const;
};

Subject subject_of(const Launch& launch, const LaunchBuffers& arguments, bool is_routine);

// Kernels that follow each other in a graph with nothing between them all report to the job of the last.
inline bool shares_jobs(const Graph& graph) { return graph.kernels.size() > 1 && !graph.checks_are_marked; }

// Each takes a job of about 300 KiB on the GPU.
constexpr size_t kMostSubjectsAtOnce = 128;

// In a graph of no more kernels than that, a subject is repeated for each of its nodes, so that each has its own job.
// In a larger one, only the first node of a user's kernel has.
std::vector<Subject> subjects_of(const Replay& replay);

std::shared_ptr<const Footprint> footprint_of(const LaunchRun& run, const std::vector<PointerArgument>& pointers);

// Adds nothing unless there is a run for each of the subject's nodes.
void add_node_footprints(const Subject& subject, std::span<const LaunchRun> runs, NodeFootprints& footprints);

}  // namespace cudaguard
