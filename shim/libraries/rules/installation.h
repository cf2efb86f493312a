#pragma once

#include "libraries/tables/installation.h"
#include "report/finding.h"

namespace cudaguard {

// However many loads and calls it breaks, it is one cause.
constexpr const char* kMixedInstallationCause = "mixed installation";

Finding mixed_installation(const Mix& mix);

}  // namespace cudaguard
