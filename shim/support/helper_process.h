#pragma once

#include <string>
#include <vector>

namespace cudaguard {

// Runs lib/cudaguard/helper, which reads files with libraries that must stay out of the host. The request and the
// reply are lists of fields. The reply stops short if the helper crashed or ran out of time.
std::vector<std::string> ask_helper(const char* job, const std::vector<std::string>& request);

}  // namespace cudaguard
