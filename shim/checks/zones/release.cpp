#include "checks/zones/release.h"

#include <thread>

#include "calls/streams.h"
#include "checks/zones/damage.h"
#include "checks/zones/guarded_memory.h"
#include "checks/zones/schedule.h"
#include "gpu/driver.h"
#include "state/streams.h"
#include "support/clock.h"

namespace cudaguard {
namespace {

bool is_in_a_job(const Allocation& allocation, const StreamRecord* behind = nullptr) {
  return has_unfinished_job(allocation.real_address(), allocation.end() + allocation.tail, behind);
}

bool free_behind_its_use(const Quarantined& block) {
  const Allocation& allocation = block.allocation;
  if (is_in_a_job(allocation, block.stream.get())) return false;
  CUstream handle = block.stream->identity().handle;
  const auto hold = hold_handle(*block.stream);
  if (!hold || capture_of(handle)) return false;
  record_arming(allocation.address, true);
  driver().free_async(allocation.real_address(), handle);
  return true;
}

void free_unused(const Quarantined& block, const ZoneKernels& kernels, bool lets_pools_shrink) {
  std::vector<Task> checks;
  std::vector<Damage> found;
  add_last_checks(checks, block);
  run_now(block.allocation.context, checks, found);
  report_damage(found);
  record_arming(block.allocation.address, true);  // before another thread can get the address
  if (block.in_stream_order && !(lets_pools_shrink && block.allocation.kind == MemoryKind::pooled)) {
    driver().free_async(block.allocation.real_address(), kernels.own_stream());
    driver().query_stream(kernels.own_stream());  // a pool can shrink only by what it knows to be over
  } else {
    driver().free(block.allocation.real_address());
  }
}

}  // namespace

void add_last_checks(std::vector<Task>& tasks, const Quarantined& block) {
  if (is_armed(block.allocation)) add_red_zones(tasks, block.allocation, ZoneAction::repair);
  if (block.is_filled) tasks.push_back({body(block.allocation, Pattern::freed, ZoneAction::repair), block.allocation});
}

bool give_back(std::vector<Quarantined> blocks, bool lets_pools_shrink) {
  bool freed_any = false;
  for (Quarantined& block : blocks) {
    const auto kernels = zone_kernels(block.allocation.context);
    if (!kernels) continue;
    const InContext in(block.allocation.context);
    const RelaxedCapture relaxed;
    if (block.is_past_use() && !is_in_a_job(block.allocation)) {
      free_unused(block, *kernels, lets_pools_shrink);
    } else if (!block.stream || !free_behind_its_use(block)) {
      block.is_unwanted = true;
      quarantine(block);
      continue;
    }
    freed_any = true;
  }
  return freed_any;
}

bool give_back_pooled_blocks() {
  bool freed_any = false;
  for (CUcontext context : guarded_contexts()) freed_any |= give_back(take_quarantine(context, true), true);
  return freed_any;
}

void wait_for_jobs_on(const Allocation& allocation) {
  const Time deadline = now() + std::chrono::seconds(1);
  while (is_in_a_job(allocation) && now() < deadline) std::this_thread::yield();
}

}  // namespace cudaguard
