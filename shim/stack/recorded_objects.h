// The files that native frames lie in, as another process needs to know them.
#pragma once

namespace cudaguard {

// Writes those that are new to the flight record. Cheap if there are none.
void record_loaded_objects();

}  // namespace cudaguard
