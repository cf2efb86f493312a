// docs/record.md is the contract of the JSON: fields may be added, but never renamed or removed.
#pragma once

#include "cli/status/summary.h"

namespace cudaguard::status {

std::string as_text(const std::vector<Summary>& processes);
std::string as_json(const std::vector<Summary>& processes);

}  // namespace cudaguard::status
