// Errors that get lost, or turn up in the wrong place, on their way through cudaGetLastError.
#pragma once

#include "report/finding.h"
#include "state/last_error.h"

namespace cudaguard {

Finding consumed_error(const LastError& error);
Finding stale_error(const LastError& error);

// For a launch whose later reads of the last error cannot be followed.
void add_pending_error_advice(Finding& finding);

// Points to an error that was reported before and could have led to this one.
void mention_earlier_error(Finding& finding);

}  // namespace cudaguard
