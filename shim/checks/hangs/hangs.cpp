#include "checks/hangs/hangs.h"

#include <unistd.h>

#include "checks/hangs/waiters.h"
#include "checks/hangs/watchdog.h"
#include "state/call.h"
#include "state/launch_queues.h"
#include "state/streams.h"
#include "support/lifetime.h"

namespace cudaguard {

void HangChecker::before(const DriverCall& /*call*/) {
  const Waiter waiter{gettid(), current_call().outermost().name, capture_history_stack(),
                      contains_any(current_call().name, "Launch|Library|Module|Kernel|Func")};
  (*Locked<Waiters>())[waiter.thread] = {waiter, now()};
}

void HangChecker::after(const DriverCall& /*call*/, Status /*status*/) { Locked<Waiters>()->erase(gettid()); }

void HangChecker::after(const CreateContext& /*creation*/, Status status) {
  if (static std::atomic<bool> started{false}; status.ok() && !started.exchange(true)) start_watchdog();
}

void HangChecker::after(const RunsKernels& work, Status status) {
  if (!status.ok() || work.markers == nullptr || current_call().is_observed) return;
  if (streams_may_share_connections() || !queues_have_room()) work.markers->stop_marking_ends();
  work.markers->mark_end(work.mark);
}

}  // namespace cudaguard
