// Streams and events that cannot be used.
#pragma once

#include "report/finding.h"
#include "state/handles.h"

namespace cudaguard {

Finding destroyed_handle_used(const Handle& handle);

// After a call refused the handle. `context` is the one that it had to belong to.
std::optional<Finding> check_context(const Handle& handle, CUcontext context);

}  // namespace cudaguard
