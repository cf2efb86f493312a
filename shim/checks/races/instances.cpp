#include "checks/races/instances.h"

#include <algorithm>
#include <utility>

#include "calls/copies.h"
#include "checks/races/early_starts.h"
#include "checks/races/node_order.h"
#include "checks/races/uses.h"
#include "gpu/driver.h"
#include "gpu/graph_layout.h"
#include "state/graphs.h"
#include "state/skipped.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// Each replay pays for them. A graph's inputs come first and its outputs last, so those in between make way.
constexpr size_t kMostUses = 64;
constexpr size_t kMostPinnedSides = 8;

// From the least hidden to the most. What only signals leaves the graph's own edges as the whole of its inner order.
enum class HiddenOrder { none, signals, waits };

struct Step {
  std::vector<size_t> after;
  bool starts_early = false;
  std::vector<PointerArgument> pointers{};  // only if it does
  StreamWork work{};
  std::vector<MemoryUse> uses{};
  std::optional<LaunchBuffers> unmeasured{};
  uint64_t hash = 0;
};

struct InstanceNodes {
  static constexpr LockRank kRank = LockRank::graph_nodes;
  std::vector<Step> steps;                      // kept only while more may be learnt of one
  HiddenOrder hidden = HiddenOrder::waits;      // also if its nodes are not known
  std::shared_ptr<const ReplayUses> touches{};  // null until it has been judged
};

HiddenOrder read_launch(const Work& launch, Step& step) {
  LaunchBuffers buffers;
  read_buffers(launch, buffers);
  if (may_wait_for_flag(*launch.kernel, buffers)) return HiddenOrder::waits;
  if (may_signal_host(buffers)) return HiddenOrder::signals;
  step.work.kernel = launch.kernel;
  step.work.author = buffers.author;
  step.hash = hash_of_node(launch);
  if (step.starts_early) step.pointers = buffers.pointers;
  if (!buffers.pointers.empty()) step.unmeasured = std::move(buffers);
  return HiddenOrder::none;
}

// The program may have changed a copy since it added it.
HiddenOrder read_transfer(const GraphNode& node, Step& step) {
  const bool is_copy = node.type == CU_GRAPH_NODE_TYPE_MEMCPY;
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  if (!(is_copy ? driver().node_copy(node.handle, &copy) : driver().node_memset(node.handle, &fill)))
    return HiddenOrder::waits;
  step.work.kind = is_copy ? StreamWork::Kind::copy : StreamWork::Kind::memset;
  if (const auto transfer = is_copy ? transfer_in(copy) : transfer_in(fill)) append_uses(*transfer, step.uses);
  return HiddenOrder::none;
}

HiddenOrder read_node(const GraphNode& node, const NodeOrigins& origins, Step& step) {
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return HiddenOrder::none;
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL: return HiddenOrder::signals;
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET: break;
    default: return HiddenOrder::waits;
  }
  const auto found = origins.find(node.handle);
  const bool is_launch = node.type == CU_GRAPH_NODE_TYPE_KERNEL;
  if (found == origins.end() || is_launch != (found->second.work.kernel != nullptr)) return HiddenOrder::waits;
  const NodeOrigin& origin = found->second;
  step.work = {StreamWork::Kind::launch, origin.work.stack, origin.stream, origin.stream_created_at};
  return is_launch ? read_launch(origin.work, step) : read_transfer(node, step);
}

std::optional<InstanceNodes> read_nodes(CUgraph graph) {
  const RelaxedCapture relaxed;
  auto layout = layout_of(graph);
  if (!layout) return std::nullopt;
  const NodeOrigins origins = node_origins_in(graph);
  InstanceNodes nodes{.hidden = HiddenOrder::none};
  for (GraphNode& node : *layout) {
    // A second edge may lead to the end of the same kernel.
    const bool starts_early = node.may_overlap && node.after.size() == 1;
    Step& step = nodes.steps.emplace_back(Step{std::move(node.after), starts_early});
    nodes.hidden = std::max(nodes.hidden, read_node(node, origins, step));
    if (nodes.hidden == HiddenOrder::waits) return std::nullopt;
  }
  return nodes;
}

// Returns whether anything was learnt.
bool fill_in(Step& step, const NodeFootprints& measured) {
  if (!step.unmeasured) return false;
  LaunchBuffers& launch = *step.unmeasured;
  bool is_known = append_uses(launch, step.uses);
  if (const auto found = measured.find(step.hash); found != measured.end()) {
    launch.measured = found->second;
    // An updated instance cannot be measured. What is known already may be fuller, as a graph's pool is left out here.
    if (!is_known) keep_footprint(launch);
    step.uses.clear();
    is_known = append_uses(launch, step.uses);
  }
  // A graph's launch is not measured for having new numbers, so a guess would never be put right.
  std::erase_if(step.uses, [](const MemoryUse& use) { return use.proof == Proof::none; });
  if (is_known) step.unmeasured.reset();
  return is_known;
}

// In the next replay the data may lead a kernel to another part of a buffer.
void keep_what_holds_in_any_replay(Step& step) {
  if (step.work.kind != StreamWork::Kind::launch) return;
  std::erase_if(step.uses, [](const MemoryUse& use) { return use.proven != nullptr; });
  for (MemoryUse& use : step.uses) use.proof = Proof::equal_launch;
}

void keep(const StreamWork& work, MemoryUse use, ReplayUses& all) {
  const bool is_known = std::ranges::any_of(
      all.uses, [&](const MemoryUse& each) { return each.addresses == use.addresses && each.kind == use.kind; });
  if (is_known) return;
  use.node = {work.kind, work.stack, work.kernel};
  if (all.uses.size() == kMostUses) all.uses.erase(all.uses.begin() + kMostUses / 2);
  all.uses.push_back(use);
  if (use.buffer.on_host() && all.pinned_sides.size() < kMostPinnedSides) all.pinned_sides.push_back(use);
}

std::optional<Race> race_with_previous(const Step& previous, const Step& step) {
  for (const MemoryUse& use : unwaited_uses(step.work, step.uses)) {
    for (const MemoryUse& earlier : previous.uses) {
      if (const auto shared = first_passed_on(earlier, use))
        return Race{{previous.work, earlier}, {step.work, use}, *shared, true};
    }
  }
  return std::nullopt;
}

std::vector<EarlyStart> early_starts_in(const std::vector<Step>& steps) {
  std::vector<EarlyStart> found;
  for (const Step& step : steps) {
    if (auto race = step.starts_early ? race_with_previous(steps[step.after.front()], step) : std::nullopt)
      found.push_back({std::move(*race), step.pointers});
  }
  return found;
}

std::vector<Race> judge(InstanceNodes& nodes) {
  std::vector<Race> races;
  NodeOrder order;
  ReplayUses all;
  for (Step& step : nodes.steps) {
    if (std::optional<Race> race = order.add(step.after, step.work, step.uses)) races.push_back(std::move(*race));
    keep_what_holds_in_any_replay(step);
    for (const MemoryUse& use : step.uses) keep(step.work, use, all);
  }
  nodes.touches = std::make_shared<const ReplayUses>(std::move(all));
  if (std::ranges::none_of(nodes.steps, [](const Step& step) { return step.unmeasured.has_value(); }))
    nodes.steps = std::vector<Step>();
  return races;
}

}  // namespace

void read_instance(const Instance& instance, CUgraph graph) {
  std::optional<InstanceNodes> nodes = read_nodes(graph);
  if (!nodes) count_skipped("graphs were left out of the search for races, since their nodes may wait unseen");
  *Locked<InstanceNodes>(instance.slots) = std::move(nodes).value_or(InstanceNodes{});
}

void forget_nodes_of(const Instance& instance) { *Locked<InstanceNodes>(instance.slots) = {}; }

bool is_order_visible(const Instance& instance) {
  return Locked<InstanceNodes>(instance.slots)->hidden == HiddenOrder::none;
}

JudgedReplay judge_replay(const Instance& instance, const NodeFootprints& measured) {
  const Locked<InstanceNodes> locked(instance.slots);
  InstanceNodes& nodes = *locked;
  if (nodes.hidden == HiddenOrder::waits) return {};
  JudgedReplay judged;
  bool has_news = !nodes.touches;
  if (has_news || !measured.empty()) {
    for (Step& step : nodes.steps) has_news = fill_in(step, measured) || has_news;
  }
  if (has_news) {
    judged.early_starts = early_starts_in(nodes.steps);
    judged.new_races = judge(nodes);
  }
  if (nodes.hidden == HiddenOrder::none) judged.touches = nodes.touches;
  return judged;
}

}  // namespace cudaguard
