// An arena is one allocation that holds buffers of several types. Scanned as floats, its integers would be NaNs.
#pragma once

#include "checks/values/kernel_traits.h"

namespace cudaguard {

void note_declared_pointer(const Allocation& memory, uintptr_t pointer, ValueType type);

// Kernels have been given it at several places, and under several types.
bool is_arena(const Allocation& memory);

}  // namespace cudaguard
