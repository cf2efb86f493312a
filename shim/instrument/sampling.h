// Which launches are checked: the process's sampler, the options, and what is known of each kernel.
#pragma once

#include "instrument/coverage.h"
#include "instrument/launch_buffers.h"
#include "instrument/measures.h"
#include "instrument/quiet.h"
#include "support/clock.h"

namespace cudaguard {

// Waiting hides a race's effects and delays a kernel's partner, so it is brief where there is less to gain.
constexpr Patience kForNewKernel{500};
constexpr Patience kForKnownKernel{200};

bool is_collective(const Kernel& kernel);

// Whether --access-kernels names it.
bool is_suspect(const Kernel& kernel);

struct SamplingDecision {
  LaunchSampler::Due due = LaunchSampler::Due::no;
  std::optional<Outcome> skipped{};  // why it is not due
  bool is_routine = false;           // a framework's launch, checked only because of --access all
};

SamplingDecision decide_on(const Launch& launch, const LaunchBuffers& buffers, Time time);

void learn_from(const Launch& launch, const LaunchBuffers& buffers, const KernelMeasures& seen);

LaunchSampler::Due count_replay(const LaunchKey& key);
void note_replay_checked(const LaunchKey& key);
void forget_replays(const LaunchKey& key);

bool has_time_for_new_checks();
void spend_on_check(LaunchSampler::Due due, Time start);

// All nodes of a checked replay are slow, so the next such check waits until the run can afford one.
void spend_on_late_replay(Time outlasted_at);

// The next launch from this site is instrumented, if the budget allows.
void ask_to_measure(uint64_t site);

}  // namespace cudaguard
