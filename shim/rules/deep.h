// Corruption and mistakes that raise no error.
#pragma once

#include "evidence/damage.h"
#include "evidence/holdings.h"
#include "report/finding.h"
#include "rules/arguments.h"

namespace cudaguard {

// `launcher` is the framework that launched the writer, if any. `argument_was_reported`: a deep/bad-argument report
// has told the story already.
Finding explain_damage(const Damage& damage, std::string_view launcher, bool argument_was_reported);

// Bytes of a copy that hold the pattern of fresh memory.
struct FreshRun {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool is_whole = false;
};
// `may_be_derived`: work has run since the allocation, and may have brought the pattern from other fresh memory.
Finding never_written(uintptr_t source, uint64_t bytes, const FreshRun& run, const Allocation& allocation,
                      bool may_be_derived);

// Shared with the check of accesses, so that one overrun gets one report.
std::string out_of_bounds_cause(const Kernel* kernel);

Finding bad_argument(const Work& launch, const Clue& clue);
std::string bad_argument_cause(const std::string& site);

Finding padded_export(const Allocation& allocation);

std::optional<Finding> check_leaks(const std::vector<Holding>& sites);

}  // namespace cudaguard
