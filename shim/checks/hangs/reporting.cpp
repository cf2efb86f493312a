#include "checks/hangs/reporting.h"

#include "checks/hangs/gil.h"
#include "checks/hangs/rules.h"
#include "diagnose/faults.h"
#include "diagnose/kernel_sources.h"
#include "options/options.h"
#include "options/settings_text.h"
#include "ranks/wording.h"
#include "record/memory.h"
#include "record/tables.h"
#include "report/record.h"
#include "report/reporter.h"
#include "stack/origin.h"
#include "state/peers.h"
#include "state/startup.h"
#include "state/streams.h"

namespace cudaguard {
namespace {

Waiter waiter_in(const flight::ThreadSlot& slot) {
  if (slot.call == 0) return {slot.thread, flight::text_at(slot.library_call), stack_numbered(slot.library_stack)};
  const Stack* stack = stack_numbered(slot.stack != 0 || slot.library_call == 0 ? slot.stack : slot.library_stack);
  const std::string api = call_path(stack).api;
  const char* call = flight::text_at(slot.library_call != 0 ? slot.library_call : slot.call);
  return {slot.thread, api.empty() || slot.library_call != 0 ? call : api, stack, slot.may_load_code != 0,
          entered_with_gil(slot.thread)};
}

void add_work(HangEvidence& hang, const StuckStream& stuck) {
  for (const auto& record : stream_records()) {
    if (record->slot_number() != stuck.number) continue;
    hang.device = known_device(record->identity().device);
    StreamHistory history = record->history();
    history.ended = false;
    for (Candidate& candidate : running_launches(history)) {
      if (std::ranges::count(stuck.current, candidate.queued().sequence, &flight::WorkEntry::sequence) != 0)
        hang.running.push_back(std::move(candidate));
    }
    for (const flight::WorkEntry& entry : stuck.current) {
      if (entry.kind == WorkKind::host_function || entry.kind == WorkKind::outside_wait)
        hang.other_work.push_back({flight::work_text(entry.kind, ""), record->identity().handle,
                                   stack_numbered(entry.stack), entry.kind == WorkKind::host_function});
    }
  }
}

HangEvidence evidence_of(std::span<const Stuck> all, const std::vector<flight::ThreadSlot>& threads) {
  HangEvidence hang{.seconds = all.front().seconds};
  std::set<uint32_t> streams;
  for (const Stuck& stuck : all) {
    std::optional<Waiter>& caller = stuck.streams.empty() ? hang.library_call : hang.loader;
    if (stuck.thread && !caller) caller = waiter_in(*stuck.thread);
    hang.holds_unrelated_stream = hang.holds_unrelated_stream || stuck.holds_unrelated_stream;
    for (const StuckStream& stream : stuck.streams) {
      if (streams.insert(stream.number).second) add_work(hang, stream);
    }
  }
  for (const flight::ThreadSlot& slot : threads) {
    const flight::Instant since = slot.call != 0 ? slot.since : slot.in_library_since;
    if (flight::seconds_between(since, flight::this_instant()) >= hang.seconds / 100)
      hang.waiters.push_back(waiter_in(slot));
  }
  return hang;
}

// Every rank that waits comes to the same verdict, and one of them tells it.
void report_verdict(const ranks::Verdict& verdict, const HangEvidence& hang) {
  using Slot = flight::CommunicatorSlot;
  if (verdict.finding.rule == Rule::ranks_mismatch) {
    if (is_first_to_tell(verdict.communicator, &Slot::told_of_mismatch, 1)) report(verdict.finding);
  } else if (is_first_to_tell(verdict.communicator, &Slot::told_of_wait, verdict.ordinal + 1)) {
    report(with_own_hang(verdict.finding, verdict.ordinal, hang));
  }
}

}  // namespace

void report_stuck(std::span<const Stuck> stuck, const std::vector<flight::ThreadSlot>& threads, const char* occasion) {
  HangEvidence hang = evidence_of(stuck, threads);
  hang.occasion = occasion;
  if (occasion == nullptr) hang.seconds = options().hang_seconds;
  if (!options().gpu_core || occasion != nullptr)
    hang.core_setting = text("{} {}", setting_text("--hang-seconds", "10"), setting_text("--gpu-core"));
  if (hang.involves_nccl() && !hang.loader) {
    find_peers();
    ranks::Job job = local_job(flight::read_record);
    if (const auto verdict = ranks::verdict_on(job)) return report_verdict(*verdict, hang);
  }
  if (hang.running.size() == 1 && hang.running[0].is_users && hang.running[0].launch.kernel != nullptr &&
      hang.device != nullptr)
    hang.code = code_of(*hang.running[0].launch.kernel, hang.device->architecture);
  std::optional<Finding> finding = explain_hang(hang);
  if (!finding) return;
  if (options().gpu_core && occasion == nullptr && !hang.running.empty() && hang.device != nullptr) {
    // The program has little time left once the dump is written.
    prepare_symbols(*finding);
    hang.threads = dump_stuck_threads(hang.device->architecture);
    if (hang.threads) (finding = explain_hang(hang))->cause = kFaultCause;
  }
  report(*finding);
}

}  // namespace cudaguard
