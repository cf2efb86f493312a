#include "state/allocations.h"

#include <algorithm>
#include <deque>
#include <map>

#include "state/ranges.h"
#include "state/sequence.h"
#include "state/tensors.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr size_t kMostFreed = 4096;

using Ranges = std::map<uintptr_t, Allocation>;  // by address; they never overlap

struct Allocations {
  static constexpr LockRank kRank = LockRank::allocations;
  Ranges live;
  Ranges freed;
  std::deque<Allocation> free_order;
  std::map<uint64_t, Allocation> physical;
  std::map<int, std::set<int>> peers;
};

RESET_BY_FORK std::atomic<uint64_t> frees{0};
RESET_BY_FORK std::atomic<bool> ever_padded{false};

std::optional<Allocation> containing(const Ranges& ranges, uintptr_t address) {
  const Allocation* found = range_holding(ranges, address);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

void erase_overlapping(Ranges& ranges, const Allocation& allocation) {
  ranges.erase(first_ending_after(ranges, allocation.address), ranges.lower_bound(allocation.end()));
}

Ranges::iterator move_to_freed(Allocations& registry, Ranges::iterator entry, const Stack* at, CUstream on = nullptr) {
  Allocation& allocation = registry.freed[entry->first] = entry->second;
  allocation.freed_at = at;
  allocation.freed = next_sequence();
  allocation.freed_on = on;
  forget_tensors_in(allocation.address, allocation.end());
  registry.free_order.push_back(allocation);
  if (registry.free_order.size() > kMostFreed) {
    const Allocation& first = registry.free_order.front();
    const auto oldest = registry.freed.find(first.address);
    if (oldest != registry.freed.end() && oldest->second.freed == first.freed) registry.freed.erase(oldest);
    registry.free_order.pop_front();
  }
  frees++;
  return registry.live.erase(entry);
}

}  // namespace

void record_allocation(const Allocation& allocation) {
  if (allocation.address == 0 || allocation.size == 0) return;
  const Locked<Allocations> registry;
  erase_overlapping(registry->live, allocation);  // freed by a call that no hook saw
  erase_overlapping(registry->freed, allocation);
  registry->live.emplace(allocation.address, allocation);
  lowest_cuda_address = std::min(lowest_cuda_address.load(), allocation.real_address());
  highest_cuda_address = std::max(highest_cuda_address.load(), allocation.end() + allocation.tail);
  if (allocation.is_padded()) ever_padded = true;
}

std::vector<Allocation> record_free(uintptr_t address, uint64_t size, const Stack* at, CUstream on) {
  std::vector<Allocation> taken;
  const Locked<Allocations> registry;
  for (auto entry = registry->live.find(address); entry != registry->live.end() && entry->first - address < size;) {
    taken.push_back(entry->second);
    entry = move_to_freed(*registry, entry, at, on);
  }
  return taken;
}

void record_context_freed(CUcontext context, const Stack* at) {
  const Locked<Allocations> registry;
  for (auto entry = registry->live.begin(); entry != registry->live.end();) {
    Allocation& allocation = entry->second;
    const bool outlives_it = allocation.kind == MemoryKind::pooled || allocation.kind == MemoryKind::mapped;
    if (outlives_it && allocation.context == context) allocation.context = nullptr;
    allocation.freed_with_context = allocation.context == context;
    entry = allocation.freed_with_context ? move_to_freed(*registry, entry, at) : std::next(entry);
  }
}

void forget_freed(uintptr_t address, uint64_t size) {
  erase_overlapping(Locked<Allocations>()->freed, {.address = address, .size = std::max<uint64_t>(size, 1)});
}

std::optional<Allocation> live_allocation_at(uintptr_t address) {
  return containing(Locked<Allocations>()->live, address);
}

std::optional<Allocation> freed_allocation_at(uintptr_t address) {
  return containing(Locked<Allocations>()->freed, address);
}

std::optional<Allocation> allocation_freed_since(uintptr_t address, Sequence point) {
  const Locked<Allocations> registry;
  const auto& all = registry->free_order;
  const auto found =
      std::find_if(std::ranges::upper_bound(all, point, {}, &Allocation::freed), all.end(),
                   [&](const Allocation& each) { return each.holds(address) && each.allocated <= point; });
  return found != all.end() ? std::optional(*found) : std::nullopt;
}

bool any_padded_allocation() { return ever_padded; }

std::optional<Allocation> owner_of_red_zone(uintptr_t address) {
  const Locked<Allocations> registry;
  const auto next = registry->live.upper_bound(address);
  if (next != registry->live.end() && address >= next->second.real_address()) return next->second;
  if (next == registry->live.begin()) return std::nullopt;
  const Allocation& before = std::prev(next)->second;
  return address >= before.end() && address < before.end() + before.tail ? std::optional(before) : std::nullopt;
}

std::vector<Allocation> padded_allocations(CUcontext context) {
  std::vector<Allocation> padded;
  const Locked<Allocations> registry;
  for (const auto& [address, allocation] : registry->live) {
    if (allocation.is_padded() && allocation.context == context && allocation.kind != MemoryKind::imported)
      padded.push_back(allocation);
  }
  return padded;
}

uint64_t free_count() { return frees; }

void record_physical(uint64_t handle, const Allocation& memory) { Locked<Allocations>()->physical[handle] = memory; }

std::optional<Allocation> take_physical(uint64_t handle) {
  const auto node = Locked<Allocations>()->physical.extract(handle);
  return node ? std::optional(node.mapped()) : std::nullopt;
}

std::vector<Allocation> live_allocations(const std::function<bool(const Allocation&)>& wanted) {
  std::vector<Allocation> found;
  const Locked<Allocations> registry;
  for (const auto* kind : {&registry->live, &registry->physical}) {
    for (const auto& [key, allocation] : *kind) {
      if (wanted(allocation) && allocation.kind != MemoryKind::imported) found.push_back(allocation);
    }
  }
  return found;
}

void record_peer_access(int from_device, int to_device) { Locked<Allocations>()->peers[from_device].insert(to_device); }

std::set<int> peers_of(int device) { return Locked<Allocations>()->peers[device]; }

}  // namespace cudaguard
