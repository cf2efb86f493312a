// Calls that ask about an allocation or share it. They must not show its red zones.
#include "checks/zones/allocator.h"
#include "checks/zones/hidden_memory.h"
#include "checks/zones/rules.h"
#include "diagnose/failures.h"
#include "evidence/padding.h"

namespace cudaguard {
namespace {

// A handle opens at the driver's base, which is the front zone. Scrambled, it opens only for a peer that knows this.
void scramble(CUipcMemHandle& handle) {
  for (char& byte : handle.reserved) byte = static_cast<char>(~byte);
}

// No allocation starts at 1, so the driver gives the answer that it has for any unknown address.
std::optional<Status> hide_if_guarded(CUdeviceptr& address) {
  if (is_hidden_memory(address)) address = 1;
  return std::nullopt;
}

std::optional<Allocation> padded_allocation_at(uintptr_t address) {
  const auto allocation = any_padded_allocation() ? live_allocation_at(address) : std::nullopt;
  return allocation && allocation->is_padded() ? allocation : std::nullopt;
}

}  // namespace

std::optional<Status> ZoneAllocator::prepare(AddressRange& query) { return hide_if_guarded(*query.address); }

std::optional<Status> ZoneAllocator::prepare(PointerAttributes& query) { return hide_if_guarded(*query.address); }

void PlainAllocator::finish(AddressRange& query, Status& status) {
  const auto allocation = status.ok() ? padded_allocation_at(*query.address) : std::nullopt;
  if (allocation && query.base != nullptr) *query.base = allocation->address;
  if (allocation && query.size != nullptr) *query.size = allocation->size;
}

void PlainAllocator::finish(PointerAttributes& query, Status& status) {
  const auto allocation = status.ok() ? padded_allocation_at(*query.address) : std::nullopt;
  for (size_t index = 0; allocation && index < query.count; index++) {
    const CUpointer_attribute attribute = query.attributes[index];
    void* value = query.values[index];
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<CUdeviceptr*>(value) = allocation->address;
    if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<size_t*>(value) = allocation->size;
  }
}

void ZoneAllocator::finish(ExportMemory& request, Status& status) {
  const auto allocation = status.ok() ? padded_allocation_at(request.address) : std::nullopt;
  if (!allocation || allocation->front == 0) return;
  scramble(*request.handle);
  publish(padded_export(*allocation));
}

bool PlainAllocator::try_again(ImportMemory& import, Status status) {
  if (import.is_padded || is_about_cuda_state(status.code)) return false;
  import.is_padded = true;
  import.bare_code = status.code;
  scramble(*import.handle);
  return true;
}

void PlainAllocator::finish(ImportMemory& import, Status& status) {
  if (!import.is_padded) return;
  if (status.ok()) {
    *import.result += kRedZoneBytes;
  } else {
    status.code = import.bare_code;
  }
}

std::optional<Status> PlainAllocator::prepare(Free& free) {
  if (free.argument == nullptr || free.taken.empty()) return std::nullopt;
  const bool is_right_call = (free.call == FreeCall::close_import) == (free.taken[0].kind == MemoryKind::imported);
  if (is_right_call) *free.argument = free.taken[0].real_address();
  return std::nullopt;
}

void PlainAllocator::finish(Free& free, Status& /*status*/) {
  if (free.argument != nullptr) *free.argument = free.address;
}

}  // namespace cudaguard
