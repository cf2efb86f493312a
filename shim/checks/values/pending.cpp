#include "checks/values/pending.h"

#include <deque>

#include "checks/values/repeats.h"
#include "checks/values/rules.h"
#include "checks/values/trail.h"
#include "checks/values/value_writer.h"
#include "diagnose/kernel_sources.h"
#include "instrument/first_uses.h"
#include "options/options.h"
#include "report/reporter.h"
#include "state/sequence.h"
#include "state/skipped.h"
#include "state/startup.h"
#include "support/uninterrupted.h"

namespace cudaguard {
namespace {

struct ValueNews {
  std::vector<Arrival> arrivals;
  std::vector<Repeat> repeats;
  std::vector<ShortWrite> short_writes;
};

struct ValueLog {
  static constexpr LockRank kRank = LockRank::values;
  // A stream that is stuck must not hold up the others for good.
  static constexpr size_t kMostPending = 1 << 14;

  std::deque<PendingScan> pending;
  uint64_t steps = 0;
  Trail trail;
  Repeats repeats;
  ShortWrites short_writes;
  ValueWriter writer;
  bool writes = options().values == ValueChecks::repeat && !options().record.empty();
  std::vector<Step> unproven;  // those that can assert, since the last that had a scan
  std::vector<ScanResult> before;
  std::vector<ScanResult> after;

  static bool fetch(const PendingScan& scan, std::optional<uint32_t> first, std::vector<ScanResult>& into) {
    into.resize(first ? scan.step.plan->scanned_count() : 0);
    for (uint32_t index = 0; index < into.size(); index++) {
      const ScanResult* result = scan.scanner->result(*first + index);
      if (result == nullptr) return false;
      std::memcpy(&into[index], result, result->kinds != 0 ? sizeof *result : offsetof(ScanResult, oddities));
    }
    return true;
  }

  // Up to the first that has not finished.
  void read(ValueNews& news) {
    for (; !pending.empty(); pending.pop_front()) {
      const PendingScan& scan = pending.front();
      const bool is_lost = scan.scanner->is_overwritten(scan.ticket_before.value_or(scan.first_ticket));
      if (is_lost || !fetch(scan, scan.first_ticket, after) || !fetch(scan, scan.ticket_before, before)) {
        if (!is_lost && pending.size() < kMostPending) break;
        trail.lose(scan.step);
        count_skipped("scans for NaN were not read, since too many were under way");
        continue;
      }
      trail.follow(scan.step, after, news.arrivals);
      if (!after.empty()) unproven.clear();
      if (const Kernel* kernel = scan.step.plan->kernel;
          after.empty() && kernel != nullptr && contains(kernel->symbol, "assert") && unproven.size() < 8)
        unproven.push_back(scan.step);
      if (auto repeat = repeats.follow(scan.step, before, after)) news.repeats.push_back(std::move(*repeat));
      if (auto found = short_writes.follow(scan.step, after)) news.short_writes.push_back(std::move(*found));
      if (writes) writer.add(scan.step, scan.stream, before, after);
    }
    if (writes) writer.flush(false);
  }
};

std::vector<UnwrittenInput> unwritten_inputs_of(const ValueOrigin& origin) {
  if (origin.kind != ValueOrigin::Kind::unwritten) return {};
  const Plan& reader = *origin.first_nan.value_or(origin.step).plan;
  std::vector<UnwrittenInput> inputs{{origin.buffer}};
  for (const ValueBuffer& other : origin.also_unwritten) inputs.push_back({other});
  for (UnwrittenInput& input : inputs) {
    const auto buffer = std::ranges::find(reader.buffers, input.buffer.memory.allocated,
                                          [](const ValueBuffer& each) { return each.memory.allocated; });
    if (reader.kernel != nullptr && buffer != reader.buffers.end())
      input.first_use = lines_of_first_use(*reader.kernel, buffer->place);
  }
  return inputs;
}

void report_repeat(const Repeat& repeat) {
  struct KnownCode {
    bool lacks_atomics = false;
  };
  const Kernel& kernel = *repeat.step.plan->kernel;
  // Without atomics, a struct that differs may only hold addresses or padding.
  const auto is_excused = [&] { return repeat.buffer.is_opaque && Locked<KnownCode>(kernel.slots)->lacks_atomics; };
  const Finding brief = explain_repeat(repeat, std::nullopt);
  if (repeat.is_tuned || was_reported(brief)) return report(brief);
  if (is_excused()) return;
  const Device* device = known_device(repeat.buffer.memory.device);
  const auto code = device != nullptr ? code_of(kernel, device->architecture) : std::nullopt;
  Locked<KnownCode>(kernel.slots)->lacks_atomics = !code || !code->has_atomics;
  if (!is_excused()) report(explain_repeat(repeat, code));
}

void tell(const ValueNews& news) {
  if (news.arrivals.empty() && news.repeats.empty() && news.short_writes.empty()) return;
  const Uninterrupted uninterrupted;
  for (const Arrival& arrival : news.arrivals) {
    if (*arrival.origin->is_settled) continue;
    const std::optional<Finding> finding = explain_arrival(arrival, unwritten_inputs_of(*arrival.origin));
    if (finding && !arrival.origin->is_settled->exchange(true)) report(*finding);
  }
  std::ranges::for_each(news.repeats, report_repeat);
  for (const ShortWrite& each : news.short_writes)
    report(explain_short_write(each, lines_of_first_use(*each.reader->kernel, each.buffer.place)));
}

}  // namespace

void add_pending(std::span<PendingScan> scans) {
  constexpr uint64_t kStepsBetweenReads = 64;
  bool is_time = false;
  {
    const Locked<ValueLog> log;
    for (PendingScan& scan : scans) {
      scan.step.number = scan.step.plan->is_late ? log->steps : ++log->steps;
      scan.step.sequence = current_sequence();
      is_time = is_time || log->steps % kStepsBetweenReads == 0;
      log->pending.push_back(std::move(scan));
    }
  }
  if (is_time) read_finished_scans();
}

void read_finished_scans() {
  ValueNews news;
  Locked<ValueLog>()->read(news);
  tell(news);
}

void read_last_scans(bool has_failed_assert) {
  ValueNews news;
  {
    const Locked<ValueLog> log;
    log->read(news);
    // The launch that asserts may have had nothing to scan, and then counts as finished.
    for (const Step& step : has_failed_assert ? log->unproven : std::vector<Step>())
      log->trail.blame_assert(step, news.arrivals);
    if (has_failed_assert && !log->pending.empty()) log->trail.blame_assert(log->pending.front().step, news.arrivals);
    if (has_failed_assert) log->pending.clear();
    if (log->writes) log->writer.flush(true);
  }
  tell(news);
}

}  // namespace cudaguard
