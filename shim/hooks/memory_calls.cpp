#include "gpu/driver.h"
#include "hooks/handlers.h"
#include "hooks/held.h"
#include "hooks/recording.h"
#include "hooks/verdict.h"

namespace cudaguard {
namespace {

void explain_allocation(Call& call, uint64_t bytes, bool on_host, int device) {
  if (!call.refused()) return;
  if (auto wrapped = check_size(bytes)) return call.explain(std::move(wrapped));
  if (call.code() == CUDA_ERROR_OUT_OF_MEMORY) call.explain(explain_shortage(bytes, on_host, device, true));
}

Allocation new_allocation(MemoryKind kind, uintptr_t address, uint64_t bytes) {
  const bool outlives_context = kind == MemoryKind::pooled || kind == MemoryKind::mapped;
  return {
      address, bytes, kind, current_device(), outlives_context ? nullptr : current_context(), capture_history_stack()};
}

}  // namespace

void on_allocate(Call& call, MemoryKind kind, const void* result, size_t bytes) {
  const bool on_host = kind == MemoryKind::pinned || kind == MemoryKind::registered;
  if (!call.forward()) return explain_allocation(call, bytes, on_host, current_device());
  if (!on_host) drop_held_retry();
  record_allocation(new_allocation(kind, address_of(written_handle(result)), bytes));
}

void on_allocate_pitch(Call& call, const CUdeviceptr* result, const size_t* pitch, size_t width, size_t rows) {
  on_allocate(call, MemoryKind::device, result, (call.forward() ? *pitch : width) * rows);
}

// In a capture these only add nodes: the memory belongs to the graph, and comes and goes with each replay.
void on_allocate_async(Call& call, const CUdeviceptr* result, size_t bytes, CUstream stream) {
  if (on_handle_use(call, {stream}) && !capture_of(named_stream(call, stream))) {
    on_allocate(call, MemoryKind::pooled, result, bytes);
  }
}

void on_free_async(Call& call, CUdeviceptr address, CUstream stream) {
  if (on_handle_use(call, {stream}) && !capture_of(named_stream(call, stream)))
    on_free(call, FreeCall::device, address);
}

void on_create_physical(Call& call, const CUmemGenericAllocationHandle* handle, size_t bytes,
                        const CUmemAllocationProp* place) {
  if (place == nullptr) return;
  const bool on_host = place->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
  on_location(call, place->location);
  if (!call.forward()) return explain_allocation(call, bytes, on_host, place->location.id);
  drop_held_retry();
  Allocation memory = new_allocation(MemoryKind::mapped, 0, bytes);
  memory.device = on_host ? -1 : place->location.id;
  record_physical(*handle, memory);
}

void on_map(Call& call, CUdeviceptr address, size_t bytes, CUmemGenericAllocationHandle handle) {
  if (!call.forward()) return;
  Allocation range = new_allocation(MemoryKind::mapped, address, bytes);
  // A second mapping, or one of another process's memory, takes no more of the GPU.
  range.device = take_physical(handle).value_or(Allocation{}).device;
  record_allocation(range);
}

void on_import(Call& call, const CUdeviceptr* result) {
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (call.forward() && driver().address_range(&base, &bytes, *result)) {
    record_allocation(new_allocation(MemoryKind::imported, base, bytes));
  }
}

void on_free(Call& call, FreeCall kind, uintptr_t address, size_t bytes) {
  if (address == 0) return;
  const std::vector<Allocation> taken = record_free(address, bytes, capture_history_stack());
  if (call.forward_waiting()) return;
  for (const Allocation& allocation : taken) record_allocation(allocation);
  if (call.refused()) call.explain(explain_free(address, kind));
}

// PyTorch asks this to word its own message, once its last retry has failed.
void on_memory_info(Call& call) {
  call.forward();
  release_held_retry();
}

}  // namespace cudaguard
