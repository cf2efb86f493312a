// Nothing here opens a file, not even with RTLD_NOLOAD: this can run inside one library's constructor, and dlopen would
// start the constructors of the others before their turn.
#include "libraries/hooks/imports.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <vector>

#include "libraries/hooks/hooks.h"
#include "libraries/tables/libraries.h"
#include "support/address.h"
#include "support/files.h"
#include "support/imports.h"

namespace cudaguard {
namespace {

constinit std::atomic<uint64_t> loads_handled{0};

// `visit` returns true to stop. While it runs, no object is added or unmapped.
template <class Visit>
bool any_object(Visit visit) {
  const auto call = [](dl_phdr_info* object, size_t, void* data) {
    return (*static_cast<Visit*>(data))(*object) ? 1 : 0;
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

// What the loader would bind a lazy import to. Zero if two copies of the library, or a wrapper, leave that in doubt.
uintptr_t lazy_target(const char* name, Objects all) {
  const DynamicTables* first = nullptr;
  for (const DynamicTables& object : all) {
    if (object.definition_of(name) == 0) continue;
    if (first == nullptr) first = &object;
    // libcudnn has each function of its parts.
    const bool is_part = library_of_file(object.path()) == Library::cudnn &&
                         folder_of(std::string(object.path())) == folder_of(std::string(first->path()));
    if (first != &object && !is_part) return 0;
  }
  return first != nullptr ? first->definition_of(name) : 0;
}

// The libraries' calls of each other are left alone.
void hook_new_objects(uint64_t loads) {
  const std::vector<DynamicTables> all = dynamic_tables();
  for (const DynamicTables& object : newly_loaded(all, loads, loads_handled)) {
    if (library_of_file(object.path())) continue;
    patch_imports({&object, 1}, [&](const DynamicTables::Import& import) -> uintptr_t {
      if (!is_library_function(import.name)) return 0;
      void* real = reinterpret_cast<void*>(import.is_unbound ? lazy_target(import.name, all) : *import.slot);
      void* hook = hook_library_function(import.name, real);
      return hook != real ? address_of(hook) : 0;
    });
  }
}

}  // namespace

void hook_library_imports() {
  const uint64_t loads = loads_so_far();
  if (loads == loads_handled) return;
  if (!any_object([](const dl_phdr_info& object) { return library_of_file(object.dlpi_name).has_value(); })) return;
  // This waits for a thread that is loading, so every object that was counted has been relocated. If more come in the
  // meantime, the thread that opens them does the work.
  Dl_info unused{};
  dladdr(&loads_handled, &unused);
  any_object([&](const dl_phdr_info& object) {
    try {
      if (object.dlpi_adds == loads) hook_new_objects(loads);
    } catch (const std::bad_alloc&) {  // it must not pass through the loader, which holds a lock
      return true;
    }
    return true;
  });
}

}  // namespace cudaguard
