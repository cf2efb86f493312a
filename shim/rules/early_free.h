#pragma once

#include "evidence/early_free.h"
#include "report/finding.h"

namespace cudaguard {

// At the free.
Finding freed_too_early(const EarlyFree& free);

// At the fault that came of it.
Finding fault_in_freed_memory(const EarlyFree& free, bool is_certain);

}  // namespace cudaguard
