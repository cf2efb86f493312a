// The files that native frames lie in, as another process needs to know them.
#pragma once

#include <cstdint>
#include <span>

namespace cudaguard {

// Writes those that are new to the flight record. Cheap if there are none.
void record_loaded_objects();

// Whether each address is in a framework, in one of NVIDIA's libraries, in Python or in the system's libraries.
bool are_all_in_frameworks(std::span<const uintptr_t> addresses);

}  // namespace cudaguard
