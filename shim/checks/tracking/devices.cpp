#include "checks/tracking/tracking.h"
#include "gpu/driver.h"
#include "gpu/nvml.h"
#include "state/allocations.h"
#include "state/graphs.h"
#include "state/handles.h"
#include "state/launch_queues.h"
#include "state/modules.h"
#include "state/startup.h"
#include "state/streams.h"

namespace cudaguard {

void Tracking::after(const Init& init, Status status) {
  if (!status.ok() || startup() != nullptr) return;
  record_startup({capture_stack(), init.visible_devices, query_devices(), driver_version()});
  note_driver_started(driver_version());
}

void Tracking::after(const CreateContext& creation, Status status) {
  if (!status.ok()) return;
  record_context(*creation.context, creation.device, creation.is_primary);
  if (const Device* device = known_device(creation.device)) watch_xids(*device);
}

void Tracking::after(const EndContext& end, Status status) {
  if (!status.ok() || !end.is_gone()) return;
  const Stack* at = capture_history_stack();
  record_context_freed(end.context, at);
  record_handles_destroyed_with(end.context, at);
  forget_streams_of(end.context);
  forget_instances_of(end.context);
  forget_kernel_handles();
}

void Tracking::after(const EnablePeer& request, Status status) {
  if (status.ok()) record_peer_access(current_device(), device_of(request.peer));
}

}  // namespace cudaguard
