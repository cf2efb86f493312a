// What each kernel was seen to touch, and from that, what a launch that was not checked touches.
#pragma once

#include "evidence/uses.h"
#include "instrument/launch_buffers.h"

namespace cudaguard {

void keep_footprint(const LaunchBuffers& launch);

// False for a kernel that was never seen with this shape.
bool append_uses(const LaunchBuffers& launch, std::vector<MemoryUse>& uses);

}  // namespace cudaguard
