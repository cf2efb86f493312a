// The flight recorder of one stream: its work that may not have finished.
#pragma once

#include <mutex>
#include <optional>

#include "state/markers.h"
#include "state/work.h"

namespace cudaguard {

struct StreamHistory {
  CUstream stream = nullptr;
  int device = -1;
  std::vector<Work> work;   // oldest first
  uint64_t since_sync = 0;  // also counts work that is no longer kept
  uint32_t started = 0;     // the last marker that the GPU wrote
  bool ended = false;       // the work behind that marker is known to be over
};

class StreamRecord {
 public:
  // The driver's queue holds about a thousand launches, so the one that faulted is still among these.
  static constexpr size_t kMostKept = 2048;

  StreamRecord(CUstream stream, int device, std::shared_ptr<MarkerPage> page);
  StreamRecord(const StreamRecord&) = delete;
  StreamRecord& operator=(const StreamRecord&) = delete;
  ~StreamRecord();

  [[nodiscard]] bool has_markers() const { return words_ != nullptr; }
  // Two threads' markers and launches could interleave in any order, so only a launch that begins alone may mark.
  bool begin_launch() { return has_markers() && launching_.fetch_add(1, std::memory_order_acquire) == 0; }
  void end_launch() {
    if (has_markers()) launching_.fetch_sub(1, std::memory_order_release);
  }
  // The marker goes before the launch, since one after it would come between a kernel and a programmatic dependent.
  // Work with no marker of its own shares the one before.
  uint32_t mark_start();
  [[nodiscard]] uint32_t last_mark() const { return last_mark_.load(std::memory_order_relaxed); }

  // For the watchdog, which must tell a kernel that runs from an idle stream.
  void mark_end(uint32_t mark);
  void stop_marking_ends() { marks_ends_ = false; }
  [[nodiscard]] bool marks_ends() const { return marks_ends_; }

  // `fill` sets every field of a reused Work, which keeps a launch from allocating.
  template <class Fill>
  void add(const Fill& fill) {
    const std::lock_guard lock(mutex_);
    fill(next_slot());
  }

  // A launch that equals the one before would get the same report, so it needs no marker or entry of its own.
  template <class Equals>
  bool add_if_repeat(Time time, const Equals& equals) {
    const std::lock_guard lock(mutex_);
    if (count_ == 0) return false;
    Work& latest = ring_[index_of(count_ - 1)];
    if (latest.launches == kMostRepeats || latest.mark != last_mark() || !equals(latest)) return false;
    latest.launches++;
    latest.time = time;
    since_sync_++;
    return true;
  }
  // All work from before `asked` has finished.
  void record_synchronized(Time asked);

  [[nodiscard]] StreamHistory history() const;

  // The marker of work that has started and is not known to be over.
  [[nodiscard]] std::optional<uint32_t> running_mark() const;

 private:
  // Bounded, so that a stream that has stuck still shows work behind its marker.
  static constexpr uint32_t kMostRepeats = 16;

  Work& next_slot();
  void drop_oldest();
  // The ring's size is a power of two.
  [[nodiscard]] size_t index_of(size_t age) const { return (oldest_ + age) & (ring_.size() - 1); }
  [[nodiscard]] const Work& kept(size_t age) const { return ring_[index_of(age)]; }

  CUstream stream_;
  int device_;
  std::shared_ptr<MarkerPage> page_;
  MarkerWords* words_;
  std::atomic<int> launching_{0};
  std::atomic<uint32_t> last_mark_{0};
  std::atomic<bool> marks_ends_{true};

  mutable std::mutex mutex_;  // guards what follows, and is never held across a CUDA call
  std::vector<Work> ring_;
  size_t oldest_ = 0;
  size_t count_ = 0;
  uint64_t since_sync_ = 0;
};

}  // namespace cudaguard
