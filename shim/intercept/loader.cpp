// The hooks on dlsym and dlopen. Both functions act on behalf of their caller (RTLD_NEXT, RUNPATH), which they know
// by the return address. So each hook only looks, and then jumps to the real one with the stack as it found it.
#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "diagnose/failures.h"
#include "diagnose/static_runtime.h"
#include "frameworks/pools/adapters.h"
#include "frameworks/table.h"
#include "instrument/profilers.h"
#include "intercept/look_ups.h"
#include "intercept/newer_functions.h"
#include "intercept/process.h"
#include "intercept/real_functions.h"
#include "intercept/rebinding.h"
#include "libraries/hooks/loader.h"
#include "rules/driver.h"
#include "state/cupti_subscription.h"
#include "state/startup.h"
#include "state/unseen_work.h"
#include "support/address.h"
#include "support/processor.h"

namespace cudaguard {
namespace {

constexpr int kInsufficientDriver = 35;

// Returned in two registers: where to jump, or else what to return.
struct Decision {
  void* jump_to;
  void* result;
};

// Another preload may wrap these too.
void* next_function(std::atomic<void*>& cache, const char* symbol) {
  if (cache == nullptr) cache = real_dlsym(RTLD_NEXT, symbol);
  return cache;
}

std::atomic<void*> next_dlsym{nullptr};
std::atomic<void*> next_dlopen{nullptr};

// Our exports must not make a function seem to exist in a program that has no CUDA.
Decision unless_only_ours(EntryPoint& entry, const void* caller, Decision usual) {
  if (real_dlsym(RTLD_NEXT, entry.symbol) != nullptr) return usual;
  const auto object = object_at(address_of(caller));
  void* scope = object && !object->is_executable ? dlopen(object->path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* local = scope != nullptr ? real_dlsym(scope, entry.symbol) : nullptr;
  if (scope != nullptr) dlclose(scope);
  if (local != nullptr) return {nullptr, guard_is_on() ? wrap_function(entry, local) : local};
  return {nullptr, real_dlsym(RTLD_NEXT, entry.symbol)};  // fails again, which sets dlerror
}

Decision decide_look_up(void* handle, const char* symbol, const void* caller, Decision usual) {
  if (guard_is_on()) {
    if (std::string_view(symbol).starts_with("cuptiSubscribe")) give_up_cupti();
    if (symbol == kStartsProfiling) note_profiler();
    note_look_up(symbol, 0);
  }
  EntryPoint* entry = find_entry_point(symbol);
  if (entry == nullptr && handle != RTLD_NEXT && guard_is_on() && is_newer_symbol(symbol)) {
    void* real = reinterpret_cast<decltype(&dlsym)>(usual.jump_to)(handle, symbol);
    return real != nullptr ? Decision{nullptr, watch_unknown_function(symbol, real)} : usual;
  }
  if (entry == nullptr) return usual;
  if ((handle == RTLD_DEFAULT || handle == RTLD_NEXT) && was_loaded_late()) {
    void* global = handle == RTLD_DEFAULT ? real_dlsym(dlopen(nullptr, RTLD_LAZY), symbol) : nullptr;
    return global != nullptr ? Decision{nullptr, wrap_function(*entry, global)} : usual;
  }
  if (handle == RTLD_DEFAULT) return unless_only_ours(*entry, caller, usual);
  if (handle == RTLD_NEXT) {
    const bool before_us = object_at(address_of(caller)).value_or(LoadedObject{}).is_executable;
    return before_us ? unless_only_ours(*entry, caller, usual) : usual;
  }
  void* real = reinterpret_cast<decltype(&dlsym)>(usual.jump_to)(handle, symbol);
  if (own_object().holds(address_of(real))) return unless_only_ours(*entry, nullptr, usual);
  return {nullptr, guard_is_on() ? wrap_function(*entry, real) : real};
}

bool may_subscribe_unseen(std::string_view file) {
  return contains(file, "cupti") ||
         std::ranges::any_of(frameworks(), [&](const Framework& each) { return contains_any(file, each.cupti_files); });
}

bool is_on_search_path(const void* caller, const char* name) {
  Dl_info info{};
  void* map = nullptr;
  Dl_serinfo size{};
  if (dladdr1(caller, &info, &map, RTLD_DL_LINKMAP) == 0 || dlinfo(map, RTLD_DI_SERINFOSIZE, &size) != 0) return false;
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof size + 1, size);
  if (dlinfo(map, RTLD_DI_SERINFO, storage.data()) != 0) return false;
  const std::span<Dl_serpath> folders(&storage[0].dls_serpath[0], size.dls_cnt);
  return std::ranges::any_of(folders, [&](const Dl_serpath& folder) {
    return access(text("{}/{}", folder.dls_name, name).c_str(), R_OK) == 0;
  });
}

// cuBLASLt looks for the driver as it is loaded, in every program that links to it, whether that uses the GPU or not.
bool is_library_starting(const LoadedObject& caller, const Stack* stack) {
  if (nvidia_library(caller.path).empty() || stack == nullptr) return false;
  const auto loader = object_at(getauxval(AT_BASE));
  return loader && std::ranges::any_of(stack->native, [&](uintptr_t address) { return loader->holds(address); });
}

// A static runtime that finds no driver makes no further call that could be seen. Once the caller's own folders are
// ruled out, only the loader's cache is left, and that is the same for us.
void check_driver_exists(const char* name, const void* caller) {
  if (is_on_search_path(caller, name) || dlopen(name, RTLD_LAZY) != nullptr) return;
  const std::string loader_words = dlerror();
  const auto object = object_at(address_of(caller));
  if (!object || !holds_runtime(*object)) return;
  Failure failure{"dlopen", "", {Api::driver, kInsufficientDriver}, capture_stack()};
  if (is_library_starting(*object, failure.stack)) return;
  note_cuda_use();
  failure.may_query = false;
  failure.finding = no_driver(loader_words, kernel_module_version());
  if (this_thread.call == nullptr) failure.finding->call = text("dlopen(\"{}\") -> null", name);
  conclude(std::move(failure), this_thread.call);
}

}  // namespace

// Sanitizers call dlsym before they can allocate, so all other names pass with nothing but this test.
extern "C" [[gnu::used]] Decision cudaguard_before_dlsym(void* handle, const char* symbol, const void* caller) {
  Decision decision{next_function(next_dlsym, "dlsym"), nullptr};
  if (symbol == nullptr) return decision;
  // CuPy's first array starts CUDA, so its pool is hooked as Python starts that module.
  if (symbol[0] == 'P' && std::strcmp(symbol, "PyInit_memory") == 0 && guard_is_on() && is_on(Checker::tensors))
    guarded(PoolFinder::look);
  if (void* hook = guard_is_running.load() ? look_up_for_libraries(decision.jump_to, handle, symbol) : nullptr)
    return {nullptr, hook};
  const char* name = symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
  if (name[0] != 'c' || name[1] != 'u' || !is_new_call(Api::driver)) return decision;
  guarded([&] { decision = decide_look_up(handle, symbol, caller, decision); });
  return decision;
}

extern "C" [[gnu::used]] Decision cudaguard_before_dlopen(const char* name, int flags, const void* caller) {
  if (name != nullptr && (flags & RTLD_NOLOAD) == 0 && !this_thread.busy) {
    forget_callers();
    guarded([&] {
      if (may_subscribe_unseen(name)) give_up_cupti();
    });
    if ((flags & RTLD_DEEPBIND) != 0 && guard_is_on()) guarded(rebind_future_libraries);
    if (std::strcmp(name, "libcuda.so.1") == 0 && guard_is_on()) guarded([&] { check_driver_exists(name, caller); });
    void* real_open = next_function(next_dlopen, "dlopen");
    if (void* handle = open_for_libraries(real_open, name, flags, caller)) return {nullptr, handle};
  }
  return {next_function(next_dlopen, "dlopen"), nullptr};
}

}  // namespace cudaguard

EXPORT_AS_LOOK_THEN_JUMP("dlsym", "cudaguard_before_dlsym");
EXPORT_AS_LOOK_THEN_JUMP("dlopen", "cudaguard_before_dlopen");
