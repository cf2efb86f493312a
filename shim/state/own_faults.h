// Exceptions inside the guard. Each has cost a check or a report.
#pragma once

#include <cstdint>
#include <string>

namespace cudaguard {

struct OwnFaults {
  uint64_t count = 0;
  std::string first;  // its message
};

OwnFaults own_faults();

}  // namespace cudaguard
