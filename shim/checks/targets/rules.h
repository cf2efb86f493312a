// What works on the GPU at hand, but would fail on one of CUDAGUARD_TARGET's.
#pragma once

#include "rules/arch.h"
#include "rules/launch.h"

namespace cudaguard {

std::optional<Finding> check_target_launch(const std::string& kernel_symbol, const LaunchShape& shape,
                                           const KernelLimits& limits, int target);

// `module.device` is not read.
std::optional<Finding> check_target_code(const CodeMismatch& module, const std::vector<int>& targets);

}  // namespace cudaguard
