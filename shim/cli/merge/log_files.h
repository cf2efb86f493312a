#pragma once

#include <filesystem>

#include "cli/merge/merged.h"

namespace cudaguard::merge {

struct Reading {
  size_t logs = 0;
  size_t skipped_lines = 0;
  std::set<std::filesystem::path> files;  // with links resolved
  std::vector<std::string> notices;
  std::vector<std::string> problems;  // findings may be missing because of these
};

// A folder is searched, with those below it, for files that start as a log does.
Reading read_logs(const std::vector<std::string>& paths, Merger& merger);

}  // namespace cudaguard::merge
