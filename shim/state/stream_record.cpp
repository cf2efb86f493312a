#include "state/stream_record.h"

#include <algorithm>
#include <utility>

namespace cudaguard {
namespace {

// Markers wrap around.
bool is_before(uint32_t mark, uint32_t other) { return mark != 0 && static_cast<int32_t>(other - mark) > 0; }

}  // namespace

StreamRecord::StreamRecord(CUstream stream, int device, std::shared_ptr<MarkerPage> page)
    : stream_(stream), device_(device), page_(std::move(page)), words_(page_ ? page_->take() : nullptr), ring_(16) {
  if (words_ != nullptr) words_->started = words_->finished = 0;
}

StreamRecord::~StreamRecord() {
  if (words_ != nullptr) page_->give_back(words_);
}

uint32_t StreamRecord::mark_start() {
  const uint32_t last = last_mark();
  const uint32_t mark = std::max(last + 1, 1U);
  if (!page_->write(stream_, words_->started, mark)) return last;
  last_mark_.store(mark, std::memory_order_relaxed);
  return mark;
}

void StreamRecord::mark_end(uint32_t mark) {
  if (marks_ends_ && mark != 0) page_->write(stream_, words_->finished, mark);
}

void StreamRecord::drop_oldest() {
  ring_[oldest_].graph.reset();
  oldest_ = index_of(1);
  count_--;
}

Work& StreamRecord::next_slot() {
  // The GPU keeps taking that word's cache line away, so it is read only when room is short.
  if (count_ == ring_.size() && words_ != nullptr) {
    for (const uint32_t started = words_->started; count_ > 0 && is_before(kept(0).mark, started);) drop_oldest();
  }
  if (count_ == kMostKept) drop_oldest();
  if (count_ == ring_.size()) {
    std::ranges::rotate(ring_, ring_.begin() + static_cast<ptrdiff_t>(std::exchange(oldest_, 0)));
    ring_.resize(2 * ring_.size());
  }
  since_sync_++;
  return ring_[index_of(count_++)];
}

void StreamRecord::record_synchronized(Time asked) {
  const std::lock_guard lock(mutex_);
  while (count_ > 0 && kept(0).time <= asked) drop_oldest();
  since_sync_ = 0;
  for (size_t age = 0; age < count_; age++) since_sync_ += kept(age).launches;
  if (count_ == 0) oldest_ = 0;  // the first slots are the likeliest to be in the cache
}

StreamHistory StreamRecord::history() const {
  const std::lock_guard lock(mutex_);
  StreamHistory history{stream_, device_, {}, since_sync_};
  for (size_t age = 0; age < count_; age++) history.work.push_back(kept(age));
  if (words_ != nullptr) {
    history.started = words_->started;
    history.ended = marks_ends_ && history.started != 0 && words_->finished == history.started;
  }
  return history;
}

std::optional<uint32_t> StreamRecord::running_mark() const {
  const std::lock_guard lock(mutex_);
  if (words_ == nullptr || count_ == 0) return std::nullopt;
  const uint32_t started = words_->started;
  return started != 0 && (!marks_ends_ || words_->finished != started) ? std::optional(started) : std::nullopt;
}

}  // namespace cudaguard
