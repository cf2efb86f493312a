#include "checks/races/captures.h"

#include <algorithm>
#include <utility>

#include "checks/races/ordering.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// Each replay pays for them. A graph's inputs come first and its outputs last, so those in between make way.
constexpr size_t kMostUses = 64;

// One captured call.
struct Step {
  enum class Kind { work, record, wait };
  Kind kind;
  std::shared_ptr<StreamRecord> stream;
  CUevent event = nullptr;
  StreamWork work{};
  std::vector<MemoryUse> uses{};
  std::optional<LaunchBuffers> unmeasured{};
};

class CapturedCalls {
 public:
  std::optional<Race> add(Step step) { return take(steps_.emplace_back(std::move(step))); }
  [[nodiscard]] bool knows_event(CUevent event) const { return ordering_.knows_event(event); }
  [[nodiscard]] std::shared_ptr<const std::vector<MemoryUse>> uses() const { return uses_; }

  // The steps are needed only to be taken again, once more is known of one.
  void drop_steps_if_all_measured() {
    if (std::ranges::any_of(steps_, [](const Step& step) { return step.unmeasured.has_value(); })) return;
    steps_ = std::vector<Step>();
    ordering_ = {};
  }

  std::vector<Race> take_again_with(const NodeFootprints& footprints) {
    if (!fill_in(footprints)) return {};
    ordering_.settle_all();
    uses_ = std::make_shared<std::vector<MemoryUse>>();  // a replay may be reading the old ones
    std::vector<Race> races;
    for (const Step& step : steps_) {
      if (const std::optional<Race> race = take(step)) races.push_back(*race);
    }
    drop_steps_if_all_measured();
    return races;
  }

 private:
  bool fill_in(const NodeFootprints& footprints) {
    bool has_news = false;
    for (Step& step : steps_) {
      const auto found = step.unmeasured ? footprints.find(step.unmeasured->kernel_and_shape) : footprints.end();
      if (found == footprints.end()) continue;
      append_uses_of_equal(*found->second, *std::exchange(step.unmeasured, std::nullopt), step.uses);
      has_news = true;
    }
    return has_news;
  }

  std::optional<Race> take(const Step& step) {
    if (step.kind == Step::Kind::record) ordering_.record_event(step.event, *step.stream);
    if (step.kind == Step::Kind::wait) ordering_.wait_for_event(*step.stream, step.event);
    if (step.kind != Step::Kind::work) return std::nullopt;
    for (const MemoryUse& use : step.uses) keep(use);
    Ordering::Added added = ordering_.add(*step.stream, step.work, step.uses);
    if (added.conflicts.race) added.conflicts.race->is_in_capture = true;
    return added.conflicts.race;
  }

  void keep(const MemoryUse& use) {
    const bool is_known = std::ranges::any_of(
        *uses_, [&](const MemoryUse& each) { return each.addresses == use.addresses && each.kind == use.kind; });
    if (is_known || use.proof == Proof::none) return;
    if (uses_->size() == kMostUses) uses_->erase(uses_->begin() + kMostUses / 2);
    uses_->push_back(use);
  }

  Ordering ordering_;
  std::vector<Step> steps_;
  std::shared_ptr<std::vector<MemoryUse>> uses_ = std::make_shared<std::vector<MemoryUse>>();
};

struct GraphUses {
  std::unordered_map<uint64_t, CapturedCalls> captures;
  std::unordered_map<const void*, std::shared_ptr<CapturedCalls>> of_graphs_and_instances;

  [[nodiscard]] std::shared_ptr<CapturedCalls> of(const void* graph_or_instance) const {
    const auto found = of_graphs_and_instances.find(graph_or_instance);
    return found != of_graphs_and_instances.end() ? found->second : nullptr;
  }
};

}  // namespace

std::optional<Race> add_captured(const Queued& call, const StreamWork& work, std::span<const MemoryUse> uses,
                                 const LaunchBuffers* unmeasured) {
  Step step{Step::Kind::work, call.stream->shared_from_this(), nullptr, work, {uses.begin(), uses.end()}};
  if (unmeasured != nullptr) step.unmeasured = *unmeasured;
  return Locked<GraphUses>()->captures[call.capture].add(std::move(step));
}

void record_captured_event(const RecordEvent& record) {
  Locked<GraphUses>()->captures[record.capture].add(
      {Step::Kind::record, record.stream->shared_from_this(), record.event});
}

// A stream joins a capture by this wait, so the call does not yet say which.
bool wait_for_captured_event(const WaitEvent& wait) {
  const Locked<GraphUses> graphs;
  bool is_known = false;
  for (auto& [id, capture] : graphs->captures) {
    if (!capture.knows_event(wait.event)) continue;
    capture.add({Step::Kind::wait, wait.stream->shared_from_this(), wait.event});
    is_known = true;
  }
  return is_known;
}

void end_captured_uses(uint64_t capture, CUgraph graph) {
  const Locked<GraphUses> graphs;
  auto ended = graphs->captures.extract(capture);
  graphs->of_graphs_and_instances.erase(graph);
  if (!ended || graph == nullptr) return;
  ended.mapped().drop_steps_if_all_measured();
  graphs->of_graphs_and_instances[graph] = std::make_shared<CapturedCalls>(std::move(ended.mapped()));
}

void copy_graph_uses(CUgraph graph, CUgraphExec instance) {
  const Locked<GraphUses> graphs;
  graphs->of_graphs_and_instances.erase(instance);
  if (auto calls = graphs->of(graph)) graphs->of_graphs_and_instances.emplace(instance, std::move(calls));
}

void forget_graph_uses(const void* graph_or_instance) {
  Locked<GraphUses>()->of_graphs_and_instances.erase(graph_or_instance);
}

void forget_all_graph_uses() { Locked<GraphUses>()->of_graphs_and_instances.clear(); }

std::vector<Race> add_measured_nodes(CUgraphExec instance, const NodeFootprints& footprints) {
  const Locked<GraphUses> graphs;
  const auto calls = graphs->of(instance);
  return calls ? calls->take_again_with(footprints) : std::vector<Race>();
}

std::shared_ptr<const std::vector<MemoryUse>> uses_of_instance(CUgraphExec instance) {
  const Locked<GraphUses> graphs;
  const auto calls = graphs->of(instance);
  return calls ? calls->uses() : nullptr;
}

}  // namespace cudaguard
