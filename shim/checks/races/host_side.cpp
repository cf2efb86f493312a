#include "checks/races/host_side.h"

#include <utility>

#include "checks/races/host_signals.h"
#include "checks/races/host_watch.h"
#include "checks/races/rules.h"
#include "checks/races/source_snapshots.h"
#include "checks/races/system_calls.h"
#include "diagnose/failures.h"
#include "gpu/driver.h"
#include "instrument/launch_buffers.h"
#include "report/reporter.h"
#include "state/call.h"
#include "state/skipped.h"

namespace cudaguard {
namespace {

struct ThreadSignal {
  bool has_begun = false;
};

// Then protecting a page would make the copy itself fault.
bool shares_page_tables(int device) {
  int shares = 0;
  driver().device_attribute(&shares, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, device);
  return shares != 0;
}

}  // namespace

ChangedSources::~ChangedSources() {
  for (const HostRace& race : races) {
    guarded([&] {
      if (Finding finding = explain_host_race(race); !was_reported(finding)) publish(std::move(finding));
    });
  }
}

Settling::~Settling() {
  const auto is_over = [&](Tick tick) { return ordering_->is_settled(tick); };
  if (any_host_watch()) end_host_watches(is_over);
  changed_.races = end_snapshots(is_over);
}

void note_writes_to_host(std::span<const MemoryUse> uses) {
  for (const MemoryUse& use : uses) {
    if (use.kind == AccessKind::write && use.buffer.on_host()) note_gpu_may_write(use.buffer);
  }
}

void watch_if_pinned(const StreamIdentity& stream, Tick tick, const RaceSide& copy) {
  if (!copy.use.buffer.on_host() || copy.use.proven) return;
  if (author_of(copy.actor().stack) == Author::library) return count_skipped(kLibrarysOwnRaces);
  const bool may_protect = !shares_page_tables(stream.device);
  if (may_protect) shield_system_calls();
  ChangedSources changed;
  const Locked<Ordering> ordering;
  if (Locked<HostSignals>()->any_under_way() || ordering->is_blind() || ordering->is_settled(tick))
    return count_skipped("copies were not watched, since the host may know of their end in other ways");
  if (copy.use.kind == AccessKind::read) changed.races = take_snapshot(copy, tick);
  if (!may_protect) return count_skipped("copies were not watched, since the GPU uses the host's page tables");
  watch_host_side(copy, tick);
}

void begin_signal_to_host() {
  const Locked<Ordering> ordering;
  Locked<HostSignals>()->begin();
  per_thread<ThreadSignal>().has_begun = true;
  end_all_host_watches();
  drop_snapshots_in({0, UINT64_MAX});
}

void end_signal_to_host(const Queued& signal) {
  if (std::exchange(per_thread<ThreadSignal>().has_begun, false)) Locked<HostSignals>()->end(signal.stream);
}

}  // namespace cudaguard
