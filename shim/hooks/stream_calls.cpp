#include "gpu/driver.h"
#include "hooks/deep_checks.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/recording.h"
#include "hooks/verdict.h"
#include "rules/stream.h"

namespace cudaguard {
namespace {

bool forward_synchronization(Call& call) {
  call.forward_waiting();
  if (is_deep(call)) report_damage();
  return call.forward();
}

}  // namespace

bool on_handle_use(Call& call, std::initializer_list<const void*> handles) {
  for (const void* pointer : handles) {
    if (const auto handle = destroyed_handle(pointer)) {
      Call& outermost = call.outer() != nullptr ? *call.outer() : call;
      Finding finding = destroyed_handle_used(*handle);
      finding.call = text("{}(...)", outermost.name());
      publish(finding);
      note_error_seen();
      call.excuse();
      outermost.excuse();
      return false;
    }
  }
  return true;
}

void on_handle_create(Call& call, HandleKind kind, const void* result) {
  if (!call.forward()) return;
  const void* pointer = written_handle(result);
  // A green context's stream is not in the current context.
  CUcontext context = current_context();
  if (kind == HandleKind::stream) driver().stream_context(*static_cast<const CUstream*>(result), &context);
  record_handle({pointer, kind, context, current_device(), launch_stack()});
}

void on_handle_destroy(Call& call, const void* handle) {
  if (!on_handle_use(call, {handle})) return;
  const auto before = find_handle(handle);
  record_handle_destroyed(handle, launch_stack());
  if (!call.forward() && before) record_handle(*before);
}

void on_stream_destroy(Call& call, CUstream stream) {
  record_stream_destroyed(stream);
  on_handle_destroy(call, stream);
}

void on_event_record(Call& call, CUevent event, CUstream stream) {
  if (!on_handle_use(call, {event, stream}) || !call.refused()) return;
  const auto known_stream = find_handle(stream);
  if (const auto known = find_handle(event)) {
    call.explain(check_context(*known, known_stream ? known_stream->context : current_context()));
  }
}

void on_event_synchronize(Call& call, CUevent event) {
  on_handle_use(call, {event});
  forward_synchronization(call);
}

void on_stream_synchronize(Call& call, CUstream stream) {
  on_handle_use(call, {stream});
  const Time asked = now();
  if (forward_synchronization(call)) record_stream_synchronized(named_stream(call, stream), asked);
}

void on_context_synchronize(Call& call, CUcontext context) {
  const Time asked = now();
  if (forward_synchronization(call))
    record_context_synchronized(context != nullptr ? context : current_context(), asked);
}

}  // namespace cudaguard
