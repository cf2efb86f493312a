#include "checks/blame/blame.h"

#include "checks/blame/marked_graph.h"
#include "gpu/driver.h"
#include "instrument/graphs.h"
#include "state/call.h"
#include "state/graphs.h"
#include "state/skipped.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct MarkedCopy {
  MarkedInstance instance;
  std::shared_ptr<Graph> graph;
  CUevent last_replay = nullptr;  // CUDA orders the replays of one instance, but not those of two
  bool is_current = false;
};

// The event that the replay must wait for, if it is not of the same instance as the last.
CUevent choose_instance(Replay& replay) {
  const Locked<MarkedCopy> copy(replay.record->slots);
  if (!copy->graph) return nullptr;
  // The event could not be recorded there.
  if (replay.stream->identity().context != replay.record->context) copy->is_current = false;
  // A copy that ends overlaps is several times slower, so it runs only to be checked.
  const bool is_marked = copy->is_current && (!copy->instance.ends_overlaps || is_current_replay_checked());
  if (is_marked) replay.marked_copy = copy->instance.handle;
  return copy->graph->replays_are_marked.exchange(is_marked) != is_marked ? copy->last_replay : nullptr;
}

void outdate_copy(const void* instance) { Locked<MarkedCopy>(instance_record(instance)->slots)->is_current = false; }

}  // namespace

void GraphMarkerChecker::after(const Instantiate& instantiation, Status status) {
  if (!status.ok() || instantiation.is_update || current_call().is_observed) return;
  const std::shared_ptr<Instance> record = instance_record(*instantiation.instance);
  const std::shared_ptr<Graph> graph = record->graph;
  if (!graph || graph->kernels.size() < 2) return;
  MarkedCopy copy{
      instantiate_with_markers(instantiation.graph, instantiation.flags, *graph, can_run_one_by_one(*graph)), graph};
  if (copy.instance.handle == nullptr) return count_skipped("graphs had no markers between their kernels");
  copy.is_current = driver().create_event(&copy.last_replay, CU_EVENT_DISABLE_TIMING);
  *Locked<MarkedCopy>(record->slots) = copy;
}

void GraphMarkerChecker::before(Replay& replay) {
  if (CUevent earlier = replay.runs() ? choose_instance(replay) : nullptr)
    driver().wait_for_event(replay.handle, earlier, 0);
}

void GraphMarkerChecker::after(const Replay& replay, Status status) {
  if (!status.ok() || !replay.runs()) return;
  const MarkedCopy copy = *Locked<MarkedCopy>(replay.record->slots);
  if (copy.is_current) driver().record_event(copy.last_replay, replay.handle);
}

void GraphMarkerChecker::before(const Instantiate& instantiation) {
  if (instantiation.is_update) outdate_copy(*instantiation.instance);
}

void GraphMarkerChecker::before(const EditNode& edit) { outdate_copy(edit.instance); }

void GraphMarkerChecker::before(const DestroyGraph& destruction) {
  const MarkedCopy copy = *Locked<MarkedCopy>(destruction.record->slots);
  if (!copy.graph) return;
  const RelaxedCapture relaxed;
  driver().destroy_instance(copy.instance.handle);
  driver().destroy_event(copy.last_replay);
}

}  // namespace cudaguard
