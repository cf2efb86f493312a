// Runs the program as a child, for the options of `cudaguard run` that need to see it end.
#pragma once

#include <functional>

#include "cli/failure_policy.h"

namespace cudaguard::cli {

// `become_program` runs in the child, and returns only if it could not. Returns the status to exit with, unless the
// program died of a signal, which is then raised here too.
int supervise(const std::string& name, const FailurePolicy& policy, const std::function<int()>& become_program);

}  // namespace cudaguard::cli
