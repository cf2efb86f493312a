#include "checks/tracking/tracking.h"
#include "diagnose/postponed.h"
#include "evidence/padding.h"
#include "gpu/driver.h"
#include "state/allocations.h"

namespace cudaguard {
namespace {

Allocation new_allocation(MemoryKind kind, uintptr_t address, uint64_t bytes) {
  return {address, bytes, kind, current_device(), current_context(), capture_history_stack(), nullptr, next_sequence()};
}

}  // namespace

// In a capture this only adds a node: the memory belongs to the graph, and comes and goes with each replay.
void Tracking::after(const Allocate& request, Status status) {
  if (!status.ok()) return;
  if (request.is_captured) return forget_freed(request.address(), request.bytes());
  if (!request.on_host()) {
    drop_postponed_retry();
    note_pool_has_memory();
  }
  Allocation allocation = new_allocation(request.kind, request.address(), request.bytes());
  if (request.stream != nullptr) {
    allocation.context = request.stream->identity().context;
    allocation.device = request.stream->identity().device;
  }
  allocation.pool = request.pool;
  allocation.front = request.front;
  allocation.tail = request.tail;
  record_allocation(allocation);
}

void Tracking::after(const CreatePhysical& request, Status status) {
  if (!status.ok()) return;
  drop_postponed_retry();
  const CUmemLocation location = request.place->location;
  Allocation memory = new_allocation(MemoryKind::mapped, 0, request.bytes);
  memory.device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : -1;
  record_physical(*request.handle, memory);
}

void Tracking::before(const ReleasePhysical& release) { take_physical(release.handle); }

void Tracking::after(const MapMemory& map, Status status) {
  if (!status.ok()) return;
  Allocation range = new_allocation(MemoryKind::mapped, map.address, map.bytes);
  // A second mapping, or one of another process's memory, takes no more of the GPU.
  range.device = take_physical(map.handle).value_or(Allocation{}).device;
  record_allocation(range);
}

void Tracking::before(Free& free) {
  if (free.address == 0 || free.is_captured || free.destroyed_handle != nullptr) return;
  free.taken =
      record_free(free.address, free.bytes, free.stack != nullptr ? free.stack : capture_history_stack(), free.handle);
}

void Tracking::after(const Free& free, Status status) {
  if (status.ok()) return;
  for (const Allocation& allocation : free.taken) record_allocation(allocation);
}

// PyTorch asks this to word its own message, once its last retry has failed.
void Tracking::after(const MemoryInfo& /*query*/, Status /*status*/) { report_postponed_retry(); }

void Tracking::after(const ImportMemory& import, Status status) {
  if (!status.ok()) return;
  Allocation imported = new_allocation(MemoryKind::imported, *import.result, 0);
  if (CUdeviceptr base = 0; !driver().address_range(&base, &imported.size, imported.address)) return;
  if (import.is_padded) {
    imported.front = imported.tail = kRedZoneBytes;
    imported.size -= 2 * kRedZoneBytes;
  }
  record_allocation(imported);
}

}  // namespace cudaguard
