// A freed block goes to the quarantine. The call must still wait, or not wait, exactly as it does bare.
#include <utility>

#include "checks/zones/allocator.h"
#include "checks/zones/damage.h"
#include "checks/zones/guarded_memory.h"
#include "checks/zones/hidden_memory.h"
#include "checks/zones/padding_budget.h"
#include "checks/zones/pool_statistics.h"
#include "checks/zones/release.h"
#include "checks/zones/schedule.h"
#include "gpu/driver.h"
#include "state/graphs.h"
#include "state/streams.h"

namespace cudaguard {
namespace {

// One large block would push all others out. Once really freed it is unmapped, so a write to it faults.
bool is_too_large(const Allocation& block) { return block.size > kQuarantineBytes / 4; }

// Its pool may be destroyed while it is in use.
bool is_from_lost_pool(const Allocation& block) {
  CUmemoryPool usual = nullptr;
  return block.pool != nullptr && !is_private_pool_of(block.pool, block.device) &&
         !(driver().default_pool(&usual, block.device) && usual == block.pool);
}

Task freed_fill(const Allocation& block) { return {body(block, Pattern::freed, ZoneAction::fill), block}; }

// Nothing uses the block any more.
void check_and_fill(const Allocation& block) {
  std::vector<Task> tasks;
  std::vector<Damage> found;
  if (is_armed(block)) add_red_zones(tasks, block, ZoneAction::repair);
  if (!is_too_large(block)) tasks.push_back(freed_fill(block));
  run_now(block.context, tasks, found);
  report_damage(found);
}

// False if the call would fail, which is then left to the driver.
bool free_without_waiting(const Free& free, const Allocation& block, const ZoneKernels& kernels) {
  const RelaxedCapture relaxed;
  const CUresult state = driver().query_stream.result(free.runs() ? free.handle : kernels.own_stream());
  if (state != CUDA_SUCCESS && state != CUDA_ERROR_NOT_READY) return false;
  const bool is_unwanted = is_too_large(block) || is_from_lost_pool(block);
  const Quarantined held{block, true, free.runs() ? free.stream->shared_from_this() : nullptr, next_sequence(),
                         is_unwanted};
  // A block whose last launch has yet to be checked stays until the next free or wait.
  const bool awaits_check = has_postponed_check(block.real_address(), block.end() + block.tail);
  std::vector<Quarantined> leaving = take_overflow(block.context, true);
  if (is_unwanted && !awaits_check) {
    leaving.push_back(held);
  } else {
    quarantine(held);
  }
  if (!is_unwanted && free.runs() && free.stream->identity().context == block.context)
    postpone(*free.stream, {freed_fill(block)});
  give_back(std::move(leaving));
  return true;
}

// The driver's free waits for the GPU and minds captures. Freeing a tiny block in its place keeps all that.
bool swap_in_decoy(const Free& free, const Allocation& block) {
  const InContext in(block.context);
  const RelaxedCapture relaxed;
  CUdeviceptr decoy = 0;
  if (!driver().allocate(&decoy, 1)) return false;
  *free.argument = decoy;
  return true;
}

// Where the sequence stood before this thread's decoy was freed; zero if there is none.
constinit thread_local Sequence decoy_freed_after = 0;

}  // namespace

std::optional<Status> ZoneAllocator::prepare(Free& free) {
  if (free.is_captured) return std::nullopt;
  if (free.taken.empty()) {
    const bool is_hidden = free.argument != nullptr && is_hidden_memory(free.address);
    return is_hidden ? std::optional(Status{Api::driver, CUDA_ERROR_INVALID_VALUE}) : std::nullopt;
  }
  const Allocation& block = free.taken[0];
  // Before the call: right after it, another thread may get the same address.
  if (free.call == FreeCall::device) {
    forget_padding_of(block);
    forget_pool_use(block.address);
  }
  const bool is_ours = block.is_padded() && block.kind != MemoryKind::imported && free.call == FreeCall::device;
  const auto kernels = is_ours && (free.handle == nullptr || free.runs()) ? zone_kernels(block.context) : nullptr;
  if (kernels && (free.runs() || block.kind == MemoryKind::pooled)) {
    if (free_without_waiting(free, block, *kernels)) return Status{};
  } else if (kernels && swap_in_decoy(free, block)) {
    decoy_freed_after = next_sequence();
    return std::nullopt;
  }
  if (!is_ours) std::ranges::for_each(free.taken, wait_for_jobs_on);
  return PlainAllocator::prepare(free);
}

void ZoneAllocator::finish(Free& free, Status& status) {
  PlainAllocator::finish(free, status);
  const Sequence waited_for = std::exchange(decoy_freed_after, 0);
  if (waited_for == 0 || !status.ok()) return;
  const Allocation& block = free.taken[0];
  retire_context(block.context, waited_for);
  quarantine({.allocation = block,
              .is_unwanted = is_too_large(block) || (would_be_unmapped(block) && is_in_an_instance(block))});
  run_postponed();
  check_and_fill(block);
  give_back(take_overflow(block.context, false));
}

}  // namespace cudaguard
