#include "checks/blame/graph_markers.h"

#include <unordered_map>

#include "checks/access/check.h"
#include "checks/access/graphs.h"
#include "checks/blame/marked_graph.h"
#include "gpu/driver.h"
#include "state/call.h"
#include "state/graphs.h"
#include "state/skipped.h"

namespace cudaguard {
namespace {

struct MarkedCopy {
  MarkedInstance instance;
  CUcontext context;
  std::shared_ptr<Graph> graph;
};

using MarkedCopies = std::unordered_map<const void*, MarkedCopy>;

// A copy that ends overlaps is several times slower, so it runs only to be checked. CUDA orders the replays of one
// instance and not those of two, so they change places only while the GPU is quiet: at a check's start and end.
bool is_due(const MarkedCopy& copy) {
  return !copy.instance.ends_overlaps || is_current_replay_checked() ||
         (copy.graph->replays_are_marked && has_unfinished_check());
}

void drop_copy(const void* instance, bool is_edited) {
  const auto copy = Locked<MarkedCopies>()->extract(instance);
  if (!copy) return;
  if (is_edited) copy.mapped().graph->replays_are_marked = false;
  const RelaxedCapture relaxed;
  driver().destroy_instance(copy.mapped().instance.handle);
}

}  // namespace

void GraphMarkerChecker::after(const Instantiate& instantiation, Status status) {
  if (!status.ok() || instantiation.is_update || current_call().is_observed) return;
  const std::shared_ptr<Graph> graph = graph_of(*instantiation.instance);
  if (!graph || graph->kernels.size() < 2) return;
  const MarkedInstance copy =
      instantiate_with_markers(instantiation.graph, instantiation.flags, *graph, can_run_one_by_one(*graph));
  if (copy.handle == nullptr) return count_skipped("graphs had no markers between their kernels");
  const MarkedCopy marked{copy, current_context(), graph};
  Locked<MarkedCopies>()->insert_or_assign(*instantiation.instance, marked);
}

void GraphMarkerChecker::before(Replay& replay) {
  const Locked<MarkedCopies> copies;
  const auto found = copies->find(replay.instance);
  if (found == copies->end() || !replay.runs()) return;
  const MarkedCopy& copy = found->second;
  copy.graph->replays_are_marked = is_due(copy);
  if (copy.graph->replays_are_marked) replay.marked_copy = copy.instance.handle;
}

void GraphMarkerChecker::before(const Instantiate& instantiation) {
  if (instantiation.is_update) drop_copy(*instantiation.instance, true);
}

void GraphMarkerChecker::before(const EditNode& edit) { drop_copy(edit.instance, true); }

void GraphMarkerChecker::before(const DestroyGraph& destruction) { drop_copy(destruction.graph_or_instance, false); }

void GraphMarkerChecker::after(const EndContext& end, Status status) {
  if (status.ok() && end.is_gone())
    std::erase_if(*Locked<MarkedCopies>(), [&](const auto& entry) { return entry.second.context == end.context; });
}

}  // namespace cudaguard
