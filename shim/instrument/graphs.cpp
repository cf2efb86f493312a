#include "instrument/graphs.h"

#include <algorithm>
#include <utility>

#include "instrument/check.h"
#include "instrument/graph_modules.h"
#include "instrument/measures.h"
#include "instrument/patching.h"
#include "instrument/sampling.h"
#include "options/options.h"
#include "state/call.h"
#include "state/modules.h"
#include "state/sequence.h"
#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Due = LaunchSampler::Due;

struct CheckableInstance {
  uint64_t number = 0;  // zero if it cannot be checked
  size_t next_subject = 0;
  bool has_suspect = false;
};

struct GraphCall {
  Time start{};
  Due due = Due::no;
  std::vector<CUmodule> patched{};
  bool is_checked = false;
  NodeFootprints measured{};
};

// A patch may take registers, and the instance keeps them: a cooperative grid might no longer fit. And a conditional's
// body prints out of order.
RESET_BY_FORK std::atomic<bool> any_delicate_node{false};

// All launches of one instance are alike.
LaunchKey key_of(const CheckableInstance& instance) {
  const uint64_t hash = mix_hash(~uint64_t{0}, instance.number);
  return {hash, hash, hash + 1, hash + 2};
}

bool holds_collective(const Graph& graph) {
  return std::ranges::any_of(graph.kernels, [](const Work& node) { return is_collective(*node.kernel); });
}

}  // namespace

void note_kernel_in_graph(const KernelCall& call, CUcontext context) {
  const Kernel& kernel = kernel_of(call.function);
  if (has_sanitizer() && !is_collective(kernel)) {
    note_module_in_graph(module_of(call.function, kernel), context, call.function,
                         author_of(kernel, capture_history_stack()));
  }
  if (call.shape.cooperative) any_delicate_node = true;
  count_launch(&kernel, Outcome::in_graph);
}

void note_conditional_node() { any_delicate_node = true; }

bool can_run_one_by_one(const Graph& graph) {
  const auto may_wait = [](const Work& node) {
    return habits_of(*node.kernel).may_poll && author_of(*node.kernel, node.stack) < Author::framework;
  };
  return has_sanitizer() && !holds_collective(graph) && std::ranges::none_of(graph.kernels, may_wait);
}

void begin_instantiation(uint64_t flags) {
  GraphCall& call = per_thread<GraphCall>() = {now(), Due::new_launch};
  const bool is_safe = !any_delicate_node && (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0;
  if (has_sanitizer() && !current_call().is_observed && is_safe && has_time_for_new_checks())
    call.patched = begin_patched_instantiation(kForKnownKernel);
}

void end_instantiation(CUgraphExec instance) {
  const GraphCall call = std::exchange(per_thread<GraphCall>(), {});
  // The gate is closed until the patches are off.
  contained([&] {
    if (instance != nullptr) note_instance_made_under(call.patched);
  });
  if (call.patched.empty()) return;
  end_patched_instantiation();
  spend_on_check(call.due, call.start);
  Locked<CheckableInstance>(instance_record(instance)->slots)->number = next_sequence();
}

void note_instance_changed(const void* instance) {
  note_instance_made_under({});
  forget_instance(*instance_record(instance));
}

void forget_instance(const Instance& instance) {
  const CheckableInstance known = std::exchange(*Locked<CheckableInstance>(instance.slots), {});
  if (known.number != 0) forget_replays(key_of(known));
}

void begin_replay(const Replay& replay) {
  GraphCall& call = per_thread<GraphCall>() = {now()};
  if (!replay.runs() || !replay.graph || current_call().is_observed) return;
  CheckableInstance instance = *Locked<CheckableInstance>(replay.record->slots);
  if (instance.number == 0) return;
  const bool is_midway = instance.next_subject != 0;
  call.due = is_midway || instance.has_suspect ? Due::new_kernel : count_replay(key_of(instance));
  if (call.due == Due::no) return;
  if (holds_collective(*replay.graph)) return forget_instance(*replay.record);

  std::vector<Subject> subjects = subjects_of(replay);
  if (options().access == AccessChecks::off)
    std::erase_if(subjects, [](const Subject& each) { return !is_suspect(*each.kernel); });
  instance.has_suspect = std::ranges::any_of(subjects, [](const Subject& each) { return is_suspect(*each.kernel); });
  subjects.erase(subjects.begin(), subjects.begin() + static_cast<ptrdiff_t>(instance.next_subject));
  // The next replay goes on with the rest.
  instance.next_subject = subjects.size() > kMostSubjectsAtOnce ? instance.next_subject + kMostSubjectsAtOnce : 0;
  subjects.resize(std::min(subjects.size(), kMostSubjectsAtOnce));
  const std::optional<Outcome> skipped = begin_check(replay, std::move(subjects), kForNewKernel);
  call.is_checked = !skipped;
  if (skipped == Outcome::gpu_busy) return;
  if (skipped) return forget_instance(*replay.record);
  note_replay_checked(key_of(instance));
  *Locked<CheckableInstance>(replay.record->slots) = instance;
}

bool is_current_replay_checked() { return per_thread<GraphCall>().is_checked; }

void end_replay(Status status) {
  const GraphCall call = std::exchange(per_thread<GraphCall>(), {});
  if (call.is_checked) per_thread<GraphCall>().measured = end_check(status).of_nodes;
  spend_on_check(call.due, call.start);
}

const NodeFootprints& current_node_footprints() { return per_thread<GraphCall>().measured; }

}  // namespace cudaguard
