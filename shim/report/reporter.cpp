#include "report/reporter.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <utility>

#include "options/options.h"
#include "report/journal.h"
#include "report/record_json.h"
#include "report/render.h"
#include "report/sink.h"
#include "report/stack_text.h"
#include "report/summary.h"
#include "report/suppressions.h"
#include "report/test_name.h"
#include "stack/origin.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr size_t kMostPrinted = 100;
constexpr size_t kMostKept = 2000;

struct Reported {
  Finding finding;
  Tally tally;
  uint64_t sent = 0;  // the part of the count that `cudaguard run` has already
  uint64_t episode = current_episode();
};

struct Ledger {
  static constexpr LockRank kRank = LockRank::ledger;
  std::vector<Reported> reported;
  std::map<std::string, size_t> by_cause;
  size_t printed = 0;
  bool latest_was_suppressed = false;
};

struct Sites {
  std::map<const Stack*, std::string> by_stack;
};

std::string frame_key(const Frame& frame) {
  return frame.file.empty() ? text("{}+{} ", frame.object, frame.offset) : text("{}:{} ", frame.file, frame.line);
}

std::string cause_of(const Finding& finding) {
  if (!finding.cause.empty()) return finding.cause;
  if (!Locked<Sites>()->by_stack.contains(finding.at)) prepare_symbols(finding);
  return text("{} {} {} {}", info(finding.rule).id, finding.variant, finding.kernel, site_of(finding.at));
}

bool is_fault(Rule rule) { return info(rule).id.starts_with("fault/") && info(rule).severity == Severity::error; }

Record record_in_test(const Finding& finding, const std::string& test) {
  Record record = record_of(finding);
  record.ctest = current_ctest();
  record.test = test.empty() ? record.ctest : test;
  return record;
}

// At once, so that a process that is killed loses nothing.
void publish_data(Reported& entry, const Record& record) {
  Tally& tally = entry.tally;
  Tally once{tally.rule, tally.severity, tally.place, tally.suppressed_by, 1, 0, {}, {}, tally.ranks};
  if (!record.test.empty()) once.tests = {record.test};
  if (!record.test.empty()) tally.tests.insert(record.test);
  entry.sent++;
  send_to_run(once);
  if (!tally.suppressed_by.empty()) return;
  add_to_journal(record);
  if (!options().json.empty()) write_json(json_line(record));
}

void print(Ledger& ledger, const Record& record, bool whatever_the_count) {
  if (is_shown_by_reader()) {
    ledger.printed++;
    return;
  }
  const Sink sink;
  if (ledger.printed < kMostPrinted || whatever_the_count) sink.write(render(record, sink.wants_colour()));
  if (++ledger.printed == kMostPrinted)
    sink.write(text("cudaguard: {} reports so far; more are only counted\n", kMostPrinted));
}

// Each test that meets a cause gets a finding of its own, so that all of them can be failed.
void count_repeat(Reported& entry, const Finding& finding, const std::string& test, std::string_view caller) {
  Tally& tally = entry.tally;
  if (is_fault(entry.finding.rule)) {
    tally.consequences++;
    if (!caller.empty()) tally.libraries.emplace(caller);
    return;
  }
  tally.count++;
  const bool in_new_episode = std::exchange(entry.episode, current_episode()) != current_episode();
  if (in_new_episode || (!test.empty() && !tally.tests.contains(test)))
    publish_data(entry, record_in_test(finding, test));
}

// The lock is held while printing, so that a thread with a repeat cannot abort the program before the report is out.
bool print_if_new(const Finding& finding, std::string_view caller) {
  const std::string cause = cause_of(finding);
  const std::string test = current_test();
  const bool is_silenced = any_silent_block() && is_silenced_by_block(record_of(finding));
  const Locked<Ledger> ledger;
  const Severity severity = info(finding.rule).severity;
  // It leaves no trace, so it is news if it comes again after the block. A fault is kept: its consequences go on.
  if (is_silenced && !is_fault(finding.rule)) {
    ledger->latest_was_suppressed = true;
    return false;
  }
  if (severity == Severity::note && ledger->latest_was_suppressed) return false;
  if (const auto known = ledger->by_cause.find(cause); known != ledger->by_cause.end()) {
    Reported& entry = ledger->reported[known->second];
    ledger->latest_was_suppressed = !entry.tally.suppressed_by.empty();
    count_repeat(entry, finding, test, caller);
    return false;
  }
  const Record record = record_in_test(finding, test);
  const Suppression of_block{0, "cudaguard.suppress"};
  const Suppression* suppression = is_silenced ? &of_block : suppressions().match(record);
  Reported entry{finding,
                 {record.rule, severity, place_text(telling_stack(record)),
                  suppression != nullptr ? suppression->written : "", 1}};
  if (record.reporter.rank) entry.tally.ranks = {*record.reporter.rank};
  publish_data(entry, record);
  if (suppression == nullptr) print(*ledger, record, is_fault(finding.rule));
  ledger->latest_was_suppressed = suppression != nullptr;
  if (ledger->reported.size() < kMostKept || is_fault(finding.rule)) {
    ledger->by_cause.emplace(cause, ledger->reported.size());
    ledger->reported.push_back(std::move(entry));
  }
  return suppression == nullptr;
}

}  // namespace

// By source lines, not addresses: one line has several if its loop is unrolled, or if two sources see its call. The
// callers of the user's line do not count, but with no line known, that frame may be inside a stripped runtime.
std::string site_of(const Stack* stack) {
  if (std::string known = Locked<Sites>()->by_stack[stack]; !known.empty()) return known;
  const std::vector<Frame> frames = call_path(stack).frames;
  const Frame* users = users_frame(frames);
  std::string key;
  for (const Frame& frame : frames) {
    key += frame_key(frame);
    if (&frame == users && !frame.file.empty()) break;
  }
  return Locked<Sites>()->by_stack[stack] = std::to_string(std::hash<std::string>()(key));
}

void report(const Finding& finding, std::string_view caller) {
  if (!print_if_new(finding, caller) || info(finding.rule).severity != Severity::error) return;
  if (options().on_error == OnError::abort) std::abort();
  if (options().on_error == OnError::trap) std::raise(SIGTRAP);
}

bool was_reported(const Finding& finding) { return was_reported(cause_of(finding)); }

bool was_reported(const std::string& cause) { return Locked<Ledger>()->by_cause.contains(cause); }

std::optional<Finding> latest_finding(const std::vector<Rule>& rules) {
  const Locked<Ledger> ledger;
  for (auto entry = ledger->reported.rbegin(); entry != ledger->reported.rend(); ++entry) {
    if (entry->tally.suppressed_by.empty() && std::ranges::count(rules, entry->finding.rule) != 0)
      return entry->finding;
  }
  return std::nullopt;
}

void report_recovery(Rule rule) {
  const Locked<Ledger> ledger;
  for (Reported& entry : ledger->reported) {
    Tally& tally = entry.tally;
    if (entry.finding.rule != rule || tally.recovered == tally.count) continue;
    Tally news{tally.rule, tally.severity, tally.place, tally.suppressed_by, tally.count - entry.sent};
    news.recovered = tally.count - tally.recovered;
    send_to_run(news);
    entry.sent = tally.recovered = tally.count;
  }
}

std::optional<uint64_t> fault_consequences() {
  const Locked<Ledger> ledger;
  const auto fault =
      std::ranges::find_if(ledger->reported, [](const Reported& entry) { return is_fault(entry.finding.rule); });
  return fault != ledger->reported.end() ? std::optional(fault->tally.consequences) : std::nullopt;
}

bool has_printed_a_report() { return Locked<Ledger>()->printed != 0; }

void report_bad_settings() {
  for (const Complaint& complaint : settings().complaints) warn(complaint.message);
  if (run_sums_up()) return;
  for (const std::string& complaint : suppressions().complaints) warn(complaint);
}

void report_summary(bool used_cuda) {
  const Locked<Ledger> ledger;
  std::vector<Tally> tallies;
  for (const Reported& entry : ledger->reported) {
    Tally& tally = tallies.emplace_back(entry.tally);
    if (run_sums_up()) {
      tally.count -= entry.sent;
      tally.recovered = 0;
    }
    if (tally.count + tally.consequences != 0) send_to_run(tally);
    tally.ranks.clear();
  }
  if (run_sums_up() || (tallies.empty() && !used_cuda)) return;
  const Reporter own = this_process();
  const std::string rank = own.rank ? text("rank {}, ", *own.rank) : "";
  const std::string words =
      summary_text(text("{} ({}pid {})", own.program, rank, own.pid), tallies) + suppression_use_text(tallies);
  if (!words.empty()) Sink().write(words);
}

}  // namespace cudaguard
