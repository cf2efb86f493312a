#include "report/reporter.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>

#include "options/options.h"
#include "report/render.h"
#include "report/sink.h"
#include "report/stack_text.h"
#include "stack/origin.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr size_t kMostReports = 100;

struct Reported {
  Finding finding;
  uint64_t repeats = 0;
  std::set<std::string> repeated_in;
};

struct Ledger {
  std::vector<Reported> reported;
  std::map<std::string, size_t> by_cause;
  uint64_t unprinted = 0;
};

struct Sites {
  std::map<const Stack*, std::string> by_stack;
};

// By source lines, not addresses: one line has several if its loop is unrolled, or if two sources see its call.
std::string site_of(const Finding& finding) {
  if (std::string known = Locked<Sites>()->by_stack[finding.at]; !known.empty()) return known;
  prepare_symbols(finding);
  std::string frames;
  for (const Frame& frame : call_path(finding.at).frames) {
    frames += frame.file.empty() ? text("{}+{} ", frame.object, frame.offset) : text("{}:{} ", frame.file, frame.line);
  }
  return Locked<Sites>()->by_stack[finding.at] = std::to_string(std::hash<std::string>()(frames));
}

std::string cause_of(const Finding& finding) {
  return !finding.cause.empty() ? finding.cause : text("{} {}", info(finding.rule).id, site_of(finding));
}

bool is_fault(Rule rule) { return info(rule).id.starts_with("fault/") && info(rule).severity == Severity::error; }

// The lock is held while printing, so that a thread with a repeat cannot abort the program before the report is out.
bool print_if_new(const Finding& finding, std::string_view caller) {
  const std::string cause = cause_of(finding);
  const Locked<Ledger> ledger;
  if (const auto known = ledger->by_cause.find(cause); known != ledger->by_cause.end()) {
    ledger->reported[known->second].repeats++;
    if (!caller.empty()) ledger->reported[known->second].repeated_in.emplace(caller);
    return false;
  }
  if (ledger->reported.size() >= kMostReports && !is_fault(finding.rule)) {
    if (ledger->unprinted++ == 0)
      Sink().write(text("cudaguard: {} reports so far; more are only counted\n", kMostReports));
    return false;
  }
  ledger->by_cause.emplace(cause, ledger->reported.size());
  ledger->reported.push_back({finding, 0, {}});
  prepare_symbols(finding);
  const Sink sink;
  sink.write(render(finding, sink.wants_colour()));
  return true;
}

std::string repeats_text(const Reported& entry) {
  if (entry.repeats == 0) return "";
  if (!is_fault(entry.finding.rule)) return text(", {} times", entry.repeats + 1);
  const std::vector<std::string> libraries(entry.repeated_in.begin(), entry.repeated_in.end());
  const std::string where = libraries.empty() ? "" : text(" (in {} too)", join(libraries, ", "));
  return text(", and {} failed as a consequence{}", counted(entry.repeats, "later call"), where);
}

}  // namespace

void report(const Finding& finding, std::string_view caller) {
  if (!print_if_new(finding, caller) || info(finding.rule).severity != Severity::error) return;
  if (options().on_error == OnError::abort) std::abort();
  if (options().on_error == OnError::trap) std::raise(SIGTRAP);
}

bool was_reported(const Finding& finding) { return was_reported(cause_of(finding)); }

bool was_reported(const std::string& cause) { return Locked<Ledger>()->by_cause.contains(cause); }

std::optional<Finding> latest_finding(std::initializer_list<Rule> rules) {
  const Locked<Ledger> ledger;
  for (auto entry = ledger->reported.rbegin(); entry != ledger->reported.rend(); ++entry) {
    if (std::ranges::find(rules, entry->finding.rule) != rules.end()) return entry->finding;
  }
  return std::nullopt;
}

void report_bad_settings() {
  for (const Complaint& complaint : settings().complaints) {
    Sink().write(text("cudaguard: warning: {}\n", printable(complaint.message)));
  }
}

void report_summary() {
  const Locked<Ledger> ledger;
  if (ledger->reported.empty()) return;
  std::map<Severity, uint64_t> counts;
  std::string lines;
  for (const Reported& entry : ledger->reported) {
    const RuleInfo& rule = info(entry.finding.rule);
    counts[rule.severity]++;
    if (rule.severity == Severity::note) continue;
    const std::string place = place_text(entry.finding.at);
    lines += text("  {}{}{}{}\n", rule.id, place.empty() ? "" : " at ", place, repeats_text(entry));
  }
  if (ledger->unprinted != 0) lines += text("  {} not printed\n", counted(ledger->unprinted, "more finding"));
  Sink().write(text("cudaguard: summary for {} (pid {}): {}, {}\n{}", printable(program_invocation_short_name),
                    getpid(), counted(counts[Severity::error], "error"), counted(counts[Severity::warning], "warning"),
                    lines));
}

}  // namespace cudaguard
