// Hands out wrappers to programs that find CUDA's functions at run time.
#pragma once

#include <optional>

#include "intercept/entry_points.h"

namespace cudaguard {

// These return `real` itself if it cannot be wrapped.
void* wrap_function(EntryPoint& entry, void* real);
void* wrap_driver_function(std::string_view name, int version, bool per_thread, void* real);

// A runtime's look-ups show that it is starting, and which CUDA version it needs.
void note_look_up(std::string_view name, int version);
std::optional<int> take_starting_runtime_version();  // zero for a runtime before 11.3, which names no version

}  // namespace cudaguard
