#include "calls/launches.h"
#include "checks/tracking/tracking.h"
#include "state/graphs.h"

namespace cudaguard {
namespace {

// With CUDA_LAUNCH_BLOCKING a launch returns only once it has run, and with its own fault. So it is recorded first.
bool launches_block() {
  static const bool blocking = environment_value("CUDA_LAUNCH_BLOCKING") == "1";
  return blocking;
}

void fill_common(Work& work, WorkKind kind, const RunsKernels& event) {
  work.kind = kind;
  work.stack = event.stack;
  work.mark = event.mark;
  work.launches = 1;
}

void add(const Launch& launch) {
  launch.stream->add([&](Work& work) {
    fill_common(work, WorkKind::launch, launch);
    work.kernel = launch.kernel;
    work.shape = launch.call.shape;
    work.copy_arguments(launch.call.each_argument, launch.call.extra);
  });
}

void add(const Replay& replay) {
  replay.stream->add([&](Work& work) {
    fill_common(work, WorkKind::replay, replay);
    work.kernel = nullptr;
    work.arguments.clear();
    work.graph = replay.graph;
  });
}

template <class Event>
void add_after(const Event& event, Status status) {
  if (!event.runs() || event.is_repeat) return;
  if (!launches_block()) {
    if (status.ok()) add(event);
  } else if (!is_sticky(status.code)) {
    event.stream->retire(current_sequence());
  }
}

// It has no marker of its own.
void add_without_kernel(StreamRecord& stream, WorkKind kind) {
  const Markers* markers = stream.markers();
  stream.add([&](Work& work) {
    work.kind = kind;
    work.kernel = nullptr;
    work.stack = nullptr;
    work.mark = markers != nullptr ? markers->last_mark() : 0;
    work.launches = 0;
  });
}

}  // namespace

void Tracking::before(const Launch& launch) {
  if (launches_block() && launch.runs() && !launch.is_repeat) add(launch);
}

void Tracking::after(const Launch& launch, Status status) {
  if (launch.is_captured && launch.kernel != nullptr && status.ok()) {
    record_captured_kernel(launch.capture, work_of(*launch.kernel, launch.call, capture_history_stack()));
  }
  add_after(launch, status);
}

void Tracking::before(const Replay& replay) {
  if (launches_block() && replay.runs()) add(replay);
}

void Tracking::after(const Replay& replay, Status status) { add_after(replay, status); }

void Tracking::after(const Copy& copy, Status status) {
  if (!status.ok() || !copy.runs()) return;
  if (copy.returns == Copy::Returns::when_done) return copy.stream->retire(copy.queued_after);
  add_without_kernel(*copy.stream, copy.single && !copy.single->source ? WorkKind::memset : WorkKind::copy);
}

void Tracking::after(const HostFunction& function, Status status) {
  if (!status.ok() || !function.runs()) return;
  function.stream->add_outside_wait();
  add_without_kernel(*function.stream, WorkKind::host_function);
}

}  // namespace cudaguard
