#include "gpu/driver.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/held.h"
#include "hooks/recording.h"
#include "hooks/verdict.h"
#include "state/guarded_memory.h"

namespace cudaguard {
namespace {

// A pointer from a pool that is shared, or on the host, must stay as the driver made it. Which pool an allocation
// comes from is not tracked, so one such pool ends the padding of all.
std::atomic<bool> pools_may_be_padded{true};

void explain_allocation(Call& call, uint64_t bytes, bool on_host, int device) {
  if (!call.refused()) return;
  if (auto wrapped = check_size(bytes)) return call.explain(std::move(wrapped));
  if (call.code() == CUDA_ERROR_OUT_OF_MEMORY) call.explain(explain_shortage(bytes, on_host, device, true));
}

Allocation new_allocation(MemoryKind kind, uintptr_t address, uint64_t bytes) {
  return {address, bytes, kind, current_device(), current_context(), capture_history_stack()};
}

void conclude_allocation(Call& call, MemoryKind kind, CUdeviceptr* result, size_t bytes, bool padded, CUstream stream) {
  if (!padded) return on_allocate(call, kind, result, bytes);
  drop_held_retry();
  Allocation allocation = new_allocation(kind, *result, bytes);
  lay_out_zones(allocation, stream);
  record_allocation(allocation);
  *result = allocation.address;
}

void free_memory(Call& call, FreeCall kind, uintptr_t address, size_t bytes, CUdeviceptr* argument, CUstream stream) {
  if (address == 0) return;
  const std::vector<Allocation> taken = record_free(address, bytes, capture_history_stack());
  if (argument != nullptr && taken.empty() && is_deep(call) && is_hidden_memory(address)) {
    call.answer(CUDA_ERROR_INVALID_VALUE);
  } else if (argument != nullptr && !taken.empty() && taken[0].is_padded() && !call.is_observed()) {
    const bool right_call = (kind == FreeCall::close_import) == (taken[0].kind == MemoryKind::imported);
    if (right_call) free_padded(call, *argument, taken[0], stream);
  }
  if (call.forward_waiting()) return;
  for (const Allocation& allocation : taken) record_allocation(allocation);
  if (call.refused()) call.explain(explain_free(address, kind));
}

}  // namespace

void on_allocate(Call& call, MemoryKind kind, const void* result, size_t bytes) {
  const bool on_host = kind == MemoryKind::pinned || kind == MemoryKind::registered;
  if (!call.forward()) return explain_allocation(call, bytes, on_host, current_device());
  if (!on_host) drop_held_retry();
  record_allocation(new_allocation(kind, address_of(written_handle(result)), bytes));
}

void on_allocate_device(Call& call, CUdeviceptr* result, size_t& bytes) {
  const bool padded = is_deep(call) && forward_padded(call, bytes, 2 * kRedZoneBytes);
  conclude_allocation(call, MemoryKind::device, result, bytes, padded, nullptr);
}

// Asking for more rows leaves the pitch as it would have been.
void on_allocate_pitch(Call& call, CUdeviceptr* result, const size_t* pitch, size_t width, size_t& rows) {
  const bool padded = is_deep(call) && width != 0 && forward_padded(call, rows, (2 * kRedZoneBytes - 1) / width + 1);
  conclude_allocation(call, MemoryKind::device, result, (call.forward() ? *pitch : width) * rows, padded, nullptr);
}

// In a capture these only add nodes: the memory belongs to the graph, and comes and goes with each replay.
void on_allocate_async(Call& call, CUdeviceptr* result, size_t& bytes, CUstream stream) {
  stream = named_stream(call, stream);
  if (!on_handle_use(call, {stream}) || capture_of(stream)) return;
  const auto known = is_deep(call) ? find_handle(stream) : std::nullopt;
  const bool can_fill = pools_may_be_padded && (!known || known->context == current_context());
  const bool padded = is_deep(call) && can_fill && forward_padded(call, bytes, 2 * kRedZoneBytes);
  conclude_allocation(call, MemoryKind::pooled, result, bytes, padded, stream);
}

void on_create_pool(Call& call, const CUmemPoolProps* properties) {
  if (properties == nullptr) return;
  on_location(call, properties->location);
  if (properties->handleTypes != CU_MEM_HANDLE_TYPE_NONE || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE) {
    pools_may_be_padded = false;
  }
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

void on_free(Call& call, FreeCall kind, uintptr_t address, size_t bytes) {
  free_memory(call, kind, address, bytes, nullptr, nullptr);
}

void on_free_device(Call& call, FreeCall kind, CUdeviceptr& address) {
  free_memory(call, kind, address, 1, &address, nullptr);
}

void on_free_async(Call& call, CUdeviceptr& address, CUstream stream) {
  stream = named_stream(call, stream);
  if (on_handle_use(call, {stream}) && !capture_of(stream))
    free_memory(call, FreeCall::device, address, 1, &address, stream);
}

void on_memory_info(Call& call, size_t* free) {
  if (call.forward() && is_deep(call) && free != nullptr) *free += quarantined_bytes(current_device());
  // PyTorch asks this to word its own message, once its last retry has failed.
  release_held_retry();
}

}  // namespace cudaguard
