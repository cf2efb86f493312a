#include "support/redirection.h"

#include <dlfcn.h>

#include <cstring>
#include <memory>

#include "support/dynamic_tables.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

// Two threads must not seal and unseal one page.
struct Redirecting {};

void redirect_in(const DynamicTables& object, std::span<const Redirection> redirections) {
  object.for_each_import([&](const DynamicTables::Import& import) {
    for (const auto& [name, hook, real] : redirections) {
      if (*real == 0 || name[0] != import.name[0] || std::strcmp(name, import.name) != 0) continue;
      const bool is_unbound = import.is_for_calls && object.holds(reinterpret_cast<const void*>(*import.slot));
      if (is_unbound || *import.slot == *real) object.overwrite(import.slot, hook);
    }
  });
}

}  // namespace

HeldObjects::HeldObjects() {
  for (const LoadedObject& object : loaded_objects()) {
    if (object.begin() == own_object().begin()) continue;
    void* handle = dlopen(object.is_executable ? nullptr : object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    handles_.emplace_back(handle, dlclose);
    if (const auto tables = dynamic_tables_at(object.begin())) tables_.push_back(*tables);
  }
  dlerror();
}

void redirect_imports(std::span<const Redirection> redirections) {
  const HeldObjects objects;
  const std::span<const DynamicTables> held = objects.all();
  const Locked<Redirecting> one_at_a_time;
  for (const DynamicTables& object : held) {
    for (const Redirection& each : redirections) {
      if (*each.real == 0) *each.real = object.definition_of(each.name);
    }
  }
  for (const DynamicTables& object : held) redirect_in(object, redirections);
}

}  // namespace cudaguard
