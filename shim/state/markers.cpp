#include "state/markers.h"

#include "gpu/driver.h"

namespace cudaguard {

MarkerWords* MarkerPage::take() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty())
    return memory_ && used_ < kStreams ? static_cast<MarkerWords*>(memory_->host()) + used_++ : nullptr;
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
  return driver().write_value(stream, memory_->device_address(&word), value, CU_STREAM_WRITE_VALUE_DEFAULT);
}

}  // namespace cudaguard
