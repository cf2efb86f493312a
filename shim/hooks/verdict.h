// From a failure to its report: the same path for all four sources.
#pragma once

#include "hooks/call.h"

namespace cudaguard {

// An error that says what state CUDA is in, and nothing about the call's own arguments.
bool is_ambient(int code);

// Inside a runtime call, which is `outer`, the failure waits for that call's verdict.
void conclude(Failure failure, Call* outer);

// For a finding with no failed call. It is placed at the current stack unless it has one.
void publish(Finding finding);

Finding explain_shortage(std::optional<uint64_t> request, bool on_host, int device, bool may_query);

}  // namespace cudaguard
