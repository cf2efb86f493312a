// Arguments to events: streams, events and waits.
#pragma once

#include "calls/events.h"

namespace cudaguard {

// Null means the legacy stream or the thread's own, by the variant that was called.
CUstream named_stream(CUstream stream);

// The id of the capture that the stream is in, or 0 if that is not known. Nothing if it is in none.
std::optional<uint64_t> capture_of(CUstream stream);

// Outside the program's calls on that stream, which may be destroyed or capturing. Then the handle counts as invalid.
CUresult query_from_outside(const StreamRecord& stream);

void queue_on(Queued& event, CUstream stream);

template <class Event>
Event queued_on(CUstream stream) {
  Event event;
  queue_on(event, stream);
  return event;
}

TimeEvents time_events(CUevent start, CUevent end);
DestroyHandle destroy_handle(HandleKind kind, const void* pointer);
RecordEvent record_event(CUevent event, CUstream stream);
WaitEvent wait_event(CUstream stream, CUevent event);
StreamValue stream_value(StreamValue::Action action, CUstream stream, CUdeviceptr address);
Synchronize synchronize_event(CUevent event);
Synchronize synchronize_stream(CUstream stream);
Synchronize synchronize_context(CUcontext context);

inline Synchronize as_query(Synchronize wait) {
  wait.is_query = true;
  return wait;
}  // null for the current one

}  // namespace cudaguard
