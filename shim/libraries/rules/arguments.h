// What is wrong with the arguments of a call that a library refused. Each rule is asked only after a refusal, so one
// that a later release lifts stays silent.
#pragma once

#include "libraries/rules/call.h"
#include "report/finding.h"

namespace cudaguard {

std::optional<Finding> explain_library_arguments(const LibraryFailure& failure);

// The one check of a call that has succeeded.
std::optional<Finding> overlapping_columns(const LibraryCall& call);

}  // namespace cudaguard
