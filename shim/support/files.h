#pragma once

#include <string>

namespace cudaguard {

// The start of a file, up to `limit` bytes; empty if it cannot be read.
std::string read_file(const std::string& path, size_t limit);

std::string absolute_path(const std::string& path);
std::string working_folder();
std::string host_name();

}  // namespace cudaguard
