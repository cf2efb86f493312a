// The kernel that scans, and its results, in one context.
#pragma once

#include <span>

#include "checks/values/evidence.h"
#include "evidence/work.h"
#include "gpu/pinned_memory.h"

namespace cudaguard {

class Scanner {
 public:
  using Job = ScanJob<kManyTargets>;

  // Loading waits for all of the context's work, so it must come before the first. Null if the driver refuses.
  static const std::shared_ptr<Scanner>& in_context(CUcontext context, bool may_load);
  static void forget(CUcontext context);

  // Returns the first. Each result has a ticket, and stays until kScanResults more have been taken.
  uint32_t take_tickets(uint32_t count) { return tickets_.fetch_add(count); }
  [[nodiscard]] bool is_overwritten(uint32_t ticket) const { return tickets_ - ticket > kScanResults; }
  // Null until the GPU has written it.
  [[nodiscard]] const ScanResult* result(uint32_t ticket) const;

  // One ticket for each buffer that the plan scans.
  bool queue(const Plan& plan, uint32_t first_ticket, CUstream stream) const;

  // For a graph, whose tickets count from what `base` holds.
  CUdeviceptr take_base() { return bases_ + sizeof(uint32_t) * (bases_taken_++ % kBases); }
  struct Node {
    Job job;
    void* argument;
    Addition addition;
  };
  [[nodiscard]] std::vector<std::unique_ptr<Node>> nodes_for(const Plan& plan, uint32_t first_ticket,
                                                             CUdeviceptr base) const;

 private:
  static constexpr size_t kBases = 1 << 14;

  bool load();
  template <class Visit>
  void for_each_job(const Plan& plan, uint32_t first_ticket, const Visit& visit) const;

  CUfunction few_ = nullptr;
  CUfunction many_ = nullptr;
  std::unique_ptr<PinnedMemory> results_;
  CUdeviceptr bases_ = 0;
  std::atomic<size_t> bases_taken_{0};
  std::atomic<uint32_t> tickets_{1};
};

}  // namespace cudaguard
