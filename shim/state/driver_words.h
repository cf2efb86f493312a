// What the driver's log has said on this thread during the current call.
#pragma once

#include <string>
#include <vector>

#include "support/lifetime.h"

namespace cudaguard {

struct DriverWords {
  std::vector<std::string> lines;
};
inline constinit thread_local bool has_driver_words = false;

inline void record_driver_words(std::string_view line) {
  constexpr size_t kMostLines = 4;
  auto& lines = per_thread<DriverWords>().lines;
  if (lines.size() == kMostLines) lines.erase(lines.begin());
  lines.emplace_back(line);
  has_driver_words = true;
}

inline std::vector<std::string> driver_words() {
  return has_driver_words ? per_thread<DriverWords>().lines : std::vector<std::string>();
}

inline void forget_driver_words() {
  if (!has_driver_words) return;
  has_driver_words = false;
  per_thread<DriverWords>().lines.clear();
}

}  // namespace cudaguard
