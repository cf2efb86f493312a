#include "checks/zones/kernels.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "gpu/embedded_code.h"
#include "support/clock.h"

EMBED_KERNELS(zones)

namespace cudaguard {
namespace {

using namespace std::chrono_literals;

constexpr auto kUsualTime = 200us;
constexpr auto kPatienceBesideWork = 50ms;
constexpr auto kPatience = 2s;

}  // namespace

std::shared_ptr<ZoneKernels> ZoneKernels::load() {
  constexpr int kHighestPriority = -100;  // the driver takes the nearest that it has
  const RelaxedCapture relaxed;
  auto kernels = std::make_shared<ZoneKernels>();
  CUmodule module = nullptr;
  const bool loaded =
      load_embedded_zones(&module) && driver().module_function(&kernels->kernel_, module, "cudaguard_zones") &&
      driver().create_stream_with_priority(&kernels->own_stream_, CU_STREAM_NON_BLOCKING, kHighestPriority);
  if (loaded) kernels->results_ = PinnedMemory::create(kJobSlots * sizeof(JobResult));
  for (Slot slot = 0; slot < kJobSlots; slot++) kernels->spare_.push_back(slot);
  return kernels->results_ ? kernels : nullptr;
}

std::optional<ZoneKernels::Slot> ZoneKernels::take_slot() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) return std::nullopt;
  const Slot slot = spare_.back();
  spare_.pop_back();
  result(slot) = {};
  return slot;
}

void ZoneKernels::give_back(Slot slot) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(slot);
}

bool ZoneKernels::launch(Slot slot, std::span<const Zone> zones, CUstream stream, bool may_be_cancelled) const {
  constexpr unsigned kThreads = 256;
  constexpr uint64_t kBytesPerBlock = 256 << 10;
  constexpr uint64_t kMostBlocksPerZone = 512;
  ZoneJob job{{}, reinterpret_cast<JobResult*>(results_->device_address(&result(slot))), slot, may_be_cancelled};
  std::ranges::copy(zones, job.zones);
  const uint64_t largest = std::ranges::max(zones, {}, &Zone::size).size;
  const uint64_t shares = std::min(largest / kBytesPerBlock + 1, kMostBlocksPerZone);
  void* argument = &job;
  return driver().launch(kernel_, zones.size(), shares, 1, kThreads, 1, 1, 0, stream, &argument, nullptr);
}

bool ZoneKernels::queue(Slot slot, std::span<const Zone> zones, CUstream stream) const {
  return launch(slot, zones, stream, false);
}

bool ZoneKernels::is_finished(Slot slot) const {
  return std::atomic_ref(result(slot).finished).load(std::memory_order_acquire) != 0;
}

bool ZoneKernels::has_abandoned_job() {
  const std::lock_guard lock(mutex_);
  if (abandoned_ && is_finished(*abandoned_)) spare_.push_back(*std::exchange(abandoned_, std::nullopt));
  return abandoned_.has_value();
}

bool ZoneKernels::wait_for(Slot slot, const std::function<bool()>& has_other_work) const {
  bool is_cancelled = false;
  for (const Time start = now(); !is_finished(slot);) {
    const auto waited = now() - start;
    if (waited < kUsualTime) continue;
    // A context that has faulted runs nothing.
    const CUresult state = driver().query_stream.result(own_stream_);
    if (state != CUDA_SUCCESS && state != CUDA_ERROR_NOT_READY) return false;
    std::this_thread::yield();
    // One that has started will end by itself.
    if (waited < kPatienceBesideWork || std::atomic_ref(result(slot).started) != 0) continue;
    if (waited < kPatience && !has_other_work()) continue;
    is_cancelled = true;
    std::atomic_ref(result(slot).cancelled) = 1;
    if (std::atomic_ref(result(slot).started) == 0) return false;
  }
  return !is_cancelled;
}

// One at a time: a second job behind one that waits would hold up the streams that share our connection to the GPU.
bool ZoneKernels::run_now(Slot slot, std::span<const Zone> zones, const std::function<bool()>& has_other_work) {
  const RelaxedCapture relaxed;
  while (own_stream_is_taken_.exchange(true)) std::this_thread::yield();
  const bool is_queued = !has_abandoned_job() && launch(slot, zones, own_stream_, true);
  const bool is_done = is_queued && wait_for(slot, has_other_work);
  if (!is_queued) {
    give_back(slot);
  } else if (!is_done) {
    const std::lock_guard lock(mutex_);
    abandoned_ = slot;
  }
  own_stream_is_taken_ = false;
  return is_done;
}

}  // namespace cudaguard
