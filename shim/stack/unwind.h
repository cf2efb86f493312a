#pragma once

#include <span>

namespace cudaguard {

// Fills the start of `addresses` with this thread's return addresses, innermost first, and returns that part.
std::span<void*> unwind(std::span<void*> addresses);

}  // namespace cudaguard
