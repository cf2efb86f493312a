// One product of a framework takes a dozen calls that only edit a descriptor. They get no more than a look at their
// status.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// Null once there is no room for more.
void* hook_descriptor_editor(const LibraryFunction& function);

}  // namespace cudaguard
