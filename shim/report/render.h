#pragma once

#include <string>

#include "report/finding.h"

namespace cudaguard {

// Looks up the symbols of all its stacks at once.
void prepare_symbols(const Finding& finding);

std::string render(const Finding& finding, bool colour);

}  // namespace cudaguard
