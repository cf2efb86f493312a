#include "instrument/probe_set.h"

#include <algorithm>

#include "gpu/driver.h"
#include "gpu/pinned_memory.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Kinds = std::vector<const ProbeKind*>;

class DriversLink : public GpuLink {
 public:
  explicit DriversLink(CUstream stream) : stream_(stream) {}

  Pinned pin(size_t bytes) override {
    const auto& memory = pinned_.emplace_back(PinnedMemory::create(bytes));
    return memory ? Pinned{memory->host(), memory->device_address(memory->host())} : Pinned{};
  }
  bool clear(CUdeviceptr start, size_t bytes, CUstream stream) override {
    return set_(start, 0, bytes, stream != nullptr ? stream : stream_);
  }
  bool copy(uintptr_t to, uintptr_t from, size_t bytes, CUstream stream) override {
    return copy_(to, from, bytes, stream != nullptr ? stream : stream_);
  }
  bool wait() override { return driver().synchronize_stream(stream_); }

 private:
  DriverFunction<PFN_cuMemsetD8Async_v3020> set_{"cuMemsetD8Async"};
  DriverFunction<PFN_cuMemcpyAsync_v4000> copy_{"cuMemcpyAsync"};
  CUstream stream_;
  std::vector<std::unique_ptr<PinnedMemory>> pinned_;
};

}  // namespace

void add_probe(const ProbeKind& kind) {
  if (const Locked<Kinds> kinds; std::ranges::count(*kinds, &kind) == 0) kinds->push_back(&kind);
}

Kinds probe_kinds() { return *Locked<Kinds>(); }

ProbeSet::ProbeSet(std::unique_ptr<GpuLink> gpu, std::span<const ProbeKind* const> kinds) : gpu_(std::move(gpu)) {
  for (const ProbeKind* kind : kinds) probes_.push_back(kind->make(*gpu_));
}

std::shared_ptr<ProbeSet> ProbeSet::create() {
  CUstream stream = nullptr;
  if (!driver().create_stream(&stream, CU_STREAM_NON_BLOCKING)) return nullptr;
  const auto set = std::make_shared<ProbeSet>(std::make_unique<DriversLink>(stream), probe_kinds());
  const bool is_whole = std::ranges::all_of(set->probes_, [](const auto& probe) { return probe != nullptr; });
  return is_whole && driver().allocate(&set->own_job_, set->job_bytes()) ? set : nullptr;
}

size_t ProbeSet::job_bytes(size_t buffers) const {
  size_t bytes = 0;
  for (const auto& probe : probes_) bytes = std::max(bytes, probe->end_of_job(buffers));
  return kRoomBeforeJob + bytes;
}

bool ProbeSet::prepare(std::span<const Subject> subjects, CUstream of_launch) {
  return std::ranges::all_of(probes_, [&](const auto& probe) {
    probe->expect(subjects);
    return std::ranges::all_of(subjects, [&](const Subject& each) { return probe->prepare(each, of_launch); });
  });
}

Measurement ProbeSet::judge(const Subject& subject, std::span<const Subject> sharers) {
  Measurement measured;
  if (subject.module == nullptr) return measured;
  for (const auto& probe : probes_) probe->judge(subject, sharers, measured);
  return measured;
}

}  // namespace cudaguard
