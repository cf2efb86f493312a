// Which buffers a programmatic dependent launch uses before it waits for its predecessor.
#pragma once

#include "instrument/subject.h"

namespace cudaguard {

// It may start early, has a wait, and its code is known.
bool may_use_buffers_early(const Subject& launch);

// Those that only instructions before the wait have used.
std::vector<const Allocation*> buffers_used_early(const Subject& launch,
                                                  std::span<const InstructionTrace> instructions);

}  // namespace cudaguard
