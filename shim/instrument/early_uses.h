// Which buffers a programmatic dependent launch uses before it waits for its predecessor.
#pragma once

#include "gpu/machine_code.h"
#include "instrument/subject.h"

namespace cudaguard {

// No thread that is in the code before this offset can have waited, or have heard from one that has.
uint64_t end_of_unwaited_code(const MachineCode& code);

// It may start early, has a wait, and its code is known.
bool may_use_buffers_early(const Subject& launch);

// Those that only instructions before the wait have used.
std::vector<const Allocation*> buffers_used_early(const Subject& launch,
                                                  std::span<const InstructionTrace> instructions);

}  // namespace cudaguard
