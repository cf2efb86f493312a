// The patches that NVIDIA's Sanitizer API puts in front of a kernel's accesses. Each returns 0, so the access goes
// ahead. A launch that is not being checked has a null job.
#include "access_patches.h"

namespace cudaguard {

PATCH cudaguard_access(void* job, uint64_t pc, void* pointer, uint32_t bytes, uint32_t flags, const void* data) {
  return note_access(job, pc, pointer, bytes, flags, data);
}

PATCH cudaguard_async_copy(void* job, uint64_t pc, void* source, uint32_t /*destination*/, uint32_t bytes) {
  return note_async_copy(job, pc, source, bytes);
}

PATCH cudaguard_bulk_load(void* job, uint64_t pc, uint64_t source, uint32_t /*destination*/, uint32_t /*barrier*/,
                          uint32_t units_and_mask, uint32_t /*is_multicast*/) {
  return note_bulk_load(job, pc, source, units_and_mask);
}

PATCH cudaguard_bulk_store(void* job, uint64_t pc, uint64_t destination, uint32_t /*source*/, uint32_t mask_and_size) {
  if (job != nullptr)
    AccessProbe<GpuMemory>::note_bulk_store(*static_cast<ProbeJob*>(job), pc, destination, mask_and_size,
                                            AccessKind::write);
  return 0;
}

PATCH cudaguard_bulk_reduce(void* job, uint64_t pc, uint64_t destination, uint32_t /*source*/, uint32_t units) {
  return note(job, pc, destination, (units & 0xFFFF) * kBulkUnit, AccessKind::atomic);
}

PATCH cudaguard_tensor_load(void* job, uint64_t /*pc*/, const uint64_t* descriptor) {
  if (job != nullptr)
    AccessProbe<GpuMemory>::note_described_load(*static_cast<ProbeJob*>(job), GpuMemory::latest(*descriptor));
  return 0;
}

PATCH cudaguard_heap(void* job, uint64_t /*pc*/, void* /*block*/, uint64_t /*bytes*/) {
  if (job == nullptr) return 0;
  static_cast<ProbeJob*>(job)->result.used_heap = 1;
  HostNotes& notes = *static_cast<ProbeJob*>(job)->request.host_notes;
  notes.has_result = 1;
  notes.needs_judging = 1;
  return 0;
}

}  // namespace cudaguard
