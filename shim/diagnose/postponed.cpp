#include "diagnose/postponed.h"

#include <unistd.h>

#include <map>
#include <utility>

#include "report/reporter.h"
#include "state/ending.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Retry {
  Failure failure;
  int attempts = 0;
};

struct Postponed {
  std::map<pid_t, Retry> retries;
  std::map<Rule, Finding> until_failed_exit;  // the latest of each rule
};

// Spares each allocation the lock.
RESET_BY_FORK std::atomic<bool> any_retry{false};
RESET_BY_FORK std::atomic<bool> pool_gave_up{false};

std::optional<Retry> take_retry() {
  if (!any_retry) return std::nullopt;
  const Locked<Postponed> postponed;
  auto node = postponed->retries.extract(gettid());
  any_retry = !postponed->retries.empty();
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

void keep_until_failed_exit(const Finding& finding) {
  Locked<Postponed>()->until_failed_exit.insert_or_assign(finding.rule, finding);
}

void report_retry(const Failure& failure) {
  const Handling handling = was_reported(*failure.finding) ? Handling::report : handling_on_stack(failure);
  if (handling == Handling::report) {
    report(*failure.finding);
    pool_gave_up = true;
  }
  if (handling == Handling::postpone_until_failed_exit) keep_until_failed_exit(*failure.finding);
}

}  // namespace

void postpone(Failure failure, Expectation expectation) {
  owe_last_words();
  if (expectation.handling == Handling::postpone_until_failed_exit) return keep_until_failed_exit(*failure.finding);
  const auto before = take_retry();
  const int attempts = before ? before->attempts + 1 : 1;
  if (attempts >= expectation.attempts) return report_retry(failure);
  const Locked<Postponed> postponed;
  postponed->retries.emplace(gettid(), Retry{std::move(failure), attempts});
  any_retry = true;
}

void drop_postponed_retry() { take_retry(); }

void note_pool_has_memory() {
  if (pool_gave_up.load(std::memory_order_relaxed) && pool_gave_up.exchange(false))
    report_recovery(Rule::memory_out_of_memory);
}

bool cuda_has_refused_pool() { return any_retry || pool_gave_up; }

void report_postponed_retry() {
  if (const auto retry = take_retry()) report_retry(retry->failure);
}

void report_postponed_at_exit(bool program_failed) {
  const auto retries = std::exchange(Locked<Postponed>()->retries, {});
  for (const auto& [thread, retry] : retries) report_retry(retry.failure);
  if (!program_failed) return;
  auto findings = std::exchange(Locked<Postponed>()->until_failed_exit, {});
  for (auto& [rule, finding] : findings) {
    if (!was_reported(finding))
      report(finding.note("programs often handle this, so it was held back until this one failed"));
  }
}

}  // namespace cudaguard
