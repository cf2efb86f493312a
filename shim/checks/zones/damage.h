#pragma once

#include <vector>

#include "checks/zones/evidence.h"

namespace cudaguard {

// One overrun gets one report, however many neighbours it ran through.
void report_damage(std::vector<Damage> found);

}  // namespace cudaguard
