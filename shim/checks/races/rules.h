// Races between streams, and between the host and a copy.
#pragma once

#include "checks/races/evidence.h"
#include "report/finding.h"

namespace cudaguard {

Finding explain_race(const Race& race);
Finding explain_host_race(const HostRace& race);

}  // namespace cudaguard
