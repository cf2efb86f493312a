#pragma once

#include <optional>

#include "evidence/candidate.h"
#include "report/finding.h"

namespace cudaguard {

struct HangEvidence {
  double seconds = 0;
  const Device* device = nullptr;
  std::vector<Candidate> running;
  std::vector<Waiter> waiters;
};

std::optional<Finding> explain_hang(const HangEvidence& hang);

}  // namespace cudaguard
