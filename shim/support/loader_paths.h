// Where the dynamic loader looks for a library. For the command only: it starts a process.
#pragma once

#include <string>
#include <vector>

namespace cudaguard {

// The folders of LD_LIBRARY_PATH.
std::vector<std::string> library_path();

// The files of that name in the loader's cache, best first.
std::vector<std::string> system_libraries(const std::string& name);

}  // namespace cudaguard
