// Corruption and mistakes that raise no error.
#pragma once

#include "checks/zones/evidence.h"
#include "report/finding.h"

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

Finding padded_export(const Allocation& allocation);

}  // namespace cudaguard
