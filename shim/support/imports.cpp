#include "support/imports.h"

#include <dlfcn.h>

#include <cstring>

#include "support/loaded_objects.h"

namespace cudaguard {

void patch_imports(Objects importers, const std::function<uintptr_t(const DynamicTables::Import&)>& hook_for) {
  for (const DynamicTables& importer : importers) {
    if (importer.holds(reinterpret_cast<const void*>(&loads_so_far))) continue;
    importer.for_each_import([&](const DynamicTables::Import& import) {
      if (const uintptr_t hook = hook_for(import); hook != 0 && hook != std::atomic_ref(*import.slot).load())
        importer.overwrite(import.slot, hook);
    });
  }
}

HeldObjects::HeldObjects() {
  for (const LoadedObject& object : loaded_objects()) {
    void* handle = dlopen(object.is_executable ? nullptr : object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    handles_.emplace_back(handle, dlclose);
    if (const auto tables = dynamic_tables_at(object.begin())) tables_.push_back(*tables);
  }
  dlerror();
}

void redirect_imports(std::span<const Redirection> redirections) {
  const HeldObjects held;
  for (const DynamicTables& object : held.all()) {
    for (const Redirection& each : redirections) {
      if (uintptr_t none = 0; *each.real == 0)
        each.real->compare_exchange_strong(none, object.definition_of(each.name));
    }
  }
  patch_imports(held.all(), [&](const DynamicTables::Import& import) -> uintptr_t {
    for (const auto& [name, hook, real] : redirections) {
      if (*real != 0 && name[0] == import.name[0] && std::strcmp(name, import.name) == 0)
        return import.is_unbound || std::atomic_ref(*import.slot).load() == *real ? hook : 0;
    }
    return 0;
  });
}

}  // namespace cudaguard
