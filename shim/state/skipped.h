// Checks that could not be made safely, or had no room. Reports and the summary say so; a healthy run does not.
#pragma once

#include <map>
#include <string_view>

#include "support/lifetime.h"

namespace cudaguard {

struct SkippedChecks {
  std::map<std::string_view, uint64_t> counts;
};

constexpr std::string_view kUnmarkedLaunches = "launches had no marker, which needs driver 515 and pinned memory";

constexpr std::string_view kLaunchesBesideWait =
    "launches had no marker or check, since this driver's queue is short and a stream may have waited for the host";

// `what` is a literal in the plural, such as "launches had no marker".
inline void count_skipped(std::string_view what) { Locked<SkippedChecks>()->counts[what]++; }

inline std::map<std::string_view, uint64_t> skipped_checks() { return Locked<SkippedChecks>()->counts; }

}  // namespace cudaguard
