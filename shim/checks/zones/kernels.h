#pragma once

// Deep mode's kernel, loaded into one context, and the slots in which its jobs leave their results.
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "gpu/pinned_memory.h"
#include "kernels/zones.h"
#include "support/lock_ranks.h"

namespace cudaguard {

class ZoneKernels {
 public:
  using Slot = uint32_t;

  // Loads it into the current context, which waits for that context's kernels. Null if this GPU cannot run it.
  static std::shared_ptr<ZoneKernels> load();

  std::optional<Slot> take_slot();
  void give_back(Slot slot);

  // At most kZonesInJob zones.
  bool queue(Slot slot, std::span<const Zone> zones, CUstream stream) const;

  // Runs the job on a stream of our own, and waits. If the GPU has no room for it soon, the job is called off and its
  // slot stays with us. `has_other_work` is asked then: with none, the GPU is only slow, and the wait goes on a while.
  bool run_now(Slot slot, std::span<const Zone> zones, const std::function<bool()>& has_other_work);

  // These two make no CUDA call.
  [[nodiscard]] bool is_finished(Slot slot) const;
  [[nodiscard]] ZoneChange change(Slot slot, size_t zone) const { return result(slot).changes[zone]; }

  // It never waits for the program's streams.
  [[nodiscard]] CUstream own_stream() const { return own_stream_; }

 private:
  [[nodiscard]] JobResult& result(Slot slot) const { return static_cast<JobResult*>(results_->host())[slot]; }
  bool launch(Slot slot, std::span<const Zone> zones, CUstream stream, bool may_be_cancelled) const;
  bool has_abandoned_job();
  bool wait_for(Slot slot, const std::function<bool()>& has_other_work) const;

  CUfunction kernel_ = nullptr;
  CUstream own_stream_ = nullptr;
  std::unique_ptr<PinnedMemory> results_;
  std::atomic<bool> own_stream_is_taken_{false};

  Ranked<std::mutex> mutex_;  // guards what follows
  std::vector<Slot> spare_;
  std::optional<Slot> abandoned_;
};

}  // namespace cudaguard
