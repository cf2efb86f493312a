#include <algorithm>

#include "gpu/driver.h"
#include "gpu/nvml.h"
#include "hooks/deep_checks.h"
#include "hooks/deep_memory.h"
#include "hooks/gpu_core.h"
#include "hooks/handlers.h"
#include "hooks/verdict.h"
#include "hooks/watchdog.h"
#include "rules/device.h"
#include "state/guarded_memory.h"
#include "state/recorder.h"

namespace cudaguard {
namespace {

void forget_context(CUcontext context) {
  if (context == nullptr) return;
  report_damage();
  const Stack* at = capture_history_stack();
  record_context_freed(context, at);
  record_handles_destroyed_with(context, at);
  forget_streams_of(context);
  forget_guarded_context(context);
  forget_kernel_handles();
}

// Only now is the change sure to matter: a launcher may set the variable for its children alone.
void on_first_context() {
  if (startup() == nullptr) return;
  if (auto finding = check_visible_devices_unchanged(*startup(), environment_value(kVisibleDevices))) publish(*finding);
  start_watchdog();
  await_core_dump();
}

}  // namespace

void on_ordinals(Call& call, std::initializer_list<int> ordinals) {
  if (call.forward() || call.code() != CUDA_ERROR_INVALID_DEVICE || startup() == nullptr) return;
  const auto* bad = std::ranges::find_if(ordinals, [](int ordinal) { return known_device(ordinal) == nullptr; });
  if (bad != ordinals.end()) call.explain(bad_ordinal(*bad, std::nullopt, current_device_view()));
}

void on_location(Call& call, CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) on_ordinals(call, {location.id});
}

void on_context_create(Call& call, CUcontext* context, CUdevice device, bool primary) {
  on_ordinals(call, {device});
  if (call.code() == CUDA_ERROR_OUT_OF_MEMORY) call.explain(explain_shortage(std::nullopt, false, device, false));
  if (!call.forward()) return;
  record_context(*context, device, primary);
  if (const Device* known = known_device(device)) watch_xids(*known);
  if (static std::atomic<bool> seen{false}; !seen.exchange(true)) on_first_context();
}

void on_context_destroy(Call& call, CUcontext context) {
  if (is_deep(call) && device_of(context) >= 0) check_guarded_context(context);
  if (call.forward_waiting()) forget_context(context);
}

void on_primary_context_end(Call& call, CUdevice device) {
  // A release is seldom the last one, and must not wait for the GPU; the exit has its own check.
  if (is_deep(call) && contains(call.name(), "Reset") && primary_context(device) != nullptr)
    check_guarded_context(primary_context(device));
  unsigned flags = 0;
  int active = 1;
  if (call.forward_waiting() && driver().primary_context_state(device, &flags, &active) && active == 0) {
    forget_context(primary_context(device));
  }
}

void on_enable_peer_access(Call& call, CUcontext peer) {
  if (call.forward()) record_peer_access(current_device(), device_of(peer));
}

}  // namespace cudaguard
