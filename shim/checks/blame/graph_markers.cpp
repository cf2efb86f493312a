#include "checks/blame/graph_markers.h"

#include <unordered_map>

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
  CUevent last_replay = nullptr;  // CUDA orders the replays of one instance, but not those of two
  bool is_outdated = false;
};

using MarkedCopies = std::unordered_map<const void*, MarkedCopy>;

// A copy that ends overlaps is several times slower, so it runs only to be checked.
bool is_due(const MarkedCopy& copy) {
  return !copy.is_outdated && (!copy.instance.ends_overlaps || is_current_replay_checked());
}

// The event that the replay must wait for, if it is not of the same instance as the last.
CUevent choose_instance(Replay& replay) {
  const Locked<MarkedCopies> copies;
  const auto found = copies->find(replay.instance);
  if (found == copies->end()) return nullptr;
  MarkedCopy& copy = found->second;
  // The event could not be recorded there.
  if (replay.stream->identity().context != copy.context) copy.is_outdated = true;
  const bool is_marked = is_due(copy);
  if (is_marked) replay.marked_copy = copy.instance.handle;
  return copy.graph->replays_are_marked.exchange(is_marked) != is_marked ? copy.last_replay : nullptr;
}

CUevent event_after(const Replay& replay) {
  const Locked<MarkedCopies> copies;
  const auto found = copies->find(replay.instance);
  return found != copies->end() && !found->second.is_outdated ? found->second.last_replay : nullptr;
}

void outdate_copy(const void* instance) {
  const Locked<MarkedCopies> copies;
  if (const auto found = copies->find(instance); found != copies->end()) found->second.is_outdated = true;
}

}  // namespace

void GraphMarkerChecker::after(const Instantiate& instantiation, Status status) {
  if (!status.ok() || instantiation.is_update || current_call().is_observed) return;
  const std::shared_ptr<Graph> graph = graph_of(*instantiation.instance);
  if (!graph || graph->kernels.size() < 2) return;
  MarkedCopy copy{
      instantiate_with_markers(instantiation.graph, instantiation.flags, *graph, can_run_one_by_one(*graph)),
      current_context(), graph};
  if (copy.instance.handle == nullptr) return count_skipped("graphs had no markers between their kernels");
  copy.is_outdated = !driver().create_event(&copy.last_replay, CU_EVENT_DISABLE_TIMING);
  Locked<MarkedCopies>()->insert_or_assign(*instantiation.instance, copy);
}

void GraphMarkerChecker::before(Replay& replay) {
  if (CUevent earlier = replay.runs() ? choose_instance(replay) : nullptr)
    driver().wait_for_event(replay.handle, earlier, 0);
}

void GraphMarkerChecker::after(const Replay& replay, Status status) {
  if (CUevent event = status.ok() && replay.runs() ? event_after(replay) : nullptr)
    driver().record_event(event, replay.handle);
}

void GraphMarkerChecker::before(const Instantiate& instantiation) {
  if (instantiation.is_update) outdate_copy(*instantiation.instance);
}

void GraphMarkerChecker::before(const EditNode& edit) { outdate_copy(edit.instance); }

void GraphMarkerChecker::before(const DestroyGraph& destruction) {
  const auto copy = Locked<MarkedCopies>()->extract(destruction.graph_or_instance);
  if (!copy) return;
  const RelaxedCapture relaxed;
  driver().destroy_instance(copy.mapped().instance.handle);
  driver().destroy_event(copy.mapped().last_replay);
}

void GraphMarkerChecker::after(const EndContext& end, Status status) {
  if (status.ok() && end.is_gone())
    std::erase_if(*Locked<MarkedCopies>(), [&](const auto& entry) { return entry.second.context == end.context; });
}

}  // namespace cudaguard
