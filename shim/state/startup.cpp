#include "state/startup.h"

#include <map>

#include "gpu/nvml.h"
#include "support/files.h"
#include "support/launcher.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// Plain globals, because a forked child needs its parent's.
std::atomic<const Startup*> first_startup{nullptr};
std::atomic<const Stack*> last_fork{nullptr};
std::atomic<int> driver_version_seen{0};

RESET_BY_FORK std::atomic<bool> has_started_here{false};

struct Runtimes {
  std::map<std::string, int> version_by_file;
};

}  // namespace

const Startup* startup() { return first_startup.load(std::memory_order_acquire); }

void record_startup(Startup started) {
  const auto* kept = new Startup(std::move(started));
  const Startup* none = nullptr;
  if (startup() == nullptr) has_started_here = true;
  if (!first_startup.compare_exchange_strong(none, kept)) delete kept;
}

const Device* known_device(int ordinal) {
  const bool known = startup() != nullptr && ordinal >= 0 && ordinal < std::ssize(startup()->devices);
  return known ? &startup()->devices[ordinal] : nullptr;
}

DeviceView current_device_view() {
  DeviceView view{startup(), environment_value(kVisibleDevices), installed_gpus(), {}};
  for (const auto& variables : {kLocalRankVariables, kGlobalRankVariables}) {
    for (const char* variable : variables) {
      if (const auto value = environment_value(variable)) view.ranks.emplace_back(variable, *value);
    }
  }
  return view;
}

void record_driver_version(int version) { driver_version_seen = version; }

int known_driver_version() { return driver_version_seen; }

std::string kernel_module_version() {
  return std::string(trim(split(read_file("/proc/driver/nvidia/version", 256), "\n").front()));
}

void record_fork(const Stack* at) { last_fork = at; }

bool forked_after_startup() { return startup() != nullptr && !has_started_here; }

const Stack* forked_at() { return last_fork; }

void record_runtime(const std::string& file, int version) { Locked<Runtimes>()->version_by_file[file] = version; }

int runtime_version(const std::string& file) {
  const Locked<Runtimes> runtimes;
  if (const auto own = runtimes->version_by_file.find(file); own != runtimes->version_by_file.end()) return own->second;
  for (const auto& [path, version] : runtimes->version_by_file) {
    if (base_name(path).starts_with("libcudart")) return version;
  }
  return 0;
}

}  // namespace cudaguard
