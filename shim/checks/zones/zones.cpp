#include "checks/zones/zones.h"

#include <algorithm>

#include "calls/launches.h"
#include "checks/zones/fresh_reads.h"
#include "checks/zones/guarded_memory.h"
#include "checks/zones/last_checks.h"
#include "checks/zones/padding_budget.h"
#include "checks/zones/release.h"
#include "checks/zones/schedule.h"
#include "gpu/driver.h"
#include "state/allocations.h"
#include "state/call.h"
#include "state/graphs.h"
#include "state/launch_queues.h"
#include "state/skipped.h"
#include "state/streams.h"
#include "state/tensors.h"

namespace cudaguard {
namespace {

// The zones that one launch could damage.
class Watch {
 public:
  Watch(const Queued& work, Writer writer) : stream_(*work.stream), writer_(writer) {}

  // A word in a struct may be stale, and a fill must never touch memory that another stream still uses.
  void add(const PointerWord& word) {
    const uintptr_t pointer = word.address;
    const bool is_whole_argument = word.parameter.has_value();
    if (!is_among_cuda_memory(pointer)) return;
    if (const auto& tensor = word.tensor) {
      // A framework's plain kernels get their bounds from the tensors themselves.
      if (writer_.kernel != nullptr && writer_.kernel->is_plain) return;
      if (writer_.kernel != nullptr) add_tensor(*tensor, is_whole_argument);
    }
    // An `end` pointer counts too.
    std::optional<Allocation> block = word.block;
    if (block || (block = owner_of_red_zone(pointer))) return add_block(*block, is_whole_argument);
    if (const auto held = quarantined_at(pointer)) add_freed(*held);
  }

  void begin() && {
    if (!queue_before_launch(stream_, fills_)) checks_.clear();
    per_thread<Current>().checks = std::move(checks_);
  }

  static void end(const Queued& work, Status status) {
    std::vector<Task> checks = std::exchange(per_thread<Current>().checks, {});
    if (status.ok() && !checks.empty()) postpone(*work.stream, std::move(checks));
    note_write_on_gpu();
    report_finished_jobs();
  }

 private:
  struct Current {
    std::vector<Task> checks;
  };

  bool is_new(const Allocation& buffer) {
    const auto place = std::ranges::lower_bound(seen_, buffer.allocated);
    if (place != seen_.end() && *place == buffer.allocated) return false;
    seen_.insert(place, buffer.allocated);
    return true;
  }

  [[nodiscard]] bool is_ours(const Allocation& block) const {
    return block.is_padded() && block.context == stream_.identity().context && block.kind != MemoryKind::imported;
  }

  void add_tensor(const Allocation& tensor, bool is_whole_argument) {
    const bool is_on_own_stream = tensor.stream == stream_.identity().handle;
    if (!tensor.is_padded() || tensor.freed != 0 || tensor.in_graph_pool || tensor.on_host()) return;
    if (tensor.device != stream_.identity().device || !(is_whole_argument || is_on_own_stream)) return;
    if (!is_new(tensor)) return;
    add_red_zones(fills_, tensor, ZoneAction::fill);
    add_red_zones(checks_, tensor, ZoneAction::check, writer_);
    checks_.back().may_be_reused = !is_on_own_stream;
  }

  void add_block(const Allocation& block, bool is_whole_argument) {
    const bool needs_fill = is_ours(block) && !is_armed(block);
    if (!is_ours(block) || (needs_fill && !is_whole_argument) || !is_new(block)) return;
    if (needs_fill) add_red_zones(fills_, block, ZoneAction::fill);
    add_red_zones(checks_, block, ZoneAction::repair, writer_);
  }

  // Giving it back waits for the GPU, so that must be idle.
  static bool lets_it_fault(const Quarantined& held) {
    if (!would_be_unmapped(held.allocation) || held.in_stream_order) return false;
    if (!any_capture() && !any_stream_may_be_held_up(held.allocation.context)) return give_back(take_block(held));
    count_skipped("launches were given freed memory that the quarantine kept from faulting");
    return false;
  }

  void add_freed(const Quarantined& held) {
    if (lets_it_fault(held)) return;
    const bool will_be_filled =
        held.is_filled || held.filled_on == &stream_ || (held.stream.get() == &stream_ && !held.is_unwanted);
    if (!is_ours(held.allocation) || !will_be_filled || !is_new(held.allocation)) return;
    checks_.push_back({body(held.allocation, Pattern::freed, ZoneAction::repair), held.allocation, writer_});
  }

  StreamRecord& stream_;
  Writer writer_;
  std::vector<Sequence> seen_;
  std::vector<Task> fills_;
  std::vector<Task> checks_;
};

bool can_watch(const Queued& work) { return work.runs() && !current_call().is_observed; }

// Loading waits for all of the context's work, so it comes before the first call that may hold a stream up.
bool load_kernels_before(const Queued& work) {
  if (!can_watch(work)) return false;
  CUcontext context = work.stream->identity().context;
  return context == current_context() && load_zone_kernels(context);
}

bool has_kernels(const Queued& work) {
  if (load_kernels_before(work)) return queues_have_room();
  if (can_watch(work)) count_skipped("launches had no check of red zones in their context");
  return false;
}

void use_idle_streams(CUcontext context) {
  run_postponed();
  look_at_finished_copies();
  give_back(take_overflow(context, true));
}

}  // namespace

void ZoneChecker::after(const CreateContext& creation, Status status) {
  if (status.ok()) record_guardable_context(*creation.context);
}

void ZoneChecker::before(const Launch& launch) {
  if (!has_kernels(launch)) return;
  Watch watch(launch, {launch.kernel, launch.stack});
  for (const bool are_whole : {true, false}) {
    for (const PointerWord& word : pointers_in(launch)) {
      if (word.parameter.has_value() == are_whole) watch.add(word);
    }
  }
  std::move(watch).begin();
}

void ZoneChecker::after(const Launch& launch, Status status) { Watch::end(launch, status); }

void ZoneChecker::before(const Replay& replay) {
  if (!has_kernels(replay)) return;
  const bool has_one_kernel = replay.graph && replay.graph->kernels.size() == 1;
  Watch watch(replay, {has_one_kernel ? replay.graph->kernels[0].kernel : nullptr, replay.stack});
  // What a graph holds may be stale.
  if (replay.graph) {
    for (const Graph::BufferUse& use : replay.graph->buffers) {
      if (!use.is_input_only) watch.add({0, use.pointer, {}, tensor_at(use.pointer), live_allocation_at(use.pointer)});
    }
  }
  std::move(watch).begin();
}

void ZoneChecker::after(const Replay& replay, Status status) { Watch::end(replay, status); }

// A pool may copy a whole block, with the red zones of its tensors.
void ZoneChecker::before(const Copy& copy) {
  if (!is_on(Checker::tensor_zones) || !any_tensor) return;
  for (const Transfer& transfer : copy.transfers()) {
    const uintptr_t begin = transfer.destination.address;
    if (!transfer.is_empty() && tensor_at(begin))
      drop_postponed_tasks(begin, begin + transfer.span_of(transfer.destination));
  }
}

void ZoneChecker::before(const WaitEvent& wait) { load_kernels_before(wait); }
void ZoneChecker::before(const StreamValue& value) { load_kernels_before(value); }
void ZoneChecker::before(const HostFunction& function) { load_kernels_before(function); }

void ZoneChecker::after(const Allocate& request, Status /*status*/) {
  if (request.is_filled) check_at_exit();
}

// A release is seldom the last one, and must not wait for the GPU; the exit has its own check.
void ZoneChecker::before(const EndContext& end) {
  if (end.way == EndContext::Way::release || !zone_kernels(end.context) || current_call().is_observed) return;
  check_whole_context(end.context);
  give_back(take_quarantine(end.context, true));  // these would outlive it
}

void ZoneChecker::after(const EndContext& end, Status status) {
  if (!status.ok() || !end.is_gone()) return;
  forget_schedule(end.context);
  forget_padding_in(end.context);
  take_quarantine(end.context, false);
  take_quarantine(end.context, true);
  forget_guarded_context(end.context, end.way == EndContext::Way::destroy);
}

void IdleZoneChecker::after(const Copy& copy, Status status) {
  if (!status.ok() || !can_watch(copy)) return report_finished_jobs();
  use_idle_streams(copy.stream->identity().context);
  watch_copy_to_host(copy);
}

void IdleZoneChecker::after(const Synchronize& wait, Status status) {
  if (!status.ok() || current_call().is_observed) return report_finished_jobs();
  use_idle_streams(wait.context != nullptr ? wait.context : current_context());
}

}  // namespace cudaguard
