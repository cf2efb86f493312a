#include "stack/stack.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <span>
#include <unordered_map>

#include "stack/python_frames.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

constexpr int kDeepest = 128;
constexpr size_t kMostHistoryStacks = 16384;

struct Unwinder {
  int (*unwind)(void**, int) = backtrace;

  Unwinder() {
    // After a fork, a thread that is gone may hold libunwind's locks.
    if (fork_generation != 0 && loaded_once) return;
    // RTLD_LOCAL, or its _Unwind_* would replace libgcc's in the host.
    void* library = dlopen(private_file("libunwind.so.8").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return;
    unwind = reinterpret_cast<decltype(unwind)>(dlsym(library, "unw_backtrace"));
    loaded_once = true;
  }

  static inline std::atomic<bool> loaded_once{false};
};

struct Depot {
  std::unordered_map<uint64_t, const Stack*> by_hash;
};

struct ThreadScratch {
  std::array<void*, kDeepest> addresses;
  PythonPosition python;
  std::array<std::pair<uint64_t, const Stack*>, 1024> recent;  // spares the hot path the depot's lock
};

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

const Stack* intern(uint64_t hash, std::span<void*> addresses, const PythonPosition& python, size_t limit) {
  {
    const Locked<Depot> depot;
    if (const auto known = depot->by_hash.find(hash); known != depot->by_hash.end()) return known->second;
    if (depot->by_hash.size() >= limit) return nullptr;
  }
  auto stack = std::make_unique<Stack>();
  stack->native.reserve(addresses.size());
  for (void* address : addresses) {
    if (own_object().is_executable || !own_object().holds(address_of(address))) {
      stack->native.push_back(address_of(address));
    }
  }
  stack->python = describe_python_frames(python);
  stack->python_of_backward_caller = python.of_backward_caller;
  const auto [entry, added] = Locked<Depot>()->by_hash.emplace(hash, stack.get());
  return added ? stack.release() : entry->second;
}

const Stack* capture(size_t limit) {
  auto& scratch = per_thread<ThreadScratch>();
  const int depth = process_local<Unwinder>().unwind(scratch.addresses.data(), kDeepest);
  const std::span addresses(scratch.addresses.data(), std::max(depth, 0));
  read_python_position(scratch.python);

  uint64_t hash = 1;
  for (void* address : addresses) hash = mix(hash, address_of(address));
  for (const PythonPosition::Frame& frame : scratch.python.frames) {
    hash = mix(hash, frame.code + (frame.identity << 16) + (static_cast<uint64_t>(frame.offset) << 47));
  }
  auto& recent = scratch.recent.at(hash % scratch.recent.size());
  if (recent.first != hash || recent.second == nullptr) recent = {hash, intern(hash, addresses, scratch.python, limit)};
  return recent.second;
}

}  // namespace

const Stack* capture_stack() { return capture(SIZE_MAX); }

const Stack* capture_history_stack() { return capture(kMostHistoryStacks); }

}  // namespace cudaguard
