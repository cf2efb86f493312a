// Pinned host words that a stream writes between its launches. They can still be read after the GPU has faulted.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "gpu/pinned_memory.h"

namespace cudaguard {

struct MarkerWords {
  std::atomic<uint32_t> started;
  std::atomic<uint32_t> finished;
};

// The words of the current context's streams.
class MarkerPage {
 public:
  MarkerWords* take();  // null when there are none left
  void give_back(MarkerWords* words);

  // Queues the write behind the stream's earlier work.
  bool write(CUstream stream, const std::atomic<uint32_t>& word, uint32_t value) const;

 private:
  static constexpr size_t kStreams = 2048;

  std::unique_ptr<PinnedMemory> memory_ = PinnedMemory::create(kStreams * sizeof(MarkerWords));
  std::mutex mutex_;
  size_t used_ = 0;
  std::vector<MarkerWords*> spare_;
};

}  // namespace cudaguard
