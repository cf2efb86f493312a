#include "intercept/real_functions.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "state/call.h"
#include "support/address.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/processor.h"

namespace cudaguard {
namespace {

std::atomic<unsigned> load_generation{0};

struct Caller {
  uintptr_t begin = 0;
  uintptr_t end = 0;
  void* runtime = nullptr;
  std::array<std::pair<const EntryPoint*, void*>, 61> functions{};
};

struct KnownCallers {
  unsigned generation = 0;
  std::vector<Caller> callers;
};

// Spares a call the search for its caller's library.
struct RecentSites {
  struct Site {
    const void* caller;
    const EntryPoint* entry;
    void* function;
    unsigned generation;
  };
  static constexpr size_t kCount = 256;
  std::array<Site, kCount> sites;
};

bool is_runtime(const LoadedObject& object) { return base_name(object.path).starts_with("libcudart"); }

// The file whose symbol this is.
std::string definer(void* function) {
  Dl_info info{};
  return function != nullptr && dladdr(function, &info) != 0 ? info.dli_fname : "";
}

void* not_ours(void* function) { return own_object().holds(address_of(function)) ? nullptr : function; }

// The handle is kept, so that the functions taken from it stay good.
void* runtime_of(const std::vector<LoadedObject>& objects, const LoadedObject* caller) {
  const auto first = std::ranges::find_if(objects, is_runtime);
  std::string path = first != objects.end() ? first->path : "";
  if (caller != nullptr && !caller->is_executable && std::ranges::count_if(objects, is_runtime) != 1) {
    if (void* scope = dlopen(caller->path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      if (std::string own = definer(not_ours(real_dlsym(scope, "cudaMalloc"))); !own.empty()) path = std::move(own);
      dlclose(scope);
    }
  }
  return path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

// The next definition comes first, since it may be another preload's, unless it is in some other runtime.
void* runtime_function(void* runtime, const char* symbol) {
  void* next = real_dlsym(RTLD_NEXT, symbol);
  void* own = runtime != nullptr ? not_ours(real_dlsym(runtime, symbol)) : nullptr;
  const bool next_is_a_runtime = base_name(definer(next)).starts_with("libcudart");
  dlerror();
  return next == nullptr || (own != nullptr && next_is_a_runtime) ? own : next;
}

Caller& caller_at(uintptr_t address) {
  auto& known = per_thread<KnownCallers>();
  const unsigned generation = load_generation.load(std::memory_order_acquire);
  if (std::exchange(known.generation, generation) != generation) known.callers.clear();
  for (Caller& caller : known.callers) {
    if (address >= caller.begin && address < caller.end) return caller;
  }
  const Busy busy;
  const std::vector<LoadedObject> objects = loaded_objects();
  const LoadedObject* object = find_object(objects, address);
  void* runtime = runtime_of(objects, object);
  constexpr uintptr_t kPage = 4096;  // generated code is in no object
  const uintptr_t page = address / kPage * kPage;
  const auto code = object != nullptr ? *object->segment_at(address) : LoadedObject::Segment{page, page + kPage};
  return known.callers.emplace_back(Caller{code.begin, code.end, runtime});
}

[[gnu::noinline]] void* function_for_caller(const EntryPoint& entry, const void* caller) {
  const int host_errno = errno;
  Caller& known = caller_at(address_of(caller));
  auto& cached = known.functions.at(address_of(&entry) / sizeof entry % known.functions.size());
  if (cached.first != &entry) cached = {&entry, runtime_function(known.runtime, entry.symbol)};
  errno = host_errno;
  return cached.second;
}

void* driver_function(EntryPoint& entry) {
  if (void* known = entry.linked_real.load(std::memory_order_acquire)) return known;
  const Busy busy;
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* function = real_dlsym(RTLD_NEXT, entry.symbol);
  if (function == nullptr && library != nullptr) function = real_dlsym(library, entry.symbol);
  dlerror();
  return entry.linked_real = function;
}

}  // namespace

void* linked_function(EntryPoint& entry, const void* caller) {
  if (entry.api == Api::driver) return driver_function(entry);
  auto& site = per_thread<RecentSites>().sites[address_of(caller) / 8 % RecentSites::kCount];
  const unsigned generation = load_generation.load(std::memory_order_acquire);
  if (site.caller != caller || site.entry != &entry || site.generation != generation) {
    site = {caller, &entry, function_for_caller(entry, caller), generation};
  }
  return site.function;
}

void forget_callers() { load_generation++; }

void* dlsym_address() {
  static std::atomic<void*> address{nullptr};
  if (address == nullptr) address = dlvsym(RTLD_NEXT, "dlsym", kFirstGlibcVersion);
  return address;
}

void* real_dlsym(void* handle, const char* symbol) {
  // Through a volatile, so that this is no tail call: dlsym must see a caller inside this library.
  void* volatile found = reinterpret_cast<decltype(&dlsym)>(dlsym_address())(handle, symbol);
  return found;
}

void set_environment(const char* variable, const char* value, bool replace) {
  if (value == nullptr) {
    reinterpret_cast<decltype(&unsetenv)>(real_dlsym(RTLD_NEXT, "unsetenv"))(variable);
  } else {
    reinterpret_cast<decltype(&setenv)>(real_dlsym(RTLD_NEXT, "setenv"))(variable, value, replace ? 1 : 0);
  }
}

}  // namespace cudaguard
