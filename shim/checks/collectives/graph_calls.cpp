#include <map>

#include "checks/collectives/captured.h"
#include "checks/collectives/collectives.h"

namespace cudaguard {
namespace {

using CapturedCollectives = std::vector<CapturedCollective>;

struct GraphCollectives {
  std::map<uint64_t, CapturedCollectives> by_capture;
  std::map<const void*, CapturedCollectives> by_graph;
};

struct InstanceCollectives {
  std::shared_ptr<const CapturedCollectives> all;
};

RESET_BY_FORK std::atomic<bool> any_captured_collective{false};

CapturedCollectives collectives_in(const void* graph) {
  const Locked<GraphCollectives> known;
  const auto found = known->by_graph.find(graph);
  return found != known->by_graph.end() ? found->second : CapturedCollectives();
}

void add_to_graph(const void* graph, const CapturedCollectives& more) {
  if (!more.empty()) std::ranges::copy(more, std::back_inserter(Locked<GraphCollectives>()->by_graph[graph]));
}

}  // namespace

void add_captured_collective(uint64_t capture, CapturedCollective collective) {
  Locked<GraphCollectives>()->by_capture[capture].push_back(std::move(collective));
  any_captured_collective = true;
}

void CollectiveChecker::after(const EndCapture& end, Status status) {
  if (!any_captured_collective || !end.capture || end.capture->stream != end.handle) return;
  const auto captured = Locked<GraphCollectives>()->by_capture.extract(end.capture->id);
  if (captured && status.ok() && end.graph != nullptr) add_to_graph(*end.graph, captured.mapped());
}

void CollectiveChecker::after(const CreateGraph& creation, Status status) {
  if (any_captured_collective && status.ok()) add_to_graph(*creation.graph, collectives_in(creation.original));
}

void CollectiveChecker::after(const AddNode& node, Status status) {
  if (any_captured_collective && status.ok()) add_to_graph(node.graph, collectives_in(node.child));
}

void CollectiveChecker::after(const Instantiate& instantiation, Status status) {
  if (!any_captured_collective || !status.ok()) return;
  auto all = std::make_shared<const CapturedCollectives>(collectives_in(instantiation.graph));
  const std::shared_ptr<Instance> record = instance_record(*instantiation.instance);
  Locked<InstanceCollectives>(record->slots)->all = std::move(all);
}

void CollectiveChecker::before(const DestroyGraph& destruction) {
  if (any_captured_collective) Locked<GraphCollectives>()->by_graph.erase(destruction.graph_or_instance);
}

void CollectiveChecker::after(const Replay& replay, Status status) {
  if (!any_captured_collective.load(std::memory_order_relaxed) || !status.ok() || replay.stream == nullptr) return;
  const std::shared_ptr<Instance> record = replay.runs() ? replay.record : instance_record(replay.instance);
  const auto all = Locked<InstanceCollectives>(record->slots)->all;
  for (const CapturedCollective& each : all ? std::span(*all) : std::span<const CapturedCollective>()) {
    if (replay.is_captured) {
      add_captured_collective(replay.capture, each);
    } else if (const auto communicator = each.communicator.lock()) {
      if (const auto position = communicator->add(each.call, each.stack, replay.stack))
        communicator->note_return(*position, replay.stream->slot_number(), replay.mark);
    }
  }
}

}  // namespace cudaguard
