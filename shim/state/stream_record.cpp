#include "state/stream_record.h"
#include "support/address.h"

#include <algorithm>
#include <utility>

namespace cudaguard {
namespace {

// Markers wrap around.
bool is_before(uint32_t mark, uint32_t other) { return mark != 0 && static_cast<int32_t>(other - mark) > 0; }

}  // namespace

void StreamRecord::adopt_markers(std::unique_ptr<Markers> markers) {
  Markers* none = nullptr;
  if (markers_.compare_exchange_strong(none, markers.get())) std::ignore = markers.release();
}

void StreamRecord::drop_oldest() {
  if (Work& work = ring_[oldest_]; work.graph) std::exchange(work.graph, nullptr)->last_success = work.sequence;
  oldest_ = index_of(1);
  count_--;
}

Work& StreamRecord::next_slot() {
  if (count_ == ring_.size()) {
    // The GPU keeps taking that word's cache line away, so it is read only when room is short.
    if (const Markers* marks = markers()) {
      for (const uint32_t started = marks->started(); count_ > 0 && is_before(kept(0).mark, started);) drop_oldest();
    }
    if (count_ == kMostKept) drop_oldest();
    if (count_ == ring_.size()) {
      std::ranges::rotate(ring_, ring_.begin() + static_cast<ptrdiff_t>(std::exchange(oldest_, 0)));
      ring_.resize(2 * ring_.size());
    }
  }
  // A slot has left the cache by the time the ring comes round.
  const Work& after = ring_[index_of(count_ + 1)];
  prefetch_for_writing(&ring_[index_of(count_ + 2)], sizeof(Work));
  prefetch_for_writing(after.arguments.data(), std::min<size_t>(after.arguments.capacity(), 256));
  return ring_[index_of(count_++)];
}

void StreamRecord::add_wait(StreamPoint point) {
  const std::lock_guard lock(mutex_);
  if (waits_.size() == kMostWaits) waits_.erase(waits_.begin(), waits_.begin() + kMostWaits / 2);
  waits_.push_back({next_sequence(), std::move(point)});
}

void StreamRecord::add_outside_wait() {
  const std::lock_guard lock(mutex_);
  last_outside_wait_ = next_sequence();
}

void StreamRecord::note_seen_idle(Sequence point) {
  const std::lock_guard lock(mutex_);
  seen_idle_ = std::max(seen_idle_, point);
}

bool StreamRecord::may_be_busy() const {
  const std::lock_guard lock(mutex_);
  const Sequence last_work = count_ != 0 ? kept(count_ - 1).sequence : 0;
  const Sequence last_wait = waits_.empty() ? 0 : waits_.back().queued;
  return std::max({last_work, last_wait, last_outside_wait_}) > std::max(retired_, seen_idle_);
}

bool StreamRecord::may_be_held_up() const {
  const std::lock_guard lock(mutex_);
  return since_sync_ != 0 || last_outside_wait_ > retired_;
}

std::vector<StreamPoint> StreamRecord::retire_own(Sequence finished) {
  const std::lock_guard lock(mutex_);
  retired_ = std::max(retired_, finished);
  if (count_ == 0 || kept(0).sequence <= finished) {
    while (count_ > 0 && kept(0).sequence <= finished) drop_oldest();
    since_sync_ = 0;
    for (size_t age = 0; age < count_; age++) since_sync_ += kept(age).launches;
    if (count_ == 0) oldest_ = 0;  // the first slots are the likeliest to be in the cache
  }
  std::vector<StreamPoint> waited_for;
  std::erase_if(waits_, [&](const Wait& wait) {
    if (wait.queued <= finished) waited_for.push_back(wait.point);
    return wait.queued <= finished;
  });
  return waited_for;
}

void StreamRecord::retire(Sequence finished) {
  for (std::vector<StreamPoint> points = retire_own(finished); !points.empty();) {
    const StreamPoint point = std::move(points.back());
    points.pop_back();
    if (const auto stream = point.stream.lock()) {
      std::ranges::move(stream->retire_own(point.sequence), std::back_inserter(points));
    }
  }
}

StreamHistory StreamRecord::history() const {
  const std::lock_guard lock(mutex_);
  StreamHistory history{identity_.handle, identity_.device, {}, {}, since_sync_};
  for (size_t age = 0; age < count_; age++) history.work.push_back(kept(age));
  for (size_t age = count_; age < ring_.size(); age++) {
    if (kept(age).kernel != nullptr) history.earlier.push_back(kept(age));
  }
  if (const Markers* marks = markers()) {
    history.started = marks->started();
    history.ended = marks->has_ended(history.started);
  }
  return history;
}

bool StreamRecord::is_retired(Sequence point) const {
  const std::lock_guard lock(mutex_);
  return retired_ >= point;
}

std::optional<uint32_t> StreamRecord::running_mark() const {
  const std::lock_guard lock(mutex_);
  const Markers* marks = markers();
  if (marks == nullptr || count_ == 0) return std::nullopt;
  const uint32_t started = marks->started();
  return started != 0 && !marks->has_ended(started) ? std::optional(started) : std::nullopt;
}

}  // namespace cudaguard
