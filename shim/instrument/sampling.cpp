#include "instrument/sampling.h"

#include <algorithm>

#include "instrument/patching.h"
#include "options/options.h"
#include "stack/names.h"
#include "state/call.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Due = LaunchSampler::Due;

struct Standing {
  bool is_collective;
  bool is_suspect;
};

Standing standing_of(const Kernel& kernel) {
  const Locked<std::optional<Standing>> known(kernel.slots);
  if (!*known) *known = {is_collective(kernel), is_suspect(kernel)};
  return **known;
}

struct Sampling {
  Time start = now();
  LaunchSampler sampler;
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
  const Standing standing = standing_of(*launch.kernel);
  if (standing.is_collective || launch.call.shape.cooperative) return {Due::no, Outcome::not_safe};
  const KernelMeasures facts = measures_of(*launch.kernel);
  const Locked<Sampling> sampling;
  SamplingDecision decision;
  const bool only_passes_time = facts.stays_in_arguments() && buffers.pointers.empty() && buffers.unexplained.empty();
  if (standing.is_suspect) {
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

void learn_from(const Launch& launch, const LaunchBuffers& buffers, const KernelMeasures& seen) {
  {
    const Locked<KernelMeasures> known(launch.kernel->slots);
    *known = {true, known->has_strayed || seen.has_strayed, known->has_outlasted_a_check || seen.has_outlasted_a_check};
  }
  const Locked<Sampling> sampling;
  if (options().access != AccessChecks::off) sampling->sampler.note_checked(buffers.key);
  // It may be waiting for the host, so it is left alone from now on.
  if (seen.has_outlasted_a_check && buffers.author < Author::framework)
    sampling->sampler.give_up_on(buffers.key.kernel);
}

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

void spend_on_late_replay(Time outlasted_at) {
  for (const Due due : {Due::new_launch, Due::again}) spend_on_check(due, outlasted_at);
}

void ask_to_measure(uint64_t site) { Locked<Sampling>()->sampler.ask_for(site); }

}  // namespace cudaguard
