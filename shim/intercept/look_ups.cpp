#include "intercept/look_ups.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "intercept/newer_functions.h"
#include "libraries/hooks/loader.h"
#include "state/unseen_work.h"
#include "support/address.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

struct LookUps {
  int newest_version;
  bool by_runtime;
};
constinit thread_local LookUps look_ups{};

// A driver may answer with a signature that the table does not know. Its exported name gives that away.
bool has_other_name(void* real, const EntryPoint& entry) {
  Dl_info info{};
  if (dladdr(real, &info) == 0 || info.dli_saddr != real || info.dli_sname == nullptr) return false;
  const std::string_view exported = info.dli_sname;
  return exported != entry.symbol && exported.starts_with(entry.name) && find_entry_point(exported) == nullptr;
}

}  // namespace

void* wrap_function(EntryPoint& entry, void* real) {
  if (real == nullptr || own_object().holds(address_of(real))) return real;
  void* known = nullptr;
  return entry.looked_up_real.compare_exchange_strong(known, real) || known == real ? entry.wrapper() : real;
}

void* wrap_driver_function(std::string_view name, int version, bool per_thread, void* real) {
  EntryPoint* best = nullptr;
  for (EntryPoint* entry : entry_points()) {
    if (entry->api != Api::driver || entry->since > version || (entry->per_thread && !per_thread) ||
        name != entry->name)
      continue;
    if (best == nullptr || std::pair(entry->since, entry->per_thread) > std::pair(best->since, best->per_thread))
      best = entry;
  }
  if (real == nullptr) return nullptr;
  if (is_newer_than_table(name, version) || (best != nullptr && has_other_name(real, *best)))
    return watch_unknown_function(name, real);
  return best != nullptr ? wrap_function(*best, real) : real;
}

void note_look_up(std::string_view name, int version) {
  // Each of NVIDIA's libraries has a runtime of its own, which starts with this, so a library has just come into use.
  if (name.starts_with("cuGetProcAddress")) hook_library_imports();
  if (name == "cuGetProcAddress") version = std::max(version, 11030);
  if (name == "cuGetProcAddress_v2") version = 12000;
  look_ups.newest_version = std::max(look_ups.newest_version, version);
  look_ups.by_runtime = look_ups.by_runtime || name == "cuGetExportTable";
}

std::optional<int> take_starting_runtime_version() {
  const LookUps seen = std::exchange(look_ups, {});
  return seen.by_runtime ? std::optional(seen.newest_version) : std::nullopt;
}

}  // namespace cudaguard
