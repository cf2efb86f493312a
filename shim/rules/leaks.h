#pragma once

#include "evidence/holdings.h"
#include "report/finding.h"

namespace cudaguard {

std::optional<Finding> check_leaks(const std::vector<Holding>& sites);

}  // namespace cudaguard
