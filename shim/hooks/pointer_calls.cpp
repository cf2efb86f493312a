// Calls that ask about an allocation or share it. In deep mode they must not show its red zones.
#include "gpu/driver.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/verdict.h"
#include "rules/deep.h"
#include "state/guarded_memory.h"

namespace cudaguard {
namespace {

// A handle opens at the driver's base, which is the front zone. Scrambled, it opens only for a peer that knows this.
void scramble(CUipcMemHandle& handle) {
  for (char& byte : handle.reserved) byte = static_cast<char>(~byte);
}

void correct_attribute(CUpointer_attribute attribute, void* value, const Allocation& allocation) {
  if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<CUdeviceptr*>(value) = allocation.address;
  if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<size_t*>(value) = allocation.size;
}

// No allocation starts at 1, so the driver gives the answer that it has for any unknown address.
void hide_if_guarded(Call& call, CUdeviceptr& address) {
  if (is_deep(call) && is_hidden_memory(address)) address = 1;
}

}  // namespace

void on_address_range(Call& call, CUdeviceptr* base, size_t* size, CUdeviceptr& address) {
  hide_if_guarded(call, address);
  const auto allocation = call.forward() ? live_allocation_at(address) : std::nullopt;
  if (!allocation || !allocation->is_padded()) return;
  if (base != nullptr) *base = allocation->address;
  if (size != nullptr) *size = allocation->size;
}

void on_pointer_attributes(Call& call, size_t count, const CUpointer_attribute* attributes, void* const* values,
                           CUdeviceptr& address) {
  hide_if_guarded(call, address);
  if (!call.forward() || !any_padded_allocation()) return;
  const auto allocation = live_allocation_at(address);
  for (size_t index = 0; allocation && allocation->is_padded() && index < count; index++) {
    correct_attribute(attributes[index], values[index], *allocation);
  }
}

void on_export(Call& call, CUipcMemHandle* handle, CUdeviceptr address) {
  const auto allocation = call.forward() ? live_allocation_at(address) : std::nullopt;
  if (!allocation || allocation->front == 0) return;
  scramble(*handle);
  publish(padded_export(*allocation));
}

void on_import(Call& call, CUdeviceptr* result, CUipcMemHandle& handle) {
  const bool padded = !call.forward() && !call.is_observed() && !is_ambient(call.code());
  if (padded) {
    const int bare_verdict = call.code();
    scramble(handle);
    if (!call.forward_again()) return call.answer(bare_verdict);
  }
  Allocation imported{0, 0, MemoryKind::imported, current_device(), current_context(), capture_history_stack()};
  if (CUdeviceptr base = 0; !call.forward() || !driver().address_range(&base, &imported.size, *result)) return;
  if (padded) {
    imported.front = imported.tail = kRedZoneBytes;
    imported.size -= 2 * kRedZoneBytes;
    *result += kRedZoneBytes;
  }
  imported.address = *result;
  record_allocation(imported);
}

}  // namespace cudaguard
