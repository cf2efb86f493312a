#include "instrument/instrument.h"

#include "gpu/driver.h"
#include "instrument/check.h"
#include "instrument/footprints.h"
#include "instrument/graphs.h"
#include "instrument/patching.h"
#include "instrument/sampling.h"
#include "report/sink.h"
#include "state/call.h"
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

void enter_gate_clear_of_patches() {
  for (enter_gate(); patches_endanger_graphs(); enter_gate()) {
    leave_gate();
    finish_check_now();
  }
}

}  // namespace

void Instrumenter::before(const Init& /*init*/) {
  if (options().coverage) print_coverage_at_exit();
  if (options().access != AccessChecks::off || !options().access_kernels.empty()) start_sanitizer();
}

void Instrumenter::before(const Launch& launch) {
  auto& [decision, start] = per_thread<Attempt>() = {{.skipped = Outcome::no_tool}, now()};
  if (launch.kernel == nullptr || !launch.runs()) return;
  LaunchBuffers& buffers = current_launch_buffers();
  read_launch_buffers(launch, buffers);
  SamplingDecision made = decide_on(launch, buffers, start);
  const Patience patience = made.due == LaunchSampler::Due::new_kernel ? kForNewKernel : kForKnownKernel;
  if (!made.skipped) made.skipped = begin_check(launch, buffers, made.is_routine, patience);
  decision = made;  // only now, so that a check that has thrown is not ended
  if (decision.skipped) count_launch(launch.kernel, *decision.skipped);
  if (made.due != LaunchSampler::Due::no) launch.has_pointers = false;  // they may have changed during a wait
}

void Instrumenter::after(const Launch& launch, Status status) {
  if (launch.is_captured && launch.kernel != nullptr && status.ok())
    note_kernel_in_graph(launch.call, launch.stream->identity().context);
  if (!launch.runs()) return;
  const auto [decision, start] = per_thread<Attempt>();
  const bool is_left = !decision.skipped && decision.is_routine && status.ok() && leave_check();
  if (!decision.skipped && !is_left) {
    LaunchBuffers& buffers = current_launch_buffers();
    const CheckResult result = end_check(status);
    count_launch(launch.kernel, result.outcome);
    if (status.ok()) learn_from(launch, buffers, {true, result.has_strayed, result.is_running});
    buffers.measured = result.footprint;
    buffers.strays = result.strays;
    if (buffers.measured) keep_footprint(buffers);
    finish_check_at_exit();
  }
  if (launch.kernel != nullptr && may_wait_for_host(*launch.kernel, current_launch_buffers())) stop_awaiting();
  spend_on_check(decision.due, start);
}

void Instrumenter::after(const Synchronize& /*wait*/, Status /*status*/) { finish_check_if_quiet(); }
void Instrumenter::before(const EndContext& /*end*/) { finish_check_if_quiet(); }

void Instrumenter::after(const Copy& copy, Status status) {
  if (status.ok() && copy.runs() && copy.handle == CU_STREAM_LEGACY && copy.returns == Copy::Returns::when_done)
    note_legacy_work_ended(copy.stream->identity().context, copy.queued_after);
  finish_check_if_quiet();
}

void Instrumenter::before(const DestroyHandle& destruction) {
  if (destruction.kind == HandleKind::stream && destruction.destroyed_handle == nullptr && has_sanitizer())
    ask_before_destruction(static_cast<CUstream>(const_cast<void*>(destruction.pointer)));
}

void Instrumenter::after(const AddNode& node, Status status) {
  if (node.condition != nullptr) note_conditional_node();
  if (status.ok() && node.kernel) note_kernel_in_graph(*node.kernel, current_context());
}

void Instrumenter::after(const EditNode& node, Status status) {
  if (!status.ok()) return;
  if (node.kernel) note_kernel_in_graph(*node.kernel, current_context());
  if (node.instance != nullptr) note_instance_changed(node.instance);
}

void Instrumenter::before(const Instantiate& instantiation) {
  if (!instantiation.is_update) begin_instantiation(instantiation.flags);
}

void Instrumenter::before(const DestroyGraph& destruction) { forget_instance(*destruction.record); }

void Instrumenter::before(const Replay& replay) { begin_replay(replay); }

void Instrumenter::after(const Replay& /*replay*/, Status status) { end_replay(status); }

void Instrumenter::after(const TensorAllocated& event, Status /*status*/) { note_divided_block(event.tensor); }

void Instrumenter::after(const Free& free, Status status) {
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
