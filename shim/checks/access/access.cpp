#include "checks/access/access.h"

#include <unistd.h>

#include <cstdlib>

#include "checks/access/check.h"
#include "checks/access/footprints.h"
#include "checks/access/graphs.h"
#include "checks/access/published.h"
#include "checks/access/sampling.h"
#include "checks/access/unwritten.h"
#include "diagnose/failures.h"
#include "gpu/driver.h"
#include "report/sink.h"
#include "rules/access.h"
#include "support/address.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Attempt {
  SamplingDecision decision;
  Time start{};
};

// Registered after the driver's own exit handler, and so run while the driver still works.
void finish_check_at_exit() {
  if (static std::atomic<bool> is_registered{false}; !is_registered.exchange(true))
    at_exit_of_this_process([] { guarded(finish_check_if_quiet); });
}

void print_coverage_at_exit() {
  if (static std::atomic<bool> is_registered{false}; !is_registered.exchange(true))
    at_exit_of_this_process([] { guarded([] { Sink().write(coverage_text()); }); });
}

// Zero if the elements are packed into parts of bytes, or interleaved.
uint64_t span_of(const EncodeTensorMap& map) {
  constexpr std::array<uint64_t, 13> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  if (map.type >= kElementBytes.size() || map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE) return 0;
  uint64_t span = map.extents[0] * kElementBytes.at(map.type);
  for (uint32_t axis = 1; axis < map.rank; axis++) span += (map.extents[axis] - 1) * map.strides[axis - 1];
  return span;
}

void enter_gate_clear_of_patches() {
  for (enter_gate(); patches_endanger_graphs(); enter_gate()) {
    leave_gate();
    finish_check_now();
  }
}

}  // namespace

void AccessChecker::before(const Init& /*init*/) {
  if (options().coverage) print_coverage_at_exit();
  if (options().access != AccessChecks::off || !options().access_kernels.empty()) start_sanitizer();
}

void AccessChecker::before(const Launch& launch) {
  auto& [decision, start] = per_thread<Attempt>() = {{.skipped = Outcome::no_tool}, now()};
  if (launch.kernel == nullptr || !launch.runs()) return;
  LaunchBuffers& buffers = current_launch_buffers();
  read_launch_buffers(launch, buffers);
  SamplingDecision made = decide_on(launch, buffers, start);
  const Patience patience = made.due == LaunchSampler::Due::new_kernel ? kForNewKernel : kForKnownKernel;
  if (!made.skipped) made.skipped = begin_check(launch, buffers, made.is_routine, patience);
  decision = made;  // only now, so that a check that has thrown is not ended
  if (decision.skipped) count_launch(launch.kernel, *decision.skipped);
  // A check has seen by now what was unwritten, and another thread's must not think so.
  for (const PointerArgument& each : buffers.pointers) note_maybe_written(each.buffer);
}

void AccessChecker::after(const Launch& launch, Status status) {
  if (launch.is_captured && launch.kernel != nullptr && status.ok())
    note_kernel_in_graph(launch.call, launch.stream->identity().context);
  if (!launch.runs()) return;
  auto [decision, start] = per_thread<Attempt>();
  const bool is_left = !decision.skipped && decision.is_routine && status.ok() && leave_check();
  if (!decision.skipped && !is_left) {
    LaunchBuffers& buffers = current_launch_buffers();
    const CheckResult result = end_check(status);
    count_launch(launch.kernel, result.outcome);
    if (status.ok()) decision.stays_in_arguments = learn_from(launch, buffers, result);
    buffers.measured = result.footprint;
    if (buffers.measured) keep_footprint(buffers);
    finish_check_at_exit();
  }
  if (launch.kernel != nullptr && may_wait_for_host(*launch.kernel, current_launch_buffers())) stop_awaiting();
  spend_on_check(decision.due, start);
  if (!decision.stays_in_arguments) doubt_all_buffers();
}

void AccessChecker::after(const Synchronize& /*wait*/, Status /*status*/) { finish_check_if_quiet(); }
void AccessChecker::before(const EndContext& /*end*/) { finish_check_if_quiet(); }

void AccessChecker::after(const Copy& copy, Status status) {
  if (status.ok() && copy.runs() && copy.handle == CU_STREAM_LEGACY && copy.returns == Copy::Returns::when_done)
    note_legacy_work_ended(copy.stream->identity().context, copy.queued_after);
  finish_check_if_quiet();
}

void AccessChecker::before(const DestroyHandle& destruction) {
  if (destruction.kind == HandleKind::stream && destruction.destroyed_handle == nullptr && has_sanitizer())
    ask_before_destruction(static_cast<CUstream>(const_cast<void*>(destruction.pointer)));
}

void AccessChecker::after(const AddNode& node, Status status) {
  if (node.condition != nullptr) note_conditional_node();
  if (status.ok() && node.kernel) note_kernel_in_graph(*node.kernel, current_context());
}

void AccessChecker::after(const EditNode& node, Status status) {
  if (!status.ok()) return;
  if (node.kernel) note_kernel_in_graph(*node.kernel, current_context());
  if (node.instance != nullptr) note_instance_changed(node.instance);
}

void AccessChecker::before(const Instantiate& instantiation) {
  if (!instantiation.is_update) begin_instantiation(instantiation.flags);
}

void AccessChecker::before(const DestroyGraph& destruction) { forget_instance(destruction.graph_or_instance); }

void AccessChecker::before(const Replay& replay) { begin_replay(replay); }

void AccessChecker::after(const Replay& /*replay*/, Status status) {
  end_replay(status);
  doubt_all_buffers();
}

void AccessChecker::before(const Copy& copy) {
  if (copy.transfers().empty()) doubt_all_buffers();
  for (const Transfer& transfer : copy.transfers()) {
    if (transfer.is_empty()) continue;
    note_maybe_written(transfer.destination.address, transfer.span_of(transfer.destination));
    publish_addresses_in(transfer);
  }
}

void AccessChecker::before(const StreamValue& /*value*/) { doubt_all_buffers(); }

void AccessChecker::before(const ExportMemory& /*memory*/) { doubt_all_buffers_for_good(); }

void AccessChecker::after(const EncodeTensorMap& map, Status status) {
  const std::optional<Allocation> buffer = status.ok() ? buffer_at(address_of(map.address)) : std::nullopt;
  if (!buffer) return;
  note_maybe_written(*buffer);
  // Libraries round extents up, and keep their tiles inside by other means.
  if (buffer->kind == MemoryKind::mapped || author_of(capture_history_stack()) >= Author::framework) return;
  if (auto finding = check_tensor_map_span(address_of(map.address), span_of(map), *buffer))
    publish(std::move(*finding));
}

void AccessChecker::after(const TensorAllocated& event, Status /*status*/) { note_divided_block(event.tensor); }

void AccessChecker::after(const Free& free, Status status) {
  if (!status.ok()) return;
  for (const Allocation& block : free.taken) forget_divided_block(block);
}

void GateEntry::before(const Queued& call) {
  if (call.handle != nullptr) enter_gate();
}

void GateEntry::before(const Replay& /*replay*/) { enter_gate_clear_of_patches(); }
void GateEntry::before(const BeginCapture& /*begin*/) { enter_gate_clear_of_patches(); }
void GateEntry::before(const Instantiate& /*instantiation*/) { enter_gate(); }
void GateEntry::before(const EditNode& /*edit*/) { enter_gate(); }
void GateEntry::before(const DestroyHandle& /*destruction*/) { enter_gate(); }
void GateEntry::before(const EndContext& /*end*/) { enter_gate(); }

void GateExit::after(const Queued& /*call*/, Status /*status*/) { leave_gate(); }
void GateExit::after(const EditNode& /*edit*/, Status /*status*/) { leave_gate(); }
void GateExit::after(const DestroyHandle& /*destruction*/, Status /*status*/) { leave_gate(); }
void GateExit::after(const EndContext& /*end*/, Status /*status*/) { leave_gate(); }

// The copy with markers, which runs in the instance's place, is made under the same patches.
void GateExit::after(const Instantiate& instantiation, Status status) {
  contained([&] {
    if (!instantiation.is_update) {
      end_instantiation(status.ok() ? *instantiation.instance : nullptr);
    } else if (status.ok()) {
      note_instance_changed(*instantiation.instance);
    }
  });
  leave_gate();
}

}  // namespace cudaguard
