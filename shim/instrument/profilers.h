// The Sanitizer API shuts CUPTI out for good, so a profiler that starts later is told why it will see nothing.
#pragma once

#include <string_view>

namespace cudaguard {

constexpr std::string_view kStartsProfiling = "cuptiActivityEnable";

// From now on. A profiler that links to CUPTI is noticed by itself.
void note_profilers_are_shut_out();

void note_profiler();

}  // namespace cudaguard
