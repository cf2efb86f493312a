// CUDAGUARD_TARGET: holds what succeeded here against other GPUs.
#pragma once

#include "gpu/dimensions.h"
#include "state/modules.h"

namespace cudaguard {

void check_launch_on_targets(CUfunction function, const LaunchShape& shape);

// When the program takes a kernel from a module. Loading one shows nothing: runtimes load some that are never used.
void check_module_on_targets(const void* module, const char* kernel_symbol);

}  // namespace cudaguard
