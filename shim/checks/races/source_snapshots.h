// Where pages cannot be watched, a copy's pinned source still must not change before the copy is known to be done.
// These return the copies whose sources did.
#pragma once

#include <functional>

#include "checks/races/evidence.h"
#include "checks/races/vector_clock.h"

namespace cudaguard {

std::vector<HostRace> take_snapshot(const RaceSide& copy, Tick tick);
std::vector<HostRace> end_snapshots(const std::function<bool(Tick tick)>& is_over);

// A change is then no proof against the host.
void note_gpu_may_write(const Allocation& pinned);

void drop_snapshots_in(ByteRange addresses);

}  // namespace cudaguard
