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

  // Brackets a launch. The marker goes before the launch, since one after it would come between a kernel and a
  // programmatic dependent. Work with no marker of its own shares the one before.
  uint32_t begin_launch(bool may_mark);
  void end_launch() { launching_.fetch_sub(1, std::memory_order_release); }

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

  // All work from before `asked` has finished.
  void record_synchronized(Time asked);

  [[nodiscard]] StreamHistory history() const;

  // The marker of work that has started and is not known to be over.
  [[nodiscard]] std::optional<uint32_t> running_mark() const;

 private:
  Work& next_slot();
  void drop_oldest();
  [[nodiscard]] const Work& kept(size_t age) const { return ring_[(oldest_ + age) % ring_.size()]; }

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
