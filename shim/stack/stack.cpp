#include "stack/stack.h"

#include <array>
#include <unordered_map>

#include "stack/call_sites.h"
#include "stack/unwind.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/uninterrupted.h"

namespace cudaguard {
namespace {

constexpr int kDeepest = 128;
constexpr size_t kMostHistoryStacks = 65536;
// A step makes thousands of tensors, and the user's line is seldom further out than this.
constexpr size_t kDeepestForTensors = 12;

struct Depot {
  std::unordered_map<uint64_t, const Stack*> by_hash;
};

struct ThreadScratch {
  struct Recent {
    uint64_t hash;
    const Stack* stack;
  };

  std::array<void*, kDeepest> addresses;
  CallSites call_sites;
  std::array<Recent, 8192> recent;  // spares the hot path the depot's lock

  Recent& recent_for(uint64_t hash) { return recent[hash % recent.size()]; }
};

const Stack* find_interned(uint64_t hash) {
  const Locked<Depot> depot;
  const auto known = depot->by_hash.find(hash);
  return known != depot->by_hash.end() ? known->second : nullptr;
}

const Stack* intern(uint64_t hash, std::span<void*> addresses, size_t deepest_python, size_t limit) {
  if (const Stack* known = find_interned(hash)) return known;
  if (Locked<Depot>()->by_hash.size() >= limit) {
    stacks_ran_out = true;
    return nullptr;
  }
  auto stack = std::make_unique<Stack>();
  stack->native.reserve(addresses.size());
  for (void* address : addresses) {
    if (own_object().is_executable || !own_object().holds(address_of(address))) {
      stack->native.push_back(address_of(address));
    }
  }
  PythonStack python = read_python_stack(deepest_python);
  stack->python = std::move(python.frames);
  stack->python_of_backward_caller = python.of_backward_caller;
  const auto [entry, added] = Locked<Depot>()->by_hash.emplace(hash, stack.get());
  return added ? stack.release() : entry->second;
}

uint64_t hash_of(std::span<void*> addresses) {
  uint64_t hash = 1;
  for (void* address : addresses) hash = mix_hash(hash, address_of(address));
  return hash;
}

// From the frame that `innermost` returns to.
std::span<void*> callers(std::span<void*> buffer, void* innermost) {
  const std::span<void*> all = unwind(buffer);
  const auto first = std::ranges::find(all, innermost);
  return first != all.end() ? std::span(first, all.end()) : all;
}

}  // namespace

RESET_BY_FORK std::atomic<bool> stacks_ran_out{false};

[[gnu::noinline]] const Stack* capture_stack() {
  const Uninterrupted uninterrupted;
  const std::span addresses = callers(per_thread<ThreadScratch>().addresses, __builtin_return_address(0));
  forget_backward_caller();
  return intern(mix_hash(hash_of(addresses), python_position()), addresses, kDeepestPython, SIZE_MAX);
}

[[gnu::noinline]] const Stack* capture_history_stack(const void* subject) {
  auto& scratch = per_thread<ThreadScratch>();
  const uint64_t python = python_position();
  const uint64_t key = mix_hash(address_of(__builtin_frame_address(0)), address_of(subject) << 16);
  const std::optional<uint64_t> recognised = scratch.call_sites.recognise(key);
  if (recognised) {
    const uint64_t hash = mix_hash(*recognised, python);
    ThreadScratch::Recent& recent = scratch.recent_for(hash);
    if (recent.hash == hash) return recent.stack;
    if (const Stack* known = find_interned(hash)) return (recent = {hash, known}).stack;
  }

  const Uninterrupted uninterrupted;
  const std::span addresses = callers(scratch.addresses, __builtin_return_address(0));
  const uint64_t native = hash_of(addresses);
  if (!recognised) scratch.call_sites.learn(key, addresses, native);
  const uint64_t hash = mix_hash(native, python);
  return (scratch.recent_for(hash) = {hash, intern(hash, addresses, kDeepestPython, kMostHistoryStacks)}).stack;
}

const Stack* capture_tensor_stack() {
  const uint64_t hash = python_position(kDeepestForTensors);
  if (hash == 0) return capture_history_stack();
  ThreadScratch::Recent& recent = per_thread<ThreadScratch>().recent_for(hash);
  if (recent.hash != hash) recent = {hash, intern(hash, {}, kDeepestForTensors, kMostHistoryStacks)};
  return recent.stack;
}

}  // namespace cudaguard
