// How much was checked, so that silence has a known meaning.
#pragma once

#include <string>

#include "evidence/code.h"

namespace cudaguard {

enum class Outcome {
  checked,
  unseen,  // checked, but it showed no access though it has buffers
  not_due,
  gpu_busy,
  not_safe,
  in_graph,
  no_tool,
};

void count_launch(const Kernel* kernel, Outcome outcome);

std::string coverage_text();

}  // namespace cudaguard
