// Some of a framework's own kernels run a little past the end of their output, into the bytes that its pool adds by
// rounding up. That harms nothing, and the user, who chose neither the kernel nor the size, could not mend it.
#pragma once

#include "evidence/allocation.h"

namespace cudaguard {

// Whether one call of a framework made both the tensor and the launch, and the bytes from `first` up to `end` lie in
// the tensor's rounding. It counts those that do as skipped.
bool stays_in_frameworks_slack(const Allocation& buffer, uintptr_t first, uintptr_t end, const Stack* launch);

}  // namespace cudaguard
