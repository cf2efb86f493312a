#include "state/tensors.h"

#include <algorithm>
#include <array>
#include <map>

#include "state/ranges.h"
#include "state/sequence.h"
#include "support/address.h"
#include "support/brief_lock.h"
#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// The host runs at most about two thousand launches ahead of the GPU, so a faulting launch's tensors are among these.
constexpr size_t kMostReplaced = 8192;
constexpr size_t kMostWatchedFrees = 4096;

struct Tensor : Allocation {
  bool is_watched = false;

  // Its slack is no other tensor's.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  [[nodiscard]] uintptr_t end() const { return address + std::max(size, footprint); }
};

struct Range {
  uintptr_t last = 0;

  [[nodiscard]] uintptr_t end() const { return last + 1; }
};

struct Tensors {
  // A freed tensor stays until another takes its place. So a steady step reuses the nodes, and allocates nothing.
  std::map<uintptr_t, Tensor> tensors;
  std::vector<Allocation> replaced;  // a ring
  size_t replacements = 0;
  std::map<uintptr_t, Range> graph_ranges;
  std::map<Sequence, Allocation> watched_frees;
  // Most addresses that are asked about start a tensor, and a walk down the map misses the cache at each step.
  std::array<Tensor*, 4096> shortcuts{};

  Tensor*& shortcut_for(uintptr_t address) { return shortcuts[mix_hash(0, address >> 8) % shortcuts.size()]; }

  Tensor* holding(uintptr_t address) {
    Tensor* known = shortcut_for(address);
    return known != nullptr && known->address == address ? known : range_holding(tensors, address);
  }

  // `visit` sees each tensor that overlaps the range, before it goes.
  template <class Visit>
  void erase_between(uintptr_t begin, uintptr_t end, const Visit& visit) {
    for (auto next = first_ending_after(tensors, begin); next != tensors.end() && next->first < end;) {
      visit(next->second);
      shortcut_for(next->first) = nullptr;
      next = tensors.erase(next);
    }
  }

  void remember(const Allocation& old, Sequence now) {
    if (replaced.size() < kMostReplaced) replaced.emplace_back();
    Allocation& kept = replaced[replacements++ % kMostReplaced] = old;
    prefetch_for_writing(&kept + 1, sizeof kept);
    if (kept.freed == 0) kept.freed = now;
  }

  void add_graph_range(uintptr_t begin, uintptr_t end) {
    const auto first = first_ending_after(graph_ranges, begin);
    const auto last = graph_ranges.lower_bound(end);
    if (first != last) {
      begin = std::min(begin, first->first);
      end = std::max(end, std::prev(last)->second.end());
    }
    graph_ranges.erase(first, last);
    graph_ranges[begin] = {end - 1};
  }

  [[nodiscard]] Allocation described(Allocation tensor) const {
    const auto range = first_ending_after(graph_ranges, tensor.address);
    tensor.in_graph_pool = range != graph_ranges.end() && range->first < tensor.end();
    return tensor;
  }
};

using LockedRegistry = Locked<Tensors, BriefLock>;

}  // namespace

RESET_BY_FORK std::atomic<uint64_t> watched_tensor_frees{0};
RESET_BY_FORK std::atomic<bool> any_tensor{false};

void record_tensor(Allocation& tensor) {
  tensor.allocated = next_sequence();
  any_tensor.store(true, std::memory_order_relaxed);
  const Tensor fresh{tensor};
  const LockedRegistry registry;
  const auto remember = [&](const Tensor& old) { registry->remember(old, tensor.allocated); };
  Tensor* place = registry->holding(fresh.address);
  if (place != nullptr && place->address == fresh.address) {
    remember(*place);
    if (fresh.end() > place->end()) registry->erase_between(place->end(), fresh.end(), remember);
    *place = fresh;
  } else {
    registry->erase_between(fresh.address, fresh.end(), remember);
    place = &registry->tensors.emplace(fresh.address, fresh).first->second;
  }
  registry->shortcut_for(fresh.address) = place;
  if (tensor.in_graph_pool) registry->add_graph_range(fresh.address, fresh.end());
}

std::optional<Allocation> record_tensor_free(uintptr_t address, const Stack* at) {
  const LockedRegistry registry;
  Tensor* found = registry->holding(address);
  if (found == nullptr || found->address != address || found->freed != 0) return std::nullopt;
  Tensor& tensor = *found;
  tensor.freed = next_sequence();
  tensor.freed_at = at;
  if (tensor.is_watched) {
    auto& frees = registry->watched_frees;
    if (frees.size() == kMostWatchedFrees) frees.erase(frees.begin());
    frees.emplace(tensor.allocated, tensor);
    watched_tensor_frees++;
  }
  return tensor;
}

void forget_tensors_in(uintptr_t begin, uintptr_t end) {
  if (!any_tensor.load(std::memory_order_relaxed)) return;
  const LockedRegistry registry;
  registry->erase_between(begin, end, [](const Tensor&) {});
  auto& ranges = registry->graph_ranges;
  const Range* before = range_holding(ranges, begin);
  const Range* after = range_holding(ranges, end);
  if (after != nullptr) ranges.emplace(end, *after);
  if (before != nullptr) first_ending_after(ranges, begin)->second.last = begin - 1;
  ranges.erase(ranges.lower_bound(begin), ranges.lower_bound(end));
}

std::optional<Allocation> tensor_at(uintptr_t address, Sequence as_of) {
  if (!any_tensor.load(std::memory_order_relaxed)) return std::nullopt;
  const LockedRegistry registry;
  const Tensor* current = registry->holding(address);
  if (current != nullptr && current->allocated <= as_of) {
    return current->holds(address) ? std::optional(registry->described(*current)) : std::nullopt;
  }
  if (as_of == kLatest) return std::nullopt;
  const Allocation* latest = nullptr;
  for (const Allocation& old : registry->replaced) {
    if (old.holds(address) && old.allocated <= as_of && (latest == nullptr || old.allocated > latest->allocated))
      latest = &old;
  }
  return latest != nullptr ? std::optional(registry->described(*latest)) : std::nullopt;
}

void for_each_live_tensor(const std::function<void(const Allocation&)>& visit) {
  const LockedRegistry registry;
  for (const auto& [address, tensor] : registry->tensors) {
    if (tensor.freed == 0) visit(registry->described(tensor));
  }
}

bool is_in_graph_pool(uintptr_t address) { return range_holding(LockedRegistry()->graph_ranges, address) != nullptr; }

void watch_tensor(uintptr_t address) {
  const LockedRegistry registry;
  if (Tensor* tensor = registry->holding(address)) tensor->is_watched = true;
}

std::optional<Allocation> freed_watched_tensor(Sequence allocated) {
  const LockedRegistry registry;
  const auto found = registry->watched_frees.find(allocated);
  return found != registry->watched_frees.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace cudaguard
