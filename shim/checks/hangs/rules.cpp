#include "checks/hangs/rules.h"

#include <algorithm>

#include "rules/suspects.h"
#include "rules/wording.h"

namespace cudaguard {

std::optional<Finding> explain_hang(const HangEvidence& hang) {
  constexpr size_t kMostListed = 8;
  const auto& [seconds, device, candidates, waiters] = hang;
  const std::vector<Suspect> running = rank_suspects(candidates, 0);
  if (running.empty()) return std::nullopt;

  const Suspect& first = running.front();
  const std::string what =
      running.size() == 1 ? kernel_text(first->symbol()) : text("one of {} kernels", running.size());
  Finding finding(Rule::fault_hang, "{} is still running after {} s", what, seconds);
  if (device != nullptr) finding.on(*device);
  name_kernel(finding.value("seconds", seconds), first->symbol());
  finding.at = first->queued().stack;
  finding.at_label = "launched at";
  for (size_t index = 0; index < std::min(kMostListed, running.size()); index++) {
    finding.detail(index == 0 ? "kernel" : "or", suspect_text(running[index]));
  }
  if (first->queued_behind != 0)
    finding.note("{} queued behind it", counted(first->queued_behind, "launch is", "launches are"));
  for (size_t index = 0; index < std::min(kMostListed, waiters.size()); index++) {
    finding.detail("waiting", text("thread {}, in {}", waiters[index].thread, waiters[index].call),
                   waiters[index].stack);
  }
  if (waiters.empty()) finding.note("no thread is waiting for it in a CUDA call");
  constexpr size_t kShortQueue = 200;  // behind a longer one, a launch may simply be waiting for room
  if (first->queued_behind < kShortQueue && std::ranges::any_of(waiters, &Waiter::may_load_code)) {
    finding
        .note(
            "a thread is stuck loading a kernel: CUDA loads each one lazily, at its first use, and that waits for "
            "running kernels")
        .help(
            "if the running kernel waits for that thread, set CUDA_MODULE_LOADING=EAGER, or launch each kernel once "
            "beforehand");
  }
  if (contains(lower_case(first->symbol()), "nccl")) {
    finding.help(
        "a collective waits for every rank: look for a rank that died or called another one, which is a deadlock");
  } else {
    finding.help(
        "look for a loop that never ends, a barrier that some threads miss, or a wait for a block that cannot start");
  }
  return finding.help("if the work is meant to take this long, raise CUDAGUARD_HANG_SECONDS");
}

}  // namespace cudaguard
