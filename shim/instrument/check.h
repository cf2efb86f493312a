// The check of one launch or replay: wait for a quiet GPU, patch, let it run, unpatch, and read what it did.
#pragma once

#include "gpu/errors.h"
#include "instrument/probe.h"
#include "instrument/quiet.h"

namespace cudaguard {

struct CheckResult : Measurement {
  std::shared_ptr<const Footprint> footprint{};  // null if the launch is routine, failed, faulted or still runs
  bool is_running = false;
  NodeFootprints of_nodes{};
};

// It polls, and has pinned memory. Waiting for it would keep the host from letting it go, and it may have a time limit,
// as the kernel has with which XLA times others.
bool may_wait_for_host(const Kernel& kernel, const LaunchBuffers& arguments);

// Before the call. These return why it cannot be checked; otherwise `end_check` must follow.
std::optional<Outcome> begin_check(const Launch& launch, const LaunchBuffers& arguments, bool is_routine,
                                   Patience patience);
std::optional<Outcome> begin_check(const Replay& replay, std::vector<Subject> subjects, Patience patience);

// After the call. Work that is still running after a while is left to it, and judged once the GPU is quiet.
CheckResult end_check(Status status);

// In place of `end_check`, for a routine launch, whose result nothing needs yet. The host goes on, and the next check
// or wait judges it. False if a patch has to come off first; then `end_check` must follow after all.
bool leave_check();

void finish_check_if_quiet();

// Waits for the GPU. A replay must not meet a patch in a fragile module.
void finish_check_now();

// Around an instantiation, so that the instance can be replayed with or without a patch. `begin` returns the modules
// that it patched; if there are any, `end` must follow.
std::vector<CUmodule> begin_patched_instantiation(Patience patience);
void end_patched_instantiation();

}  // namespace cudaguard
