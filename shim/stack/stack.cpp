#include "stack/stack.h"

#include <algorithm>

#include "stack/call_sites.h"
#include "stack/depot.h"
#include "stack/unwind.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"
#include "support/text.h"
#include "support/uninterrupted.h"

namespace cudaguard {
namespace {

constexpr int kDeepest = 256;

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

// None if the stack is new, and there is room to keep it.
std::optional<const Stack*> recognised_stack(ThreadScratch& scratch, uint64_t native, uint64_t python) {
  const uint64_t hash = mix_hash(native, python);
  ThreadScratch::Recent& recent = scratch.recent_for(hash);
  if (recent.hash != hash) {
    const Stack* known = find_interned(mix_hash(native, python_place()));
    if (known == nullptr && !stacks_ran_out) return std::nullopt;
    recent = {hash, known};
  }
  return recent.stack;
}

[[gnu::noinline]] const Stack* walked_stack(ThreadScratch& scratch, void* innermost, uint64_t python,
                                            std::optional<uint64_t> key_to_learn) {
  const Uninterrupted uninterrupted;
  const std::span addresses = callers(scratch.addresses, innermost);
  const uint64_t native = hash_of(addresses);
  if (key_to_learn) scratch.call_sites.learn(*key_to_learn, addresses, native);
  const uint64_t hash = mix_hash(native, python);
  return (scratch.recent_for(hash) = {hash, intern_if_room({mix_hash(native, python_place()), native, addresses})})
      .stack;
}

}  // namespace

[[gnu::noinline]] const Stack* capture_stack() {
  const Uninterrupted uninterrupted;
  const std::span addresses = callers(per_thread<ThreadScratch>().addresses, __builtin_return_address(0));
  forget_backward_caller();
  const uint64_t native = hash_of(addresses);
  return intern({mix_hash(native, python_place()), native, addresses});
}

[[gnu::noinline]] const Stack* capture_history_stack(const void* subject) {
  auto& scratch = per_thread<ThreadScratch>();
  const uint64_t python = python_position();
  const uint64_t key = mix_hash(address_of(__builtin_frame_address(0)), address_of(subject) << 16);
  const std::optional<uint64_t> recognised = scratch.call_sites.recognise(key);
  const auto known = recognised ? recognised_stack(scratch, *recognised, python) : std::nullopt;
  if (known) return *known;
  return walked_stack(scratch, __builtin_return_address(0), python, recognised ? std::nullopt : std::optional(key));
}

const Stack* capture_tensor_stack() {
  const uint64_t hash = python_position();
  if (hash == 0) return capture_history_stack();
  ThreadScratch::Recent& recent = per_thread<ThreadScratch>().recent_for(hash);
  if (recent.hash != hash) recent = {hash, intern_if_room({python_place(), 0, {}})};
  return recent.stack;
}

const Stack* capture_node_stack() {
  const uint64_t hash = python_position();
  if (hash == 0) return nullptr;
  ThreadScratch::Recent& recent = per_thread<ThreadScratch>().recent_for(hash + 1);
  if (recent.hash == hash + 1) return recent.stack;
  const auto traces = [](const PythonFrame& frame) {
    return contains_any(frame.file, "/torch/_dynamo/symbolic_convert.py|/torch/fx/experimental/proxy_tensor.py");
  };
  const Stack* stack = find_interned(python_place());
  if (stack == nullptr && std::ranges::none_of(read_python_stack().frames, traces)) stack = capture_tensor_stack();
  return (recent = {hash + 1, stack}).stack;
}

const Stack* capture_python_stack_of(uintptr_t thread) {
  const PythonStack python = read_python_stack_of(thread);
  return !python.frames.empty() ? intern_if_room({python.hash, 0, {}, &python}) : nullptr;
}

}  // namespace cudaguard
