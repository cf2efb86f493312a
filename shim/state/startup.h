// How CUDA started in this process, or in the parent that it was forked from.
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

// Null until cuInit has succeeded in sight of the hooks.
const Startup* startup();
void record_startup(Startup started);

const Device* known_device(int ordinal);

void record_fork(const Stack* at);
bool forked_after_startup();
const Stack* forked_at();

// The newest driver interface that a runtime asked for, which is at most the runtime's own version.
void record_runtime(const std::string& file, int version);
int runtime_version(const std::string& file);

}  // namespace cudaguard
