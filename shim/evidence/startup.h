// How CUDA started in a process, and which GPUs that process sees.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/device.h"
#include "stack/stack.h"

namespace cudaguard {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

struct Startup {
  const Stack* at = nullptr;
  std::optional<std::string> visible_devices;  // what the driver read
  std::vector<Device> devices;                 // cached, since the driver's log callback may ask nothing
  int driver_version = 0;
};

struct DeviceView {
  const Startup* startup = nullptr;            // null if CUDA did not start in sight of the hooks
  std::optional<std::string> visible_devices;  // the variable, now
  std::optional<std::vector<Device>> installed;
  std::vector<std::pair<std::string, std::string>> ranks;  // launchers' variables that are set, local ranks first
};

}  // namespace cudaguard
