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
  CUgraphExec with_additions = nullptr;
  std::shared_ptr<Graph> graph{};
  CUgraphExec last_run = nullptr;  // null for the program's own
  CUevent last_replay = nullptr;   // CUDA orders the replays of one instance, but not those of two
  bool is_current = false;
};

// The event that the replay must wait for, if it is not of the same instance as the last.
CUevent choose_instance(Replay& replay) {
  const Locked<MarkedCopy> copy(replay.record->slots);
  const bool wants_additions = std::exchange(replay.runs_additions, false);
  if (!copy->graph) return nullptr;
  // The event could not be recorded there.
  if (replay.stream->identity().context != replay.record->context) copy->is_current = false;
  // A copy that ends overlaps is several times slower, so it runs only to be checked.
  const bool is_marked = copy->is_current && (!copy->instance.ends_overlaps || is_current_replay_checked());
  if (is_marked) replay.marked_copy = copy->instance.handle;
  replay.runs_additions =
      wants_additions && copy->is_current && copy->with_additions != nullptr && !is_current_replay_checked();
  if (replay.runs_additions) replay.marked_copy = copy->with_additions;
  copy->graph->replays_are_marked = replay.marked_copy != nullptr && is_on(Checker::graph_markers);
  return std::exchange(copy->last_run, replay.marked_copy) != replay.marked_copy ? copy->last_replay : nullptr;
}

void outdate_copy(const void* instance) { Locked<MarkedCopy>(instance_record(instance)->slots)->is_current = false; }

}  // namespace

void GraphMarkerChecker::after(const Instantiate& instantiation, Status status) {
  if (!status.ok() || instantiation.is_update || current_call().is_observed) return;
  const std::shared_ptr<Instance> record = instance_record(*instantiation.instance);
  const std::shared_ptr<Graph> graph = record->graph;
  if (!graph) return;
  const auto copy_for = [&](const CopyPlan& plan) {
    return instantiate_with_markers(instantiation.graph, instantiation.flags, *graph, plan);
  };
  MarkedCopy copy{{}, nullptr, graph};
  if (is_on(Checker::graph_markers) && graph->kernels.size() >= 2) {
    copy.instance = copy_for({true, can_run_one_by_one(*graph)});
    if (copy.instance.handle == nullptr) count_skipped("graphs had no markers between their kernels");
  }
  if (!instantiation.additions.empty())
    copy.with_additions = copy_for({is_on(Checker::graph_markers), true, instantiation.additions}).handle;
  if (copy.instance.handle == nullptr && copy.with_additions == nullptr) return;
  copy.is_current = driver().create_event(&copy.last_replay, CU_EVENT_DISABLE_TIMING);
  graph->checks_are_marked = copy.is_current && copy.instance.handle != nullptr;
  *Locked<MarkedCopy>(record->slots) = copy;
}

void GraphMarkerChecker::before(Replay& replay) {
  if (CUevent earlier = replay.runs() ? choose_instance(replay) : nullptr)
    driver().wait_for_event(replay.handle, earlier, 0);
  if (replay.marked_copy != nullptr) *replay.argument = replay.marked_copy;
}

void GraphMarkerChecker::after(const Replay& replay, Status status) {
  if (replay.marked_copy != nullptr) *replay.argument = replay.instance;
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
  for (CUgraphExec instance : {copy.instance.handle, copy.with_additions}) {
    if (instance != nullptr) driver().destroy_instance(instance);
  }
  driver().destroy_event(copy.last_replay);
}

}  // namespace cudaguard
