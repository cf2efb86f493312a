#include "state/startup.h"

#include <map>

#include "support/lifetime.h"

namespace cudaguard {
namespace {

// Plain globals, because a forked child needs its parent's.
std::atomic<const Startup*> first_startup{nullptr};
std::atomic<unsigned> startup_generation{0};
std::atomic<const Stack*> last_fork{nullptr};

struct Runtimes {
  std::map<std::string, int> version_by_file;
};

}  // namespace

const Startup* startup() { return first_startup.load(std::memory_order_acquire); }

void record_startup(Startup started) {
  const auto* kept = new Startup(std::move(started));
  const Startup* none = nullptr;
  if (startup() == nullptr) startup_generation = fork_generation.load();
  if (!first_startup.compare_exchange_strong(none, kept)) delete kept;
}

const Device* known_device(int ordinal) {
  const bool known = startup() != nullptr && ordinal >= 0 && ordinal < std::ssize(startup()->devices);
  return known ? &startup()->devices[ordinal] : nullptr;
}

void record_fork(const Stack* at) { last_fork = at; }

bool forked_after_startup() { return startup() != nullptr && startup_generation != fork_generation; }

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
