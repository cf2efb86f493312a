#include "checks/hangs/hangs.h"

#include "checks/hangs/stuck.h"
#include "checks/hangs/watchdog.h"
#include "record/threads.h"
#include "state/call.h"
#include "state/launch_queues.h"
#include "state/streams.h"

namespace cudaguard {

void HangChecker::note_entry() {
  flight::ThreadSlot& slot = flight::this_threads_record().slot();
  flight::store(slot.stack, number_of(capture_history_stack()));
  flight::store(slot.may_load_code, may_load_code(current_call().name) ? 1 : 0);
}

void HangChecker::after(const CreateContext& /*creation*/, Status status) {
  if (status.ok()) start_watchdog();
}

void HangChecker::before_nccl(const RawLibraryCall& call) {
  start_watchdog();
  // A watchdog of the program's may free the GPU this way, before it ends the process.
  if (call.function->nccl.role == NcclFunction::Role::abort) report_if_stuck("ncclCommAbort");
}

void HangChecker::mark_end(const RunsKernels& work, Status status) {
  if (!status.ok() || work.markers == nullptr || current_call().is_observed) return;
  if (streams_may_share_connections() || !queues_have_room()) work.markers->stop_marking_ends();
  work.markers->mark_end(work.mark);
}

}  // namespace cudaguard
