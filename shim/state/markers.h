// Pinned host words that a stream writes between its launches. They can still be read after the GPU has faulted.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/pinned_memory.h"
#include "support/lock_ranks.h"

namespace cudaguard {

// The pinned words of one context. It grows by a page when all are taken.
class MarkerPool {
 public:
  struct Words {
    std::atomic<uint32_t> started;
    std::atomic<uint32_t> finished;
  };
  struct Slot {
    Words* words = nullptr;
    CUdeviceptr address = 0;
  };

  explicit MarkerPool(CUcontext context) : context_(context) {}

  Slot take();  // with no words if the driver pins no more
  void give_back(Slot slot);

 private:
  static constexpr size_t kSlotsInPage = 2048;

  Slot take_spare();

  CUcontext context_;
  Ranked<std::mutex> mutex_;
  std::vector<std::unique_ptr<PinnedMemory>> pages_;
  std::vector<Slot> spare_;
};

// The markers of one stream.
class Markers {
 public:
  // Null if there is no slot to be had.
  static std::unique_ptr<Markers> create(CUstream stream, std::shared_ptr<MarkerPool> pool);

  Markers(CUstream stream, std::shared_ptr<MarkerPool> pool, MarkerPool::Slot slot);
  Markers(const Markers&) = delete;
  Markers& operator=(const Markers&) = delete;
  ~Markers() { pool_->give_back(slot_); }

  // Two threads' markers and launches could interleave in any order, so only a launch that begins alone may mark.
  bool begin_launch() { return launching_.fetch_add(1, std::memory_order_acquire) == 0; }
  void end_launch() { launching_.fetch_sub(1, std::memory_order_release); }

  // The marker goes before the launch, since one after it would come between a kernel and a programmatic dependent.
  // False if the driver refuses.
  bool mark_start();

  // Whether a plain kernel may go without a marker, since it follows only a few others of its kind.
  bool joins_shared_run() { return shared_run_ != 0 && shared_run_++ < kLongestSharedRun; }
  void begin_shared_run() { shared_run_ = 1; }
  void end_shared_run() { shared_run_ = 0; }
  // Work with no marker of its own shares the one before.
  [[nodiscard]] uint32_t last_mark() const { return last_mark_.load(std::memory_order_relaxed); }

  // For the watchdog, which must tell a kernel that runs from an idle stream.
  void mark_end(uint32_t mark);
  void stop_marking_ends() { marks_ends_ = false; }
  [[nodiscard]] bool marks_ends() const { return marks_ends_; }

  [[nodiscard]] const MarkerPool::Words* words() const { return slot_.words; }

  // The last marker that the GPU wrote.
  [[nodiscard]] uint32_t started() const { return slot_.words->started; }
  [[nodiscard]] bool has_ended(uint32_t mark) const {
    return marks_ends_ && mark != 0 && slot_.words->finished == mark;
  }

 private:
  static constexpr int kLongestSharedRun = 8;

  CUstream stream_;
  std::shared_ptr<MarkerPool> pool_;
  MarkerPool::Slot slot_;
  std::atomic<int> launching_{0};
  int shared_run_ = 0;  // only a launch that began alone touches it
  std::atomic<uint32_t> last_mark_{0};
  std::atomic<bool> marks_ends_{true};
};

}  // namespace cudaguard
