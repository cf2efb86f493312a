// What the hooks on dlopen and dlsym do for NVIDIA's libraries. Each returns null where the real function is to be
// called as usual.
#pragma once

namespace cudaguard {

void* open_for_libraries(void* real_open, const char* name, int flags, const void* caller);

// Only once the guard is running.
void* look_up_for_libraries(void* real_look_up, void* handle, const char* symbol);

// Puts the hooks on NVIDIA's libraries into the import tables of the files that are linked to them.
// Looks at the files that were loaded since the last time. Cheap if there are none.
void hook_library_imports();

}  // namespace cudaguard
