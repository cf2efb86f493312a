#include "checks/access/sampling.h"

#include <algorithm>

#include "options/options.h"
#include "stack/names.h"
#include "state/call.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Due = LaunchSampler::Due;

struct KernelFacts {
  bool is_collective = false;
  bool is_suspect = false;
  bool has_strayed = false;
  bool has_been_checked = false;
  bool has_outlasted_a_check = false;

  [[nodiscard]] bool stays_in_arguments() const { return has_been_checked && !has_strayed; }
};

struct Sampling {
  Time start = now();
  LaunchSampler sampler;
  std::unordered_map<const Kernel*, KernelFacts> kernels;

  KernelFacts& facts_of(const Kernel& kernel) {
    const auto [entry, is_new] = kernels.try_emplace(&kernel);
    if (is_new) entry->second = {is_collective(kernel), is_suspect(kernel)};
    return entry->second;
  }
};

}  // namespace

bool is_collective(const Kernel& kernel) { return contains_any(kernel.symbol, "nccl|nvshmem"); }

bool is_suspect(const Kernel& kernel) {
  if (options().access_kernels.empty()) return false;
  const std::string name = parse_symbol(kernel.symbol).name;
  return std::ranges::any_of(split(options().access_kernels, ",|"), [&](std::string_view pattern) {
    return !trim(pattern).empty() && matches_pattern(text("*{}*", trim(pattern)), name);
  });
}

SamplingDecision decide_on(const Launch& launch, const LaunchBuffers& buffers, Time time) {
  if (!has_sanitizer() || current_call().is_observed) return {Due::no, Outcome::no_tool};
  const Locked<Sampling> sampling;
  const KernelFacts& facts = sampling->facts_of(*launch.kernel);
  if (facts.is_collective || launch.call.shape.cooperative) return {Due::no, Outcome::not_safe};
  // A library's kernel may write through TMA, which no patch sees.
  SamplingDecision decision{.stays_in_arguments = facts.stays_in_arguments() && buffers.author != Author::library};
  const bool only_passes_time = facts.stays_in_arguments() && buffers.pointers.empty() && buffers.unexplained.empty();
  if (facts.is_suspect) {
    decision.due = Due::new_kernel;
  } else if (options().access == AccessChecks::all) {
    decision.due = Due::new_kernel;
    // Judging a user's kernel may take reading its output, before other work changes that.
    decision.is_routine = buffers.author >= Author::framework &&
                          sampling->sampler.count(buffers.key, time - sampling->start) == Due::no &&
                          facts.stays_in_arguments();
  } else if (options().access == AccessChecks::sample && !only_passes_time) {
    decision.due = sampling->sampler.count(buffers.key, time - sampling->start);
  }
  if (decision.due == Due::no) decision.skipped = Outcome::not_due;
  return decision;
}

bool learn_from(const Launch& launch, const LaunchBuffers& buffers, const CheckResult& result) {
  const Locked<Sampling> sampling;
  if (options().access != AccessChecks::off) sampling->sampler.note_checked(buffers.key);
  KernelFacts& facts = sampling->facts_of(*launch.kernel);
  facts.has_strayed = facts.has_strayed || result.has_strayed;
  facts.has_been_checked = true;
  facts.has_outlasted_a_check = facts.has_outlasted_a_check || result.is_running;
  // It may be waiting for the host, so it is left alone from now on.
  if (result.is_running && buffers.author < Author::framework) sampling->sampler.give_up_on(buffers.key.kernel);
  return facts.stays_in_arguments() && buffers.author != Author::library;
}

bool has_outlasted_a_check(const Kernel& kernel) { return Locked<Sampling>()->facts_of(kernel).has_outlasted_a_check; }

// A program may make instances without end, so even the first replay of one is within the budget.
Due count_replay(const LaunchKey& key) {
  if (options().access == AccessChecks::all) return Due::new_kernel;
  const Locked<Sampling> sampling;
  const auto since_start = now() - sampling->start;
  const Due due = sampling->sampler.count(key, since_start);
  return due == Due::new_kernel && !sampling->sampler.has_time_for_new(since_start) ? Due::no : due;
}

void note_replay_checked(const LaunchKey& key) { Locked<Sampling>()->sampler.note_checked(key); }

void forget_replays(const LaunchKey& key) { Locked<Sampling>()->sampler.forget(key); }

bool has_time_for_new_checks() {
  const Locked<Sampling> sampling;
  return options().access != AccessChecks::sample || sampling->sampler.has_time_for_new(now() - sampling->start);
}

void spend_on_check(Due due, Time start) {
  if (due != Due::no) Locked<Sampling>()->sampler.spend(due, now() - start);
}

void ask_to_measure(uint64_t site) { Locked<Sampling>()->sampler.ask_for(site); }

}  // namespace cudaguard
