// Puts the hooks on NVIDIA's libraries into the import tables of the files that are linked to them.
#pragma once

namespace cudaguard {

// Looks at the files that were loaded since the last time. Cheap if there are none.
void hook_library_imports();

}  // namespace cudaguard
