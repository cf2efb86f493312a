#include "state/markers.h"

#include <sys/mman.h>

#include "gpu/driver.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

constexpr size_t kStreams = 2048;
constexpr size_t kBytes = kStreams * sizeof(MarkerWords);

}  // namespace

// Our own mapping, not the driver's, so that it is still there after the context has been destroyed.
std::shared_ptr<MarkerPage> MarkerPage::create() {
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;

  // In any other mode, pinning memory could break a capture that is under way.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver().exchange_capture_mode(&mode);
  const bool pinned =
      driver().register_host_memory(memory, kBytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  CUdeviceptr device_address = 0;
  const bool mapped = pinned && driver().host_device_pointer(&device_address, memory, 0);
  driver().exchange_capture_mode(&mode);

  if (!pinned) munmap(memory, kBytes);
  return mapped ? std::make_shared<MarkerPage>(static_cast<MarkerWords*>(memory), device_address) : nullptr;
}

MarkerPage::~MarkerPage() { munmap(words_, kBytes); }

MarkerWords* MarkerPage::take() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return used_ < kStreams ? &words_[used_++] : nullptr;
  MarkerWords* words = spare_.back();
  spare_.pop_back();
  return words;
}

void MarkerPage::give_back(MarkerWords* words) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(words);
}

// The default flags include a barrier. Without it the write overtakes the kernel before it.
bool MarkerPage::write(CUstream stream, const std::atomic<uint32_t>& word, uint32_t value) const {
  const CUdeviceptr address = device_address_ + (address_of(&word) - address_of(words_));
  return driver().write_value(stream, address, value, CU_STREAM_WRITE_VALUE_DEFAULT);
}

}  // namespace cudaguard
