#include "state/markers.h"

#include <algorithm>
#include <cstddef>

#include "gpu/driver.h"
#include "record/memory.h"

namespace cudaguard {
namespace {

constinit std::atomic<bool> may_pin_record{true};

// The default flags include a barrier. Without it the write overtakes the kernel before it.
bool write(CUstream stream, CUdeviceptr word, uint32_t value) {
  return driver().write_value(stream, word, value, CU_STREAM_WRITE_VALUE_DEFAULT);
}

}  // namespace

MarkerPool::Slot MarkerPool::take_spare() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return {};
  const Slot slot = spare_.back();
  spare_.pop_back();
  return slot;
}

MarkerPool::Slot MarkerPool::take() {
  if (const Slot slot = take_spare(); slot.words != nullptr) return slot;
  const InContext in(context_);
  constexpr size_t kBytes = kSlotsInPage * sizeof(Words);
  // In the flight record if it can be, so that another process sees how far each stream has got.
  void* shared = may_pin_record ? flight::take_marker_page(kBytes) : nullptr;
  auto page = shared != nullptr ? PinnedMemory::pin(shared, kBytes) : nullptr;
  if (shared != nullptr && !page) may_pin_record = false;
  if (!page) page = PinnedMemory::create(kBytes);
  if (!page) return {};
  auto* words = static_cast<Words*>(page->host());
  const Slot first{words, page->device_address(words)};
  const std::lock_guard lock(mutex_);
  for (size_t index = kSlotsInPage - 1; index > 0; index--) {
    spare_.push_back({&words[index], page->device_address(&words[index])});
  }
  pages_.push_back(std::move(page));
  return first;
}

void MarkerPool::give_back(Slot slot) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(slot);
}

std::unique_ptr<Markers> Markers::create(CUstream stream, std::shared_ptr<MarkerPool> pool) {
  const MarkerPool::Slot slot = pool->take();
  return slot.words != nullptr ? std::make_unique<Markers>(stream, std::move(pool), slot) : nullptr;
}

Markers::Markers(CUstream stream, std::shared_ptr<MarkerPool> pool, MarkerPool::Slot slot)
    : stream_(stream), pool_(std::move(pool)), slot_(slot) {
  slot_.words->started = slot_.words->finished = 0;
}

bool Markers::mark_start() {
  const uint32_t mark = std::max(last_mark() + 1, 1U);
  if (!write(stream_, slot_.address + offsetof(MarkerPool::Words, started), mark)) return false;
  last_mark_.store(mark, std::memory_order_relaxed);
  return true;
}

void Markers::mark_end(uint32_t mark) {
  if (marks_ends_ && mark != 0) write(stream_, slot_.address + offsetof(MarkerPool::Words, finished), mark);
}

}  // namespace cudaguard
