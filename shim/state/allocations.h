// The memory that this process has from CUDA, and what it gave back lately.
#pragma once

#include <cuda.h>

#include <functional>
#include <optional>
#include <vector>

#include "stack/stack.h"
#include "support/clock.h"

namespace cudaguard {

enum class MemoryKind { device, managed, pooled, mapped, imported, pinned, registered };

struct Allocation {
  uintptr_t address = 0;
  uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  int device = -1;
  CUcontext context = nullptr;  // null once pooled or mapped memory has outlived it
  const Stack* allocated_at = nullptr;
  const Stack* freed_at = nullptr;
  Time freed{};
  bool freed_with_context = false;

  uint32_t front = 0;  // this and the next: deep mode's red zones
  uint32_t tail = 0;

  [[nodiscard]] bool is_padded() const { return tail != 0; }
  [[nodiscard]] uintptr_t real_address() const { return address - front; }
  [[nodiscard]] uintptr_t end() const { return address + size; }
  [[nodiscard]] bool on_host() const { return kind == MemoryKind::pinned || kind == MemoryKind::registered; }
};

void record_allocation(const Allocation& allocation);

// Call before the free is forwarded: right after it, another thread may get the same address. Takes the allocation
// that starts at `address`, and any more that start within `size`. If the free fails, record them again.
std::vector<Allocation> record_free(uintptr_t address, uint64_t size, const Stack* at);

void record_context_freed(CUcontext context, const Stack* at);

// These find the allocation that contains the address.
std::optional<Allocation> live_allocation_at(uintptr_t address);
std::optional<Allocation> freed_allocation_at(uintptr_t address);

bool any_padded_allocation();
std::optional<Allocation> owner_of_red_zone(uintptr_t address);
std::vector<Allocation> padded_allocations(CUcontext context);

// Changes whenever memory is freed.
uint64_t free_count();

// Virtual memory: physical memory counts as held from its creation until it is mapped or released.
void record_physical(uint64_t handle, const Allocation& memory);
std::optional<Allocation> take_physical(uint64_t handle);

struct SiteUsage {
  const Stack* site = nullptr;
  uint64_t bytes = 0;
  uint64_t count = 0;
};

// Largest first.
std::vector<SiteUsage> usage_by_site(const std::function<bool(const Allocation&)>& wanted);
SiteUsage total_usage(const std::vector<SiteUsage>& sites);

void record_peer_access(int from_device, int to_device);
bool has_peer_access(int from_device, int to_device);

}  // namespace cudaguard
