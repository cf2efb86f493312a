// Hooks on NVIDIA's libraries. They have thousands of functions, which differ between releases, so none is exported
// here: a function gets a hook when a program imports it or looks it up.
#pragma once

#include <string_view>

namespace cudaguard {

// Allocates nothing.
bool is_library_function(std::string_view symbol);

// Returns `real` itself if it cannot be hooked.
void* hook_library_function(std::string_view symbol, void* real);

}  // namespace cudaguard
