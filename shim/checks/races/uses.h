// What a copy does to memory, and whether a kernel may pass order through it.
#pragma once

#include "checks/races/evidence.h"
#include "instrument/launch_buffers.h"

namespace cudaguard {

// Pageable memory and a graph's pool are left out.
void append_side(const Transfer& transfer, const Operand& side, AccessKind kind, std::vector<MemoryUse>& uses);
void append_uses(const Transfer& transfer, std::vector<MemoryUse>& uses);

// A kernel may raise a flag in pinned memory, or in a few bytes of managed memory, even if it is not given that.
bool may_signal_host(const LaunchBuffers& launch);
bool may_wait_for_flag(const Kernel& kernel, const LaunchBuffers& launch);

}  // namespace cudaguard
