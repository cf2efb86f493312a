#include "gpu/pinned_memory.h"

#include <sys/mman.h>

#include <tuple>

#include "gpu/driver.h"
#include "support/address.h"

namespace cudaguard {

std::unique_ptr<PinnedMemory> PinnedMemory::create(size_t bytes) {
  // Shared, so that a fork cannot move the pages away from under the GPU.
  void* host = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (host == MAP_FAILED) return nullptr;
  auto pinned = pin(host, bytes);
  if (!pinned) munmap(host, bytes);
  return pinned;
}

std::unique_ptr<PinnedMemory> PinnedMemory::pin(void* host, size_t bytes) {
  const RelaxedCapture relaxed;
  CUdeviceptr device = 0;
  const bool is_pinned =
      driver().register_host_memory(host, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) &&
      driver().host_device_pointer(&device, host, 0);
  return is_pinned ? std::make_unique<PinnedMemory>(host, device, bytes) : nullptr;
}

// The driver may still have the range registered, and would refuse whatever memory came to lie there next.
PinnedMemory::~PinnedMemory() {
  std::ignore = mmap(host_, bytes_, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

CUdeviceptr PinnedMemory::device_address(const void* within) const {
  return device_ + (address_of(within) - address_of(host_));
}

}  // namespace cudaguard
