#include "checks/values/values.h"

#include "calls/launches.h"
#include "checks/values/captured.h"
#include "checks/values/pending.h"
#include "checks/values/plan.h"
#include "checks/values/untyped.h"
#include "gpu/driver.h"
#include "instrument/graphs.h"
#include "instrument/launch_buffers.h"
#include "state/allocations.h"
#include "state/call.h"
#include "state/launch_queues.h"
#include "state/skipped.h"

namespace cudaguard {
namespace {

// Between the two halves of this thread's call.
constinit thread_local std::optional<uint32_t> ticket_before_launch;
constinit thread_local uint32_t first_ticket_of_replay = 0;
constinit thread_local bool scans_after_replay = false;

struct ScannedGraph {
  struct Contents {
    std::shared_ptr<Scanner> scanner;
    CUdeviceptr base;
    std::vector<std::shared_ptr<const Plan>> plans{};
    std::vector<std::unique_ptr<Scanner::Node>> nodes{};
    uint32_t tickets = 0;
  };
  std::shared_ptr<const Contents> contents;
};

const std::shared_ptr<Scanner>& scanner_for(const Queued& work) {
  return Scanner::in_context(work.stream->identity().context, false);
}

bool can_scan_behind(const Queued& work) {
  return work.runs() && !current_call().is_observed && scanner_for(work) && queues_have_room();
}

std::optional<uint32_t> queue_scan(const Plan& plan, const Queued& work) {
  const uint32_t ticket = scanner_for(work)->take_tickets(plan.scanned_count());
  return scanner_for(work)->queue(plan, ticket, work.handle) ? std::optional(ticket) : std::nullopt;
}

void scan_behind(std::shared_ptr<const Plan> plan, const Queued& work, std::optional<uint32_t> ticket_before) {
  if (!plan->is_late) remember_untyped_buffers(plan);
  const std::optional<uint32_t> ticket = queue_scan(*plan, work);
  if (!ticket) return;
  PendingScan scan{{}, scanner_for(work), work.stream->identity().number, *ticket, ticket_before};
  scan.step.plan = std::move(plan);
  add_pending({&scan, 1});
}

void scan_untyped_inputs(const Plan& plan, const Queued& work) {
  for (auto& late : take_late_scans_before(plan)) scan_behind(std::move(late), work, std::nullopt);
}

// The copy must not scan memory that is gone, for which the graph's kernels may have held only a stale word.
bool has_its_memory(const ScannedGraph::Contents& contents, const Instance& instance) {
  const auto is_there = [](const ValueBuffer& buffer) {
    return !buffer.is_scanned ||
           (live_allocation_at(buffer.memory.address) && live_allocation_at(buffer.memory.end() - 1));
  };
  const bool has_all = std::ranges::all_of(
      contents.plans, [&](const auto& plan) { return std::ranges::all_of(plan->buffers, is_there); });
  if (!has_all) Locked<ScannedGraph>(instance.slots)->contents = nullptr;
  return has_all;
}

void read_after(Status status) {
  if (is_sticky(status.code)) return read_last_scans(status.code == CUDA_ERROR_ASSERT);
  if (status.ok()) read_finished_scans();
}

}  // namespace

void ValueChecker::before(const Queued& work) {
  if (!work.runs() || current_call().is_observed) return;
  if (!Scanner::in_context(work.stream->identity().context, true))
    count_skipped("calls were not scanned for NaN, since the guard's kernel was not loaded");
  if (static std::atomic<bool> is_told{false}; !is_told.load(std::memory_order_relaxed) && !is_told.exchange(true))
    at_exit_of_this_process([] { guarded([] { read_last_scans(false); }); });
}

void ValueChecker::after(const EndContext& end, Status status) {
  if (!status.ok() || !end.is_gone()) return;
  read_finished_scans();
  Scanner::forget(end.context);
}

void ValueChecker::before(Launch& launch) {
  before(static_cast<const Queued&>(launch));
  ticket_before_launch.reset();
  if (launch.kernel == nullptr || (!launch.is_captured && !can_scan_behind(launch))) return;
  const std::shared_ptr<const Plan> plan = plan_for(launch);
  launch.attachment = plan;
  if (launch.is_captured) launch.attachment = add_captured_kernel(launch.capture, plan);
  if (plan && launch.runs()) scan_untyped_inputs(*plan, launch);
  if (plan && launch.runs() && options().values == ValueChecks::repeat)
    ticket_before_launch = queue_scan(*plan, launch);
}

void ValueChecker::after(const Launch& launch, Status status) {
  if (is_sticky(status.code)) return read_after(status);
  if (!status.ok() || !launch.attachment || !launch.runs()) return;
  auto plan = std::static_pointer_cast<const Plan>(launch.attachment);
  if (const LaunchBuffers& buffers = current_launch_buffers(); buffers.measured && buffers.author < Author::framework)
    plan = measured_plan(*plan, whole_work(launch), *buffers.measured);
  scan_behind(std::move(plan), launch, ticket_before_launch);
}

void ValueChecker::after(const Copy& copy, Status status) {
  const bool is_followed = status.ok() && (copy.is_captured ? copy.stream != nullptr : can_scan_behind(copy));
  for (const Transfer& transfer : is_followed ? copy.transfers() : std::span<const Transfer>()) {
    auto plan = plan_for(transfer, copy);
    if (plan && copy.is_captured) add_captured_copy(copy.capture, *plan);
    if (plan && !copy.is_captured) scan_behind(std::move(plan), copy, std::nullopt);
  }
  if (copy.returns != Copy::Returns::at_once || !status.ok()) read_after(status);
}

void ValueChecker::after(const Synchronize& /*wait*/, Status status) { read_after(status); }

void ValueChecker::after(const EndCapture& end, Status /*status*/) {
  if (end.capture) forget_captured_plans(end.capture->id);
}

void GraphValueChecker::after(Instantiate& instantiation, Status status) {
  if (!status.ok() || instantiation.is_update || current_call().is_observed) return;
  const std::shared_ptr<Instance> record = instance_record(*instantiation.instance);
  const std::shared_ptr<Scanner> scanner = Scanner::in_context(record->context, false);
  if (!scanner || !record->graph) return;
  auto contents = std::make_shared<ScannedGraph::Contents>(scanner, scanner->take_base());
  for (const Work& kernel : record->graph->kernels) {
    auto& additions = instantiation.additions.emplace_back();
    if (!kernel.attachment) continue;
    for (const auto& plan : std::static_pointer_cast<const CapturedPlans>(kernel.attachment)->in_order) {
      for (auto& node : scanner->nodes_for(*plan, contents->tickets, contents->base))
        additions.push_back(contents->nodes.emplace_back(std::move(node))->addition);
      contents->tickets += plan->scanned_count();
      contents->plans.push_back(plan);
    }
  }
  if (contents->tickets == 0 || contents->tickets > kScanResults / 2) return instantiation.additions.clear();
  Locked<ScannedGraph>(record->slots)->contents = std::move(contents);
}

void ValueChecker::before(Replay& replay) {
  before(static_cast<const Queued&>(replay));
  scans_after_replay = false;
  if (!can_scan_behind(replay)) return;
  const auto contents = Locked<ScannedGraph>(replay.record->slots)->contents;
  if (!contents || contents->scanner != scanner_for(replay) ||
      (replay.memory_was_freed && !has_its_memory(*contents, *replay.record)))
    return;
  for (const auto& plan : contents->plans) scan_untyped_inputs(*plan, replay);
  // The checks of accesses need a copy with nothing but markers in it.
  if (scans_after_replay = is_current_replay_checked(); scans_after_replay) return;
  first_ticket_of_replay = contents->scanner->take_tickets(contents->tickets);
  replay.runs_additions =
      driver().write_value(replay.handle, contents->base, first_ticket_of_replay, CU_STREAM_WRITE_VALUE_DEFAULT);
}

void ValueChecker::after(const Replay& replay, Status status) {
  if (!status.ok() || !replay.runs()) return;
  const auto contents = Locked<ScannedGraph>(replay.record->slots)->contents;
  if (scans_after_replay && contents) {
    for (auto& plan : plans_for_afterwards(contents->plans)) scan_behind(std::move(plan), replay, std::nullopt);
    return;
  }
  if (!replay.runs_additions || !contents) return count_skipped("replays were not scanned for NaN");
  std::vector<PendingScan> scans;
  scans.reserve(contents->plans.size());
  uint32_t ticket = first_ticket_of_replay;
  for (const auto& plan : contents->plans) {
    scans.push_back({{plan, replay.stack}, contents->scanner, replay.stream->identity().number, ticket});
    ticket += plan->scanned_count();
  }
  add_pending(scans);
}

}  // namespace cudaguard
