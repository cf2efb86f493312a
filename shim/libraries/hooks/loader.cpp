#include "libraries/hooks/loader.h"

#include <dlfcn.h>

#include "intercept/process.h"
#include "libraries/calls/loads.h"
#include "libraries/calls/records.h"
#include "libraries/hooks/hooks.h"
#include "libraries/hooks/imports.h"
#include "state/call.h"
#include "support/address.h"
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

}  // namespace cudaguard
