// Pinned host words that a stream writes between its launches. They can still be read after the GPU has faulted.
#pragma once

#include <cuda.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace cudaguard {

struct MarkerWords {
  std::atomic<uint32_t> started;
  std::atomic<uint32_t> finished;
};

// The words of one context's streams.
class MarkerPage {
 public:
  // Registers the page with the current context. Null if the driver refuses.
  static std::shared_ptr<MarkerPage> create();

  MarkerPage(MarkerWords* words, CUdeviceptr device_address) : words_(words), device_address_(device_address) {}
  MarkerPage(const MarkerPage&) = delete;
  MarkerPage& operator=(const MarkerPage&) = delete;
  ~MarkerPage();  // only once the context is gone

  MarkerWords* take();  // null when all are taken
  void give_back(MarkerWords* words);

  // Queues the write behind the stream's earlier work.
  bool write(CUstream stream, const std::atomic<uint32_t>& word, uint32_t value) const;

 private:
  MarkerWords* words_;
  CUdeviceptr device_address_;
  std::mutex mutex_;
  size_t used_ = 0;
  std::vector<MarkerWords*> spare_;
};

}  // namespace cudaguard
