#include "checks/zones/last_checks.h"

#include <thread>

#include "calls/streams.h"
#include "checks/zones/damage.h"
#include "checks/zones/guarded_memory.h"
#include "checks/zones/release.h"
#include "checks/zones/schedule.h"
#include "gpu/driver.h"
#include "state/call.h"
#include "state/skipped.h"
#include "state/streams.h"
#include "support/clock.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// By polling, since a wait for the whole context would break a capture, and might never end.
void wait_for_streams(CUcontext context) {
  const Time deadline = now() + std::chrono::seconds(5);
  for (const auto& stream : stream_records()) {
    if (stream->identity().context != context) continue;
    const Sequence point = current_sequence();
    CUresult state = CUDA_ERROR_NOT_READY;
    while ((state = query_from_outside(*stream)) == CUDA_ERROR_NOT_READY && now() < deadline) std::this_thread::yield();
    if (state == CUDA_SUCCESS) stream->retire(point);
  }
}

void check_all_contexts() {
  guarded([] { std::ranges::for_each(guarded_contexts(), check_whole_context); });
}

}  // namespace

void check_whole_context(CUcontext context) {
  const InContext in(context);
  wait_for_streams(context);
  run_postponed(context);
  std::vector<Task> checks;
  for (const Allocation& allocation : padded_allocations(context)) {
    if (is_armed(allocation)) add_red_zones(checks, allocation, ZoneAction::repair);
  }
  for (const Quarantined& block : quarantined_blocks(context)) add_last_checks(checks, block);
  std::vector<Damage> found;
  if (!run_now(context, checks, found)) count_skipped(kChecksNotRun);
  report_damage(found);
}

void check_at_exit() {
  if (static std::atomic<bool> registered{false}; !registered.exchange(true))
    at_exit_of_this_process(check_all_contexts);
}

}  // namespace cudaguard
