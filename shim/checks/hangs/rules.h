#pragma once

#include "evidence/candidate.h"
#include "gpu/kernel_code.h"
#include "gpu/stuck_threads.h"
#include "report/finding.h"

namespace cudaguard {

// A thread that is inside a call of CUDA's or of a library's.
struct Waiter {
  pid_t thread = 0;
  std::string call;
  const Stack* stack = nullptr;
  bool may_load_code = false;  // with lazy loading, a kernel's first use loads it
  bool holds_gil = false;
};

// Work that holds a stream up and is no kernel.
struct OtherWork {
  std::string what;
  CUstream stream;
  const Stack* stack;
  bool is_host_function = false;
};

struct HangEvidence {
  double seconds = 0;
  const char* occasion = nullptr;  // what ends the process; null if it goes on
  const Device* device = nullptr;
  std::vector<Candidate> running{};
  std::vector<OtherWork> other_work{};
  std::optional<Waiter> library_call{};
  std::optional<Waiter> loader{};  // if so, nothing proves that `running` has not ended
  std::vector<Waiter> waiters{};
  std::optional<std::vector<StuckThreads>> threads{};  // from a core dump
  std::string core_setting{};
  bool holds_unrelated_stream = false;
  std::optional<KernelCode> code{};  // of the one running kernel, if it is the user's

  [[nodiscard]] bool involves_nccl() const;
};

std::optional<Finding> explain_hang(const HangEvidence& hang);
// Adds this process's side to the verdict on its job.
Finding with_own_hang(Finding verdict, uint64_t collective_number, const HangEvidence& hang);

}  // namespace cudaguard
