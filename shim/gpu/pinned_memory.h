// Host memory that the GPU can write. It is our own mapping, not the driver's, so it can still be read after the
// context has faulted or been destroyed.
#pragma once

#include <cuda.h>

#include <memory>

namespace cudaguard {

class PinnedMemory {
 public:
  // Zeroed, and registered with the current context. Null if the driver refuses.
  static std::unique_ptr<PinnedMemory> create(size_t bytes);

  // The same, for whole pages of a shared mapping. They must never be used for anything else.
  static std::unique_ptr<PinnedMemory> pin(void* host, size_t bytes);

  PinnedMemory(void* host, CUdeviceptr device, size_t bytes) : host_(host), device_(device), bytes_(bytes) {}
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();  // only once the context is gone

  [[nodiscard]] void* host() const { return host_; }
  [[nodiscard]] CUdeviceptr device_address(const void* within) const;

 private:
  void* host_;
  CUdeviceptr device_;
  size_t bytes_;
};

}  // namespace cudaguard
