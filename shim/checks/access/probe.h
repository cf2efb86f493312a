#pragma once

#include "instrument/probe.h"

namespace cudaguard {

// Reports a launch's worst access to global memory, and measures its footprint.
extern const ProbeKind kAccessProbe;

}  // namespace cudaguard
