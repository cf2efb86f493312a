// A file of findings to ignore: docs/test-runs.md has the format.
#pragma once

#include "report/record.h"

namespace cudaguard {

constexpr size_t kLongestSuppressions = 1 << 20;

struct Suppression {
  enum class Key { rule, kernel, library, frame, at, source, other };
  size_t line = 0;
  std::string written;
  std::vector<std::pair<Key, std::string>> conditions;  // all must hold

  [[nodiscard]] bool matches(const Record& record) const;
};

struct Suppressions {
  std::vector<Suppression> list;
  std::vector<std::string> complaints;

  [[nodiscard]] const Suppression* match(const Record& record) const;
};

Suppressions parse_suppressions(std::string_view contents, const std::string& path);

// Those of CUDAGUARD_SUPPRESSIONS: a file, or the *.supp files of a folder.
const Suppressions& suppressions();

// The narrowest line that matches this finding and survives an edit elsewhere in its file.
std::string suppression_for(const Record& record);

}  // namespace cudaguard
