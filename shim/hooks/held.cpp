#include "hooks/held.h"

#include <unistd.h>

#include <map>
#include <utility>

#include "report/reporter.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Retry {
  Finding finding;
  int attempts = 0;
};

struct Held {
  std::map<pid_t, Retry> retries;
  std::map<Rule, Finding> until_failed_exit;  // the latest of each rule
};

// Spares each allocation the lock.
std::atomic<bool> any_retry{false};

std::optional<Retry> take_retry() {
  if (!any_retry) return std::nullopt;
  const Locked<Held> held;
  auto node = held->retries.extract(gettid());
  any_retry = !held->retries.empty();
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

void release(Finding finding) {
  const Handling handling = was_reported(finding) ? Handling::report : handling_on_stack(finding);
  if (handling == Handling::report) return report(finding);
  if (handling == Handling::hold_until_failed_exit) {
    const Rule rule = finding.rule;
    Locked<Held>()->until_failed_exit.insert_or_assign(rule, std::move(finding));
  }
}

}  // namespace

void hold(Finding finding, Expectation expectation) {
  if (expectation.handling == Handling::hold_until_failed_exit) {
    const Rule rule = finding.rule;
    Locked<Held>()->until_failed_exit.insert_or_assign(rule, std::move(finding));
    return;
  }
  const auto before = take_retry();
  const int attempts = before ? before->attempts + 1 : 1;
  if (attempts >= expectation.attempts) return release(std::move(finding));
  const Locked<Held> held;
  held->retries.emplace(gettid(), Retry{std::move(finding), attempts});
  any_retry = true;
}

void drop_held_retry() { take_retry(); }

void release_held_retry() {
  if (auto retry = take_retry()) release(std::move(retry->finding));
}

void release_held_at_exit(int status) {
  for (auto& [thread, retry] : std::exchange(Locked<Held>()->retries, {})) release(std::move(retry.finding));
  if (status == 0) return;
  for (auto& [rule, finding] : std::exchange(Locked<Held>()->until_failed_exit, {})) {
    if (!was_reported(finding))
      report(finding.note("programs often handle this, so it was held back until this one failed"));
  }
}

}  // namespace cudaguard
