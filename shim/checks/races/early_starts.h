// A programmatic dependent launch that uses what its predecessor writes, before it has waited for it.
#pragma once

#include <span>

#include "checks/races/evidence.h"
#include "instrument/launch_buffers.h"

namespace cudaguard {

// Those of a launch that follow no wait for the kernel before it, and none on a flag.
std::vector<MemoryUse> unwaited_uses(const StreamWork& launch, std::span<const MemoryUse> uses);

// Says nothing unless the earlier side lets the later start early. `pointers` are the later one's.
void report_early_start(const Race& race, std::span<const PointerArgument> pointers);

}  // namespace cudaguard
