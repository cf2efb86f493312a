#include "state/streams.h"
#include "checks/tracking/tracking.h"
#include "gpu/driver.h"
#include "state/handles.h"
#include "state/launch_queues.h"

namespace cudaguard {

void Tracking::after(const CreateHandle& creation, Status status) {
  if (!status.ok()) return;
  CUcontext context = current_context();
  if (creation.kind == HandleKind::stream) {
    CUstream stream = *static_cast<const CUstream*>(creation.result);
    record_stream_destroyed(stream);  // whichever had this handle before, and went unseen
    count_created_stream();
    // A green context's stream is not in the current context.
    driver().stream_context(stream, &context);
  }
  record_handle(
      {written_handle(creation.result), creation.kind, context, device_of(context), creation.stack, creation.flags});
}

// Before the driver does it: right after, another thread may be given the same handle.
void Tracking::before(DestroyHandle& destruction) {
  if (destruction.destroyed_handle != nullptr) return;
  auto* pointer = const_cast<void*>(destruction.pointer);
  if (destruction.kind == HandleKind::stream) record_stream_destroyed(static_cast<CUstream>(pointer));
  if (destruction.kind == HandleKind::event) record_event_point(static_cast<CUevent>(pointer), std::nullopt);
  destruction.before = find_handle(pointer);
  record_handle_destroyed(pointer, destruction.stack);
}

void Tracking::after(const DestroyHandle& destruction, Status status) {
  if (!status.ok() && destruction.before) record_handle(*destruction.before);
}

void Tracking::after(const RecordEvent& record, Status status) {
  if (status.ok())
    record_event_point(record.event, record.runs() ? StreamPoint{record.stream->weak_from_this(), record.queued_after}
                                                   : std::optional<StreamPoint>());
}

void Tracking::after(const WaitEvent& wait, Status status) {
  if (!status.ok() || !wait.runs()) return;
  if (auto point = event_point(wait.event)) return wait.stream->add_wait(std::move(*point), wait.stack);
  wait.stream->add_outside_wait(WorkKind::outside_wait, wait.stack);  // another process may have recorded it
}

void Tracking::after(const StreamValue& value, Status status) {
  if (!status.ok() || !value.runs() || value.action == StreamValue::Action::write) return;
  value.stream->add_outside_wait(WorkKind::outside_wait, value.stack);
  record_wait_for_host(*value.stream);
}

void Tracking::after(const Synchronize& wait, Status status) {
  if (!status.ok()) return;
  if (wait.context != nullptr) retire_context(wait.context, wait.point.sequence);
  if (const auto stream = wait.point.stream.lock()) stream->retire(wait.point.sequence);
}

}  // namespace cudaguard
