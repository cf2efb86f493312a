#include "intercept/rebinding.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "frameworks/table.h"
#include "gpu/driver.h"
#include "intercept/look_ups.h"
#include "intercept/real_functions.h"
#include "state/call.h"
#include "support/address.h"
#include "support/imports.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

std::atomic<uint64_t> loads_handled{0};
std::atomic<bool> loaded_late{false};

bool is_ours(const DynamicTables& object) { return object.holds(&loads_handled); }

// The libraries that our exports forward to.
bool is_hooked_library(std::string_view path) {
  return starts_with_any(base_name(path), "libc.so|libc-2.|libdl.so|libdl-2.|libcuda.so|libcudart|libc10") ||
         !nvidia_library(path).empty();
}

// If some other library has a function of this name, the import may be meant for that one, and is left alone.
bool may_rebind(const DynamicTables::Import& import, Objects all) {
  const uintptr_t bound = std::atomic_ref(*import.slot).load();
  bool is_defined = false;
  bool is_bound_to_definition = false;
  for (const DynamicTables& object : all) {
    const uintptr_t definition = is_ours(object) ? 0 : object.definition_of(import.name);
    if (definition == 0) continue;
    if (!is_hooked_library(object.path())) return false;
    is_defined = true;
    is_bound_to_definition = is_bound_to_definition || definition == bound;
  }
  // cudaguard.h declares its functions weak, so they are null where the loader did not find us.
  if (std::string_view(import.name).starts_with("cudaguard_")) return import.is_unbound || bound == 0;
  return is_bound_to_definition || (import.is_unbound && is_defined);
}

void rebind(Objects importers, Objects all) {
  const DynamicTables& own = *std::ranges::find_if(all, is_ours);
  patch_imports(importers, [&](const DynamicTables::Import& import) {
    const uintptr_t hook = own.definition_of(import.name);
    return hook != 0 && std::atomic_ref(*import.slot).load() != hook && may_rebind(import, all) ? hook : 0;
  });
}

// The loader's lock is held, so every object is relocated and none can go away.
void rebind_new_libraries() {
  const uint64_t loads = loads_so_far();
  if (loads == loads_handled) return;
  beside_host([&] {
    const std::vector<DynamicTables> all = dynamic_tables();
    rebind(newly_loaded(all, loads, loads_handled), all);
  });
}

// A library may have looked up the driver's functions already, and kept them in its variables.
void wrap_kept_functions(Objects objects) {
  std::unordered_map<uintptr_t, EntryPoint*> entries;
  for (EntryPoint* entry : entry_points()) {
    if (void* real = entry->api == Api::driver ? driver_symbol(entry->symbol) : nullptr)
      entries[address_of(real)] = entry;
  }
  if (entries.empty()) return;
  const LoadedObject driver = object_at(entries.begin()->first).value();
  for (const DynamicTables& object : objects) {
    if (is_ours(object) || object.path() == driver.path) continue;
    for (const std::span<uintptr_t> variables : object.variables()) {
      for (uintptr_t& word : variables) {
        const auto found = driver.holds(word) ? entries.find(word) : entries.end();
        if (found != entries.end()) word = address_of(wrap_function(*found->second, reinterpret_cast<void*>(word)));
      }
    }
  }
}

}  // namespace

bool rebind_future_libraries() {
  static std::atomic<bool> arranged{false};
  if (arranged) return true;
  void* notice = dlopen(private_file("load-notice.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* listener = notice != nullptr ? real_dlsym(notice, "cudaguard_load_listener") : nullptr;
  if (listener == nullptr) {
    dlerror();
    return false;
  }
  uint64_t none = 0;
  loads_handled.compare_exchange_strong(none, loads_so_far());
  std::atomic_ref(*static_cast<void (**)()>(listener)).store(rebind_new_libraries);
  return arranged = true;
}

void rebind_loaded_libraries() {
  const HeldObjects held;
  loaded_late = true;
  rebind(held.all(), held.all());
  wrap_kept_functions(held.all());
}

bool was_loaded_late() { return loaded_late; }

}  // namespace cudaguard
