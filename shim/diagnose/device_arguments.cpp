#include <unistd.h>

#include "diagnose/arguments.h"
#include "diagnose/shortage.h"
#include "report/stack_text.h"
#include "rules/capture.h"
#include "rules/device.h"
#include "rules/stream.h"
#include "state/handles.h"
#include "state/startup.h"

namespace cudaguard {

void explain(const UsesDevices& use, Failure& failure) {
  if (failure.status.code != CUDA_ERROR_INVALID_DEVICE || startup() == nullptr) return;
  for (const std::optional<int>& ordinal : {use.first, use.second}) {
    if (failure.finding || !ordinal || known_device(*ordinal) != nullptr) continue;
    failure.finding = bad_ordinal(*ordinal, std::nullopt, current_device_view());
  }
}

void explain(const PlaceManaged& request, Failure& failure) { explain(request.target, failure); }

void explain(const CreateContext& request, Failure& failure) {
  explain(UsesDevices{request.device}, failure);
  if (failure.status.code != CUDA_ERROR_OUT_OF_MEMORY) return;
  failure.finding = explain_shortage(std::nullopt, false, request.device, false);
}

void explain(const RecordEvent& record, Failure& failure) {
  const auto event = find_handle(record.event);
  if (!event || record.stream == nullptr || !may_be_its_arguments(failure)) return;
  failure.finding = check_context(*event, record.stream->identity().context, record.stream->identity().device);
}

void explain(const EndCapture& end, Failure& failure) {
  if (!end.capture || !is_capture_error(failure.status.code)) return;
  failure.finding = explain_capture_failure({current_call().outermost().name, failure.status.code, gettid(),
                                             end.capture, place_text(end.capture->broken_at)});
}

}  // namespace cudaguard
