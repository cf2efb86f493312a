// The flight recorder of one stream: its work that may not have finished.
#pragma once

#include <mutex>
#include <optional>

#include "evidence/work.h"
#include "state/markers.h"
#include "state/sequence.h"
#include "support/brief_lock.h"
#include "support/lock_ranks.h"

namespace cudaguard {

struct StreamIdentity {
  CUstream handle = nullptr;  // CU_STREAM_LEGACY or CU_STREAM_PER_THREAD for a default stream, never null
  CUcontext context = nullptr;
  int device = -1;
  unsigned flags = CU_STREAM_DEFAULT;
  uint32_t number = 0;  // no other live stream has it, but a later one will, whatever handle that gets

  // Whether it and the legacy stream wait for each other.
  [[nodiscard]] bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }
};

class StreamRecord;

// A stream's work up to a place in the sequence, which is what an event stands for.
struct StreamPoint {
  std::weak_ptr<StreamRecord> stream;
  Sequence sequence = 0;
};

class StreamRecord : public std::enable_shared_from_this<StreamRecord> {
 public:
  // The driver's longest queue holds no more, so the launch that faulted is still among these.
  static constexpr size_t kMostKept = 4096;

  explicit StreamRecord(const StreamIdentity& identity) : identity_(identity), ring_(16) {}
  StreamRecord(const StreamRecord&) = delete;
  StreamRecord& operator=(const StreamRecord&) = delete;
  ~StreamRecord() { delete markers_; }

  [[nodiscard]] const StreamIdentity& identity() const { return identity_; }

  // Counts the guard's uses of the handle outside the program's calls on the stream. Its destruction waits for those.
  [[nodiscard]] std::atomic<int>& handle_uses() const { return handle_uses_; }

  // Null until the first launch that is marked.
  [[nodiscard]] Markers* markers() const { return markers_.load(std::memory_order_acquire); }
  void adopt_markers(std::unique_ptr<Markers> markers);

  // `fill` sets every field of a reused Work but its sequence, which keeps a launch from allocating.
  template <class Fill>
  void add(const Fill& fill) {
    const std::lock_guard lock(mutex_);
    const Sequence sequence = next_sequence();  // first, since it waits for earlier writes
    Work& work = next_slot();
    fill(work);
    work.sequence = sequence;
    since_sync_ += work.launches;
  }

  // A launch that equals the one before would get the same report, so it needs no marker or entry of its own.
  template <class Equals>
  bool add_if_repeat(uint32_t mark, const Equals& equals) {
    const std::lock_guard lock(mutex_);
    if (count_ == 0) return false;
    Work& latest = ring_[index_of(count_ - 1)];
    if (latest.launches == kMostRepeats || latest.mark != mark || !equals(latest)) return false;
    latest.launches++;
    latest.sequence = next_sequence();
    since_sync_++;
    return true;
  }

  // Its later work waits for that point of another stream.
  void add_wait(StreamPoint point);

  // It waits for something that the host or another process may hold back, such as a word in memory.
  void add_outside_wait();

  // All of its work up to there is over. Unlike `retire`, this is for `may_be_busy` alone.
  void note_seen_idle(Sequence point);

  [[nodiscard]] bool may_be_busy() const;

  // It has a kernel or an outside wait that is not known to be over. Copies end by themselves.
  [[nodiscard]] bool may_be_held_up() const;

  // All of its work up to `finished` is over, and so is all that this work waited for.
  void retire(Sequence finished);

  [[nodiscard]] StreamHistory history() const;

  // Whether all of its work up to there is known to be over.
  [[nodiscard]] bool is_retired(Sequence point) const;

  // The marker of work that has started and is not known to be over.
  [[nodiscard]] std::optional<uint32_t> running_mark() const;

 private:
  // Bounded, so that a stream that has stuck still shows work behind its marker.
  static constexpr uint32_t kMostRepeats = 16;
  static constexpr size_t kMostWaits = 64;

  struct Wait {
    Sequence queued;
    StreamPoint point;
  };

  Work& next_slot();
  void drop_oldest();
  std::vector<StreamPoint> retire_own(Sequence finished);
  // The ring's size is a power of two.
  [[nodiscard]] size_t index_of(size_t age) const { return (oldest_ + age) & (ring_.size() - 1); }
  [[nodiscard]] const Work& kept(size_t age) const { return ring_[index_of(age)]; }

  StreamIdentity identity_;
  std::atomic<Markers*> markers_{nullptr};

  mutable Ranked<BriefLock> mutex_;  // guards what follows
  std::vector<Work> ring_;
  size_t oldest_ = 0;
  size_t count_ = 0;
  uint64_t since_sync_ = 0;
  Sequence retired_ = 0;
  Sequence seen_idle_ = 0;
  Sequence last_outside_wait_ = 0;
  std::vector<Wait> waits_;

  mutable std::atomic<int> handle_uses_{0};
};

}  // namespace cudaguard
