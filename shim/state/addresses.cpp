#include "state/addresses.h"

#include "gpu/driver.h"
#include "state/allocations.h"
#include "state/call.h"
#include "state/quarantine.h"
#include "state/startup.h"
#include "state/tensors.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

// Neighbouring mappings are one range to a copy.
uintptr_t end_of_range(const Allocation& block) {
  uintptr_t end = block.end();
  for (auto next = live_allocation_at(end); block.kind == MemoryKind::mapped && next; next = live_allocation_at(end)) {
    end = next->end();
  }
  return end;
}

// A __managed__ variable is in no allocation, and the host can read it.
bool is_known_to_driver(uintptr_t address) {
  unsigned type = 0;
  return may_ask_driver() && driver().pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
}

// Addresses are reused, also by memory that no hook sees: the host's heap, a __device__ array, a graphics buffer.
bool is_now_something_else(const Allocation& freed, const AddressDescription& place) {
  if (place.host_can_read) return true;
  if (!may_ask_driver() || freed.kind == MemoryKind::pooled || quarantined_at(place.address)) return false;
  CUdeviceptr base = 0;
  size_t bytes = 0;
  return driver().address_range(&base, &bytes, place.address);
}

bool was_live(const Allocation& allocation, Sequence as_of) {
  return allocation.freed == 0 || allocation.freed > as_of;
}

}  // namespace

AddressDescription describe_address(uintptr_t address, Sequence as_of) {
  AddressDescription found{address, live_allocation_at(address)};
  if (const auto freed = found.block ? std::nullopt : freed_allocation_at(address)) {
    (was_live(*freed, as_of) ? found.block : found.freed) = freed;
  }
  if (!found.block) {
    found.ends_here = live_allocation_at(address - 1);
    found.host_can_read = host_can_read(address);
    if (found.freed && is_now_something_else(*found.freed, found)) found.freed.reset();
    found.is_shared_with_gpu = found.host_can_read && is_known_to_driver(address);
    return found;
  }
  found.range_end = end_of_range(*found.block);
  const auto tensor = tensor_at(address, as_of);
  if (tensor && was_live(*tensor, as_of)) {
    found.tensor = tensor;
  } else if (const auto before = tensor_at(address - 1, as_of); before && was_live(*before, as_of)) {
    found.ends_here = before;
  } else if (tensor && !tensor->in_graph_pool) {
    found.freed = tensor;
  }
  return found;
}

LaunchMemory describe_arguments(const Work& launch, int device, Sequence as_of) {
  const Device* gpu = known_device(device);
  LaunchMemory memory{{}, device, peers_of(device), gpu != nullptr && gpu->reaches_pageable_memory};
  launch.for_each_possible_address([&](uintptr_t word) {
    if (!memory.addresses.contains(word)) memory.addresses.emplace(word, describe_address(word, as_of));
  });
  return memory;
}

void add_frees_since_capture(LaunchMemory& memory, Sequence captured) {
  for (auto& [address, place] : memory.addresses) {
    const std::optional<Allocation> freed = place.ends_here ? std::nullopt : allocation_freed_since(address, captured);
    const bool is_back =
        freed && place.block && place.block->address == freed->address && place.block->size >= freed->size;
    if (freed && !is_back) place.freed = freed;
  }
}

}  // namespace cudaguard
