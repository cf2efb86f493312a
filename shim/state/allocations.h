// The memory that this process has from CUDA, and what it gave back lately.
#pragma once

#include <atomic>
#include <functional>
#include <set>

#include "evidence/allocation.h"

namespace cudaguard {

void record_allocation(const Allocation& allocation);

// Call before the free is forwarded: right after it, another thread may get the same address. Takes the allocation
// that starts at `address`, and any more that start within `size`. If the free fails, record them again.
std::vector<Allocation> record_free(uintptr_t address, uint64_t size, const Stack* at, CUstream on = nullptr);

void record_context_freed(CUcontext context, const Stack* at);

// Something that is no allocation of the program's now has these addresses.
void forget_freed(uintptr_t address, uint64_t size);

// These find the allocation that contains the address.
std::optional<Allocation> live_allocation_at(uintptr_t address);
std::optional<Allocation> freed_allocation_at(uintptr_t address);

// The one that held the address at that point and has been freed since, whatever is there now.
std::optional<Allocation> allocation_freed_since(uintptr_t address, Sequence point);

bool any_padded_allocation();
std::optional<Allocation> owner_of_red_zone(uintptr_t address);
std::vector<Allocation> padded_allocations(CUcontext context);

// Changes whenever memory is freed.
uint64_t free_count();

// Virtual memory: physical memory counts as held from its creation until it is mapped or released.
void record_physical(uint64_t handle, const Allocation& memory);
std::optional<Allocation> take_physical(uint64_t handle);

// Without imports, and with physical memory that is not mapped, whose address is zero.
std::vector<Allocation> live_allocations(const std::function<bool(const Allocation&)>& wanted);

void record_peer_access(int from_device, int to_device);
std::set<int> peers_of(int device);  // those whose memory it can reach

inline constinit std::atomic<uintptr_t> lowest_cuda_address{UINTPTR_MAX};
inline constinit std::atomic<uintptr_t> highest_cuda_address{0};

// False if no allocation has ever been there. Most words of a kernel's arguments need no other test.
inline bool is_among_cuda_memory(uintptr_t address) {
  return address >= lowest_cuda_address.load(std::memory_order_relaxed) &&
         address <= highest_cuda_address.load(std::memory_order_relaxed);
}

}  // namespace cudaguard
