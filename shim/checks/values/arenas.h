// An arena is one allocation that holds buffers of several types. Scanned as floats, its integers would be NaNs.
#pragma once

#include "calls/events.h"
#include "checks/values/evidence.h"
#include "checks/values/kernel_traits.h"

namespace cudaguard {

// Takes the type from each buffer that kernels have been given under several types, at several places or once as a
// struct.
void set_arenas_aside(Plan& plan, const KernelTraits& traits, const Launch& launch);

}  // namespace cudaguard
