#include "libraries/hooks/loader.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <vector>

#include "intercept/process.h"
#include "libraries/calls/loads.h"
#include "libraries/calls/records.h"
#include "libraries/hooks/hooks.h"
#include "libraries/tables/libraries.h"
#include "state/call.h"
#include "support/address.h"
#include "support/files.h"
#include "support/imports.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

constinit thread_local bool has_opened_by_name = false;

[[gnu::constructor]] void hook_linked_libraries() {
  if (guard_is_on()) beside_host(hook_library_imports);
}

void check_cudnn_once(const void* caller) {
  const auto opener = object_at(address_of(caller));
  if (!opener || !base_name(opener->path).starts_with("libcudnn.so")) return;
  if (static std::atomic<bool> checked{false}; !checked.exchange(true)) check_cudnn_parts(opener->path);
}

void* hook_look_up(void* real_look_up, void* handle, const char* symbol) {
  // What RTLD_NEXT finds depends on the caller, and a library's look-ups of its own parts need no hook.
  if (!is_library_function(symbol) || handle == RTLD_NEXT || current_library_call != nullptr) return nullptr;
  void* real = reinterpret_cast<decltype(&dlsym)>(real_look_up)(handle, symbol);
  void* hook = hook_library_function(symbol, real);
  return hook != real ? hook : nullptr;
}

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
      void* real = reinterpret_cast<void*>(import.is_unbound ? lazy_target(import.name, all)
                                                             : std::atomic_ref(*import.slot).load());
      void* hook = hook_library_function(import.name, real);
      return hook != real ? address_of(hook) : 0;
    });
  }
}

}  // namespace

void* open_for_libraries(void* real_open, const char* name, int flags, const void* caller) {
  if (!guard_is_running) return nullptr;
  const std::string_view path = name;
  if (path.starts_with("libcudnn_")) guarded([&] { check_cudnn_once(caller); });
  // Only a plain path means the same whoever opens it. Files that are opened by name are hooked at the next look-up.
  if (!contains(path, "/") || contains(path, "$")) {
    has_opened_by_name = true;
    return nullptr;
  }
  void* handle = reinterpret_cast<decltype(&dlopen)>(real_open)(name, flags);
  beside_host([&] {
    if (handle != nullptr) return hook_library_imports();
    // Reading the message clears it. The caller's own attempt fails in the same way, and sets it again.
    const char* words = dlerror();
    const std::string message = words != nullptr ? words : "";
    if (contains(message, "undefined symbol")) diagnose_failed_load(name, message);
  });
  return handle;
}

void* look_up_for_libraries(void* real_look_up, void* handle, const char* symbol) {
  if (this_thread.busy || (!has_opened_by_name && !is_library_function(symbol))) return nullptr;
  void* hook = nullptr;
  beside_host([&] {
    if (std::exchange(has_opened_by_name, false)) hook_library_imports();
    hook = hook_look_up(real_look_up, handle, symbol);
  });
  return hook;
}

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
