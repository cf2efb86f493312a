#include "hooks/deep_checks.h"

#include <algorithm>

#include "gpu/driver.h"
#include "hooks/deep_memory.h"
#include "hooks/verdict.h"
#include "report/reporter.h"
#include "rules/deep.h"
#include "rules/expected.h"
#include "stack/origin.h"
#include "state/guarded_memory.h"
#include "state/startup.h"
#include "support/lifetime.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

constexpr uintptr_t kLowestAddress = 1 << 16;
constexpr uintptr_t kHighestAddress = uintptr_t{1} << 57;

// Words that are in no allocation and yet did no harm, such as large integers. Judging one takes a system call.
struct HarmlessWords {
  std::array<std::pair<uintptr_t, const Kernel*>, 251> words;
};

bool could_be_address(uint64_t word) { return word >= kLowestAddress && word < kHighestAddress; }

bool needs_a_look(uintptr_t word, const Kernel* kernel, int device) {
  if (!could_be_address(word)) return false;
  if (const auto live = live_allocation_at(word)) {
    return live->kind == MemoryKind::device && live->device != device && !has_peer_access(device, live->device);
  }
  if (freed_allocation_at(word)) return true;
  auto& words = per_thread<HarmlessWords>().words;
  return std::exchange(words.at(word % words.size()), {word, kernel}) != std::pair(word, kernel);
}

void check_buffers(std::vector<uintptr_t> pointers, Culprit culprit, CUstream stream) {
  CUcontext context = current_context();
  std::ranges::sort(pointers);
  std::vector<Zone> zones;
  uintptr_t covered = 0;
  for (const uintptr_t pointer : pointers) {
    if (pointer < covered) continue;
    // An `end` pointer counts too.
    std::optional<Allocation> buffer = live_allocation_at(pointer);
    if (!buffer) buffer = owner_of_red_zone(pointer);
    const bool freed = !buffer && (buffer = quarantined_at(pointer));
    if (!buffer || !buffer->is_padded() || buffer->context != context || buffer->kind == MemoryKind::imported) continue;
    covered = buffer->end() + buffer->tail;
    if (freed) {
      zones.push_back(body(*buffer, Pattern::freed));
    } else {
      std::ranges::copy(red_zones(*buffer), std::back_inserter(zones));
    }
  }
  if (!zones.empty()) zone_kernels(context)->check(stream, zones, culprit);
}

void* check_all(void* /*data*/) {
  guarded([] {
    for (const auto& [context, kernels] : loaded_zone_kernels()) check_guarded_context(context);
  });
  return nullptr;
}

// On a thread of its own, since a program may exit with a kernel that never ends.
void at_exit() {
  constexpr int kPatienceSeconds = 5;
  pthread_t thread{};
  if (forked_after_startup() || pthread_create(&thread, nullptr, check_all, nullptr) != 0) return;
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kPatienceSeconds;
  pthread_timedjoin_np(thread, nullptr, &deadline);
  guarded(report_damage);
}

}  // namespace

void check_arguments(const Work& launch) {
  const Device* device = known_device(current_device());
  if (device == nullptr) return;
  const bool in_doubt = std::ranges::any_of(launch.kernel->parameters, [&](const Parameter& parameter) {
    const uint64_t word = launch.argument_word(parameter.offset, parameter.size).value_or(0);
    return parameter.size == sizeof(void*) && needs_a_look(word, launch.kernel, device->ordinal);
  });
  if (!in_doubt || was_reported(bad_argument_cause(launch.stack))) return;
  const auto clues =
      find_clues(launch, {CUDA_ERROR_ILLEGAL_ADDRESS, device->ordinal, device->reaches_pageable_memory, now()});
  if (clues.empty() || clues[0].weight != Weight::strong) return;
  // Libraries pass a host pointer beside the value that it points to, as cuBLAS does with alpha.
  if (clues[0].allocation || !is_framework(calling_file(launch.stack))) publish(bad_argument(launch, clues[0]));
}

void check_after_launch(const Work& launch, CUstream stream) {
  std::vector<uintptr_t> pointers;
  for (size_t offset = 0; const auto word = launch.argument_word(offset, sizeof(void*)); offset += sizeof(void*)) {
    if (could_be_address(*word)) pointers.push_back(*word);
  }
  check_buffers(std::move(pointers), {address_of(launch.kernel), address_of(launch.stack)}, stream);
  report_damage();
}

void check_after_replay(const Graph& graph, const Stack* at, CUstream stream) {
  std::vector<uintptr_t> pointers;
  pointers.reserve(graph.buffers.size());
  for (const Graph::BufferUse& use : graph.buffers) pointers.push_back(use.pointer);
  const Kernel* only_kernel = graph.kernels.size() == 1 ? graph.kernels[0].kernel : nullptr;
  check_buffers(std::move(pointers), {address_of(only_kernel), address_of(at)}, stream);
}

void check_before_copy_to_host(const Transfer& copy, CUstream stream) {
  constexpr uint64_t kShortest = 4;  // real data could match less of the pattern than this
  const auto from = live_allocation_at(copy.source->address);
  if (!from || !from->is_padded() || from->context != current_context() || from->kind == MemoryKind::imported) return;
  const auto to = live_allocation_at(copy.destination.address);
  if (copy.width < kShortest || copy.destination.must_be_on_device || (to && !to->on_host())) return;
  const Zone zone{copy.source->address, copy.width, from->address, Pattern::fresh};
  zone_kernels(from->context)->find_unwritten(stream, zone, {0, address_of(capture_stack())});
}

void report_damage() {
  for (const auto& [context, kernels] : loaded_zone_kernels()) {
    for (const Damage& damage : kernels->take_damage()) {
      auto allocation = live_allocation_at(damage.zone.owner);
      if (!allocation) allocation = freed_allocation_at(damage.zone.owner);
      const bool warned = was_reported(bad_argument_cause(reinterpret_cast<const Stack*>(damage.culprit.stack)));
      if (allocation) publish(explain_damage(damage, *allocation, warned));
    }
  }
}

void check_guarded_context(CUcontext context) {
  const InContext in(context);
  std::vector<Zone> zones;
  for (const Allocation& allocation : padded_allocations(context))
    std::ranges::copy(red_zones(allocation), std::back_inserter(zones));
  if (driver().synchronize_context() && !zones.empty()) {
    const auto kernels = zone_kernels(context);
    kernels->check(kernels->own_stream(), zones);
    driver().synchronize_stream(kernels->own_stream());
  }
  report_damage();
  release_quarantine(context);
}

// Registered after the driver's own exit handler, and so run while the driver still works.
void check_all_at_exit() {
  if (static std::atomic<bool> registered{false}; !registered.exchange(true)) std::atexit(at_exit);
}

}  // namespace cudaguard
